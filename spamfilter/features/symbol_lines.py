"""Hashes the lines of many documents' symbols at once, without a string for each line."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.tokenizer import Hashes, Indices, hash_slices


class Names:
    """Name i is `buffer[starts[i]:ends[i]]`. Indexing decodes it."""

    def __init__(self, buffer: bytes, starts: Indices, ends: Indices) -> None:
        self._buffer, self._starts, self._ends = buffer, starts, ends

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self._starts)))

    def __getitem__(self, index: int) -> str:
        return self._buffer[self._starts[index] : self._ends[index]].decode()


class SymbolLines:
    """The lines of `texts`, one text for each document. A line is `PREFIX:NAME`, or empty."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._buffer = buffer = "\n".join(["", *texts, ":" * 8]).encode(errors="replace")
        newlines, colons = (np.flatnonzero(np.frombuffer(buffer, np.uint8) == c) for c in b"\n:")
        line_starts, self._ends = newlines[:-1] + 1, newlines[1:]
        self._starts = np.minimum(colons[colons.searchsorted(line_starts)] + 1, self._ends)
        self._hashes = hash_slices(buffer, self._starts, self._ends - self._starts)
        self._heads = np.ndarray((len(buffer) - 7,), "V8", buffer, 0, (1,))[line_starts].view("<u8")
        line_counts = [text.count("\n") + 1 for text in texts]
        self._document_indices = np.arange(len(texts), dtype=np.uint16).repeat(line_counts)

    def select(self, prefix: str) -> tuple[Hashes, NDArray[np.uint16], Names]:
        """Return the hash, document and name of each line with `prefix`, known by 8 bytes."""
        head = f"{prefix}:".encode()[:8]
        (rows,) = (self._heads & (256 ** len(head) - 1) == int.from_bytes(head, "little")).nonzero()
        names = Names(self._buffer, self._starts[rows], self._ends[rows])
        return self._hashes[rows], self._document_indices[rows], names
