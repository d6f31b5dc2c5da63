"""Finds the words that are similar to a typed word in spelling or in pronunciation.

Two words are similar if deleting a few letters from the prefix of each leaves the same key.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from jellyfish import metaphone

from spamfilter.spelling import word_arrays
from spamfilter.spelling.word_arrays import Array, find_run_starts, rank_within_runs, resize_rows

MAX_WORDS = 2**20
_KEY_LENGTH = 8
_MULTIPLIERS = [pow(0x9E3779B1, n + 1, 2**32) for n in range(_KEY_LENGTH)]
# A short key matches hundreds of words, so only its most frequent distant matches are indexed.
_MAX_DISTANT_WORDS_PER_KEY = 24
_MAX_DISTANT_WORD_RANK = 90_000  # a rarer word cannot rank first at such an edit distance
# The approximate cost, in nats, of each bit in which two sketches differ, and the prior's weight.
_SKETCH_WEIGHTS = (1.0, 0.55, 0.55, 0.7)
_PRIOR_WEIGHT = 0.65
_STEPS_PER_NAT = 16
_MIN_CANDIDATES = 6  # retained regardless of the beam width
_SIMILAR_PHONEMES = str.maketrans("EIOUBVJM0", "AAAAPFXNT")  # in Metaphone's code


class SearchLimits(NamedTuple):
    phoneme_deletions: int
    max_candidates: int  # per typed word
    beam_width: float  # how far a candidate's approximate cost may exceed the lowest


class PackedWords(NamedTuple):
    """The spellings and the Metaphone codes of words, as rows of code points."""

    letters: Array
    phonemes: Array

    @classmethod
    def from_strings(cls, words: list[str]) -> PackedWords:
        """Pack the normalized `words`, merging similar phonemes."""
        phonemes = [metaphone(word).translate(_SIMILAR_PHONEMES) for word in words]
        return cls(word_arrays.pack_words(words), word_arrays.pack_words(phonemes))

    def compute_keys(self, letter_deletions: int, phoneme_deletions: int) -> Array:
        """Return (words, keys) hashes. Phonemes are uppercase, so they never match letters."""
        letters, phonemes = (resize_rows(rows, _KEY_LENGTH) for rows in self)
        letter_keys = letters @ _build_deletion_matrix(letter_deletions)
        return np.hstack([letter_keys, phonemes @ _build_deletion_matrix(phoneme_deletions)])

    def compute_sketches(self) -> Array:
        """Return (words, 4) 64-bit sets whose Hamming distance approximates the edit distance."""
        letters, one = self.letters, np.uint64(1)
        length = np.minimum(np.count_nonzero(letters, axis=1), 31).astype(np.uint64)
        length_and_initial = (one << length) - one | one << (32 + letters[:, 0] % 32)
        phonetic = _compute_letter_bits(self.phonemes) ^ _compute_pair_bits(self.phonemes)
        orthographic = _compute_letter_bits(letters), _compute_pair_bits(letters)
        return np.stack([*orthographic, phonetic, length_and_initial], axis=1)


class CandidateIndex(NamedTuple):
    keys: Array  # sorted
    offsets: Array  # keys[k] maps to word_ids[offsets[k] : offsets[k + 1]]
    word_ids: Array
    sketches: Array

    @classmethod
    def from_words(cls, words: PackedWords) -> CandidateIndex:
        """Index `words`, which must be sorted by descending frequency."""

        def pack_entries(keys: Array) -> Array:
            word_ids = np.arange(len(keys), dtype=np.uint64)[:, None]
            return _sort_unique((keys.astype(np.uint64) << 32 | word_ids)[keys != 0])

        frequent = PackedWords(*(rows[:_MAX_DISTANT_WORD_RANK] for rows in words))
        distant = pack_entries(frequent.compute_keys(2, 2))
        distant = distant[rank_within_runs(distant >> 32) < _MAX_DISTANT_WORDS_PER_KEY]
        entries = _sort_unique(np.concatenate([pack_entries(words.compute_keys(1, 0)), distant]))
        starts = find_run_starts(entries >> 32)
        keys = (entries[starts] >> 32).astype(np.uint32)
        offsets = np.append(starts, len(entries)).astype(np.int32)
        return cls(keys, offsets, entries.astype(np.int32), words.compute_sketches())

    def search(self, typed: PackedWords, log_priors: Array, limits: SearchLimits) -> Array:
        """Return the best candidates within `limits`, as index in `typed` · MAX_WORDS + word id."""
        pairs = self._find_key_matches(typed, limits.phoneme_deletions)
        queries, ids = pairs >> 20, pairs & MAX_WORDS - 1
        bits = self.sketches.take(ids, axis=0) ^ typed.compute_sketches().take(queries, axis=0)
        costs = np.bitwise_count(bits) @ np.array(_SKETCH_WEIGHTS, np.float32)
        costs -= _PRIOR_WEIGHT * log_priors.take(ids)
        # One sort of packed integers is several times faster than a sort by two columns.
        packed = np.sort(queries << 40 | (costs * _STEPS_PER_NAT).astype(np.int64) << 20 | ids)
        ranks = rank_within_runs(queries)
        top = np.flatnonzero(ranks < limits.max_candidates)
        packed, ranks = packed[top], ranks[top]
        excess = (packed >> 20) - (packed[np.arange(len(packed)) - ranks] >> 20)
        packed = packed[(ranks < _MIN_CANDIDATES) | (excess < limits.beam_width * _STEPS_PER_NAT)]
        return np.asarray(packed >> 40 << 20 | packed & MAX_WORDS - 1)

    def _find_key_matches(self, typed: PackedWords, phoneme_deletions: int) -> Array:
        """Return each pair with a common key once, sorted, and packed as `search` packs it."""
        typed_keys = typed.compute_keys(2, phoneme_deletions).astype(np.int64)
        packed = _sort_unique((typed_keys << 20 | np.arange(len(typed_keys))[:, None]).ravel())
        indices, is_match = word_arrays.find_sorted(self.keys, (packed >> 20).astype(np.uint32))
        indices, queries = indices[is_match], packed[is_match] & MAX_WORDS - 1
        starts = self.offsets[indices]
        sizes = self.offsets[indices + 1] - starts
        entries = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        return _sort_unique(np.repeat(queries << 20, sizes) | self.word_ids.take(entries))


@cache
def _build_deletion_matrix(max_deletions: int) -> Array:
    """Return a matrix with a column that hashes each result of up to `max_deletions` deletions."""
    lengths = range(_KEY_LENGTH - max_deletions, _KEY_LENGTH + 1)
    subsets = [subset for length in lengths for subset in combinations(range(_KEY_LENGTH), length)]
    matrix = np.zeros((_KEY_LENGTH, len(subsets)), np.uint32)
    for column, subset in enumerate(subsets):
        matrix[subset, column] = _MULTIPLIERS[: len(subset)]
    return matrix


def _compute_letter_bits(letters: Array) -> Array:
    """Return, per row, a bit for each letter that occurs and another if it is repeated."""
    bits = np.zeros(len(letters), np.uint64)
    for column in letters.T:
        bit = (column != 0).astype(np.uint64) << (column % 32)
        bits |= bit | (bits & bit) << 32
    return bits


def _compute_pair_bits(letters: Array) -> Array:
    """Return, per row, a bit for each unordered pair of adjacent letters."""
    padded = np.pad(letters, ((0, 0), (1, 1))).astype(np.uint32)
    hashes = padded * padded * np.uint32(_MULTIPLIERS[0])
    pairs = (hashes[:, 1:] + hashes[:, :-1]) * np.uint32(_MULTIPLIERS[1])
    return np.asarray(np.bitwise_or.reduce((pairs != 0).astype(np.uint64) << (pairs >> 26), axis=1))


def _sort_unique(values: Array) -> Array:
    """Return the same result as `np.unique(values)`, which is slower on these arrays."""
    values = np.sort(values)
    return values.take(find_run_starts(values))
