"""The registry of file formats, which reads one file or stream of any of them."""

from collections.abc import Callable
from enum import Flag, auto
from functools import partial
from importlib import import_module
from typing import IO, Any, NamedTuple

from spamfilter.errors import UnsupportedFormatError
from spamfilter.fileio.streams import translate_read_errors
from spamfilter.fileio.workbook import is_workbook
from spamfilter.sources import format_detection as formats
from spamfilter.sources.document import Chunks, Document, ReadOptions
from spamfilter.sources.file_names import is_deleted_mh_name, is_metadata_name, is_stream
from spamfilter.sources.format_detection import InputFile, inspect_file
from spamfilter.sources.mail.folder_roles import get_role_from_path, merge_roles
from spamfilter.sources.mail.mbox import read_mbox
from spamfilter.sources.mail.message_file import read_message_stream


class Category(Flag):
    MESSAGE = auto()
    MAILBOX = auto()
    TEXT = auto()
    ARCHIVE = auto()
    INDEX = auto()
    TABLE = auto()
    METADATA = auto()  # skipped silently, even if a shell pattern names it
    TOP_LEVEL_ONLY = ARCHIVE | INDEX | TABLE  # not read inside a directory or archive


_CONTAINER_CATEGORIES = Category.ARCHIVE | Category.METADATA


class FileReader(NamedTuple):
    category: Category
    matches: Callable[[InputFile], bool]
    read: Callable[[InputFile, ReadOptions], Chunks] = lambda file, options: iter(())


class Unsupported(NamedTuple):
    matches: Callable[[InputFile], bool]
    description: str  # completes the error message "PATH is ..."


def import_on_call(module: str, function: str) -> Callable[..., Any]:
    """Return a proxy for `function` that imports `module`, relative to this package, when called.

    Classifying one message thus does not pay for importing the other readers.
    """
    return lambda *args: getattr(import_module(f"{__package__}.{module}"), function)(*args)


def detect_category(path: str) -> Category:
    """Return the category of the regular file at `path`, or raise UnsupportedFormatError."""
    with translate_read_errors(path), open(path, "rb") as stream:
        return _find_reader(inspect_file(stream, Document(b"", path))).category


def read_file(stream: IO[bytes], origin: Document, options: ReadOptions) -> Chunks:
    """Yield the documents in `stream`, which inherit the source, role and label of `origin`."""
    with translate_read_errors(origin.source):
        reader = _find_reader(file := inspect_file(stream, origin))
        if options.is_nested and reader.category in Category.TOP_LEVEL_ONLY:
            raise UnsupportedFormatError(f"{origin.source} is read only if it is named directly.")
        # A line of text may look like a mail header.
        has_lines = options.columns.lines and reader.category not in _CONTAINER_CATEGORIES
        if has_lines and is_workbook(file.head, file.extension):
            raise UnsupportedFormatError(f"{origin.source} is a workbook; omit --lines.")
        yield from (_read_lines if has_lines else reader.read)(file, options)


def _find_reader(file: InputFile) -> FileReader:
    reader = next(reader for reader in FILE_READERS if reader.matches(file))
    if isinstance(reader, Unsupported):
        raise UnsupportedFormatError(f"{file.source} is {reader.description}.")
    return reader


def _read_mbox_file(file: InputFile, options: ReadOptions) -> Chunks:
    origin = file.origin._replace(
        role=merge_roles(file.origin.role, get_role_from_path(file.source))
    )
    # Thunderbird adds no extension, and the search for an index costs a pass over an archive.
    is_export = file.extension in formats.MBOX_EXTENSIONS and "ImapMail" not in file.source
    if is_export or is_stream(file.source):
        return read_mbox(file.stream, origin, file.source if file.stream.seekable() else None)
    from spamfilter.sources.mail.thunderbird import read_folder

    return read_folder(file.stream, origin, options)


def _read_message(file: InputFile, options: ReadOptions) -> Chunks:
    return read_message_stream(file.stream, file.origin)


_read_archive = import_on_call("archives", "read_archive")
_read_outlook_file = import_on_call("outlook", "read_outlook_file")
_read_workbook = import_on_call("text.reader", "read_workbook")
_read_lines = import_on_call("text.reader", "read_lines")
_read_text = import_on_call("text.reader", "read_text")

# The first entry that matches a file applies. An mbox is detected early, since a mail folder may
# be called `subscriptions`, like a metadata file, or `2019`, like an MH message.
FILE_READERS: list[FileReader | Unsupported] = [
    FileReader(Category.METADATA, lambda file: is_deleted_mh_name(file.source)),
    Unsupported(formats.is_utf16_mbox, "an mbox encoded as UTF-16; save it as UTF-8"),
    Unsupported(
        formats.is_cr_mbox, "an mbox with old Mac line endings; convert it with `mac2unix`"
    ),
    FileReader(Category.MAILBOX, formats.is_mbox, _read_mbox_file),
    FileReader(Category.METADATA, lambda file: is_metadata_name(file.source)),
    FileReader(Category.MAILBOX, formats.is_pst, _read_outlook_file),
    FileReader(Category.MESSAGE, formats.is_msg, _read_outlook_file),
    FileReader(Category.TABLE, lambda file: is_workbook(file.head, file.extension), _read_workbook),
    *(
        Unsupported(partial(formats.has_signature, signature), description)
        for signature, description in formats.UNSUPPORTED_SIGNATURES.items()
    ),
    Unsupported(formats.is_spreadsheet, "a spreadsheet; save it as .xlsx or CSV"),
    FileReader(Category.ARCHIVE, formats.is_archive, _read_archive),
    FileReader(Category.TABLE, lambda file: file.extension in formats.TABLE_EXTENSIONS, _read_text),
    FileReader(Category.MESSAGE, formats.is_message, _read_message),
    FileReader(Category.INDEX, formats.is_index, import_on_call("mail.trec_index", "read_index")),
    FileReader(Category.TEXT, lambda file: file.extension == ".txt", _read_text),
    Unsupported(formats.is_binary, formats.UNKNOWN_FORMAT_DESCRIPTION),
    Unsupported(
        formats.is_corrupt_mbox, "a corrupt mbox; remove what precedes its first From line"
    ),
    FileReader(Category.TEXT, lambda file: not file.text),  # a blank file has no documents
    FileReader(Category.TEXT, lambda file: True, _read_text),
]
