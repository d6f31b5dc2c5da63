"""The rows that every reader of texts yields, and their conversion to documents."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from spamfilter.errors import SourceError
from spamfilter.fileio.cells import find_missing_values
from spamfilter.labels import HAM, SPAM
from spamfilter.sources.document import (
    MAX_CHUNK_DOCUMENTS,
    Chunks,
    Columns,
    Document,
    DocumentChunk,
    ReadOptions,
)
from spamfilter.sources.text.column_names import is_flag_column
from spamfilter.text import quote_value

_CHUNK_CHARACTERS = 2**17
_FLAG_LABELS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "t", SPAM), SPAM),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", "f", HAM), HAM),
}


class Record(NamedTuple):
    text: str
    label: str  # empty if there is none
    location: str  # such as "row 7"
    kept: Mapping[str, str] | None = None


class RecordStream(NamedTuple):
    records: Iterable[Record]
    columns: Columns | None = None  # as in DocumentChunk


def make_label_parser(
    column: str, sample: Iterable[str], source: str, options: ReadOptions
) -> Callable[[str, str], str]:
    """Return a function from a cell and its location to its label, or to "" if it is missing.

    `column` is the name of the label column, and `sample` has its first cells.
    """
    missing_values = find_missing_values({cell.strip() for cell in sample})
    has_flags = is_flag_column(column)

    def parse_label(cell: str, location: str) -> str:
        if (cell := cell.strip()) in missing_values:
            return ""
        label = _FLAG_LABELS.get(cell.casefold()) if has_flags else cell
        if label is None and options.requires_labels:
            value = quote_value(cell)
            raise SourceError(f"{source}, {location}: {value} is not a boolean; use 1 or 0.")
        return label or cell

    return parse_label


def make_chunks(stream: RecordStream, origin: Document, options: ReadOptions) -> Chunks:
    """Group the records into chunks. Those before an invalid row are yielded before its error."""
    make_documents = partial(_make_documents, origin, options.requires_labels)

    def make_chunk() -> DocumentChunk:
        read = partial(make_documents, batch, position)
        return DocumentChunk(size, read, len(batch), columns=stream.columns)

    batch: list[Record] = []
    size, position, failure = 0, 1, None
    try:
        for record in stream.records:
            batch.append(record)
            size += len(record.text) + len(record.label) + 2
            size += sum(map(len, record.kept.values())) if record.kept else 0
            if size >= _CHUNK_CHARACTERS or len(batch) >= MAX_CHUNK_DOCUMENTS:
                yield make_chunk()
                batch, size, position = [], 0, position + len(batch)
    except SourceError as error:
        failure = error
    if batch:
        yield make_chunk()
    if failure:
        raise failure


def _make_documents(
    origin: Document, requires_labels: bool, records: list[Record], first_position: int
) -> Iterator[Document]:
    source = origin.source
    for position, (text, label, location, kept) in enumerate(records, first_position):
        if not requires_labels or label or (text.strip() and origin.label):
            yield Document(text, source, position, label=label or origin.label, kept=kept)
        elif text.strip():
            problem = f"{source}, {location} has no label."
            yield Document("", source, position, label="", problem=problem)
