"""Reads text files exactly, and replaces files atomically."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from spamfilter.errors import SourceError
from spamfilter.fileio.atomic_write import open_atomic
from spamfilter.fileio.paths import PathArgument
from spamfilter.fileio.streams import open_input
from spamfilter.fileio.text import detect_encoding

BYTE_ORDER_MARK = "\ufeff"
_HEAD_BYTES = 2**16


class TextFile(NamedTuple):
    path: str
    text: str  # with its original newlines and any byte order mark
    encoding: str

    def encode(self, text: str) -> bytes:
        """Return `text` in the encoding of this file."""
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            problem = f"{error.object[error.start]!r} cannot be written in {self.encoding}"
            raise SourceError(f"{self.path}: {problem}; save the file as UTF-8.") from None

    def rewrite(self, new_text: str) -> None:
        """Replace the content with `new_text` if it differs, unless the file has been modified."""
        if new_text != self.text:
            with replace_file(self.path) as file:
                if read_text(self.path) != self.text:
                    problem = f"{self.path} changed while it was being checked"
                    raise SourceError(f"{problem}; run this again.")
                file.write(self.encode(new_text))


class BinaryFileError(SourceError):
    pass


def read_text_file(path: PathArgument) -> TextFile:
    """Read `path`, or standard input for `-`, so that encoding its text restores its bytes."""
    source = "Standard input" if path == "-" else str(path)
    if path != "-" and os.path.isdir(path):
        raise SourceError(f"{path} is a directory; specify the files in it.")
    with open_input(path, source) as file:
        content = file.read(_HEAD_BYTES)
        # A large binary file is rejected without reading the rest.
        if len(content) == _HEAD_BYTES and (b"\0" not in content or _detect_exact_codec(content)):
            content += file.read()
    encoding = (
        "utf-8" if content.isascii() and b"\0" not in content else _detect_exact_codec(content)
    )
    with suppress(UnicodeError):
        text = content.decode(encoding) if encoding else "\0"
        if encoding and "\0" not in text and text.encode(encoding) == content:
            return TextFile(os.fspath(path), text, encoding)
        raise BinaryFileError(f"{source} is binary, not text.")
    raise SourceError(f"{source} is not valid {encoding} text; save it as UTF-8.")


def read_text(path: PathArgument) -> str:
    return read_text_file(path).text


def _detect_exact_codec(content: bytes) -> str | None:
    """Return a codec that preserves any byte order mark of `content`, or None if it is binary."""
    encoding = detect_encoding(content, len(content))
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if content.startswith(b"\xff") else "-be")
    return "utf-8" if encoding == "utf-8-sig" else encoding


@contextmanager
def replace_file(path: PathArgument) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `path` on success, preserving its owner, mode and symlinks."""
    if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        raise SourceError(f"{path} is read-only or not a regular file; it was not changed.")
    try:
        with open_atomic(os.fspath(path)) as file:
            yield file
            with suppress(FileNotFoundError):  # a new file keeps mode 0600
                metadata = os.stat(path)
                with suppress(PermissionError):
                    os.fchown(file.fileno(), metadata.st_uid, metadata.st_gid)
                os.fchmod(file.fileno(), metadata.st_mode)
    except OSError as error:
        raise SourceError(f"{path} cannot be written: {error.strerror or error}.") from None
