"""Decodes mail text whose charset is undeclared or unknown to the MIME parser."""

import codecs
from functools import cache
from typing import Any

from spamfilter.features.mail.charsets import decode_unknown_charset

_MAX_HEADER_CHARACTERS = 2_000


def redecode_text(text: str) -> str:
    """Detect the charset of `text`, which the MIME parser decoded losslessly as Windows-1252."""
    if text.isascii():
        return text
    return decode_unknown_charset(codecs.charmap_encode(text, "replace", _build_windows_1252())[0])


def decode_encoded_words(header: str) -> str:
    """Decode the RFC 2047 words in `header`. Python has more charsets, and defaults to UTF-8."""
    from email.policy import default

    try:
        return str(default.header_factory("Subject", header[:_MAX_HEADER_CHARACTERS]))
    except UnicodeError:  # some codecs can produce a lone surrogate
        return header


@cache
def _build_windows_1252() -> Any:
    """Return the WHATWG charmap, which unlike Python's has a character for every byte."""
    characters = (bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
    return codecs.charmap_build("".join(characters))
