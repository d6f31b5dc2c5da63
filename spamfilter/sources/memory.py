"""Converts Python values to documents: texts, messages, sequences of them, and data frames."""

from collections.abc import Container, Iterable, Mapping, Set
from enum import Enum
from itertools import islice
from numbers import Number
from typing import Any, TypeGuard

from spamfilter.errors import SourceError
from spamfilter.fileio.cells import convert_to_text, find_missing_values
from spamfilter.progress import Warn
from spamfilter.sources.document import (
    Chunks,
    Columns,
    Document,
    DocumentChunk,
    ReadOptions,
    make_chunk,
)
from spamfilter.sources.sidecars import Sidecars

_SAMPLE_ROWS = 500
_SOURCE = "The data frame"


class InvalidContentError(SourceError, ValueError):
    """A Python value is not a document or a label."""


def read_contents(contents: Any, columns: Columns, warn: Warn) -> Chunks:
    """Yield a chunk for each document in `contents`. `columns` selects those of a data frame."""
    if is_table(contents):
        return _read_table(contents, ReadOptions(warn, columns, False, Sidecars()))
    is_single = _is_content(contents) or not isinstance(contents, Iterable)
    items = [contents] if is_single else contents
    return (
        make_chunk(Document(convert_to_content(item), "", position))
        for position, item in enumerate(items, 1)
    )


def is_table(value: object) -> TypeGuard[Container[object]]:
    """Return whether `value` is a data frame or a mapping of columns."""
    return isinstance(value, Mapping) or hasattr(type(value), "columns")


def convert_to_content(item: Any) -> bytes | str:
    """Return `item` as a message or a text. A missing value is an empty text."""
    if isinstance(item, str):
        return str(item)
    if _is_content(item):
        return bytes(item)
    if getattr(item, "shape", None) == (1,):  # a row of a one-column array
        return convert_to_content(item[0])
    if isinstance(item, Number) or (not isinstance(item, Iterable) and not convert_to_text(item)):
        return convert_to_text(item) or ""
    raise InvalidContentError(
        f"A document must be a text (str) or a message (bytes); got {type(item).__name__}."
    )


def group_by_label(chunks: Chunks, labels: Any) -> dict[str | None, list[DocumentChunk]]:
    """Group one-document `chunks` by their `labels`, as `convert_to_labels` reads them."""
    groups: dict[str | None, list[DocumentChunk]] = {}
    documents = list(chunks)
    for chunk, label in zip(documents, convert_to_labels(labels, len(documents)), strict=True):
        groups.setdefault(label, []).append(chunk)
    return groups


def convert_to_labels(labels: Any, document_count: int) -> list[str | None]:
    """Return a class name, or None, for each document. `labels` is one label or a sequence."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        return [_convert_to_label(labels)] * document_count
    if is_table(labels) or isinstance(labels, Set):
        kind = type(labels).__name__
        raise InvalidContentError(f"label must be one label or a sequence of them; got {kind}.")
    names = list(map(_convert_to_label, labels))
    if len(names) != document_count:
        raise InvalidContentError(
            f"label has {len(names):,} entries for {document_count:,} documents; give one each."
        )
    missing_values = find_missing_values(set(filter(None, names)))
    return [None if name in missing_values else name for name in names]


def _convert_to_label(label: Any) -> str | None:
    if isinstance(label, Enum):
        return _convert_to_label(label.value)
    if isinstance(label, Iterable) and not isinstance(label, str):
        kind = type(label).__name__
        raise InvalidContentError(f"A label must be a string, a number or None; got {kind}.")
    return convert_to_text(label)


def _is_content(value: object) -> bool:
    # An email.message.Message is one message, although it is iterable.
    return isinstance(value, str | bytes | bytearray | memoryview) or hasattr(value, "get_payload")


def _read_table(table: Any, options: ReadOptions) -> Chunks:
    from spamfilter.sources.text.column_selection import select_columns

    keys = list(table if isinstance(table, Mapping) else table.columns)
    names, cells = list(map(str, keys)), [table[key] for key in keys]
    if any(isinstance(c, str | bytes) or not hasattr(c, "__len__") or is_table(c) for c in cells):
        raise InvalidContentError("A table must have uniquely named columns of documents.")
    if len(set(map(len, cells))) > 1:
        raise InvalidContentError("The columns of a table must have equal lengths.")
    if len(names) == 1 and not options.columns.text:
        options = options._replace(columns=options.columns._replace(text=tuple(names)))
    sample = [
        list(map(_format_cell, row)) for row in islice(zip(*cells, strict=True), _SAMPLE_ROWS)
    ]
    selection = select_columns(names, sample, _SOURCE, options)
    columns, kept_names = selection.to_columns(options), selection.get_names(selection.kept)

    def make_chunks() -> Chunks:
        for position, row in enumerate(zip(*cells, strict=True), 1):
            content = _join_contents([convert_to_content(row[i]) for i in selection.text])
            kept = dict(
                zip(kept_names, (_format_cell(row[i]) for i in selection.kept), strict=True)
            )
            document = Document(content, "", position, kept=kept or None)
            yield make_chunk(document)._replace(columns=columns)

    return make_chunks()


def _join_contents(contents: list[bytes | str]) -> bytes | str:
    texts = [content for content in contents if isinstance(content, str)]
    if len(contents) > 1 and len(texts) < len(contents):
        raise InvalidContentError("A message (bytes) must be in the only text column.")
    return "\n".join(filter(None, texts)) if texts else contents[0]


def _format_cell(cell: object) -> str:
    return (
        ""
        if isinstance(cell, Iterable) and not isinstance(cell, str)
        else convert_to_text(cell) or ""
    )
