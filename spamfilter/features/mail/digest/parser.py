"""Decodes the headers, texts and attachments that a digest covers."""

import re
from itertools import islice
from typing import NamedTuple

from fast_mail_parser import DecodeError, ParseError, PyLazyAttachment, PyLazyMail, parse_email
from stringzilla import count, find

from spamfilter.features.mail.charsets import decode_unknown_charset
from spamfilter.features.mail.digest import charsets
from spamfilter.features.mail.parts import split_message

_MAX_PARTS = 1_000
# A small body is always cheap. A large one is truncated where it exceeds any of these counts:
# lines may be headers, semicolons parameters, and each unclosed encoded word rescans its line.
_SMALL_BODY_BYTES = 2**18
_LARGE_BODY_LIMITS = {b"\n--": 20_000, b"\n": 500_000, b";": 250_000, b"=?": 1_000}
_MAX_NON_ASCII_BYTES = 2**22
_MAX_FORWARDED_BYTES = 2**21

# The parser spends most of its time on headers, so it receives only those that need decoding.
_DECODED_HEADER = re.compile(
    rb"\n(?:[Cc](?i:ontent-(?:type|transfer-encoding|disposition))|[Ss](?i:ubject)|[Ff](?i:rom)"
    rb"|X-Spam-Prev-Subject)[ \t]*:.*(?:\n[ \t].*)*"
)
# Matches in a part's headers, not in a page's <meta>. Old clients declare any text to be ASCII.
_DECLARED_CHARSET = re.compile(
    rb"(\n[Cc](?i:ontent-type:(?:[^\n]|\n[ \t]){0,500}?))"
    rb"""(?i:charset)(?=\s*=\s*["']?(?!(?i:us-ascii))\w)"""
)
_REPORTED_ORIGINAL = re.compile(rb"; x-spam-type=original\r?\n(?:.+\n){0,5}?\r?\n")
_EMPTY_MAIL = parse_email(b"", mode="lazy")

type _Contents = tuple[list[str], list[str], list[PyLazyAttachment]]


class DigestInput(NamedTuple):
    raw_headers: bytes  # each line follows a line break
    decoded_headers: dict[str, str]  # those that match _DECODED_HEADER, by lower-case name
    plain_texts: list[str]
    html_texts: list[str]
    attachments: list[PyLazyAttachment]


def parse_digest_input(
    data: bytes, *, is_report: bool = False, is_nested: bool = False
) -> DigestInput:
    """Parse the message `data` and, unless `is_nested`, the messages that it encloses.

    If `is_report`, return the original message that the SpamAssassin report `data` wraps.
    """
    raw_headers, body = split_message(data)
    headers = b"".join(_DECODED_HEADER.findall(raw_headers))
    if not headers.isascii():
        headers = decode_unknown_charset(headers).encode()
    mail = None if _has_invalid_quoted_printable(headers, body) else _parse_mime(headers, body)
    parsed = mail or _parse_mime(headers + b"\nContent-Type: none/none", b"") or _EMPTY_MAIL
    decoded = {key.lower().rstrip(): values[0] for key, values in reversed(parsed.headers.items())}
    for name in ("subject", "from"):
        if "=?" in decoded.get(name, ""):
            decoded[name] = charsets.decode_encoded_words(decoded[name])
    may_be_report = is_report and find(raw_headers, b"\nX-Spam-Flag:") >= 0
    if may_be_report and (original := _unwrap_report(decoded.get("subject", ""), body)):
        return original
    plain_texts, html_texts, attachments = _decode_contents(mail, headers, body)
    if not (plain_texts or html_texts or _has_valid_types(attachments)):
        plain_texts, html_texts, attachments = _recover_contents(headers, body)
    if attachments and not is_nested:
        for part in [part for part in attachments if part.mimetype == "message/rfc822"][:3]:
            inner = parse_digest_input(
                decode_attachment(part)[:_MAX_FORWARDED_BYTES], is_nested=True
            )
            plain_texts += inner.plain_texts
            html_texts += inner.html_texts
    return DigestInput(raw_headers, decoded, plain_texts, html_texts, attachments)


def decode_attachment(attachment: PyLazyAttachment) -> bytes:
    """Return the content of `attachment`, or no bytes if its transfer encoding is invalid."""
    try:
        return attachment.content
    except DecodeError:
        return b""


