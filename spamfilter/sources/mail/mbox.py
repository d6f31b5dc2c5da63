"""Reads the mbox family: mboxo, mboxrd, mboxcl, mboxcl2, Thunderbird and Gmail Takeout."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import IO

from stringzilla import find

from spamfilter.fileio.streams import translate_read_errors
from spamfilter.sources.document import (
    MAX_CHUNK_DOCUMENTS,
    MAX_MESSAGE_BYTES,
    Chunks,
    Document,
    DocumentChunk,
)
from spamfilter.sources.mail.folder_roles import get_role_from_gmail_labels, merge_roles

_BLOCK_BYTES = 2**20
_MAX_SEPARATOR_BYTES = 2**14  # more than _SEPARATOR examines
_MAX_PATCH_START_BYTES = 2**7  # more than _PATCH_START examines
_STATUS_SEARCH_BYTES = 2**18  # how far into a message its status headers are searched for
_MAX_STATUS_BYTES = 2**12
_MAX_QUOTED_LINES = 100_000  # re.sub keeps a substring in memory for each

# Not every writer quotes "From " in a body, so the line must also look like a separator.
_SEPARATOR = re.compile(
    rb"""\nFrom\ (?!\ *:)(?:
        .{0,300}?(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ +
            (?:\w{3}\ +\d\d?|\d\d?\ \w{3}\ \d+)\ +\d\d?:\d\d
      | -\ ?\r?\n
      | \S{0,300}\ ?\r?\n [\w-]{1,80}:
      | .{0,300}\n [\w-]{1,80}:.{0,999}\n (?:[\w-]{1,80}:|[\ \t]+\S)
    )""",
    re.VERBOSE,
)
# `git format-patch` starts a patch with this line and its constant date. A patch that was
# delivered as a message has the headers of a server or a client next.
_PATCH_START = re.compile(
    rb"From \S{1,64} Mon Sep 17 00:00:00 2001 {0,8}\r?\n"
    rb"(?!(?i:Received|Return-Path|Delivered-To|Status|X-Mozilla-Status):)"
)
_HEADERS_END = re.compile(rb"\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"\nContent-Length:[ \t]*(\d{1,12})\s")
_STATUS_OR_HEADERS_END = re.compile(
    rb"\n(?:\r?\n|X-(Mozilla-Status2?|Gmail-Labels|IMAP):(.*(?:\n[ \t].*)*))"
)
_STATUS_HEADERS = (b"\nX-Mozilla-Status", b"\nX-Gmail-Labels:", b"\nX-IMAP:")
_QUOTED_FROM = re.compile(rb"\n>(?=>*From )")
_DELETED_BITS = {b"Mozilla-Status": 0x0008, b"Mozilla-Status2": 0x00200000}
DELETED_FLAGS = sum(_DELETED_BITS.values())

# Takes an item of `_split_blocks`, and returns {index: is_read} for the messages to keep.
type MessageSelector = Callable[[bytes, int, list[int]], dict[int, bool]]


def is_separator(data: bytes) -> bool:
    """Return whether `data` starts with a separator line."""
    return data.startswith(b"From ") and bool(_SEPARATOR.match(b"\n" + data[:_MAX_SEPARATOR_BYTES]))


def find_separator(data: bytes, start: int = 0, is_in_patch: bool = False) -> int:
    """Return the offset in `data` of the next separator line after `start`, or 0.

    The first line of a patch ends another patch (`is_in_patch`), but not a message that quotes it.
    """
    while start := int(find(data, b"\nFrom ", start)) + 1:
        if _SEPARATOR.match(data, start - 1) and (is_in_patch or not _is_patch(data, start)):
            break
    return start


def _is_patch(data: bytes, start: int) -> bool:
    return _PATCH_START.match(data, start) is not None


def read_mbox(
    stream: IO[bytes],
    origin: Document,
    path: str | None = None,
    select: MessageSelector | None = None,
) -> Chunks:
    """Yield the messages in `stream`. Given its `path`, chunks store byte ranges, not bytes."""
    path = path and os.path.abspath(path)  # cluster workers have another working directory
    for data, offset, bounds in _split_blocks(stream):
        size, count = bounds[-1], len(bounds) - 1
        load = partial(_read_range, path, offset, size) if path else partial(bytes, data)
        selection = select(data, offset, bounds) if select else None
        yield DocumentChunk(size, partial(_parse_messages, load, bounds, origin, selection), count)
        origin = origin._replace(position=origin.position + count)


def _read_range(path: str, offset: int, size: int) -> bytes:
    with translate_read_errors(path), open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)


def _split_blocks(stream: IO[bytes]) -> Iterator[tuple[bytes, int, list[int]]]:
    """Yield (data, offset in `stream`, bounds). Message i is data[bounds[i]:bounds[i + 1]]."""
    data = stream.read(_BLOCK_BYTES)
    offset = data.find(b"From ")  # after any byte order mark or blank lines
    data, is_eof = data[offset:], False
    while data:
        bounds = _find_bounds(data, is_eof)
        if len(bounds) > 1:
            yield data, offset, bounds
            data, offset = data[bounds[-1] :], offset + bounds[-1]
            if len(bounds) > MAX_CHUNK_DOCUMENTS:
                continue
        elif len(data) > MAX_MESSAGE_BYTES + _MAX_SEPARATOR_BYTES:
            yield data[:MAX_MESSAGE_BYTES], offset, [0, MAX_MESSAGE_BYTES]
            data, offset = _skip_message(data, offset, stream)
        # Doubling the buffer keeps the rescanning of a long message linear.
        block = stream.read(max(_BLOCK_BYTES, min(len(data), MAX_MESSAGE_BYTES // 4)))
        data, is_eof = data + block, not block


def _skip_message(data: bytes, offset: int, stream: IO[bytes]) -> tuple[bytes, int]:
    """Return `data` and its `offset` in `stream`, advanced to the start of the next message."""
    is_patch = _is_patch(data, 0)
    while not (start := find_separator(data, 0, is_patch)):
        if not (block := stream.read(_BLOCK_BYTES)):
            return b"", offset + len(data)
        offset += max(len(data) - _MAX_SEPARATOR_BYTES, 0)
        data = data[-_MAX_SEPARATOR_BYTES:] + block
    return data[start:], offset + start


def _find_bounds(data: bytes, is_eof: bool) -> list[int]:
    """Return the start of each message, up to the first that may continue beyond `data`."""
    bounds = [start := 0]
    while start < len(data):
        end = find_separator(data, start, _is_patch(data, start)) or len(data)
        # A line near the end of `data` may be incomplete, and turn out to start a patch.
        if not is_eof and end + _MAX_PATCH_START_BYTES > len(data):
            break
        if (declared_end := _find_declared_end(data, start, end)) > end:
            if not is_eof and declared_end + _MAX_SEPARATOR_BYTES > len(data):
                break
            end = _verify_declared_end(data, declared_end) or end
        bounds.append(start := end)
        if len(bounds) > MAX_CHUNK_DOCUMENTS:
            break
    return bounds


def _find_declared_end(data: bytes, start: int, end: int) -> int:
    """Return the end of the message at `start` according to its Content-Length, or 0."""
    offset = find(data, b"\nContent-Length:", start, end)
    if offset < 0 or not (length := _CONTENT_LENGTH.match(data, offset)):
        return 0
    blank = _HEADERS_END.search(data, start, end)
    declared_end = blank.end() + int(length[1]) if blank and offset < blank.start() else 0
    return declared_end if declared_end - start <= MAX_MESSAGE_BYTES else 0


def _verify_declared_end(data: bytes, declared_end: int) -> int | None:
    """Return the offset of the separator or end of file directly after `declared_end`, if any."""
    for start in range(declared_end, min(declared_end + 4, len(data)) + 1):
        if start == len(data) or _SEPARATOR.match(data, start - 1):
            return start
        if data[start] not in b"\r\n":
            break
    return None


def _parse_messages(
    load: Callable[[], bytes],
    bounds: list[int],
    origin: Document,
    selection: dict[int, bool] | None,
) -> Iterator[Document]:
    data = load()
    has_status = any(find(data, header) >= 0 for header in _STATUS_HEADERS)
    for position, (start, end) in enumerate(pairwise(bounds), origin.position):
        role, is_read = origin.role, None
        if selection is not None and (is_read := selection.get(position - origin.position)) is None:
            continue
        if has_status and (status := _parse_status_headers(data, start, end)):
            if _is_deleted(status) or (position == 1 and b"IMAP" in status):
                continue
            if b"Gmail-Labels" in status:
                role = merge_roles(role, get_role_from_gmail_labels(status[b"Gmail-Labels"]))
        start = data.find(b"\n", start, end) + 1 or end
        # The blank line before a separator belongs to the mailbox.
        end -= 1 if data.endswith(b"\n\n", start, end) else 2 * data.endswith(b"\n\r\n", start, end)
        content = data[start:end]
        if find(content, b">From ") >= 0:
            content = _QUOTED_FROM.sub(b"\n", content, _MAX_QUOTED_LINES)
        yield Document(content, origin.source, position, role, origin.label, None, is_read)


def _parse_status_headers(data: bytes, start: int, end: int) -> dict[bytes, bytes]:
    """Return the headers that mail clients prepend. Later duplicates come from the sender."""
    status: dict[bytes, bytes] = {}
    end = min(end, start + _STATUS_SEARCH_BYTES)
    while (header := _STATUS_OR_HEADERS_END.search(data, start, end)) and header[1]:
        status.setdefault(header[1], header[2][:_MAX_STATUS_BYTES].rstrip())
        start = header.end()
    return status


def _is_deleted(status: dict[bytes, bytes]) -> bool:
    # Thunderbird keeps deleted messages in the file until it compacts the folder.
    return any(
        int(flags[1], 16) & bit
        for name, bit in _DELETED_BITS.items()
        if (flags := re.fullmatch(rb"\s*([0-9a-fA-F]{1,8})", status.get(name, b"")))
    )
