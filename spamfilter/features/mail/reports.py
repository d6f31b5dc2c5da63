"""Tells the reports in which SpamAssassin wraps spam from a sender's imitations of them.

A sender can imitate every detail, so only training may replace a report with its original.
"""

import re
from itertools import islice
from typing import TypeGuard

from stringzilla import find

from spamfilter.features.mail.parts import Part, parse_root_part, split_multipart

_MAX_REPORT_BYTES = 2**16
_ADDRESS = r"(?<![\w.+=-])[\w.+=-]++@[\w.-]+"
_MESSAGE_ID = rb"(?i)\nmessage-id:\s*(\S+)"
_RULE_SCORE = rb"(?m)^[ *]{0,9}-?\d+(?:\.\d+)? +[A-Z][A-Z0-9_]{3}"
_REMOTE_RECEIVED = rb"(?i)\nreceived:\s*from\s+(?!localhost\b|\[?127\.)"


def claims_to_be_report(content: bytes | str) -> TypeGuard[bytes]:
    return isinstance(content, bytes) and find(content, b"x-spam-type") >= 0


def unwrap_report(content: bytes | str) -> bytes | None:
    """Return the original message if `content` is a SpamAssassin report."""
    if not claims_to_be_report(content):
        return None
    return find_reported_original(*parse_root_part(content))


def find_reported_original(raw_headers: bytes, root: Part) -> bytes | None:
    """Return the message that `root` wraps, if all else is as SpamAssassin would write it."""
    children = list(islice(split_multipart(root), 3))
    if len(children) != 2 or b"\nX-Spam-Flag:" not in raw_headers:
        return None
    summary, attachment = children
    if not (summary and attachment and attachment.parameters.get(b"x-spam-type") == b"original"):
        return None
    original = attachment.content
    is_report = _is_summary(summary, raw_headers) and _has_copied_headers(
        raw_headers, root, original
    )
    return original if is_report else None


def _is_summary(part: Part, raw_headers: bytes) -> bool:
    """Sites may omit the table of rules, but that is trusted only in a locally written report."""
    text = part.content[:_MAX_REPORT_BYTES]
    is_local_notice = b"spam" in text.lower() and not re.search(_REMOTE_RECEIVED, raw_headers)
    return part.mimetype == "text/plain" and bool(is_local_notice or re.search(_RULE_SCORE, text))


def _has_copied_headers(raw_headers: bytes, root: Part, original: bytes) -> bool:
    """Return whether `root` has the From, Subject and Message-ID of `original`, apart from tags."""
    original_headers, original_root = parse_root_part(original)
    senders, original_senders = (
        re.findall(_ADDRESS, p.get_header(b"from")) for p in (root, original_root)
    )
    subject, original_subject = (
        "".join(p.get_header(b"subject").split()) for p in (root, original_root)
    )
    message_ids = {
        m[1] for h in (raw_headers, original_headers) if (m := re.search(_MESSAGE_ID, h))
    }
    # A mail server completes a missing or unqualified From in the report.
    has_same_sender = not (senders and original_senders) or senders == original_senders
    return has_same_sender and subject.endswith(original_subject) and len(message_ids) <= 1
