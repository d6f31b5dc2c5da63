"""Extracts the text of an RTF body, which TNEF stores compressed (MS-OXRTFCP)."""

import struct
import zlib

from compressed_rtf import decompress
from striprtf.striprtf import rtf_to_text

from spamfilter.text import replace_surrogates

_MAX_COMPRESSED_BYTES = 2**15
_MAX_RTF_BYTES = 2**17
_HEADER = struct.Struct("<II4sI")  # compressed size, raw size, compression type, checksum


def extract_rtf_text(data: bytes) -> str:
    """Return the text at the start of the RTF `data`, or an empty string if it is invalid."""
    try:
        if data[8:12] == b"LZFu":
            data = _decompress_prefix(data[_HEADER.size : _MAX_COMPRESSED_BYTES])
        elif data[8:12] == b"MELA":
            data = data[_HEADER.size :]
        text = rtf_to_text(data[:_MAX_RTF_BYTES].decode("cp1252", "replace"), errors="replace")
    except ValueError, LookupError, struct.error:
        return ""
    return replace_surrogates(text)


def _decompress_prefix(payload: bytes) -> bytes:
    """Decompress `payload`, which may be truncated, under a header that matches it."""
    payload += bytes(17)  # one run of tokens, so that the input does not end inside a token
    checksum = zlib.crc32(payload, 0xFFFFFFFF) ^ 0xFFFFFFFF
    header = _HEADER.pack(len(payload) + 12, 0, b"LZFu", checksum)
    return bytes(decompress(header + payload)).replace(b"\0", b"")
