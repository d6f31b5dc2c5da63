"""Extracts the content of an opaque-signed S/MIME message. The signature is not verified."""

from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile

_MAX_VALUES = 5_000
_CONSTRUCTED_BIT = 0x20
_OCTET_STRING = 0x04
_SIGNED_DATA_OID = (0x06, bytes.fromhex("2a864886f70d010702"))
_DATA_OID = (0x06, bytes.fromhex("2a864886f70d010701"))


def extract_signed_content(data: bytes) -> bytes:
    """Return the content of the CMS SignedData (RFC 5652) `data`, or else no bytes.

    Unlike an ASN.1 library, this reads `data` that was truncated to a size limit.
    """
    values = _iterate_primitives(data)
    if next(values, None) != _SIGNED_DATA_OID:
        return b""
    following = islice(dropwhile(lambda value: value != _DATA_OID, values), 1, None)
    return b"".join(value for _, value in takewhile(lambda v: v[0] == _OCTET_STRING, following))


def _iterate_primitives(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the tag and bytes of each primitive BER value in `data`, at any depth."""
    offset = 0
    for _ in range(_MAX_VALUES):
        if offset + 2 > len(data):
            return
        tag, length = data[offset : offset + 2]
        offset += 2
        if length & 0x80:  # the low bits count the bytes of the length
            length_end = offset + (length & 0x7F)
            length, offset = int.from_bytes(data[offset:length_end]), length_end
        if not tag & _CONSTRUCTED_BIT:
            yield tag, data[offset : offset + length]
            offset += length