def _parse_mime(headers: bytes, body: bytes) -> PyLazyMail | None:
    """Run the MIME parser on `body` truncated to the limits. Return None if it fails."""
    if len(body) > 10 * _MAX_PARTS and count(body, b"\n--") > _MAX_PARTS:
        body = _truncate_matches(body, rb"\n--+[^-\s]", _MAX_PARTS)
    if len(body) > _SMALL_BODY_BYTES:
        for substring, limit in _LARGE_BODY_LIMITS.items():
            if count(body, substring) > limit:
                body = _truncate_matches(body, re.escape(substring), limit)
    # A non-ASCII byte that is invalid in its charset takes about ten bytes during decoding.
    may_exceed = len(body) > _MAX_NON_ASCII_BYTES and not body.isascii()
    if may_exceed and len(body.translate(None, bytes(range(128)))) > _MAX_NON_ASCII_BYTES:
        body = body[:_MAX_NON_ASCII_BYTES]
    try:
        return parse_email(b"".join((b"X:", headers, b"\n\n", body)), mode="lazy")
    except ParseError:
        return None


def _truncate_matches(body: bytes, pattern: bytes, limit: int) -> bytes:
    """Truncate `body` so that it has at most `limit` matches of `pattern`."""
    excess = next(islice(re.finditer(pattern, body), limit, None), None)
    return body[: excess.start()] if excess else body


def _has_invalid_quoted_printable(headers: bytes, body: bytes) -> bool:
    """Return whether a quoted-printable part has non-ASCII bytes, which the parser would drop."""
    if body.isascii():
        return False
    if b"multipart/" not in headers.lower():
        return b"quoted-printable" in headers.lower()
    parts = body[:_SMALL_BODY_BYTES].split(b"\n--")
    return any(not part.isascii() and b"quoted-printable" in part[:500].lower() for part in parts)


def _decode_contents(mail: PyLazyMail | None, headers: bytes, body: bytes) -> _Contents:
    """Return the plain texts, HTML texts and attachments of `mail`, detecting unknown charsets."""
    if not mail:
        return [], [], []
    plain, html, attachments = mail.text_plain, mail.text_html, mail.attachments
    if all(map(str.isascii, plain + html)):
        return plain, html, attachments
    if any(warning.kind == "charset-fallback" for warning in mail.warnings):
        # For an unknown charset the parser keeps only ASCII, so parse without the declaration.
        undeclared = (_DECLARED_CHARSET.sub(rb"\1ignored", data) for data in (headers, body))
        mail = _parse_mime(*undeclared) or _EMPTY_MAIL
        plain, html = mail.text_plain, mail.text_html
    elif _DECLARED_CHARSET.search(headers) or (
        b"multipart/" in headers.lower() and _DECLARED_CHARSET.search(body)
    ):
        return plain, html, attachments
    return [*map(charsets.redecode_text, plain)], [*map(charsets.redecode_text, html)], attachments


def _has_valid_types(attachments: list[PyLazyAttachment]) -> bool:
    """Return False if a wrong boundary or type may have hidden text that a client would show."""
    types = [attachment.mimetype for attachment in attachments]
    return bool(types) and all(re.fullmatch(r"(?!multipart)[\w.+-]+/[\w.+-]+", t) for t in types)


def _recover_contents(headers: bytes, body: bytes) -> _Contents:
    from spamfilter.features.mail.digest.recovery import recover_parts  # a slow import

    parts = [_decode_contents(_parse_mime(*part), *part) for part in recover_parts(headers, body)]
    return (
        [text for plain_texts, _, _ in parts for text in plain_texts],
        [text for _, html_texts, _ in parts for text in html_texts],
        [attachment for _, _, attachments in parts for attachment in attachments],
    )


def _unwrap_report(subject: str, body: bytes) -> DigestInput | None:
    """Return the original message if `body` is a SpamAssassin report, which is only a verdict."""
    if not (marker := _REPORTED_ORIGINAL.search(body)):
        return None
    original = parse_digest_input(body[marker.end() : body.rfind(b"\n--")], is_nested=True)
    words = original.decoded_headers.get("subject", "").split()
    return original if not words or subject.split()[-len(words) :] == words else None
