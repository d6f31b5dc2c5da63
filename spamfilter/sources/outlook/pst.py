"""Reads an Outlook `.pst` or `.ost` file (MS-PST) through libpff."""

import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import pairwise
from typing import Any

import pypff

from spamfilter.errors import SourceError, UnsupportedFormatError
from spamfilter.sources.document import Chunks, Document, make_chunk
from spamfilter.sources.format_detection import InputFile
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name, merge_roles
from spamfilter.sources.outlook.mapi import MAX_ATTACHMENT_BYTES, TAGS, Item, Tag
from spamfilter.sources.outlook.mime import build_message

# pypff raises the first two for a corrupt item, or returns an object of another class.
_LIBRARY_ERRORS = (OSError, MemoryError, AttributeError)
_NODE_TYPE_MASK, _SEARCH_FOLDER_TYPE = 0x1F, 0x03
_BY_VALUE_METHOD = 1  # pypff has no access to an attachment that is an embedded message
_ROLE_TAGS = {
    Tag.OUTBOX_ID: FolderRole.DRAFTS,
    Tag.DRAFTS_ID: FolderRole.DRAFTS,
    Tag.TRASH_ID: FolderRole.TRASH,
    Tag.SENT_ID: FolderRole.SENT,
}
# Conflicts, Sync Issues, Local Failures and Server Failures hold logs and discarded copies.
_SPECIAL_FOLDER_ROLES = [*[FolderRole.TRASH] * 4, FolderRole.JUNK]
_OST_TOP_FOLDER_NAMES = ("Root - Mailbox", "IPM_SUBTREE")


def read_messages(file: InputFile) -> Chunks:
    """Yield the mail in `file`. The source of a message is `FILE/FOLDER/SUBFOLDER`."""
    if not file.stream.seekable():
        raise UnsupportedFormatError(
            f"{file.source} is an Outlook data file in an archive or a stream; unpack it first."
        )
    store = pypff.file()
    try:
        store.open_file_object(file.stream)
        with closing(store):
            for folder, origin in _list_folders(store, file.origin):
                for index in range(folder.number_of_sub_messages):
                    yield from _read_message(folder, index, origin._replace(position=index + 1))
    except _LIBRARY_ERRORS:  # their message is a trace of libpff's internal functions
        raise SourceError(
            f"{file.source} is a corrupt or truncated Outlook data file; close Outlook and copy it "
            "again, or repair it with scanpst.exe."
        ) from None


def _list_folders(store: Any, root: Document) -> list[tuple[Any, Document]]:
    """Return each folder of `store`, with the origin of its messages."""
    if not store.root_folder:
        raise OSError("no root folder")
    metadata = _read_properties(store.message_store)
    top_folder_id = _parse_node_id(metadata.get_bytes(Tag.TOP_FOLDER_ID))
    roles = dict(_iterate_folder_roles(metadata))
    folders: dict[int, tuple[Any, list[tuple[int, str]]]] = {}
    pending: list[tuple[Any, list[tuple[int, str]]]] = [(store.root_folder, [])]
    while pending:
        folder, path = pending.pop()
        folders[folder.identifier] = folder, path
        roles.update(_iterate_folder_roles(_read_properties(folder)))
        for child in reversed(list(folder.sub_folders)):
            node_id, name = child.identifier, child.name or "Unnamed"
            # A search folder lists messages of other folders.
            if node_id not in folders and node_id & _NODE_TYPE_MASK != _SEARCH_FOLDER_TYPE:
                is_top = node_id == top_folder_id or name in _OST_TOP_FOLDER_NAMES
                pending.append((child, path if is_top else [*path, (node_id, name)]))

    def make_origin(path: list[tuple[int, str]]) -> Document:
        path_roles = [roles.get(node_id) or _get_name_role(name) for node_id, name in path]
        source = "/".join([root.source, *(name for _, name in path)])
        return root._replace(source=source, role=merge_roles(root.role, *path_roles))

    return [(folder, make_origin(path)) for folder, path in folders.values()]


def _get_name_role(name: str) -> FolderRole | None:
    # An .ost file designates its special folders by server IDs, so only their names are usable.
    return FolderRole.TRASH if name == "Sync Issues" else get_role_from_name(name)


def _iterate_folder_roles(item: Item) -> Iterator[tuple[int, FolderRole]]:
    """Yield the node ID and role of each folder that `item` designates, whatever its language."""
    for tag, role in _ROLE_TAGS.items():
        if entry_id := item.get_bytes(tag):
            yield _parse_node_id(entry_id), role
    # A list of binary values is a count, that many offsets, and the values.
    data, count = item.get_bytes(Tag.SPECIAL_FOLDER_IDS), item.get_integer(Tag.SPECIAL_FOLDER_IDS)
    if 4 + 4 * count <= len(data):
        bounds = pairwise([*struct.unpack_from(f"<{count}I", data, 4), len(data)])
        for (start, end), role in zip(bounds, _SPECIAL_FOLDER_ROLES, strict=False):
            yield _parse_node_id(data[start:end]), role


def _parse_node_id(entry_id: bytes) -> int:
    """Return the node ID that follows the flags and the store's GUID in `entry_id`, or 0."""
    return int.from_bytes(entry_id[20:], "little") if len(entry_id) == 24 else 0


def _read_message(folder: Any, index: int, origin: Document) -> Chunks:
    try:
        item = _read_item(folder.get_sub_message(index))
    except _LIBRARY_ERRORS:
        problem = f"Message {origin.position} of {origin.source} is corrupt."
        yield make_chunk(origin._replace(problem=problem))
        return
    if item.is_mail:
        role = merge_roles(origin.role, FolderRole.DRAFTS if item.is_unsent else None)
        content = build_message(item)
        yield make_chunk(origin._replace(content=content, role=role, is_read=item.is_read))


def _read_item(message: Any) -> Item:
    item = _read_properties(message)
    # libpff raises if one of these tables is missing, and the message is usable without them.
    with suppress(*_LIBRARY_ERRORS):
        if recipients := message.recipients:
            item.recipients = [Item(_parse_record_set(row)) for row in recipients.record_sets]
    with suppress(*_LIBRARY_ERRORS):
        for index in range(message.number_of_attachments):
            item.attachments.append(_read_attachment(message.get_attachment(index)))
    return item


def _read_attachment(attachment: Any) -> Item:
    properties = _parse_record_set(attachment.get_record_set(0))
    item = Item(properties)
    method = item.get_integer(Tag.ATTACHMENT_METHOD)
    if method == _BY_VALUE_METHOD and 0 < attachment.size <= MAX_ATTACHMENT_BYTES:
        properties[Tag.ATTACHMENT_DATA] = 0, attachment.read_buffer(attachment.size)
    return item


def _read_properties(item: Any) -> Item:
    return Item(_parse_record_set(item.get_record_set(0)) if item else {})


def _parse_record_set(record_set: Any) -> dict[int, tuple[int, bytes]]:
    return {
        entry.entry_type: (entry.value_type, entry.data or b"")
        for entry in record_set.entries
        if entry.entry_type in TAGS and entry.entry_type != Tag.ATTACHMENT_DATA
    }
