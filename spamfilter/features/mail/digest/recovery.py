"""Recovers the parts of a malformed message with Python's parser, which is lenient but slow."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.message import Message
from email.policy import Compat32

# The parser is quadratic in nesting and in the length of a header.
_MAX_BYTES = 2**18
_MAX_DEPTH = 20
_MAX_HEADER_CHARACTERS = 1_000
_BASE64_LINE = re.compile(rb"(?m)^[\w+/]{40}")


class _TruncatingPolicy(Compat32):
    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:_MAX_HEADER_CHARACTERS]


def recover_parts(headers: bytes, body: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield valid headers and the decoded content for each part of `headers` and `body`."""
    for part in _parse_leniently(headers, body[:_MAX_BYTES]).walk():
        if not isinstance(content := _decode_payload(part), bytes):
            continue
        part_headers = {name.lower(): value for name, value in part.raw_items()}
        content_type = part_headers.get("content-type", "").lstrip()
        if not re.match(r"(?i)(?!multipart)[\w.+-]+/[\w.+-]+\s*(;|$)", content_type):
            charset = re.search(r"(?i)charset\W*([\w-]+)", content_type)
            subtype = "html" if "html" in content_type.lower() else "plain"
            content_type = f"text/{subtype}; charset={charset[1] if charset else 'us-ascii'}"
        disposition = part_headers.get("content-disposition", "inline")
        lines = f"\nContent-Type: {content_type}\nContent-Disposition: {disposition}"
        yield lines.encode(errors="surrogateescape"), content


def _decode_payload(part: Message) -> object:
    """Decode `part`, allowing for archives and relays that decode base64 but keep the header."""
    if "base64" in str(part.get("content-transfer-encoding", "")).lower():
        del part["content-transfer-encoding"]
        raw = part.get_payload(decode=True)
        if isinstance(raw, bytes) and (raw.isascii() or _BASE64_LINE.search(raw)):
            part["content-transfer-encoding"] = "base64"
    return part.get_payload(decode=True)


def _parse_leniently(headers: bytes, body: bytes) -> Message:
    """Parse a message, as plain text if it is nested too deeply or the parser fails on it."""
    if len(re.findall(rb"(?i)multipart/|message/", body)) <= _MAX_DEPTH:
        with suppress(TypeError, ValueError):  # as for a boundary in malformed RFC 2231 segments
            return message_from_bytes(b"X:" + headers + b"\n\n" + body, policy=_TruncatingPolicy())
    return message_from_bytes(b"X:\n\n" + body, policy=_TruncatingPolicy())
