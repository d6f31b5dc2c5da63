"""Reports which columns of a table are read."""

from collections.abc import Callable, Iterable

from spamfilter.errors import SourceError
from spamfilter.progress import Observer
from spamfilter.sources.document import Chunks, Columns, DocumentChunk
from spamfilter.text import quote_value, quote_values


def watch_columns(chunks: Iterable[DocumentChunk], report: Callable[[Columns], None]) -> Chunks:
    """Yield the `chunks` of one input, and pass their columns to `report` if it is a table."""
    for index, chunk in enumerate(chunks):
        if chunk.columns and not index:
            report(chunk.columns)
        yield chunk


def announce_columns(chunks: Iterable[DocumentChunk], path: str, observer: Observer) -> Chunks:
    """Yield the `chunks` of `path`, and tell `observer` which columns they come from."""
    prefix = {"": "Reading", "-": "Standard input: reading"}.get(path, f"{path}: reading")
    return watch_columns(chunks, lambda columns: observer.inform(f"{prefix} {_describe(columns)}."))


def require_named_columns(chunks: Iterable[DocumentChunk], path: str) -> Chunks:
    """Yield the `chunks` of `path`, or raise if it has no columns that could be kept."""
    for chunk in chunks:
        if not (chunk.columns and chunk.columns.text):
            raise SourceError(f"{path} is not a table with a header row; omit --keep-column.")
        yield chunk


def _describe(columns: Columns) -> str:
    if not columns.text:
        return "rows without a header as a label, then the text"
    labels = f", and the labels in {quote_value(columns.label)}" if columns.label else ""
    return f"the text in {quote_values(columns.text)}{labels}"
