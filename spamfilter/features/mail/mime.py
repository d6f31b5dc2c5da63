"""Selects and decodes the parts of a message that a mail client displays."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spamfilter.features.mail import text_formats
from spamfilter.features.mail.charsets import decode_text
from spamfilter.features.mail.gateway_banners import remove_external_tag
from spamfilter.features.mail.gateway_links import unwrap_links
from spamfilter.features.mail.parts import (
    MAX_HEAD_BYTES,
    MAX_VALUE_BYTES,
    Part,
    parse_root_part,
    split_multipart,
)
from spamfilter.features.mail.reports import find_reported_original

MAX_PARTS = 1_000
MAX_DEPTH = 30
MAX_EMBEDDED_COUNT = 50
_MAX_SHORT_CHARACTERS = 300
_MAX_FALSE_DELIMITERS = 20_000
_MAX_EMBEDDED_BYTES = 2**21
# A byte that is invalid in its charset takes about ten bytes during decoding.
_MAX_NON_ASCII_BYTES = 2**22

_TAGGED_HEADERS = (b"subject", b"from", b"x-spam-prev-subject")
_MIME_LINE = r"(?im)^(?:--|content-|this is a multi).*(?:\n[ \t].*)*+"
_STATUS_TYPES = ("delivery-status", "disposition-notification", "feedback-report")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
# Clients also recognize these formats by their file name, when the declared type is generic.
_TYPES_BY_SUFFIX = {
    ".eml": "message/rfc822",
    ".ics": "text/calendar",
    ".p7m": "application/pkcs7-mime",
    "winmail.dat": "application/ms-tnef",
}
_TYPE_ALIASES = {
    "text/rfc822-headers": "message/rfc822",
    "application/ics": "text/calendar",
    "text/x-vcalendar": "text/calendar",
    "application/x-pkcs7-mime": "application/pkcs7-mime",
    "application/vnd.ms-tnef": "application/ms-tnef",
}
_EMBEDDED_TYPES = ("message/", "text/calendar", "application/pkcs7-mime", "application/ms-tnef")


class ParsedMessage(NamedTuple):
    raw_headers: bytes  # each line follows a line break
    decoded_headers: dict[str, str]  # Content-Type and _TAGGED_HEADERS, by lower-case name
    plain_texts: list[str]
    html_texts: list[str]
    attachments: list[Part]
    alternative_texts: list[str]  # of the alternatives that a client does not display
    anomalies: list[str]  # distinct symbols, such as anomaly:part-limit


def parse_message(data: bytes, *, reads_attached: bool = True) -> ParsedMessage:
    """Parse the message `data` and, if `reads_attached`, the messages that it encloses."""
    raw_headers, root = parse_root_part(data)
    headers = {"content-type": root.get_header(b"content-type")}
    for name in _TAGGED_HEADERS:
        if name in root.headers:
            headers[name.decode()] = remove_external_tag(root.get_header(name))
    message = ParsedMessage(raw_headers, headers, [], [], [], [], [])
    reader = _PartReader(message, root, reads_attached=reads_attached)
    if len(raw_headers) > MAX_HEAD_BYTES:
        reader.add_anomaly("header-limit")
    reader.read_part(root, 0)
    if root.mimetype.startswith("multipart/") and not (
        message.plain_texts or message.html_texts or message.attachments
    ):
        reader.read_undelimited_text()
    return message


class _PartReader:
    """Appends the contents of parts to `message`, within limits that all parts share."""

    def __init__(self, message: ParsedMessage, root: Part, *, reads_attached: bool) -> None:
        self._message, self._root, self._reads_attached = message, root, reads_attached
        self._part_count = self._false_delimiter_count = self._embedded_count = 0
        self._embedded_bytes_left = 3 * _MAX_EMBEDDED_BYTES
        self._non_ascii_bytes_left = _MAX_NON_ASCII_BYTES
        self._has_read_rtf = False
        self._is_report: bool | None = None  # computed once, for the first part that claims it

    def add_anomaly(self, name: str) -> None:
        if (symbol := f"anomaly:{name}") not in self._message.anomalies:
            self._message.anomalies.append(symbol)

    def read_part(self, part: Part, depth: int) -> None:
        mimetype = part.mimetype
        if MAX_VALUE_BYTES in map(len, part.headers.values()):
            self.add_anomaly("header-limit")
        if mimetype.startswith("multipart/"):
            self._read_multipart(part, depth)
        elif depth == 1 and b"x-spam-type" in part.parameters:
            self._read_reported_original(part)
        elif mimetype in ("text/plain", "text/html") and not part.is_attachment:
            self._read_text(part)
        else:
            self._read_attachment(part, depth)

    def read_undelimited_text(self) -> None:
        """Read the text outside the parts, which is all there is to show if they are empty."""
        text = self._decode_text(self._root.content[:_MAX_EMBEDDED_BYTES], self._root.charset)
        _append_text(self._message.plain_texts, re.sub(_MIME_LINE, "", text, count=MAX_PARTS))

    def _read_multipart(self, part: Part, depth: int) -> None:
        children = list(self._split_within_limits(part, depth))
        if not children:
            if b"content-transfer-encoding" in part.headers:  # invalid, but some relays encode it
                content = self._decode_embedded(part)
                part = Part(
                    b"\nContent-Type:" + part.headers[b"content-type"], content, 0, len(content)
                )
                self._read_multipart(part, depth + 1)
            else:
                self._read_text(part)
        elif part.mimetype == "multipart/alternative":
            self._read_alternatives(children, depth + 1)
        else:
            if part.mimetype == "multipart/related":
                children = self._remove_resources(children, part.parameters.get(b"start", b""))
            for child in children:
                self.read_part(child, depth + 1)

    def _split_within_limits(self, part: Part, depth: int) -> Iterator[Part]:
        if depth >= MAX_DEPTH:
            self.add_anomaly("nesting-limit")
            return
        for child in split_multipart(part):
            self._part_count += child is not None
            self._false_delimiter_count += child is None
            if self._part_count > MAX_PARTS or self._false_delimiter_count > _MAX_FALSE_DELIMITERS:
                self.add_anomaly("part-limit")
                return
            if child:
                yield child

    def _remove_resources(self, children: list[Part], root_id: bytes) -> list[Part]:
        """Return `children` of a multipart/related, less the texts that its root only refers to."""
        root = next(
            (c for c in children if root_id and root_id in c.headers.get(b"content-id", b"")),
            children[0],
        )
        is_page = root.mimetype.startswith(("multipart/", *_HTML_TYPES))
        displayed: list[Part] = []
        for child in children:
            is_resource = is_page and child is not root and b"content-id" in child.headers
            (self._message.attachments if is_resource else displayed).append(child)
        return displayed

    def _read_alternatives(self, children: list[Part], depth: int) -> None:
        """Keep the last HTML alternative, which most clients prefer, and the last with any text.

        These are the same part unless the order is wrong, and then clients disagree.
        """
        plain_texts, html_texts = self._message.plain_texts, self._message.html_texts
        plain_start, html_start = len(plain_texts), len(html_texts)
        children.reverse()
        for child in sorted(children, key=_has_unusual_type):
            plain_count, html_count = len(plain_texts), len(html_texts)
            self.read_part(child, depth)
            if (plain_count, html_count) == (plain_start, html_start):
                continue
            if html_count > html_start:
                is_displayed = False
            elif len(html_texts) > html_count:
                is_displayed = not _has_unusual_type(child)
            else:  # some clients show every plain alternative, and short ones cannot be padding
                is_displayed = sum(map(len, plain_texts[plain_start:])) <= _MAX_SHORT_CHARACTERS
            if not (is_displayed or child.mimetype == "text/calendar"):
                stripped_texts = map(text_formats.strip_tags, html_texts[html_count:])
                self._message.alternative_texts.extend(
                    [*plain_texts[plain_count:], *stripped_texts]
                )
                del plain_texts[plain_count:], html_texts[html_count:]

    def _read_reported_original(self, part: Part) -> None:
        if self._is_report is None:
            self._is_report = bool(find_reported_original(self._message.raw_headers, self._root))
        if self._is_report:
            part.mimetype = "message/rfc822"  # with report_safe 2 it is declared text/plain
            self._read_attachment(part, 1)
        else:  # the attachment was chosen to look harmless, so it must not be judged or learned
            self._message.attachments.append(part)
            self.add_anomaly("false-report")

    def _read_text(self, part: Part) -> None:
        text = self._decode_text(part.content, part.charset)
        if part.mimetype in _HTML_TYPES:
            _append_text(self._message.html_texts, text)
            return
        if part.mimetype in ("text/enriched", "text/richtext"):
            text = text_formats.strip_tags(text)
        elif part.parameters.get(b"delsp", b"").lower() == b"yes":
            text = text_formats.join_flowed_lines(text)
        _append_text(self._message.plain_texts, text)

    def _read_attachment(self, part: Part, depth: int) -> None:
        self._message.attachments.append(part)
        mimetype = _TYPE_ALIASES.get(part.mimetype, part.mimetype)
        if mimetype in ("application/octet-stream", "text/plain"):
            name = part.filename.lower()
            mimetype = next(
                (t for end, t in _TYPES_BY_SUFFIX.items() if name.endswith(end)), mimetype
            )
        if mimetype.startswith("message/") and not self._reads_attached:
            return
        if mimetype.endswith(_STATUS_TYPES):
            self._read_text(part)
        elif mimetype.startswith(_EMBEDDED_TYPES):
            if depth >= MAX_DEPTH:
                self.add_anomaly("nesting-limit")
            elif content := self._decode_embedded(part):
                self._read_embedded(content, mimetype, part.charset, depth + 1)
        elif not (part.is_attachment or part.filename):
            if mimetype in ("text/rtf", "application/rtf"):
                self._read_rtf(self._decode_embedded(part))
            elif mimetype.startswith(("text/", *_HTML_TYPES)):  # RFC 2046, section 4.1.4
                self._read_text(part)

    def _read_embedded(self, content: bytes, mimetype: str, charset: str, depth: int) -> None:
        if mimetype == "text/calendar":
            text = text_formats.extract_calendar_text(content, charset)
            _append_text(self._message.plain_texts, text)
        elif mimetype == "application/ms-tnef":
            self._read_tnef(content, depth)
        else:
            if mimetype == "application/pkcs7-mime":
                from spamfilter.features.mail.smime import extract_signed_content

                content = extract_signed_content(content)
            _, root = parse_root_part(content)
            _append_text(self._message.plain_texts, root.get_header(b"subject"))
            self.read_part(root, depth)

    def _read_tnef(self, content: bytes, depth: int) -> None:
        from spamfilter.features.mail.tnef import parse_tnef

        tnef = parse_tnef(content)
        if tnef.html.strip():
            _append_text(self._message.html_texts, tnef.html)
        elif tnef.text.strip():
            _append_text(self._message.plain_texts, tnef.text)
        else:
            self._read_rtf(tnef.rtf)
        self._part_count += len(tnef.attachments)
        if tnef.is_truncated or self._part_count > MAX_PARTS:
            self.add_anomaly("part-limit")
            self._embedded_count = MAX_EMBEDDED_COUNT
        else:
            for attachment in tnef.attachments:
                self._read_attachment(attachment, depth)

    def _read_rtf(self, content: bytes) -> None:
        """Read only the first RTF body of a message, because the RTF libraries are slow."""
        if content and not self._has_read_rtf:
            from spamfilter.features.mail.rtf import extract_rtf_text

            self._has_read_rtf = True
            _append_text(self._message.plain_texts, extract_rtf_text(content))

    def _decode_embedded(self, part: Part) -> bytes:
        """Return as much of the content of `part` as the limits on embedded data allow."""
        self._embedded_count += 1
        if self._embedded_count > MAX_EMBEDDED_COUNT or not self._embedded_bytes_left:
            self.add_anomaly("embedding-limit")
            return b""
        # Large attachments are common, and follow the text, so truncation is not an anomaly.
        content = part.content[: min(_MAX_EMBEDDED_BYTES, self._embedded_bytes_left)]
        self._embedded_bytes_left -= len(content)
        return content

    def _decode_text(self, content: bytes, charset: str) -> str:
        if not content.isascii():
            if len(content) > self._non_ascii_bytes_left:
                self.add_anomaly("text-limit")
                content = content[: self._non_ascii_bytes_left]
            self._non_ascii_bytes_left -= len(content)
        return decode_text(content, charset)


def _has_unusual_type(part: Part) -> bool:
    """Return whether clients prefer any usual alternative to `part`, as for text/watch-html."""
    return not part.mimetype.startswith(("text/plain", "text/html", "multipart/"))


def _append_text(texts: list[str], text: str) -> None:
    if text and not text.isspace():
        texts.append(unwrap_links(text))
