"""Opens files, compressed or not, as peekable streams, and translates read errors."""

import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import IO, Any

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArgument

HEAD_BYTES = 2**15
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_COMPRESSION_MODULES = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ": "lzma",
    b"\x28\xb5\x2f\xfd": "compression.zstd",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}
COMPRESSION_SIGNATURES = tuple(_COMPRESSION_MODULES)


class _PrefixedStream(io.RawIOBase):
    """The bytes `head` followed by `stream`. It replaces seeking, which a pipe does not support."""

    def __init__(self, head: bytes, stream: Any) -> None:
        self._head, self._stream = io.BytesIO(head), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or int(self._stream.readinto(buffer))


def peek(stream: IO[bytes], size: int = HEAD_BYTES) -> tuple[bytes, IO[bytes]]:
    """Return the first `size` bytes of `stream`, and a stream that still starts with them."""
    head = stream.read(size)
    return head, io.BufferedReader(_PrefixedStream(head, stream))


def decompress(stream: IO[bytes], head: bytes) -> IO[bytes]:
    """Return `stream`, decompressed if its first bytes, `head`, have a compression signature."""
    module = next((name for key, name in _COMPRESSION_MODULES.items() if head.startswith(key)), "")
    if module in ("lzma", "bz2"):
        from spamfilter.fileio.decompression import DecompressingReader

        return io.BufferedReader(DecompressingReader(stream, module))
    return import_module(module).open(stream) if module else stream


@contextmanager
def open_input(path: PathArgument, source: str) -> Iterator[IO[bytes]]:
    """Open `path`, or standard input for `-`. Error messages call it `source`."""
    if path == "-" and sys.stdin is None:
        raise SourceError("Standard input is closed; name a file.")
    with (
        translate_read_errors(source),
        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file,
    ):
        yield file


def list_directory(directory: str) -> list[str]:
    """Return the file and subdirectory names in `directory`. Named pipes would block a reader."""
    with translate_read_errors(directory), os.scandir(directory) as entries:
        return [entry.name for entry in entries if entry.is_file() or entry.is_dir()]


@contextmanager
def translate_read_errors(source: str) -> Iterator[None]:
    """Convert I/O, decompression and archive errors to a SourceError that names `source`."""
    try:
        yield
    except FileNotFoundError:
        raise SourceError(f"{source} does not exist; check the path.") from None
    except PermissionError:
        raise SourceError(f"{source} is not readable; check its permissions.") from None
    except Exception as error:
        # Imported only after an error, to keep start-up fast.
        from compression.zstd import ZstdError
        from lzma import LZMAError
        from tarfile import TarError
        from zipfile import BadZipFile

        format_errors = (EOFError, zlib.error, LZMAError, ZstdError, TarError, BadZipFile)
        if not isinstance(error, (OSError, *format_errors)):
            raise
        cause = getattr(error, "strerror", None) or error
        raise SourceError(f"{source} cannot be read ({cause}); try a fresh copy.") from None
