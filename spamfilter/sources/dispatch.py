"""The registry of locations: a file, a directory, an IMAP URL, or `-` for standard input."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from spamfilter.errors import SourceError, UnsupportedFormatError
from spamfilter.fileio.paths import PathArguments
from spamfilter.fileio.streams import (
    COMPRESSED_SUFFIXES,
    HEAD_BYTES,
    open_input,
    translate_read_errors,
)
from spamfilter.progress import Warn
from spamfilter.sources.document import Chunks, Columns, Document, ReadOptions
from spamfilter.sources.file_names import is_message_name, is_stream
from spamfilter.sources.file_reader import Category, detect_category, import_on_call, read_file
from spamfilter.sources.format_detection import reject_unsupported_signature
from spamfilter.sources.mail.maildir import is_tmp_directory
from spamfilter.sources.mail.message_file import apply_sidecars, make_message_chunk
from spamfilter.sources.sidecars import Sidecars

_UNKNOWN_SIZE_SUFFIXES = (*COMPRESSED_SUFFIXES, ".tgz", ".zip", "index")
_DEFAULT_COLUMNS = Columns()


class LocationReader(NamedTuple):
    matches: Callable[[str], bool]
    read: Callable[[str, ReadOptions], Chunks]
    # Runs before any path is read. Raises SourceError, or returns a false value to skip the path.
    validate: Callable[[str], object] = lambda path: True


def validate_paths(locations: PathArguments) -> list[str]:
    """Return the paths to read among `locations`, rejecting an invalid one before any is read."""
    locations = [locations] if isinstance(locations, str | os.PathLike) else locations
    paths = [os.fspath(location) for location in locations]
    # A shell pattern such as Mail/* also matches the mail client's metadata files.
    selected_paths = [path for path in paths if _find_reader(path).validate(path)]
    if paths and not selected_paths:
        raise SourceError(f"{paths[0]} is a mail client's metadata; give the mailbox beside it.")
    return selected_paths


def read_path(
    path: str, warn: Warn, *, columns: Columns = _DEFAULT_COLUMNS, requires_labels: bool = False
) -> Chunks:
    """Yield the documents at `path` in chunks, and report skipped files to `warn`.

    `columns` selects the columns of a table. With `requires_labels`, `path` must supply labels.
    """
    yield from _find_reader(path).read(
        path, ReadOptions(warn, columns, requires_labels, Sidecars())
    )


def compute_total_size(paths: Sequence[str]) -> int | None:
    """Return the number of bytes to read from `paths`, or None if file sizes do not tell."""
    from spamfilter.sources.directories import walk_files

    total = 0
    for path in paths:
        if os.path.isdir(path):
            total += sum(size for _, size in walk_files(Document(b"", path), set()))
        elif os.path.isfile(path) and not path.endswith(_UNKNOWN_SIZE_SUFFIXES):
            total += os.path.getsize(path)
        else:
            return None
    return total


def is_imap_url(path: str) -> bool:
    return path[:8].lower().startswith(("imap://", "imaps://"))


def _find_reader(path: str) -> LocationReader:
    return next(reader for reader in LOCATION_READERS if reader.matches(path))


def _has_index(directory: str) -> bool:
    path = os.path.join(directory, "index")
    with suppress(UnsupportedFormatError):
        return os.path.isfile(path) and detect_category(path) is Category.INDEX
    return False


def _read_index(directory: str, options: ReadOptions) -> Chunks:
    return _read_file(os.path.join(directory, "index"), options)


def _read_file(path: str, options: ReadOptions) -> Chunks:
    with open_input(path, path) as stream:
        yield from read_file(stream, Document(b"", path), options)


def _validate_file(path: str) -> bool:
    with translate_read_errors(path):
        is_pipe = is_stream(path) or not stat.S_ISREG(os.stat(path).st_mode)
    return is_pipe or detect_category(path) is not Category.METADATA  # a pipe is read only once


def _is_message_file(path: str) -> bool:
    return os.path.isfile(path) and is_message_name(os.path.abspath(path))


def _read_message_file(path: str, options: ReadOptions) -> Chunks:
    with translate_read_errors(path):
        origin = apply_sidecars(Document(b"", path), options.sidecars)
        yield make_message_chunk(origin, os.path.getsize(path))


def _validate_message_file(path: str) -> bool:
    with open_input(path, path) as stream:
        reject_unsupported_signature(stream.read(HEAD_BYTES), path)
    return True


def _read_imap(url: str, options: ReadOptions) -> Chunks:
    from spamfilter.sources.imap.folders import read_imap

    return read_imap(url, options.warn)


_read_directory = import_on_call("directories", "read_directory")

# The first reader that matches a path reads it.
LOCATION_READERS = [
    LocationReader(lambda path: path == "-", _read_file),
    LocationReader(is_imap_url, _read_imap, import_on_call("imap.url", "parse_imap_url")),
    LocationReader(_has_index, _read_index),
    LocationReader(os.path.isdir, _read_directory, lambda path: not is_tmp_directory(path)),
    LocationReader(_is_message_file, _read_message_file, _validate_message_file),
    LocationReader(lambda path: True, _read_file, _validate_file),
]
