"""Reads Thunderbird's IMAP folders, whose state is recorded only in their `.msf` indexes.

The mbox of such a folder keeps moved and deleted messages until it is compacted, and its
X-Mozilla-Status headers mark every message as read.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import IO, NamedTuple

from spamfilter.progress import Notice
from spamfilter.sources.document import Chunks, Document, ReadOptions
from spamfilter.sources.mail.mbox import DELETED_FLAGS, read_mbox
from spamfilter.sources.mail.mork import MorkError, Row, parse_tables
from spamfilter.sources.mail.status_headers import find_header
from spamfilter.sources.sidecars import INDEX_SUFFIX, MAX_SIDECAR_BYTES, Sidecars
from spamfilter.text import format_count

_MESSAGES_TABLE = b"ns:msg:db:table:kind:msgs"
_FOLDER_TABLE = b"ns:msg:db:table:kind:dbfolderinfo"
_SERVER_NAME_COLUMN = b"onlineName"  # only an IMAP folder has a name on a server
_COLUMNS = {b"flags", b"message-id", b"storeToken", b"msgOffset", _SERVER_NAME_COLUMN}
_READ_FLAGS = 0x1 | 0x2 | 0x4  # read, replied, starred
_MESSAGE_ID_OR_HEADERS_END = re.compile(rb"(?i)\n(?:\r?\n|Message-ID[ \t]*:(.*(?:\n[ \t].*)*))")
_MAX_HEADER_BYTES = 2**18


class IndexEntry(NamedTuple):
    message_id: bytes  # empty if the message has none
    store_token: bytes  # the decimal offset in the mbox, or the file name in a Maildir
    is_read: bool


class FolderIndex(NamedTuple):
    entries: list[IndexEntry]  # the messages that are in the folder now
    is_imap: bool


def parse_index(data: bytes | None) -> FolderIndex:
    """Return the index in `data`, the content of an `.msf` file, or raise MorkError."""
    if data is None:
        raise MorkError("it is missing")
    if len(data) >= MAX_SIDECAR_BYTES:
        raise MorkError(f"it exceeds {MAX_SIDECAR_BYTES >> 20} MB")
    tables = parse_tables(data, _COLUMNS)
    if _MESSAGES_TABLE not in tables and _FOLDER_TABLE not in tables:
        raise MorkError("it has no table of messages")
    entries = [
        IndexEntry(
            _normalize_message_id(row.get(b"message-id", b"")),
            row.get(b"storeToken") or _convert_legacy_offset(row),
            bool(flags & _READ_FLAGS),
        )
        for row in tables.get(_MESSAGES_TABLE, [])
        if not (flags := _parse_hex(row.get(b"flags", b""))) & DELETED_FLAGS
    ]
    is_imap = any(row.get(_SERVER_NAME_COLUMN) for row in tables.get(_FOLDER_TABLE, []))
    return FolderIndex(entries, is_imap)


def read_folder(stream: IO[bytes], origin: Document, options: ReadOptions) -> Chunks:
    """Yield the messages of the mbox `stream`. In an IMAP folder, yield only the indexed ones."""
    source, index_path = origin.source, origin.source + INDEX_SUFFIX
    path = source if stream.seekable() else None
    is_in_imap_store = "ImapMail" in os.path.abspath(source).split(os.sep)
    data, index = options.sidecars.read(index_path), None
    if is_in_imap_store or _SERVER_NAME_COLUMN in (data or b""):
        try:
            index = parse_index(data)
        except MorkError as error:
            options.warn(
                f"{source} may contain moved and deleted mail, which must not be learned: "
                f"{index_path} cannot be used ({error}). Open the folder in Thunderbird."
            )
            for chunk in read_mbox(stream, origin, path):
                yield chunk._replace(read=partial(_mark_unindexed, chunk.read))
            return
    if not index or not (index.is_imap or is_in_imap_store):
        yield from read_mbox(stream, origin, path)
        return
    matcher = _EntryMatcher(index.entries, stream)
    yield from read_mbox(stream, origin, path, matcher.select_messages)
    if matcher.skipped_count:
        count = format_count(matcher.skipped_count, "message")
        options.warn(Notice(f"Skipped {count} in {source} that Thunderbird no longer lists there."))


def apply_maildir_index(origin: Document, sidecars: Sidecars) -> Document:
    """Return `origin`, a file `FOLDER/cur/NAME.eml`, with its read flag from `FOLDER.msf`."""
    directory, name = os.path.split(origin.source)
    read_flags = sidecars.load(os.path.dirname(directory) + INDEX_SUFFIX, _parse_read_flags)
    return origin._replace(is_read=read_flags.get(os.fsencode(name), origin.is_read))


def _parse_read_flags(data: bytes | None) -> dict[bytes, bool]:
    with suppress(MorkError):
        return {entry.store_token: entry.is_read for entry in parse_index(data).entries}
    return {}


def _mark_unindexed(read: Callable[[], Iterable[Document]]) -> Iterator[Document]:
    """Thunderbird adds its status header to every message that it stores, and so may delete."""
    for document in read():
        assert isinstance(document.content, bytes)
        is_stored_by_client = find_header(document.content, b"X-Mozilla-Status") is not None
        yield document._replace(is_read=False, may_be_deleted=is_stored_by_client)


class _EntryMatcher:
    """Assigns each index entry to at most one message of the mbox `stream`.

    The offset identifies the right copy among several with one Message-ID. It is wrong in a stale
    index, and cannot be verified in an archive, so then the first copy is used.
    """

    def __init__(self, entries: list[IndexEntry], stream: IO[bytes]) -> None:
        self.skipped_count = 0
        # (Message-ID, offset or None for any) -> the read flags of the unassigned entries
        self._read_flags: defaultdict[tuple[bytes, int | None], list[bool]] = defaultdict(list)
        for message_id, token, is_read in entries:
            offset = int(token) if token.isdigit() and len(token) < 14 else None
            if message_id and (offset is None or _read_message_id(stream, offset) != message_id):
                self._read_flags[message_id, None].append(is_read)
            elif offset is not None:
                self._read_flags[message_id, offset].append(is_read)
        if stream.seekable():
            stream.seek(0)

    def select_messages(self, data: bytes, offset: int, bounds: list[int]) -> dict[int, bool]:
        selection = {}
        for index, (start, end) in enumerate(pairwise(bounds)):
            message_id = _find_message_id(data, start, end)
            keys = [(message_id, offset + start), (message_id, None)]
            if read_flags := next(filter(None, map(self._read_flags.get, keys)), None):
                selection[index] = read_flags.pop()
            else:
                self.skipped_count += 1
        return selection


def _read_message_id(stream: IO[bytes], offset: int) -> bytes | None:
    """Return the Message-ID of the message at `offset`, or None if none is known to start there."""
    for size in (2**12, _MAX_HEADER_BYTES) if stream.seekable() else ():
        stream.seek(offset)
        if not (data := stream.read(size)).startswith(b"From "):
            break
        if message_id := _find_message_id(data, 0, data.rfind(b"\n")):
            return message_id
    return None


def _find_message_id(data: bytes, start: int, end: int) -> bytes:
    header = _MESSAGE_ID_OR_HEADERS_END.search(data, start, min(end, start + _MAX_HEADER_BYTES))
    return _normalize_message_id(header[1]) if header and header[1] else b""


def _normalize_message_id(value: bytes) -> bytes:
    """Return the word of `value` with an `@`. Thunderbird's substitute for no ID has none."""
    return next((word for word in re.split(rb"[\s<>]+", value) if b"@" in word), b"")


def _convert_legacy_offset(row: Row) -> bytes:
    """Return the store token for the hexadecimal offset that old versions write instead."""
    return b"%d" % _parse_hex(row[b"msgOffset"]) if row.get(b"msgOffset") else b""


def _parse_hex(value: bytes) -> int:
    if not re.fullmatch(rb"[0-9A-Fa-f]{0,16}", value):
        raise MorkError("it has an invalid number")
    return int(value or b"0", 16)
