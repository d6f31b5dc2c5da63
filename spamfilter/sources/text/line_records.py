"""Reads files that have one text on each line: plain lines, and fastText's labeled lines."""

from collections.abc import Iterable, Iterator

from spamfilter.errors import SourceError
from spamfilter.sources.document import ReadOptions
from spamfilter.sources.text.records import Record, make_label_parser
from spamfilter.text import quote_values

_LABEL_PREFIX = "__label__"


def is_fasttext(first_lines: list[str]) -> bool:
    """Return whether most of `first_lines` that are not blank start or end with a label."""
    lines = list(filter(None, map(str.strip, first_lines[:20])))
    # Splitting a whole line of the maximum size would take ten times its memory.
    labeled = [
        line
        for line in lines
        if line.startswith(_LABEL_PREFIX) or line.rsplit(maxsplit=1)[-1].startswith(_LABEL_PREFIX)
    ]
    return len(labeled) > len(lines) / 2


def read_plain_lines(lines: Iterable[str]) -> Iterator[Record]:
    """Yield a record for each of `lines`, even a blank one, so that positions are line numbers."""
    for line_number, line in enumerate(lines, 1):
        yield Record(line.rstrip("\r\n"), "", f"line {line_number}")


def read_fasttext(lines: Iterable[str], source: str, options: ReadOptions) -> Iterator[Record]:
    """Yield the records in all `lines` of the file `source`. A label may be any word of a line."""
    parse_label = make_label_parser("", (), source, options)
    for line, _, location, _ in read_plain_lines(lines):
        words = line.split()
        labels = {w.removeprefix(_LABEL_PREFIX): None for w in words if w.startswith(_LABEL_PREFIX)}
        if len(labels) > 1 and options.requires_labels:
            raise SourceError(
                f"{source}, {location} has the labels {quote_values(labels)}; a document has one."
            )
        text = " ".join(word for word in words if not word.startswith(_LABEL_PREFIX))
        yield Record(text, parse_label(next(iter(labels), ""), location), location)
