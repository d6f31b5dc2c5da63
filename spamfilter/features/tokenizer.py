"""Finds and hashes the words of many texts at once, with no Python loop over words."""

import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from stringzilla import translate

from spamfilter.features import deobfuscation
from spamfilter.features.deobfuscation import PADDING, SPACE, TEXT_SEPARATOR, Bytes
from spamfilter.features.normalization import map_source_indices, normalize_text

type Hashes = NDArray[np.uint64]
type Indices = NDArray[np.intp]

_MAX_HASHED_BYTES = 64  # strings with a common prefix of this length have the same hash
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BYTE_MASKS = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)
_WORD_BYTES = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
_LOWER_OR_SPACE = bytes(byte if byte in _WORD_BYTES else SPACE for byte in range(256)).lower()


class Tokens(NamedTuple):
    """The tokens of `texts`. Token i occupies `buffer[starts[i]:ends[i]]`."""

    texts: Sequence[str]
    keep_accents: bool
    buffer: Bytes  # the words as they are hashed, with a space for every other byte
    starts: Indices
    ends: Indices
    hashes: Hashes
    text_edges: Indices  # text j has the tokens from text_edges[j] to text_edges[j + 1]
    text_offsets: Indices  # the start of each text in the buffer

    def get_word(self, index: int) -> str:
        """Return the normalized word of token `index`."""
        return self.buffer[self.starts[index] : self.ends[index]].tobytes().decode().rstrip()

    def get_spelling(self, text_index: int, start: int, end: int) -> str:
        """Return `texts[text_index][start:end]` in lower case and with single spaces."""
        return " ".join(self.texts[text_index][start:end].lower().split())

    def locate_spans(self, starts: Indices, ends: Indices) -> list[tuple[int, int, int]]:
        """Convert `starts` and `ends` in the buffer to (text index, start, end) in `texts`."""
        offsets = self.text_offsets
        indices = offsets.searchsorted(starts + 1, "right") - 1
        sources = {i: map_source_indices(self.texts[i], self.keep_accents) for i in set(indices)}
        first_bytes = (starts - offsets[indices]).clip(min=0).tolist()
        last_bytes = (np.minimum(ends, offsets[indices + 1] - 2) - offsets[indices] - 1).tolist()
        return [
            (index, sources[index][first], sources[index][last] + 1)
            for index, first, last in zip(indices.tolist(), first_bytes, last_bytes, strict=True)
        ]


def tokenize(
    texts: Sequence[str], *, prose: slice = slice(None), keep_accents: bool = False
) -> Tokens:
    """Return the tokens of `texts`, deobfuscating `texts[prose]`. Stemmers need `keep_accents`."""
    encoded = [t.encode() if t.isascii() else normalize_text(t, keep_accents) for t in texts]
    offsets = np.cumsum(np.fromiter(map(len, [b"", *encoded]), np.intp) + 2)
    raw = bytes([TEXT_SEPARATOR] * 2).join([b"", *encoded, b" " * PADDING])
    buffer = np.empty(len(raw), np.uint8)
    translate(raw, _LOWER_OR_SPACE, out=buffer)
    first, last, _ = prose.indices(len(texts))
    region = np.frombuffer(raw, np.uint8), buffer, int(offsets[first]), int(offsets[last])
    deobfuscation.restore_letters(*region)
    joined_starts, original_ends = deobfuscation.join_spaced_letters(*region)
    in_word = buffer != SPACE
    boundaries = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts, ends = boundaries[0::2] + 1, boundaries[1::2] + 1
    hashes = hash_slices(buffer, starts, ends - starts)
    ends[starts.searchsorted(joined_starts)] = original_ends
    text_edges = starts.searchsorted(offsets)
    return Tokens(texts, keep_accents, buffer, starts, ends, hashes, text_edges, offsets)


def hash_strings(strings: Iterable[str]) -> Hashes:
    """Return the hash of each of `strings`, computed from its first 64 bytes as for a token."""
    encoded = [text.encode(errors="replace") for text in strings]
    lengths = np.fromiter(map(len, encoded), np.intp)
    return hash_slices(b"".join(encoded) + bytes(8), lengths.cumsum() - lengths, lengths)


def hash_slices(buffer: Bytes | bytes, starts: Indices, lengths: Indices) -> Hashes:
    """Return a hash of each `buffer[start:start + length]`. `buffer` ends in 8 padding bytes."""
    # Raw 8-byte items are copied faster than unaligned integers.
    blocks = np.ndarray((len(buffer) - 7,), "V8", buffer, strides=(1,))
    hashes = mix_bits(blocks[starts].view("<u8") & _BYTE_MASKS.take(lengths, mode="clip"))
    pending = np.flatnonzero(lengths > 8)
    for offset in range(8, _MAX_HASHED_BYTES, 8):
        if not len(pending):
            break
        remaining = lengths.take(pending) - offset
        block = blocks[starts.take(pending) + offset].view("<u8")
        block &= _BYTE_MASKS.take(remaining, mode="clip")
        hashes[pending] = mix_bits(hashes.take(pending) ^ block)
        pending = pending[remaining > 8]
    return hashes


def mix_bits(values: Hashes) -> Hashes:
    """Make the high bits of each of `values` depend on all of its bits, in place."""
    values *= _MULTIPLIER
    values ^= values >> np.uint64(32)
    values *= _MULTIPLIER
    return values
