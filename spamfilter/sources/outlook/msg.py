"""Reads an Outlook `.msg` file (MS-OXMSG): one message in an OLE compound file."""

import io
import re
import struct
from functools import partial
from typing import Any

from olefile import OleFileIO

from spamfilter.sources.document import Chunks, Document, DocumentChunk
from spamfilter.sources.format_detection import InputFile
from spamfilter.sources.outlook.mapi import TAGS, Item
from spamfilter.sources.outlook.mime import build_message

_MAX_FILE_BYTES = 2**28  # a compound file cannot be parsed from a prefix
_MAX_EMBEDDING_DEPTH = 3
_PROPERTIES_STREAM = "__properties_version1.0"
_EMBEDDED_MESSAGE_STORAGE = "__substg1.0_3701000D"
_VALUE_STREAM = re.compile(r"__substg1\.0_([0-9A-F]{4})([0-9A-F]{4})")
_FIXED_SIZE_TYPES = (0x0003, 0x0040)  # an integer and a time, whose values have no stream
# The size of the header of the properties stream depends on the kind of storage.
_MESSAGE_HEADER_BYTES, _EMBEDDED_HEADER_BYTES, _CHILD_HEADER_BYTES = 32, 24, 8


def read_messages(file: InputFile) -> Chunks:
    """Yield a chunk with the message in `file`."""
    data = file.stream.read(_MAX_FILE_BYTES)
    yield DocumentChunk(len(data), partial(parse_msg, data, file.origin))


def parse_msg(data: bytes, origin: Document) -> list[Document]:
    """Return the message in `data`, or a document whose `problem` says why there is none."""
    try:
        with OleFileIO(io.BytesIO(data)) as ole:
            is_outlook_item = ole.exists(_PROPERTIES_STREAM)
            item = _read_item(ole, ole.root, [], _MESSAGE_HEADER_BYTES) if is_outlook_item else None
    except Exception as error:  # olefile raises arbitrary exceptions for a corrupt file
        return [origin._replace(problem=f"{origin.source} is a corrupt .msg file ({error}).")]
    if not item or not item.is_mail:
        return [origin._replace(problem=f"{origin.source} is an Office file that is not mail.")]
    # Outside a mail folder, the flag only records the moment at which the file was saved.
    is_read = item.is_read if origin.role else None
    return [origin._replace(content=build_message(item), is_read=is_read)]


def _read_item(ole: Any, storage: Any, path: list[str], header_size: int) -> Item:
    def read_stream(name: str) -> bytes:
        return bytes(ole.openstream([*path, name]).read())

    def read_child(child: Any, header_size: int = _CHILD_HEADER_BYTES) -> Item:
        return _read_item(ole, child, [*path, child.name], header_size)

    table = read_stream(_PROPERTIES_STREAM)[header_size:]
    properties = {
        tag: (value_type, value)
        for value_type, tag, value in struct.iter_unpack("<HH4x8s", table[: len(table) // 16 * 16])
        if value_type in _FIXED_SIZE_TYPES
    }
    item = Item(properties)
    for child in storage.kids:
        if child.name == _EMBEDDED_MESSAGE_STORAGE:
            # An embedded OLE object, such as a chart, has the same name but no properties.
            is_message = ole.exists([*path, child.name, _PROPERTIES_STREAM])
            if is_message and len(path) < 2 * _MAX_EMBEDDING_DEPTH:
                item.embedded_message = read_child(child, _EMBEDDED_HEADER_BYTES)
        elif child.name.startswith("__recip_"):
            item.recipients.append(read_child(child))
        elif child.name.startswith("__attach_"):
            item.attachments.append(read_child(child))
        elif (name := _VALUE_STREAM.fullmatch(child.name)) and int(name[1], 16) in TAGS:
            properties[int(name[1], 16)] = int(name[2], 16), read_stream(child.name)
    return item
