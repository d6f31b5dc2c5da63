"""Keeps only the Received lines that the user's own servers wrote.

A server records the address of its client, and that client wrote every line below. So the next line
is believed only if the client was an internal host.
"""

import re

_PREFIX = "\nreceived: "
_RECEIVED_LINE = re.compile(f"{_PREFIX}.*")
# A client chooses its own name and its HELO, so only the address in the comment counts.
_INTERNAL_CLIENT = re.compile(
    r"""\nreceived:\ from\ \S+\ (?:\((?![eh]{2}lo)(?:[^\s=\[]+\ )?\[?|\[)(?:ipv6:)?(?:::ffff:)?(?:
        (?:(?:127|10)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+
      | ::1
      | (?:f[cd][\da-f]{2}|fe80|2603:10[9a-f]6):[\da-f:]+  # the last is inside Exchange Online
    )[\])]""",
    re.VERBOSE,
)


def remove_foreign_received(header_text: str) -> str:
    """Return `header_text` without the Received lines below the first from an external client."""
    offset = header_text.find(_PREFIX)
    while offset >= 0 and _INTERNAL_CLIENT.match(header_text, offset):
        offset = header_text.find(_PREFIX, offset + 1)
    if offset < 0:
        return header_text
    return header_text[: offset + 1] + _RECEIVED_LINE.sub("", header_text[offset + 1 :])
