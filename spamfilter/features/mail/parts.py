"""Splits a message into MIME parts, as leniently as mail clients do."""

import re
from binascii import a2b_qp
from collections.abc import Iterator, Mapping
from functools import lru_cache

from stringzilla import find

from spamfilter.features.mail.charsets import decode_header, decode_text
from spamfilter.features.mail.transfer_encodings import decode_transfer_encoding

MAX_HEAD_BYTES = 2**18
MAX_VALUE_BYTES = 2**13

# A byte order mark, a mailbox's From line and stray blank lines, then the first header's name.
_MESSAGE_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:>?From (?! *:).*\n)?(?:\s{0,99}([!-9;-~]{1,200})[ \t]*:(?!//))?"
)
_HEADER = re.compile(
    rb"\n([Cc](?i:ontent-(?:type|transfer-encoding|disposition|id))|[Ss](?i:ubject)|[Ff](?i:rom))"
    rb"[ \t]*:[ \t]*(.*(?:\n[ \t].*)*+)"
)
# A part's header lines, and the blank line after them if there is one.
_PART_HEAD = re.compile(rb"(?:\n(?:[!-9;-~]{1,200}+[ \t]*+:|[ \t]).*+)*+(\n\r?(?=\n))?")
_BLANK_LINE = re.compile(rb"\n\r?(?=\n)")
_FOLD = re.compile(rb"\r?\n[ \t]*")
_MEDIA_TYPE = re.compile(rb"""[\s"']*(?:\([^()]*\)\s*)?([\w.+-]+)\s*/\s*([\w.+-]+)""")
_PARAMETER = re.compile(rb"""[;\s]([\w*-]++)\s*+=\s*+(?:"((?:[^"\\]++|\\.)*+)"?|([^;]*))""")
_DELIMITER_END = re.compile(rb"(--)?(?:[ \t\r].{0,999}+)?(?=\n|\Z)")
_UNDECLARED_BOUNDARY = re.compile(rb"\n--(\S{1,200})[ \t\r]*+\n(?i:content-)")


class Part:
    """A MIME entity whose body is `data[start:end]`. Nested parts share `data`, to save memory."""

    __slots__ = ("data", "end", "headers", "mimetype", "parameters", "start")

    def __init__(
        self,
        raw_headers: bytes,
        data: bytes,
        start: int,
        end: int,
        default_type: str = "text/plain",
    ) -> None:
        self.data, self.start, self.end = data, start, end
        # The first value of each header that matches _HEADER, by lower-case name.
        self.headers: dict[bytes, bytes] = {
            name.lower(): value[:MAX_VALUE_BYTES]
            for name, value in reversed(_HEADER.findall(raw_headers))
        }
        media_type, self.parameters = _parse_content_header(self.headers.get(b"content-type", b""))
        self.mimetype = media_type or default_type

    @property
    def content(self) -> bytes:
        """The body, with its transfer encoding decoded."""
        body = self.data[self.start : self.end]
        encoding = self.headers.get(b"content-transfer-encoding")
        return decode_transfer_encoding(body, encoding) if encoding else body

    @property
    def charset(self) -> str:
        return self.parameters.get(b"charset", b"").decode("latin_1")

    @property
    def filename(self) -> str:
        _, parameters = _parse_content_header(self.headers.get(b"content-disposition", b""))
        return decode_header(parameters.get(b"filename") or self.parameters.get(b"name", b""))

    @property
    def is_attachment(self) -> bool:
        disposition = self.headers.get(b"content-disposition")
        return disposition is not None and disposition.lstrip().lower().startswith(b"attachment")

    def get_header(self, name: bytes) -> str:
        """Return the decoded value of the header `name`, which is in lower case."""
        value = _unfold_value(self.headers.get(name, b""))
        if not value.isascii():
            return decode_header(value, self.charset)
        return decode_header(value) if b"=?" in value or b"\x1b" in value else value.decode()


def parse_root_part(data: bytes) -> tuple[bytes, Part]:
    """Return the header lines and the root part of the message `data`."""
    raw_headers, body = split_message(data)
    return raw_headers, Part(raw_headers, body, 0, len(body))


def split_message(data: bytes) -> tuple[bytes, bytes]:
    """Return the header lines and the body. If `data` starts with no header, it is all body.

    Digests depend on this.
    """
    prefix = _MESSAGE_START.match(data)
    assert prefix  # every part of the pattern is optional
    if not prefix[1]:
        return b"", data[prefix.end() :]
    start = prefix.start(1)
    lf_offset = find(data, b"\n\n", start)
    crlf_offset = find(data, b"\n\r\n", start, lf_offset + 1 if lf_offset >= 0 else len(data))
    if lf_offset >= 0 or crlf_offset >= 0:
        end, separator_length = (crlf_offset, 3) if crlf_offset >= 0 else (lf_offset, 2)
    elif b"\n" not in data and b"\r" in data:  # classic Mac OS line endings
        return split_message(data.replace(b"\r", b"\n"))
    else:  # with no blank line, the body starts at the first line that cannot be a header
        match = re.search(rb"\n(?![ \t]|[!-9;-~]{1,200}[ \t]*:)", data[start:])
        end, separator_length = start + match.start() if match else len(data), 1
    return b"\n" + data[start : min(end, start + MAX_HEAD_BYTES)], data[end + separator_length :]


def split_multipart(parent: Part) -> Iterator[Part | None]:
    """Yield the children of `parent`, and None for each false delimiter, which also costs time."""
    data, end = parent.data, parent.end
    boundary = parent.parameters.get(b"boundary", b"").rstrip()
    if not boundary or data.find(b"--" + boundary, parent.start, end) < 0:
        sample = b"\n" + data[parent.start : min(end, parent.start + MAX_VALUE_BYTES)]
        if not (match := _UNDECLARED_BOUNDARY.search(sample)):
            return
        boundary = match[1]
    default_type = "message/rfc822" if parent.mimetype == "multipart/digest" else "text/plain"
    delimiter, offset, child_start = b"--" + boundary, parent.start, None
    while (index := data.find(delimiter, offset, end)) >= 0:
        offset = index + len(delimiter)
        # A delimiter must start a line, except the first, which some mailers indent.
        is_line_start = child_start is None or data[index - 1] in b"\r\n"
        if not (is_line_start and (suffix := _DELIMITER_END.match(data, offset, end))):
            yield None
            continue
        if child_start is not None:
            child_end = index - 2 if data[index - 2] == ord("\r") else index - 1
            yield _parse_child(data, child_start, child_end, default_type)
            if suffix[1]:
                return
        child_start = offset = suffix.end()
    if child_start is not None:
        yield _parse_child(data, child_start, end, default_type)


def _parse_child(data: bytes, start: int, end: int, default_type: str) -> Part:
    """Parse the part `data[start:end]`, which starts with the line break after its delimiter."""
    limit = min(end, start + MAX_HEAD_BYTES)
    head = _PART_HEAD.match(data, start, max(start, limit))
    assert head  # the pattern also matches no lines
    head_end = head.end()
    if not head[1] and head_end > start and (blank := _BLANK_LINE.search(data, head_end, limit)):
        # The invalid line is among the headers only if MIME headers follow it or surround it.
        is_header = (
            _HEADER.search(data, head_end, blank.end()) or b'="' in data[head_end : blank.end()]
        )
        head_end = blank.end() if is_header else head_end
    return Part(data[start:head_end], data, min(head_end + 1, end), end, default_type)


@lru_cache(maxsize=128)
def _parse_content_header(value: bytes) -> tuple[str, Mapping[bytes, bytes]]:
    """Return the media type in `value`, if any, and its parameters by lower-case name."""
    parameters: dict[bytes, bytes] = {}
    segments: dict[bytes, dict[bytes, bytes]] = {}
    for key, quoted, token in _PARAMETER.findall(_unfold_value(value)):
        name, is_segment, suffix = key.lower().partition(b"*")
        if not name.endswith(b"name"):  # only a file name may contain unquoted spaces
            token = token.partition(b" ")[0]
        parameter = quoted.replace(b'\\"', b'"') or token.strip()
        if is_segment:
            segments.setdefault(name, {})[suffix] = parameter
        else:
            parameters.setdefault(name, parameter)
    parameters |= {name: _join_segments(chunks) for name, chunks in segments.items()}
    if match := _MEDIA_TYPE.match(value):
        return b"/".join(match.groups()).decode().lower(), parameters
    return "text/html" if b"html" in value.lower() else "", parameters


def _unfold_value(value: bytes) -> bytes:
    return (_FOLD.sub(b" ", value) if b"\n" in value else value).strip()


def _join_segments(segments: dict[bytes, bytes]) -> bytes:
    """Return as UTF-8 the RFC 2231 parameter whose `segments` are keyed by what follows `NAME*`."""
    charset = b""
    chunks: list[bytes] = []
    for key in sorted(segments, key=lambda key: key.rstrip(b"*").zfill(4)):
        chunk = segments[key]
        if not key or key.endswith(b"*"):
            if not chunks and chunk.count(b"'") >= 2:
                charset, _, chunk = chunk.split(b"'", 2)
            chunk = a2b_qp(chunk.replace(b"=", b"=3D").replace(b"%", b"="))
        chunks.append(chunk)
    return decode_text(b"".join(chunks), charset.decode("latin_1")).encode()
