"""Decides whether a word of the prose may be replaced, or could be code."""

import re
from bisect import bisect_right
from functools import cached_property
from operator import itemgetter

from spamfilter.spelling.prose.builder import Guard, Prose

_CODE_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_OPENING_QUOTES, _CLOSING_QUOTES = tuple("'\"‘“<"), tuple("'\"’”>")
_CONTEXT_LENGTH = 80  # characters on each side of a word
_CODE_SYNTAX = re.compile(
    r"""
      [{}] | (?<![=|+-])=(?!=*[=+]) | \w\[ | && | \|\| | \); | \s--?[a-z]
    | \w\w\( (?!e?s\)|\)) | \w\( (?!\w*\))
    | ^\s* (?: [$%][ ] | >>> | [^\W\d]+(?:[ ]\w+){0,2};\s*$ )
    | ^\s* (?: import[ ]\w+(?:[ ]as[ ]\w+)?\s*$ | from[ ]\S+[ ]import[ ] | return[ ]\w+\s*$ )
    | ^\s* (?: def|class|if|elif|for|while|with|except ) [ ] .* :\s*$
    """,
    re.VERBOSE,
)
_PROSE_RUN = re.compile(r"(?:[^\W\d_]+,?\s+){5,}[^\W\d_]+")
_LABEL = re.compile(r"[a-z]+ ?(?::|\(\w+\):)")
_SENTENCES = re.compile(r"""(?:[-*#]+ |\d+\. )?\W?[^\W\d_a-z]\S*(?:\s+\S+){2,}[.?!:]["')]*""")
_NOT_IN_SENTENCES = re.compile(r"[=<>{}|\\$]|;\s*$", re.MULTILINE)
_PARAGRAPH = re.compile(r"^.*\S.*(?:\n.*\S.*)*", re.MULTILINE)
# The listings of AsciiDoc, Org and wikis. A title's underline does not start one.
_DELIMITED_BLOCK = re.compile(
    r"""
      (?: \A | (?<=[\n:\]+]\n) ) ([-.+])\1{3,} [ ]*\n (?s:.*?) (?: ^\1{4,} [ ]*$ | \Z )
    | ^[ \t]* (?i: \#\+begin_(?:src|example) (?s:.*?) (?: \#\+end_ | \Z ) )
    | <(pre|code|source|syntaxhighlight|programlisting|screen)\b (?s:.*?) (?: </\2> | \Z )
    | ^\.(?:nf|EX)\b (?s:.*?) (?: ^\.(?:fi|EE)\b | \Z )
    """,
    re.VERBOSE | re.MULTILINE,
)


def find_code_words(code: str) -> list[str]:
    """Return the words of the identifiers in `code`, in lowercase."""
    return " ".join(_CODE_WORD.findall(code)).lower().split()


class ReplacementGuard:
    """Applies the guards of `prose`. Its indexes are built only if a word needs them."""

    def __init__(self, prose: Prose) -> None:
        self._prose = prose
        self._is_sentence: dict[int, bool] = {}  # by paragraph start

    def permits(self, word: str, correction: str, offset: int, guard: Guard) -> bool:
        """Return whether `correction` may replace `word`, at the prose `offset`, under `guard`."""
        text, end = self._prose.text, offset + len(word)
        left = text[max(0, offset - _CONTEXT_LENGTH) : offset].rpartition("\n")[2]
        line = left + text[offset : end + _CONTEXT_LENGTH].partition("\n")[0]
        if (
            Guard.READ_ONLY in guard
            or (Guard.SAME_LENGTH in guard and len(correction) != len(word))
            or (Guard.NOT_IN_CODE in guard and word.lower() in self._code_words)
            or _is_code(line, len(left))
            # A quoted word is a literal, or a mention of the misspelling.
            or (left.endswith(_OPENING_QUOTES) and text.startswith(_CLOSING_QUOTES, end))
        ):
            return False
        if Guard.UNPARSED not in guard and Guard.SENTENCE_ONLY not in guard:
            return True
        is_label = not left.strip() and _LABEL.match(line, len(left))
        if is_label or _find_span(self._listings, offset):
            return False
        start, end = _find_span(self._paragraphs, offset) or (offset, end)
        is_indented = text.startswith(("  ", "\t"), start)
        return not (is_indented or Guard.SENTENCE_ONLY in guard) or self._has_sentences(start, end)

    def _has_sentences(self, start: int, end: int) -> bool:
        if start not in self._is_sentence:
            text = self._prose.text[start:end].strip()
            is_sentence = not _NOT_IN_SENTENCES.search(text) and _SENTENCES.fullmatch(text)
            self._is_sentence[start] = bool(is_sentence)
        return self._is_sentence[start]

    @cached_property
    def _code_words(self) -> set[str]:
        return set(find_code_words(self._prose.code))

    @cached_property
    def _paragraphs(self) -> list[tuple[int, int]]:
        return [match.span() for match in _PARAGRAPH.finditer(self._prose.text)]

    @cached_property
    def _listings(self) -> list[tuple[int, int]]:
        return [match.span() for match in _DELIMITED_BLOCK.finditer(self._prose.text)]


def _is_code(line: str, column: int) -> bool:
    """Return whether `line` has the syntax of code, and `column` is not in a long run of words."""
    return bool(_CODE_SYNTAX.search(line)) and not any(
        match.start() <= column < match.end() for match in _PROSE_RUN.finditer(line)
    )


def _find_span(spans: list[tuple[int, int]], offset: int) -> tuple[int, int] | None:
    """Return the item of the sorted, disjoint `spans` that contains `offset`."""
    index = bisect_right(spans, offset, key=itemgetter(0)) - 1
    return spans[index] if index >= 0 and offset < spans[index][1] else None
