"""Recognizes a spam report: a message that only forwards other messages as attachments."""

import re

from stringzilla import find

from spamfilter.features.mail.mime import ParsedMessage, parse_message
from spamfilter.sources.mail.status_headers import find_header

_MAX_REPORTED_MESSAGES = 100
_MAX_NOTE_CHARACTERS = 500
_ATTACHMENT_MARKERS = (b"/rfc822", b"/RFC822", b"/Rfc822", b".eml", b".EML")
_REPORT_SUBJECT = re.compile(
    r"(?i)^\W*(?:fwd?|wg|tr|rv|enc|i|vb|vs|vl|doorst|pd|转发|轉寄|転送|пересл)\s*[:\uff1a]"
    r"|\(fwd\)$|^\W*(?:spam|junk|phishing|abuse)\b"
)
_LINK = re.compile(r"(?i)https?://|www\.")
_TAG = re.compile(r"<[^<>]*>")
_BOUNCE_SENDER = re.compile(r"(?i)mailer-daemon|postmaster@|mail delivery")
# SpamAssassin's wrapper, which the parser itself replaces with the original if it is genuine.
_FILTER_WRAPPER_MARKER = b"x-spam-type=original"


def extract_reported_messages(content: bytes | str) -> list[bytes]:
    """Return the messages that `content` reports. The list is empty if it is no report.

    A bounce encloses the user's own message, and spam may enclose a harmless one.
    """
    if isinstance(content, str) or all(find(content, m) < 0 for m in _ATTACHMENT_MARKERS):
        return []
    wrapper = parse_message(content, reads_attached=False)
    parts = [
        part
        for part in wrapper.attachments
        if part.mimetype == "message/rfc822" or part.filename.lower().endswith(".eml")
    ]
    if not parts or find(content, _FILTER_WRAPPER_MARKER) >= 0 or _is_bounce(content, wrapper):
        return []
    is_report = _REPORT_SUBJECT.search(wrapper.decoded_headers.get("subject", "")) or (
        _is_abuse_report(wrapper) or _has_only_a_note(wrapper)
    )
    messages = [part.content for part in parts[:_MAX_REPORTED_MESSAGES]] if is_report else ()
    return [
        message for message in messages if parse_message(message, reads_attached=False).raw_headers
    ]


def _is_abuse_report(wrapper: ParsedMessage) -> bool:
    """Return whether `wrapper` is in the Abuse Reporting Format of RFC 5965."""
    return "feedback-report" in wrapper.decoded_headers.get("content-type", "").lower()


def _is_bounce(content: bytes, wrapper: ParsedMessage) -> bool:
    return not _is_abuse_report(wrapper) and (
        "multipart/report" in wrapper.decoded_headers.get("content-type", "").lower()
        or find_header(content, b"Return-Path") == b"<>"
        or bool(_BOUNCE_SENDER.search(wrapper.decoded_headers.get("from", "")))
    )


def _has_only_a_note(wrapper: ParsedMessage) -> bool:
    """Return whether the text of `wrapper` is too short, and without links, to be spam itself."""
    visible_texts = [*wrapper.plain_texts, *(_TAG.sub("", text) for text in wrapper.html_texts)]
    has_link = any(map(_LINK.search, visible_texts)) or any(
        "href=" in text.lower() for text in wrapper.html_texts
    )
    return not has_link and all(len(text.strip()) <= _MAX_NOTE_CHARACTERS for text in visible_texts)
