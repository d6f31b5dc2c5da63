"""Converts flowed text, enriched text and calendars to the plain text that a client displays."""

import re

from spamfilter.features.mail.charsets import decode_text

_MAX_MATCHES = 50_000
# The patterns are strings, compiled on use, because most messages need none of them.
_TAG = r"(?i)<param>[^<]*+|<[^<>]*+>"
_FOLD = rb"\r?\n[ \t]"
_ALARM = rb"(?i)\nBEGIN:VALARM(?:\n(?!BEGIN:|END:)|[^\n]++)*+"
_DISPLAYED_PROPERTY = (
    rb"(?i)\n(?:SUMMARY|DESCRIPTION|LOCATION|COMMENT|URL|X-ALT-DESC)"
    rb'((?:;(?:[^":\n]++|"[^"\n]*+")*+)?):(.*)'
)


def join_flowed_lines(text: str) -> str:
    """Join the lines of `text`, which is format=flowed with delsp=yes (RFC 3676)."""
    chunks, open_depth = [], None
    for line in text.split("\n", _MAX_MATCHES):
        content = line.removesuffix("\r").lstrip(">")
        depth = len(line.removesuffix("\r")) - len(content)
        content = content.removeprefix(" ")  # space-stuffing
        if depth != open_depth:
            chunks.append(f"\n{'>' * depth} " if depth else "\n")
        is_flowed = content.endswith(" ") and content != "-- "
        chunks.append(content[:-1] if is_flowed else content)
        open_depth = depth if is_flowed else None
    return "".join(chunks)[1:]


def strip_tags(text: str) -> str:
    """Remove the tags of `text`, which is text/enriched (RFC 1896) or HTML."""
    return re.sub(_TAG, "", text, count=_MAX_MATCHES)


def extract_calendar_text(data: bytes, charset: str) -> str:
    """Return the properties that an invitation displays, from the iCalendar (RFC 5545) `data`."""
    # Unfolding precedes decoding, because a fold may split a character.
    data = re.sub(_ALARM, b"", re.sub(_FOLD, b"", data, count=_MAX_MATCHES), count=_MAX_MATCHES)
    values: dict[bytes, None] = {}
    for match in re.finditer(_DISPLAYED_PROPERTY, data):
        is_html = b"text/html" in match[1].lower()
        value = match[2].rstrip()
        values[strip_tags(value.decode("latin_1")).encode("latin_1") if is_html else value] = None
    text = decode_text(b"\n".join(values), charset)
    return re.sub(r"\\(.)", lambda m: "\n" if m[1] in "nN" else m[1], text, count=_MAX_MATCHES)
