"""Writes files atomically, readable only by their owner."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArgument


def check_replaceable(
    path: PathArgument, description: str, *, suffixes: tuple[str, ...] = (), signature: bytes = b""
) -> None:
    """Raise SourceError unless `path` is writable and overwriting it loses no unrelated file.

    An existing file must be empty, have one of `suffixes`, or contain `signature` near its start.
    `description` names the expected format in error messages, such as "a lexicon".
    """
    target = os.path.realpath(path)
    directory, exists = os.path.dirname(target), os.path.exists(target)
    if path == "-" or not os.path.basename(path) or (exists and not os.path.isfile(target)):
        raise SourceError(f"Cannot write {description} to {str(path)!r}; name a file.")
    if not (os.path.isdir(directory) and os.access(directory, os.W_OK)):
        raise SourceError(f"{path} cannot be written; its directory is missing or read-only.")
    if exists and not target.lower().endswith(suffixes):
        with open(target, "rb") as file:
            if (head := file.read(200)) and not (signature and signature in head):
                raise SourceError(f"{path} exists and is not {description}; name another file.")


def write_private_text(path: str, text: str) -> None:
    """Replace the file at `path` atomically with `text`, encoded as UTF-8."""
    with open_atomic(path) as file:
        file.write(text.encode())


@contextmanager
def open_atomic(path: str) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block ends without an exception."""
    directory, name = os.path.split(os.path.realpath(path))
    descriptor, temporary_path = tempfile.mkstemp(".tmp", f"{name}.", directory)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary_path, os.path.join(directory, name))
    finally:
        with suppress(FileNotFoundError):
            os.remove(temporary_path)
