"""Reads files that contain one message: .eml, Apple's .emlx, and Maildir and MH files."""

import io
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from spamfilter.errors import SourceError
from spamfilter.fileio.streams import COMPRESSION_SIGNATURES, decompress, translate_read_errors
from spamfilter.fileio.text import remove_bom
from spamfilter.sources.document import MAX_MESSAGE_BYTES, Document, DocumentChunk, make_chunk
from spamfilter.sources.file_names import get_extension
from spamfilter.sources.format_detection import (
    reject_encrypted_message,
    reject_unsupported_signature,
)
from spamfilter.sources.mail.folder_roles import FolderRole, merge_roles
from spamfilter.sources.mail.maildir import CUR, DELETED, DRAFT, find_current_path, parse_flags
from spamfilter.sources.mail.proton import apply_metadata
from spamfilter.sources.sidecars import Sidecars

_EMLX_LENGTH = re.compile(rb"(\d{1,12}) *\r?\n(?=[\w-]+:|From )")
_EMLX_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_EMLX_ROLES = {1 << 1: FolderRole.TRASH, 1 << 24: FolderRole.JUNK}
_EMLX_READ_BITS = 1 << 0 | 1 << 2 | 1 << 4  # read, answered, flagged
_MAILDIR_ROLES = {DELETED: FolderRole.TRASH, DRAFT: FolderRole.DRAFTS}


def apply_sidecars(origin: Document, sidecars: Sidecars) -> Document:
    """Return the message file `origin` with the role and read flag that its sidecars record."""
    if get_extension(origin.source) != ".eml":
        return origin
    if os.path.basename(os.path.dirname(origin.source)) != CUR:
        return apply_metadata(origin, sidecars)
    from spamfilter.sources.mail.thunderbird import apply_maildir_index

    return apply_maildir_index(origin, sidecars)


def make_message_chunk(origin: Document, size: int) -> DocumentChunk:
    """Return a chunk that reads the file `origin.source`, of `size` bytes, on demand."""
    return DocumentChunk(size, partial(_read_file, os.path.abspath(origin.source), origin, size))


def read_message_stream(stream: IO[bytes], origin: Document) -> Iterator[DocumentChunk]:
    """Yield a chunk with the message in `stream`, which is read immediately."""
    yield make_chunk(parse_message_file(stream.read(MAX_MESSAGE_BYTES), origin))


def parse_message_file(data: bytes, origin: Document) -> Document:
    """Return the message in `data`, the content of the file `origin`, without its container."""
    if origin.problem:
        return origin
    if data.startswith(COMPRESSION_SIGNATURES):
        data = decompress(io.BytesIO(data), data).read(MAX_MESSAGE_BYTES)
    reject_unsupported_signature(data, origin.source)
    data = remove_bom(data)  # PowerShell's `>` writes UTF-16
    reject_encrypted_message(data, origin.source)
    roles = [_MAILDIR_ROLES.get(flag) for flag in parse_flags(os.path.basename(origin.source), {})]
    is_read = origin.is_read
    if length := _EMLX_LENGTH.match(data):
        # Real files sometimes overstate the length, so the property list's offset takes priority.
        end = length.end() + int(length[1])
        if (plist_offset := data.rfind(b"<?xml")) > 0 and data.rstrip().endswith(b"</plist>"):
            end = plist_offset
        if flags := _EMLX_FLAGS.search(data, end):
            roles += [role for bit, role in _EMLX_ROLES.items() if int(flags[1]) & bit]
            is_read = bool(int(flags[1]) & _EMLX_READ_BITS)
        data = data[length.end() : end]
    role = merge_roles(origin.role, *roles) if any(roles) else origin.role
    return origin._replace(content=data, position=1, role=role, is_read=is_read)


def _read_file(path: str, origin: Document, size: int) -> list[Document]:
    try:
        with translate_read_errors(origin.source), open(find_current_path(path), "rb", 0) as file:
            data = file.read(MAX_MESSAGE_BYTES if size > MAX_MESSAGE_BYTES else -1)
            return [parse_message_file(data, origin)]
    except SourceError as error:
        return [origin._replace(problem=str(error))]
