"""Refines P(h): word bigrams account for context, and letter trigrams for unknown words."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spamfilter.spelling.alphabet import CODE_COUNT, compute_ngram_keys
from spamfilter.spelling.word_arrays import Array, find_sorted, hash_words

NO_WORD = np.uint64(0)  # the hash of the empty string
_FIRST_WORD_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_TRIGRAM_SMOOTHING = 0.05


class Bigrams(NamedTuple):
    pair_hashes: Array  # sorted
    counts: Array  # of each pair, in units of the smallest listed count
    word_hashes: Array  # sorted
    rates: Array  # of each word; the product of two is their pair's count if they are independent

    @classmethod
    def fit(cls, counts: Mapping[tuple[str, str], int], unigrams: Mapping[str, float]) -> Bigrams:
        """Index the `counts` of word pairs. `unigrams` has word frequencies in the same corpus."""
        counts = counts or {("", ""): 1}
        min_count, total = min(counts.values()), sum(counts.values())
        marginals = Counter[str]()
        for (first, second), count in counts.items():
            marginals[first] += count
            marginals[second] += count
        marginals.pop("", None)
        rates = [max(unigrams.get(word, 0), count / total / 2) for word, count in marginals.items()]
        scaled_rates = np.array([0, *rates]) * np.sqrt(total / min_count)
        pair_hashes = hash_pairs(*map(hash_words, zip(*counts, strict=True)))
        pairs = _sort_by_hash(pair_hashes, np.array(list(counts.values())) / min_count)
        return cls(*pairs, *_sort_by_hash(hash_words(["", *marginals]), scaled_rates))

    def get_counts(self, left: Array, right: Array) -> Array:
        """Return the count of each pair of word hashes in `left` and `right`; 0 if unlisted."""
        return get_by_hash(self.pair_hashes, self.counts, hash_pairs(left, right))

    def compute_expected_counts(self, left: Array, right: Array) -> Array:
        """Return the count that each pair would have if its words were independent."""
        left_rates = get_by_hash(self.word_hashes, self.rates, left)
        return np.asarray(left_rates * get_by_hash(self.word_hashes, self.rates, right))

    def compute_log_lifts(self, left: Array, right: Array) -> Array:
        """Return log P(`left`, `right`) / P(`left`)·P(`right`), or 0 for a word with no counts."""
        expected = self.compute_expected_counts(left, right)
        # An unlisted pair may have any count below 1, so 0.5 is added to both counts.
        log_lifts: Array = np.log((self.get_counts(left, right) + 0.5) / (expected + 0.5))
        return np.where(expected > 0, log_lifts, 0)


class CharacterModel(NamedTuple):
    log_conditionals: Array  # log P(third letter | previous two), by trigram key

    @classmethod
    def fit(cls, codes: Array) -> CharacterModel:
        """Estimate the model from the encoded words in the rows of `codes`."""
        keys = _compute_trigram_keys(codes).ravel()
        counts = np.bincount(keys, minlength=CODE_COUNT**3).reshape(-1, CODE_COUNT)
        smoothed = counts[:, 1:] + _TRIGRAM_SMOOTHING
        log_conditionals = np.zeros(counts.shape, np.float32)  # padding, code 0, has no cost
        log_conditionals[:, 1:] = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
        return cls(log_conditionals.ravel())

    def compute_log_probabilities(self, codes: Array) -> Array:
        """Return the log probability of the encoded word in each row of `codes`."""
        return np.asarray(self.log_conditionals[_compute_trigram_keys(codes)].sum(axis=0))


def _compute_trigram_keys(codes: Array) -> Array:
    """Return (max length + 1, words) keys. START is doubled, so the first letter ends a trigram."""
    return compute_ngram_keys(np.vstack([codes[:, 0], codes.T]))[2]


def hash_pairs(left: Array, right: Array) -> Array:
    return np.asarray((left ^ left >> 32) * _FIRST_WORD_MULTIPLIER + right)


def _sort_by_hash(hashes: Array, values: Array) -> tuple[Array, Array]:
    order = np.argsort(hashes)
    return hashes[order], values[order].astype(np.float32)


def get_by_hash(hashes: Array, values: Array, queries: Array) -> Array:
    indices, is_match = find_sorted(hashes, queries)
    return np.where(is_match, values[indices], 0)
