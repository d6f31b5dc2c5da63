"""Rebuilds a MIME message from MAPI properties. The same properties always give the same bytes."""

import re
from base64 import encodebytes
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.utils import format_datetime, quote
from urllib.parse import quote as percent_encode

from spamfilter.sources.document import MAX_MESSAGE_BYTES
from spamfilter.sources.outlook.mapi import MAX_ATTACHMENT_BYTES, Item, Tag

_HEADER_FIELD = re.compile(r"(?m)^([!-9;-~]+):.*(?:\n[ \t].*)*")
_FILETIME_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_RECIPIENT_HEADERS = {1: "To", 2: "Cc", 3: "Bcc"}


def build_message(item: Item, depth: int = 0) -> bytes:
    """Return the message `item`, which is embedded in `depth` others, as MIME."""
    encoding = item.get_encoding(Tag.MESSAGE_CODE_PAGE, Tag.INTERNET_CODE_PAGE)
    entity = _build_body(item, encoding, depth)
    if item.attachments:
        parts = [_build_attachment(part, encoding, depth) for part in item.attachments]
        entity = _build_multipart("mixed", [entity, *parts], depth)
    headers = "".join(f"{header}\n" for header in _iterate_headers(item, encoding))
    return (headers.encode(errors="replace") + entity)[:MAX_MESSAGE_BYTES]


def _iterate_headers(item: Item, encoding: str) -> Iterator[str]:
    """Yield the original headers, and then those that only the properties supply."""
    text = item.get_text(Tag.TRANSPORT_HEADERS, encoding=encoding).replace("\r", "")
    names = set()
    # Exchange 2003 appends the headers of the MIME parts after a blank line.
    for header in _HEADER_FIELD.finditer(text.lstrip().partition("\n\n")[0]):
        if not re.fullmatch(
            r"(?i)content-(?:type|transfer-encoding|disposition|length)", header[1]
        ):
            names.add(header[1].lower())
            yield header[0]
    for name, value in _derive_headers(item, encoding).items():
        if value and name.lower() not in names:
            yield f"{name}: {' '.join(value.split())}"


def _derive_headers(item: Item, encoding: str) -> dict[str, str]:
    sender_tags = (Tag.SENDER_NAME, Tag.SENDER_SMTP_ADDRESS, Tag.SENDER_ADDRESS)
    recipient_tags = (Tag.DISPLAY_NAME, Tag.SMTP_ADDRESS, Tag.ADDRESS)
    recipients = {
        name: ", ".join(
            _format_address(recipient, encoding, *recipient_tags)
            for recipient in item.recipients
            if recipient.get_integer(Tag.RECIPIENT_TYPE, size=1) == recipient_type
        )
        for recipient_type, name in _RECIPIENT_HEADERS.items()
    }
    # In a .pst file, U+0001 and the length of a prefix such as "Re: " may precede the subject.
    subject = re.sub(r"(?s)^\x01.", "", item.get_text(Tag.SUBJECT, encoding=encoding))
    return {
        "From": _format_address(item, encoding, *sender_tags),
        **recipients,
        "Subject": _encode_words(subject),
        "Date": _format_time(item, Tag.SUBMIT_TIME) or _format_time(item, Tag.DELIVERY_TIME),
        "Message-ID": item.get_text(Tag.MESSAGE_ID),
        "In-Reply-To": item.get_text(Tag.IN_REPLY_TO),
        "References": item.get_text(Tag.REFERENCES),
        "MIME-Version": "1.0",
    }


def _format_address(item: Item, encoding: str, name_tag: Tag, *address_tags: Tag) -> str:
    name = item.get_text(name_tag, encoding=encoding)
    phrase = f'"{quote(name)}"' if name and name.isascii() else _encode_words(name)
    # An Exchange address, such as /O=ORGANIZATION/CN=NAME, is not an Internet address.
    addresses = (address for tag in address_tags if "@" in (address := item.get_text(tag)))
    return f"{phrase} <{address}>" if (address := next(addresses, "")) else phrase


def _encode_words(text: str) -> str:
    text = " ".join(text.encode(errors="replace").decode().split())
    return text if text.isascii() else Header(text, "utf-8").encode(maxlinelen=0)


def _format_time(item: Item, tag: Tag) -> str:
    with suppress(OverflowError):
        if ticks := item.get_integer(tag, size=8):
            return format_datetime(_FILETIME_EPOCH + timedelta(microseconds=ticks // 10))
    return ""


def _build_body(item: Item, encoding: str, depth: int) -> bytes:
    html = item.get_text(Tag.HTML, encoding=item.get_encoding(Tag.INTERNET_CODE_PAGE))
    plain = item.get_text(Tag.BODY, encoding=encoding)
    parts = [
        _build_part(f"text/{subtype}; charset=utf-8", text.encode(errors="replace"))
        for subtype, text in (("plain", plain), ("html", html))
        if text
    ]
    if len(parts) > 1:
        return _build_multipart("alternative", parts, depth)
    if not parts and (rtf := item.get_bytes(Tag.COMPRESSED_RTF)):
        return _build_part("text/rtf", rtf)  # feature extraction decompresses it, as for TNEF
    return parts[0] if parts else _build_part("text/plain", b"")


def _build_attachment(attachment: Item, encoding: str, depth: int) -> bytes:
    if message := attachment.embedded_message:
        return b"Content-Type: message/rfc822\n\n" + build_message(message, depth + 1)
    media_type = attachment.get_text(Tag.MEDIA_TYPE).lower()
    data = attachment.get_bytes(Tag.ATTACHMENT_DATA)
    if media_type == "multipart/signed":  # the complete signed entity, with its headers
        return data
    if not re.fullmatch(r"(?a)(?!multipart/)[\w.+-]+/[\w.+-]+", media_type):
        media_type = "application/octet-stream"
    data = data if len(data) <= MAX_ATTACHMENT_BYTES else b""
    if media_type == "message/rfc822":
        return b"Content-Type: message/rfc822\n\n" + data
    name = attachment.get_text(Tag.FILE_NAME, Tag.SHORT_FILE_NAME, encoding=encoding)
    parameter = f"filename*=utf-8''{percent_encode(name, safe='', errors='replace')}"
    return _build_part(f"{media_type}\nContent-Disposition: attachment; {parameter}", data)


def _build_part(content_type: str, data: bytes) -> bytes:
    headers = f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n"
    return headers.encode() + encodebytes(data)


def _build_multipart(subtype: str, parts: list[bytes], depth: int) -> bytes:
    boundary = f"=_{depth}_{subtype}".encode()
    header = b'Content-Type: multipart/%s; boundary="%s"\n' % (subtype.encode(), boundary)
    body = b"".join(b"\n--%s\n%s" % (boundary, part) for part in parts)
    return b"%s%s\n--%s--\n" % (header, body, boundary)
