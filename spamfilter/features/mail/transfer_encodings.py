"""Decodes transfer encodings as leniently as mail clients do."""

import binascii
import re
from contextlib import suppress

from stringzilla import count, find

_MAX_REPAIRS = 20_000
_MIN_DECODED_BYTES = 24
_SAMPLE_BYTES = 2**12
_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NON_BASE64 = bytes(set(range(256)) - set(_ALPHABET + b"="))
_BASE64_LINES = re.compile(
    rb"\s*+(?:[A-Za-z0-9+/]++[ \t\r]*+(?:\n|\Z))*+(?:[A-Za-z0-9+/]*+==?(?=\s|\Z)[ \t\r]*+\n?)?"
)
_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/]{30,}")
_NON_CONTROL = bytes(range(32, 256)) + b"\t\r\n"
# binascii ignores a padded soft line break, and discards the rest of a line after "=\r".
_IRREGULAR_SOFT_BREAK = re.compile(rb"=(?:[ \t]++\r?\n|\r(?!\n))")


def decode_transfer_encoding(data: bytes, encoding: bytes) -> bytes:
    """Decode `data`, whose Content-Transfer-Encoding is `encoding`."""
    encoding = encoding.lower()
    if b"quoted" in encoding:
        return _decode_quoted_printable(data)
    if b"64" in encoding:
        return _decode_base64_body(data)
    return _decode_uuencoding(data) if b"uue" in encoding else data


def decode_base64(data: bytes) -> bytes:
    """Decode `data`, allowing stray bytes, missing padding, and concatenated encodings."""
    chunks = data.translate(None, _NON_BASE64).rstrip(b"=").split(b"=", _MAX_REPAIRS)
    chunks[-1] = chunks[-1].replace(b"=", b"")
    # A final group of one character holds less than a byte.
    chunks = [chunk[:-1] if len(chunk) % 4 == 1 else chunk for chunk in chunks]
    return b"".join([binascii.a2b_base64(chunk + b"==") for chunk in chunks])


def _decode_quoted_printable(data: bytes) -> bytes:
    has_bare_return = count(data, b"=\r") != count(data, b"=\r\n")
    if has_bare_return or find(data, b"= ") >= 0 or find(data, b"=\t") >= 0:  # the regex is slow
        data = _IRREGULAR_SOFT_BREAK.sub(b"", data, _MAX_REPAIRS)
    return binascii.a2b_qp(data)


def _decode_base64_body(data: bytes) -> bytes:
    """Decode `data`, but keep a list's footer, or text that a relay has already decoded."""
    if not data.translate(None, _ALPHABET + b"=\r\n"):
        return decode_base64(data)
    lines = _BASE64_LINES.match(data)
    assert lines  # the pattern also matches no lines
    encoded, remainder = lines[0], data[lines.end() :]
    # The last characters of `encoded` may start a group of four that `remainder` completes.
    characters = encoded.translate(None, _NON_BASE64)
    carry = characters[len(characters) // 4 * 4 :]
    if not remainder or _is_base64(carry + remainder[:_SAMPLE_BYTES]):
        return decode_base64(data)
    if characters.endswith(b"=") or _is_base64(encoded[:_SAMPLE_BYTES]):
        return decode_base64(encoded) + b"\n" + remainder
    return data


def _is_base64(sample: bytes) -> bool:
    """Return whether `sample` is base64 with stray bytes in it, rather than unencoded text."""
    if len(_BASE64_RUN.sub(b"", sample)) < 0.3 * len(sample):
        return True
    decoded = decode_base64(sample)
    if len(decoded) < _MIN_DECODED_BYTES and not sample.isascii():
        return False  # the trailing bytes of a few Big5 characters can decode to letters
    text = decoded.decode(errors="ignore").encode()
    invalid_count = len(decoded) - len(text) + len(text.translate(None, _NON_CONTROL))
    return invalid_count < 0.2 * len(decoded)


def _decode_uuencoding(data: bytes) -> bytes:
    _, begin, encoded = data.partition(b"begin ")
    lines = []
    for line in encoded.split(b"\n", _MAX_REPAIRS)[1:_MAX_REPAIRS]:
        with suppress(binascii.Error):  # as for the line "end"
            lines.append(binascii.a2b_uu(line) if line.strip() else b"")
    return b"".join(lines) if begin else data
