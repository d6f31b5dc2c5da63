"""Selects and parses the headers that say who sent a message, and how it arrived."""

import re
from functools import cache, lru_cache
from itertools import islice

# Each kind has its own limits, so that a sender cannot displace one header with another.
_MAX_LINE_BYTES = 2_000
_MAX_RESULT_HEADERS = _MAX_RECEIVED_HEADERS = 24
_MAX_OTHER_HEADERS = 16
_MAX_REFERENCE_BYTES = 400
_HEADER_TEMPLATE = rb"\n(?=[RrAaFfDdMmIiLl])((?i:%s))[ \t]*:(.*(?:\n[ \t].*)*)"
_SCORED_NAMES = b"authentication-results|from|in-reply-to|references"
_SCORED_HEADER = re.compile(_HEADER_TEMPLATE % _SCORED_NAMES)
# These are strings, compiled on use, because only training needs them.
_LEARNED_HEADER = _HEADER_TEMPLATE % (_SCORED_NAMES + b"|date|message-id|delivered-to")
_RECEIVED_HEADER = rb"\n[Rr](?i:eceived)[ \t]*:(.*(?:\n[ \t].*)*)"
_BY_CLAUSE = rb"by(?<=\sby)\s++([^\s;]{1,100})"
_SIMPLE_COMMENT = re.compile(r'\([^()"\\]*\)')
_SYNTAX_CHARACTER = re.compile(r'\\.|[()"]')
_ADDRESS = r"[^\s<>@,;:]{1,200}@[^\s<>@,;:]{1,255}"
_ANGLE_ADDRESS, _BARE_ADDRESS = re.compile(rf"< ?({_ADDRESS}) ?>"), re.compile(f"({_ADDRESS})")


def extract_envelope(raw_headers: bytes, is_learned: bool = True) -> str:
    """Return the envelope headers in `raw_headers`, unfolded, with names in lower case.

    Authentication-Results come last, in their original order. Unless the message `is_learned`, only
    the headers that scoring reads are extracted. Of the Received headers, one host name remains.
    """
    lines: list[bytes] = []
    result_lines: list[bytes] = []
    pattern = re.compile(_LEARNED_HEADER) if is_learned else _SCORED_HEADER
    for name, folded_value in pattern.findall(raw_headers):
        name, value = name.lower(), b" ".join(folded_value[: 4 * _MAX_LINE_BYTES].split())
        if name == b"references" and len(value) > _MAX_REFERENCE_BYTES:
            value = value[-_MAX_REFERENCE_BYTES:].partition(b" ")[2]  # the nearest ancestors
        elif len(value) > _MAX_LINE_BYTES:
            value = value[:_MAX_LINE_BYTES].rpartition(b" ")[0]  # a cut domain is another domain
        (result_lines if name == b"authentication-results" else lines).append(name + b": " + value)
    if len(lines) > _MAX_OTHER_HEADERS:
        lines.sort(key=lambda line: not line.startswith(b"from"))
    del lines[_MAX_OTHER_HEADERS:]
    if is_learned and (server := _find_delivering_server(raw_headers)) is not None:
        lines.append(b"received: by " + server)
    return b"\n".join(lines + result_lines[:_MAX_RESULT_HEADERS]).decode(errors="replace")


def _find_delivering_server(raw_headers: bytes) -> bytes | None:
    """Return the topmost qualified host in a "by" clause, or None without a Received header."""
    server = None
    for header in islice(re.finditer(_RECEIVED_HEADER, raw_headers), _MAX_RECEIVED_HEADERS):
        clause = re.search(_BY_CLAUSE, b" " + header[1][:_MAX_LINE_BYTES].lower())
        if server := clause[1] if clause and b"." in clause[1] else b"":
            break
    return server


def get_header_values(envelope: str, name: str) -> list[str]:
    """Return the values of the headers with the lower-case `name` in `envelope`, topmost first."""
    return _compile_header_pattern(name).findall(f"\n{envelope}")


@cache
def _compile_header_pattern(name: str) -> re.Pattern[str]:
    return re.compile(f"\n{re.escape(name)}: (.*)")


def get_delivering_server(envelope: str) -> str | None:
    """Return the host that delivered the message, "" if it is unnamed, or None if none did."""
    values = get_header_values(envelope, "received")
    return values[0].removeprefix("by ") if values else None


def get_from_address(envelope: str) -> str:
    """Return the address in the From header of `envelope`, or "" unless there is exactly one."""
    values = get_header_values(envelope, "from")
    return parse_address(values[0]) if len(values) == 1 else ""


@lru_cache(maxsize=2**12)
def parse_address(header_value: str) -> str:
    """Return the only address in `header_value` in lower case, or "" if it has none or several."""
    value = strip_comments_and_quotes(header_value)
    addresses = (_ANGLE_ADDRESS if "<" in value else _BARE_ADDRESS).findall(value)
    return addresses[0].lower().rstrip(".") if len(addresses) == 1 else ""


def strip_comments_and_quotes(header_value: str) -> str:
    """Return `header_value` without RFC 5322 comments, and with quoted strings made inert.

    A quoted string is kept if it is one word without delimiters, and otherwise becomes "_".
    """
    stripped = _SIMPLE_COMMENT.sub(" ", header_value) if "(" in header_value else header_value
    if "(" not in stripped and '"' not in stripped:
        return stripped
    parts, start, depth, is_quoted = [], 0, 0, False
    for match in _SYNTAX_CHARACTER.finditer(header_value):
        character, text = match[0], header_value[start : match.start()]
        if character == '"' and not depth:
            parts.append("_" if is_quoted and re.search(r"[\s<>,;:=()\\]", text) else text)
            start, is_quoted = match.end(), not is_quoted
        elif character == "(" and not is_quoted:
            parts.append("" if depth else f"{text} ")
            depth += 1
        elif character == ")" and depth:
            start, depth = match.end(), depth - 1
    return "".join(parts) + ("" if depth or is_quoted else header_value[start:])
