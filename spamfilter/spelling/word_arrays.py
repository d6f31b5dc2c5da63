"""Represents words as rows of integers, so that thousands are processed in one operation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

MAX_LETTERS = 38
_HASH_BASE = 0x9E3779B97F4A7C15
_POWERS = np.array([pow(_HASH_BASE, n + 1, 2**64) for n in range(MAX_LETTERS + 1)], np.uint64)
_INVERSES = np.array([pow(_HASH_BASE, -n, 2**64) for n in range(MAX_LETTERS + 1)], np.uint64)


def pack_words(words: Sequence[str]) -> Array:
    """Return `words` as zero-padded rows of at most MAX_LETTERS + 1 code points."""
    wide = np.array(words, f"U{MAX_LETTERS + 1}").view(np.uint32).reshape(-1, MAX_LETTERS + 1)
    return np.minimum(trim_padding(wide), 0xFFFF).astype(np.uint16)


def unpack_words(letters: Array) -> Array:
    """Return the rows of `letters` as an array of strings. This is the inverse of `pack_words`."""
    wide = np.ascontiguousarray(letters, np.uint32)
    return wide.view(f"U{letters.shape[1]}")[:, 0].astype(object)


def trim_padding(letters: Array) -> Array:
    """Return `letters` without the columns that contain only padding."""
    return letters[:, : max(1, np.count_nonzero(letters.any(axis=0)))]


def resize_rows(letters: Array, width: int) -> Array:
    """Return `letters` truncated or zero-padded to `width` columns."""
    resized = np.zeros((len(letters), width), letters.dtype)
    resized[:, : letters.shape[1]] = letters[:, :width]
    return resized


def hash_letters(letters: Array) -> Array:
    """Return a 64-bit hash of each row of `letters` that does not depend on its padding."""
    return np.asarray(letters @ _POWERS[: letters.shape[1]])


def hash_words(words: Sequence[str]) -> Array:
    return hash_letters(pack_words(words))


def hash_splits(letters: Array) -> tuple[Array, Array]:
    """Return the hashes of word[:i + 1] and of word[i + 1:], in column i, for each word."""
    width = letters.shape[1]
    prefixes = np.cumsum(letters * _POWERS[:width], axis=1)
    return prefixes[:, :-1], (prefixes[:, -1:] - prefixes[:, :-1]) * _INVERSES[1:width]


def find_sorted(sorted_values: Array, queries: Array) -> tuple[Array, Array]:
    """Return the index of each of `queries` in non-empty `sorted_values`, and a mask of matches."""
    order = np.argsort(queries, axis=None)  # sorted queries cause far fewer cache misses
    indices = np.empty(queries.shape, np.intp)
    indices.flat[order] = sorted_values[:-1].searchsorted(queries.take(order))
    return indices, sorted_values[indices] == queries


def find_run_starts(values: Array) -> Array:
    """Return the index at which each run of equal `values` starts."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return np.flatnonzero(is_start)


def rank_within_runs(values: Array) -> Array:
    """Return the zero-based index of each of `values` within its run of equal values."""
    starts = find_run_starts(values)
    run_lengths = np.diff(starts, append=len(values))
    return np.asarray(np.arange(len(values)) - np.repeat(starts, run_lengths))
