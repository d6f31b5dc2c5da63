"""Computes the digest of a message or a plain text."""

import hashlib
import re

from spamfilter.features.mail.digest.parser import decode_attachment, parse_digest_input
from spamfilter.features.mail.headers import extract_subject

_MAX_SENDER_CHARACTERS = 500
_IDENTIFYING_HEADER = re.compile(
    rb"\n(message-id|date|to):\s*(?:\([^()\n]*\))?(.*(?:\n[ \t].*)*)", re.IGNORECASE
)
_LEADING_COMMENT = re.compile(r"\([^()]*\)(?: |.*)")
# Copying a message between formats changes line endings, header folding and From quoting.
_UNSTABLE_BYTES = b" \t\r\n>"


def compute_digest(content: bytes | str, *, is_report: bool = False) -> bytes:
    """Return the digest of `content`, or if `is_report`, that of the message that it wraps."""
    if isinstance(content, str):
        parts = [content.strip().encode(errors="replace").replace(b"\r\n", b"\n")]
    else:
        message = parse_digest_input(content, is_report=is_report)
        matches = _IDENTIFYING_HEADER.findall(message.raw_headers)
        headers = {name.lower(): value for name, value in reversed(matches)}
        texts = [_extract_sender(message.decoded_headers), extract_subject(message.decoded_headers)]
        texts += [*message.plain_texts, *message.html_texts]
        texts += [attachment.filename for attachment in message.attachments]
        parts = [headers.get(name, b"") for name in (b"message-id", b"date", b"to")]
        parts += [*map(str.encode, texts), *map(decode_attachment, message.attachments)]
        parts = [part.translate(None, _UNSTABLE_BYTES) for part in parts]
    return hashlib.sha256(b"\0".join(parts)).digest()[:16]


def _extract_sender(decoded_headers: dict[str, str]) -> str:
    sender = decoded_headers.get("from", "")[:_MAX_SENDER_CHARACTERS].replace("\n", " ")
    return sender[comment.end() :] if (comment := _LEADING_COMMENT.match(sender)) else sender
