"""Hostile messages for the decoders of containers, text formats and gateway changes."""

import base64
import struct

from compressed_rtf import compress
from features.mail.builders import build_properties, build_signed_data, build_tnef

_HEAD = b"From: a@example.org\nSubject: hostile\n"
_MAX_CONTAINER_BYTES = 2**21
_BANNER = b"CAUTION: This email originated from outside the organization. "


def _repeat_in_part(content_type, prefix, unit):
    head = _HEAD + b"Content-Type: " + content_type + b"\n\n" + prefix
    return lambda size: head + unit * (size // len(unit))


def _repeat_encoded_part(content_type, build_content):
    """Return a function of `size` that repeats a base64 part of `build_content(byte_count)`."""

    def build_message(size):
        content = base64.encodebytes(build_content(min(size // 2, _MAX_CONTAINER_BYTES)))
        part = (
            b"--b\nContent-Type: %s\nContent-Transfer-Encoding: base64\n\n" % content_type + content
        )
        return _repeat_in_part(b"multipart/mixed; boundary=b", b"", part)(size)

    return build_message


def _repeat_tnef(build_attributes):
    return _repeat_encoded_part(b"application/ms-tnef", lambda n: build_tnef(*build_attributes(n)))


def _repeat_in_rtf(unit):
    return _repeat_in_part(b"text/rtf", rb"{\rtf1", unit)


def _build_compressed_rtf(byte_count):
    """Return RTF in which every token is a reference of the maximum length."""
    return compress(b"a")[:16] + (b"\xff" + b"\x00\x0f" * 8) * (byte_count // 17)


CONTAINER_MESSAGES = {
    "tiny TNEF attachments": _repeat_tnef(lambda n: [(2, 0x9002, b"")] * (n // 11)),
    "TNEF with a false count": _repeat_tnef(
        lambda n: [(1, 0x9003, struct.pack("<IHHI", 1, 0x1003, 1, 2**32 - 1) + bytes(n - 99))]
    ),
    "compressed RTF": _repeat_tnef(
        lambda n: [(1, 0x9003, build_properties((0x102, 0x1009, _build_compressed_rtf(n - 99))))]
    ),
    "nested RTF groups": _repeat_in_rtf(b"{"),
    "RTF fields": _repeat_in_rtf(rb'{\field{\*\fldinst{HYPERLINK "a'),
    "RTF fonts": _repeat_in_rtf(rb"{\fonttbl{\f1 "),
    "RTF pictures": _repeat_in_rtf(rb"{\pict\bin1 "),
    "tiny S/MIME chunks": _repeat_encoded_part(
        b"application/pkcs7-mime", lambda n: build_signed_data(*[b"a"] * (n // 7))
    ),
    "tiny calendar lines": _repeat_in_part(b"text/calendar", b"", b"\nURL:a\n \\n"),
    "calendar parameters": _repeat_in_part(b"text/calendar", b"", b'\nURL;"' + b";a" * 999),
    "calendar alarms": _repeat_in_part(b"text/calendar", b"", b"\nBEGIN:VALARM\na"),
    "flowed lines": _repeat_in_part(b"text/plain; delsp=yes", b"", b"> a \n"),
    "enriched tags": _repeat_in_part(b"text/enriched", b"", b"<param><"),
    "base64 paddings": _repeat_in_part(
        b"text/plain\nContent-Transfer-Encoding: base64", b"", b"YQ="
    ),
    "uuencoded lines": _repeat_in_part(
        b"text/plain\nContent-Transfer-Encoding: uue", b"begin ", b"!80\n"
    ),
    "tiny alternatives": _repeat_in_part(
        b"multipart/alternative; boundary=b",
        b"",
        b"--b\nContent-Type: text/html\n\n" + b"<a>word " * 2000 + b"\n",
    ),
    "invalid part headers": _repeat_in_part(
        b"multipart/mixed; boundary=b", b"", b"--b\na:\n" + b"a\n" * 8000
    ),
    "encoded file names": _repeat_in_part(
        b"multipart/mixed; boundary=b",
        b"",
        b"--b\nContent-Type: application/octet-stream; name=" + b"=?x?q?=FF?=a" * 600 + b"\n\n",
    ),
    "undeclared charsets": _repeat_in_part(
        b"multipart/mixed; boundary=b", b"", b"--b\n\n" + b"\xff" * 4000 + b"\n"
    ),
    "rewritten links": _repeat_in_part(
        b"text/plain", b"", b"https://safelinks.protection.outlook.com/?url=%41 "
    ),
    "long rewritten link": _repeat_in_part(
        b"text/plain", b"https://safelinks.protection.outlook.com/?url=", b"%41"
    ),
    "unclosed rewritten links": _repeat_in_part(
        b"text/plain", b"", b"https://urldefense.com/v3/__"
    ),
    "banners": _repeat_in_part(b"text/html", b"", b"<p>" + _BANNER + b"</p>"),
}
