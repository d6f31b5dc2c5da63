"""The values that every source accepts and yields."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spamfilter.progress import Warn
from spamfilter.sources.mail.folder_roles import FolderRole
from spamfilter.sources.sidecars import Sidecars

# A longer message is truncated. Its text comes first; the remainder is attachments.
MAX_MESSAGE_BYTES = 16 * 2**20
# Even a tiny document occupies memory until its batch is processed.
MAX_CHUNK_DOCUMENTS = 4_000

type Chunks = Iterator[DocumentChunk]


class Document(NamedTuple):
    """A mail message (bytes) or a plain text (str). Without content, it describes an origin."""

    content: bytes | str
    source: str = ""
    position: int = 1
    role: FolderRole | None = None
    label: str | None = None
    problem: str | None = None  # the read error; the document keeps its position but is empty
    is_read: bool | None = None  # None if the store does not record it
    kept: Mapping[str, str] | None = None  # the cells of its row that are copied to its result
    may_be_deleted: bool = False  # its store keeps deleted mail, and cannot tell which that is


class Columns(NamedTuple):
    """How to read tables of texts. `text` and `label` name columns, overriding the defaults."""

    text: tuple[str, ...] = ()
    label: str | None = None
    keep: tuple[str, ...] = ()  # the columns that are copied to the results
    sheet: str | None = None  # of a workbook
    lines: bool = False  # a file is not a table, but has one text on each line
    # Returns the text columns of the tables that were learned. It is called only for a table.
    load_learned: Callable[[], Sequence[tuple[str, ...]]] = tuple


class ReadOptions(NamedTuple):
    warn: Warn
    columns: Columns
    requires_labels: bool  # the source must supply the labels
    sidecars: Sidecars
    is_nested: bool = False  # the file is inside a directory or archive, not named by the user


class DocumentChunk(NamedTuple):
    """Unread documents, in a form that is cheap to send to the process that will read them."""

    size: int  # in bytes, as stored
    read: Callable[[], Iterable[Document]]
    max_documents: int = 1
    columns: Columns | None = None  # those that are read; without names if a table has no header


def make_chunk(document: Document) -> DocumentChunk:
    """Return a chunk that contains only `document`."""
    return DocumentChunk(len(document.content), [document].copy)
