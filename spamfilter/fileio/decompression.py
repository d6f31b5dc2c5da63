"""Decompresses xz and bzip2 with a memory limit, and checks every concatenated stream.

lzma.open allocates as much memory as a file requests. Both it and bz2.open silently treat a
corrupt stream after the first as the end of the file.
"""

import bz2
import io
import lzma
from typing import IO, Any

_MAX_MEMORY_BYTES = 80 * 2**20  # `xz -9` needs 65 MiB
_BLOCK_BYTES = 2**16


class DecompressingReader(io.RawIOBase):
    """The decompressed content of `file`. `compression` is "lzma" or "bz2"."""

    def __init__(self, file: IO[bytes], compression: str) -> None:
        self._file, self._compression = file, compression
        self._decompressor = self._create_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while (block := self._read_block()) is not None:
            if data := self._decompressor.decompress(block, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
        return 0

    def _create_decompressor(self) -> lzma.LZMADecompressor | bz2.BZ2Decompressor:
        is_xz = self._compression == "lzma"
        return lzma.LZMADecompressor(memlimit=_MAX_MEMORY_BYTES) if is_xz else bz2.BZ2Decompressor()

    def _read_block(self) -> bytes | None:
        """Return the next compressed input, or None at the end. Zeros may separate streams."""
        if self._decompressor.eof:
            block = self._decompressor.unused_data
            while not (block := block.lstrip(b"\0")):
                if not (block := self._file.read(_BLOCK_BYTES)):
                    return None
            self._decompressor = self._create_decompressor()
            return block
        if not self._decompressor.needs_input:
            return b""
        if not (block := self._file.read(_BLOCK_BYTES)):
            raise EOFError("the compressed data is truncated")
        return block
