"""Reads the headers that mail clients and this filter add to a message on delivery."""

import re

from stringzilla import find

_MAX_SEARCH_BYTES = 2**18
_HEADER_VALUE = re.compile(rb".{0,4096}(?:\n[ \t].{0,4096}){0,20}")
# SpamAssassin writes `tests=` where this filter writes `verdict=`.
_OWN_SPAM_VERDICT = re.compile(
    rb"(?:spamfilter:\s+)?Yes,\s+score=\S+\s+required=\S+\s+verdict=spam\s+probability="
    rb"|Spam, tests=bogofilter, spamicity=\S+ version=1\.2\.5\.0"  # bogofilter has three numbers
)


def find_header(message: bytes, name: bytes) -> bytes | None:
    """Return the value of the first header `name` in `message`. Later ones may be the sender's."""
    end = _MAX_SEARCH_BYTES
    for blank_line in (b"\n\n", b"\n\r\n"):
        end = offset if (offset := find(message, blank_line, 0, end)) >= 0 else end
    if message.startswith(name + b":"):
        start = len(name) + 1
    elif (offset := find(message, b"\n" + name + b":", 0, end)) >= 0:
        start = offset + len(name) + 2
    else:
        return None
    return value[0].strip() if (value := _HEADER_VALUE.match(message, start)) else None


def has_own_spam_verdict(content: bytes | str) -> bool:
    """Return whether `content` has this filter's spam verdict in a header, which may be forged."""
    return isinstance(content, bytes) and any(
        _OWN_SPAM_VERDICT.match(find_header(content, name) or b"")
        for name in (b"X-Spam-Status", b"X-Spam-Report", b"X-Bogosity")
    )
