"""Reads the body and attachments of winmail.dat (MS-OXTNEF), in time linear in its size."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from spamfilter.features.mail.charsets import decode_text
from spamfilter.features.mail.parts import Part

_MAX_VALUES = 20_000
_SIGNATURE = b"\x78\x9f\x3e\x22"
_ATTRIBUTE_HEADER = struct.Struct("<BHHI")  # level, ID, type, length
_ATTACHMENT_LEVEL = 2

# IDs of attributes, and of the MAPI properties that two of them contain. They do not overlap.
_BODY_ATTRIBUTE, _DATA_ATTRIBUTE, _TITLE_ATTRIBUTE = 0x800C, 0x800F, 0x8010
_ATTACHMENT_START, _OEM_CODE_PAGE = 0x9002, 0x9007
_PROPERTY_LISTS = (0x9003, 0x9005)
_BODY, _RTF, _HTML, _INTERNET_CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE
_DATA, _LONG_FILENAME = 0x3701, 0x3707
_FIRST_NAMED_PROPERTY = 0x8000

_MULTIPLE_VALUES_BIT = 0x1000
_UNICODE_TYPE = 0x1F
_VARIABLE_SIZE_TYPES = (0x0D, 0x1E, _UNICODE_TYPE, 0x102)
_FIXED_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}  # the others take 4 bytes
_GUID_BYTES = 16


class Tnef(NamedTuple):
    text: str
    html: str
    rtf: bytes
    attachments: list[Part]
    is_truncated: bool  # whether it has more than _MAX_VALUES attributes and property values


class _Value(NamedTuple):
    is_attachment: bool
    identifier: int
    data: bytes
    is_unicode: bool = False


def parse_tnef(data: bytes) -> Tnef:
    """Return the contents of `data` that precede any corruption in it."""
    message: dict[int, _Value] = {}
    attachments: list[dict[int, _Value]] = []
    values = _iterate_values(data)
    for value in islice(values, _MAX_VALUES):
        if value.is_attachment and (value.identifier == _ATTACHMENT_START or not attachments):
            attachments.append({})
        (attachments[-1] if value.is_attachment else message)[value.identifier] = value
    oem_charset = _get_charset(message.get(_OEM_CODE_PAGE))
    return Tnef(
        _decode_string(message.get(_BODY) or message.get(_BODY_ATTRIBUTE), oem_charset),
        _decode_string(message.get(_HTML), _get_charset(message.get(_INTERNET_CODE_PAGE))),
        message[_RTF].data if _RTF in message else b"",
        [_build_part(attachment, oem_charset) for attachment in attachments],
        next(values, None) is not None,
    )


def _iterate_values(data: bytes) -> Iterator[_Value]:
    offset = len(_SIGNATURE) + 2  # a key follows the signature
    while data.startswith(_SIGNATURE) and offset + _ATTRIBUTE_HEADER.size <= len(data):
        level, identifier, _, length = _ATTRIBUTE_HEADER.unpack_from(data, offset)
        start, is_attachment = offset + _ATTRIBUTE_HEADER.size, level == _ATTACHMENT_LEVEL
        value = _Value(is_attachment, identifier, data[start : start + length])
        yield value
        if identifier in _PROPERTY_LISTS:
            with suppress(struct.error):  # the list ends where its data does
                yield from _iterate_properties(value.data, is_attachment)
        offset = start + length + 2  # a checksum follows the value


def _iterate_properties(data: bytes, is_attachment: bool) -> Iterator[_Value]:
    """Yield each value in the MAPI property list `data`. Raise struct.error at its end."""
    offset = 4  # the count of properties

    def read_bytes(size: int) -> bytes:
        nonlocal offset
        start, offset = offset, offset + size + -size % 4  # values are padded to 4 bytes
        return data[start : start + size]

    def read_integer() -> int:
        return int(struct.unpack("<I", read_bytes(4))[0])

    while True:
        identifier, value_type = divmod(read_integer(), 2**16)
        if identifier >= _FIRST_NAMED_PROPERTY:
            read_bytes(_GUID_BYTES)
            has_string_name, number_or_length = read_integer(), read_integer()
            read_bytes(number_or_length if has_string_name else 0)
            identifier = 0
        base_type = value_type & ~_MULTIPLE_VALUES_BIT
        is_variable = base_type in _VARIABLE_SIZE_TYPES
        count = read_integer() if is_variable or value_type & _MULTIPLE_VALUES_BIT else 1
        if not count:
            yield _Value(is_attachment, 0, b"")  # counts toward _MAX_VALUES
        for _ in range(min(count, len(data) - offset)):
            size = read_integer() if is_variable else _FIXED_SIZES.get(base_type, 4)
            yield _Value(is_attachment, identifier, read_bytes(size), base_type == _UNICODE_TYPE)


def _get_charset(code_page: _Value | None) -> str:
    return f"cp{int.from_bytes(code_page.data[:4], 'little')}" if code_page else ""


def _decode_string(value: _Value | None, charset: str) -> str:
    if value is None:
        return ""
    return decode_text(value.data, "utf-16le" if value.is_unicode else charset).rstrip("\0")


def _build_part(values: dict[int, _Value], charset: str) -> Part:
    """Return the attachment that `values` describe, as a MIME part."""
    name = _decode_string(values.get(_LONG_FILENAME) or values.get(_TITLE_ATTRIBUTE), charset)
    value = values.get(_DATA_ATTRIBUTE) or values.get(_DATA)
    content = value.data if value else b""
    is_message = content.startswith(_SIGNATURE, _GUID_BYTES)  # an attached Outlook message
    mimetype = "application/ms-tnef" if is_message else "application/octet-stream"
    headers = (
        f"\nContent-Type: {mimetype}"
        f"\nContent-Disposition: attachment; filename*=utf-8''{quote(name[:255])}"
    )
    return Part(headers.encode(), content, _GUID_BYTES if is_message else 0, len(content))
