"""Writes small Unicode `.pst` files (MS-PST), which libpff can only read.

Every node is one block of at most 8 kB, and there are no allocation maps.
"""

import struct
import zlib
from itertools import accumulate, batched, count

_ROOT_FOLDER_ID, _STORE_ID, _RECIPIENTS_ID, _ATTACHMENTS_ID = 0x122, 0x21, 0x692, 0x671
_FOLDER_TYPE, _MESSAGE_TYPE, _ATTACHMENT_TYPE = 0x02, 0x04, 0x05
_ROW_ID_TAG = 0x67F2


def make_entry_id(node_id):
    return bytes(20) + struct.pack("<I", node_id)


def _compute_crc(data):
    return zlib.crc32(data, 0xFFFFFFFF) ^ 0xFFFFFFFF


def _compute_signature(offset, block_id):
    return ((offset ^ block_id) >> 16 ^ offset ^ block_id) & 0xFFFF


class _Heap(list):
    def allocate(self, data):
        self.append(data)
        return len(self) << 5

    def allocate_tree(self, key_size, value_size, records):
        root = self.allocate(b"".join(records)) if records else 0
        return self.allocate(struct.pack("<4BI", 0xB5, key_size, value_size, 0, root))

    def encode_value(self, value):
        """Return the type and the four-byte cell of `value`. A tuple is (type, bytes)."""
        if isinstance(value, int):
            return 0x0003, value
        if isinstance(value, str):
            value = 0x001F, value.encode("utf-16-le")
        value_type, data = (0x0102, value) if isinstance(value, bytes) else value
        return value_type, self.allocate(data)

    def serialize(self, signature, root):
        offsets = list(accumulate(map(len, self), initial=12))
        padding = bytes(offsets[-1] % 2)
        header = struct.pack("<HBBI4x", offsets[-1] + len(padding), 0xEC, signature, root)
        page_map = struct.pack(f"<HH{len(offsets)}H", len(self), 0, *offsets)
        return header + b"".join(self) + padding + page_map


def _build_properties(properties):
    heap = _Heap()
    records = [struct.pack("<HHI", t, *heap.encode_value(v)) for t, v in sorted(properties.items())]
    return heap.serialize(0xBC, heap.allocate_tree(2, 6, records))


def _build_table(rows):
    """Return a table of `rows`, {row ID: properties}, which all have the same tags."""
    heap, types, matrix = _Heap(), {_ROW_ID_TAG: 0x0003}, b""
    for row_id, properties in rows.items():
        for tag, value in {_ROW_ID_TAG: row_id, **properties}.items():
            types[tag], cell = heap.encode_value(value)
            matrix += struct.pack("<I", cell)
        matrix += b"\xff"  # every cell exists
    row_index = heap.allocate_tree(4, 4, [struct.pack("<II", r, i) for i, r in enumerate(rows)])
    size, matrix_id = 4 * len(types), heap.allocate(matrix) if rows else 0
    info = struct.pack("<BB4HII4x", 0x7C, len(types), *[size] * 3, size + 1, row_index, matrix_id)
    for index, (tag, value_type) in enumerate(types.items()):
        info += struct.pack("<HHHBB", value_type, tag, 4 * index, 4, index)
    return heap.serialize(0x7C, heap.allocate(info))


class PstWriter:
    def __init__(self):
        self.store_properties = {0x3001: "Personal Folders"}
        self.folders = {_ROOT_FOLDER_ID: (_ROOT_FOLDER_ID, {0x3001: "Root"})}
        self._data, self._blocks, self._nodes = bytearray(0x4400), [], {}
        self._node_indexes, self._block_ids = count(0x400), count(4, 4)
        self.top_folder_id = self.add_folder("Top of Personal Folders", _ROOT_FOLDER_ID)
        self.store_properties[0x35E0] = make_entry_id(self.top_folder_id)

    def add_folder(self, name, parent_id=None, node_type=_FOLDER_TYPE):
        node_id = next(self._node_indexes) << 5 | node_type
        self.folders[node_id] = parent_id or self.top_folder_id, {0x3001: name, 0x3602: 1}
        return node_id

    def add_message(self, folder_id, properties, recipients=(), attachments=()):
        attachments = {next(self._node_indexes) << 5 | _ATTACHMENT_TYPE: a for a in attachments}
        subnodes = {
            _ATTACHMENTS_ID: _build_table({node_id: {} for node_id in attachments}),
            _RECIPIENTS_ID: _build_table(dict(enumerate(recipients))),
            **{node_id: _build_properties(a) for node_id, a in attachments.items()},
        }
        index = struct.pack("<BBH4x", 2, 0, len(subnodes))
        for node_id, data in subnodes.items():
            index += struct.pack("<QQ8x", node_id, self._add_block(data))
        self._nodes[next(self._node_indexes) << 5 | _MESSAGE_TYPE] = (
            self._add_block(_build_properties({0x001A: "IPM.Note", **properties})),
            self._add_block(index, is_internal=True),
            folder_id,
        )

    def serialize(self):
        self._nodes[_STORE_ID] = self._add_block(_build_properties(self.store_properties)), 0, 0
        for node_id, (parent_id, properties) in self.folders.items():
            self._nodes[node_id] = self._add_block(_build_properties(properties)), 0, parent_id
        for folder_id in self.folders:
            children = [n for n, node in self._nodes.items() if node[2] == folder_id != n]
            for table_type, child_types in {0x0D: (2, 3), 0x0E: (4,), 0x0F: ()}.items():
                table = _build_table({n: {} for n in children if n & 0x1F in child_types})
                self._nodes[folder_id & ~0x1F | table_type] = self._add_block(table), 0, 0
        nodes = [struct.pack("<QQQI4x", n, *node) for n, node in sorted(self._nodes.items())]
        roots = self._add_tree(0x81, nodes) + self._add_tree(0x80, self._blocks)
        struct.pack_into("<4s4x2sHHBB", self._data, 0, b"!BDN", b"SM", 23, 19, 1, 1)
        struct.pack_into("<Q24x32s", self._data, 184, len(self._data), roots)
        self._data[512] = 0x80
        struct.pack_into("<I", self._data, 524, _compute_crc(self._data[8:524]))
        struct.pack_into("<I", self._data, 4, _compute_crc(self._data[8:479]))
        return bytes(self._data)

    def _add_block(self, data, is_internal=False):
        offset, block_id = len(self._data), next(self._block_ids) | 2 * is_internal
        signature = _compute_signature(offset, block_id)
        self._data += data + bytes(-(len(data) + 16) % 64)
        self._data += struct.pack("<HHIQ", len(data), signature, _compute_crc(data), block_id)
        self._blocks.append(struct.pack("<QQHH4x", block_id, offset, len(data), 2))
        return block_id

    def _add_tree(self, page_type, entries, level=0):
        """Write the B-tree of `entries`, and return the reference to its root page."""
        size, parents = len(entries[0]), []
        for batch in batched(entries, 488 // size, strict=False):
            self._data += bytes(-len(self._data) % 512)
            offset, page_id = len(self._data), next(self._block_ids)
            page = struct.pack("<488s4B4x", b"".join(batch), len(batch), 488 // size, size, level)
            trailer = (_compute_signature(offset, page_id), _compute_crc(page), page_id)
            self._data += page + struct.pack("<BBHIQ", page_type, page_type, *trailer)
            parents.append(batch[0][:8] + struct.pack("<QQ", page_id, offset))
        return self._add_tree(page_type, parents, level + 1) if parents[1:] else parents[0][8:]
