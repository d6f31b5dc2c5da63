"""A text to check: its prose, and the locations of findings in the original text."""

import re
from bisect import bisect_right
from functools import cached_property

from spamfilter.errors import SourceError
from spamfilter.spelling.files import BYTE_ORDER_MARK
from spamfilter.spelling.findings import Finding
from spamfilter.spelling.ignore_comments import IgnoreComments
from spamfilter.spelling.prose.guards import ReplacementGuard
from spamfilter.spelling.prose.syntaxes import extract_prose

_LINE_END = re.compile(r"\r\n?|\n")


class Document:
    def __init__(self, text: str, syntax: str, name: str = "The text") -> None:
        """Extract the prose of `text`. `syntax` is a file name or a suffix."""
        self.name, self._text = name, text
        # Parsers get LF and no byte order mark, which changes offsets but not lines or columns.
        self._source = text.removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n").replace("\r", "\n")
        try:
            self.prose = extract_prose(self._source, syntax)
        except RecursionError:
            raise SourceError(f"{name} is nested too deeply to be checked.") from None
        self._guard = ReplacementGuard(self.prose)
        self._comments = IgnoreComments(self._source)

    def locate_finding(self, finding: Finding, prose_offset: int) -> Finding | None:
        """Return `finding`, which is at `prose_offset`, with its location, and without a correction
        that could change code. Return None if a comment suppresses it."""
        source_offset, guard = self.prose.locate(prose_offset)
        line = bisect_right(self._source_line_starts, source_offset)
        column = source_offset - self._source_line_starts[line - 1]
        offset = self._text_line_starts[line - 1] + column
        word, is_correct, suggestions, correction, *_, kind = finding
        # A word that contains markup or an entity differs from its source.
        if correction and not (
            self._text.startswith(word, offset)
            and self._guard.permits(word, correction, prose_offset, guard)
        ):
            correction = None
        finding = Finding(word, is_correct, suggestions, correction, line, column + 1, offset, kind)
        return None if self._comments.suppresses(finding) else finding

    @cached_property
    def _source_line_starts(self) -> list[int]:
        return [0, *map(re.Match.end, re.finditer("\n", self._source))]

    @cached_property
    def _text_line_starts(self) -> list[int]:
        if len(self._text) == len(self._source):
            return self._source_line_starts
        start = int(self._text.startswith(BYTE_ORDER_MARK))
        return [start, *map(re.Match.end, _LINE_END.finditer(self._text))]
