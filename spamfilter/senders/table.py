"""A read-only map from strings to counts, in three arrays that need no parsing at start-up."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from stringzilla import sha256


class Counts(NamedTuple):
    """The labeled messages that have one key, such as an address."""

    ham: int = 0
    spam: int = 0
    recent_spam: int = 0  # those of `spam` that are later than all of `ham`


_NO_COUNTS = Counts()


def hash_key(key: str) -> int:
    """Return a signed 64-bit hash. It is cryptographic, since senders choose their keys."""
    return int.from_bytes(sha256(key.encode(errors="replace"))[:8], signed=True)


def find_row(sorted_hashes: NDArray[np.int64], key_hash: int) -> int | None:
    """Return the index of `key_hash` in `sorted_hashes`, or None."""
    row = int(sorted_hashes.searchsorted(key_hash))
    return row if row < len(sorted_hashes) and sorted_hashes.item(row) == key_hash else None


class CountTable(NamedTuple):
    hashes: NDArray[np.int64]  # (keys,), sorted
    rows: NDArray[np.int32]  # (keys, 5): Counts, then the start and end of the key's owner
    owners: NDArray[np.uint8]  # UTF-8 text that names the sender whom a key belongs to

    @classmethod
    def from_counts(cls, counts: Mapping[str, Counts], owners: Mapping[str, str]) -> CountTable:
        """Build the table of `counts`. Some of its keys have an owner in `owners`."""
        text, spans = bytearray(), {"": (0, 0)}
        for owner in sorted(set(owners.values())):
            encoded = owner.encode(errors="replace")
            spans[owner] = len(text), len(text) + len(encoded)
            text += encoded
        hashes = np.fromiter(map(hash_key, counts), np.int64, len(counts))
        rows = [(*value, *spans[owners.get(key, "")]) for key, value in counts.items()]
        order = hashes.argsort()
        sorted_rows = np.array(rows, np.int32).reshape(-1, 5)[order]
        return cls(hashes[order], sorted_rows, np.frombuffer(bytes(text), np.uint8))

    def concatenate(self, other: CountTable) -> CountTable:
        """Return a table in which the counts of `other` are added to these."""
        shifted_rows = other.rows + np.array([0, 0, 0, len(self.owners), len(self.owners)])
        rows = np.concatenate([self.rows, shifted_rows.astype(np.int32)])
        hashes, groups = np.unique(np.append(self.hashes, other.hashes), return_inverse=True)
        merged = np.zeros((len(hashes), 5), np.int32)
        np.add.at(merged[:, :3], groups, rows[:, :3])
        has_owner = rows[:, 4] > rows[:, 3]
        merged[groups[has_owner], 3:] = rows[has_owner, 3:]
        return CountTable(hashes, merged, np.append(self.owners, other.owners))

    def remove_owned_keys(self) -> CountTable:
        """Return the table without the keys that have an owner, and so without any text."""
        is_kept = self.rows[:, 3] == self.rows[:, 4]
        rows = self.rows[is_kept]
        rows[:, 3:] = 0
        return CountTable(self.hashes[is_kept], rows, self.owners[:0])

    def get_counts(self, key_hash: int) -> Counts:
        row = find_row(self.hashes, key_hash)
        return _NO_COUNTS if row is None else Counts._make(self.rows[row].tolist()[:3])

    def get_owner(self, key_hash: int) -> str:
        row = find_row(self.hashes, key_hash)
        return "" if row is None else self.owners[slice(*self.rows[row, 3:])].tobytes().decode()
