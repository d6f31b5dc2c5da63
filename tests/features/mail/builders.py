"""Builds messages and the containers that they enclose, and extracts their fields."""

import base64
import struct
from pathlib import Path

from spamfilter.features.extraction import extract_fields

CASES = Path(__file__).parent / "cases"
OFFER = "Your wallet is on hold. Pay the release fee within 48 hours to receive your bitcoin prize."
LETTER = (
    "Hello love, you left your green scarf behind the kitchen chair, and a charger which fits "
    "nothing here. Shall we post them, or keep them until Easter? The house seems quiet today. "
    "Your father finished the jigsaw apart from one piece, and blames the neighbour's terrier. "
    "Sunday brought thunder, which flattened the tulips along the garden fence once again."
)


def parse_fields(message):
    return extract_fields([message])[0]


def read_case(name):
    return (CASES / f"{name}.eml").read_bytes()


def list_anomalies(message):
    lines = parse_fields(message).structure.splitlines()
    return [line.removeprefix("anomaly:") for line in lines if line.startswith("anomaly:")]


def build_part(content_type, content, headers=""):
    content = content.encode() if isinstance(content, str) else content
    return f"{headers}Content-Type: {content_type}\n\n".encode() + content


def build_base64_part(content_type, content):
    headers = "Content-Transfer-Encoding: base64\n"
    return build_part(content_type, base64.encodebytes(content), headers)


def build_multipart(subtype, *parts, headers=""):
    boundary = f"{subtype[:3]}{sum(map(len, parts))}"
    body = b"".join(b"--%s\n%s\n" % (boundary.encode(), part) for part in parts)
    content_type = f'multipart/{subtype}; boundary="{boundary}"'
    return build_part(content_type, body + f"--{boundary}--\n".encode(), headers)


def build_tnef(*attributes):
    """Return a TNEF stream of `attributes`, each of which is (level, ID, data)."""
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        struct.pack("<BHHI", level, identifier, 6, len(data))
        + data
        + struct.pack("<H", sum(data) % 2**16)
        for level, identifier, data in attributes
    )


def build_properties(*properties):
    """Return a MAPI property list. A property is (type, ID, data), or bytes that encode one."""
    encoded = [item if isinstance(item, bytes) else _encode_property(*item) for item in properties]
    return struct.pack("<I", len(encoded)) + b"".join(encoded)


def _encode_property(value_type, identifier, data):
    header = struct.pack("<HHII", value_type, identifier, 1, len(data))
    return header + data + bytes(-len(data) % 4)


def build_signed_data(*chunks):
    """Return the start of a CMS SignedData in streaming form, whose content is `chunks`."""
    oid = bytes.fromhex("06092a864886f70d0107")
    prefix = (
        b"\x30\x80" + oid + b"\2\xa0\x80\x30\x80\2\1\1\x31\0\x30\x80" + oid + b"\1\xa0\x80\x24\x80"
    )
    strings = b"".join(b"\4\x84" + len(chunk).to_bytes(4) + chunk for chunk in chunks)
    return prefix + strings + bytes(6) + b"\4\x09signature"
