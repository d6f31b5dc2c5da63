"""Word lists: spellings with their status and P(h), and misspellings with their corrections."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from spamfilter.spelling.candidates import MAX_WORDS, CandidateIndex, PackedWords
from spamfilter.spelling.word_arrays import (
    MAX_LETTERS,
    Array,
    find_sorted,
    hash_words,
    rank_within_runs,
)


class WordStatus(IntEnum):
    MISSPELLED = 0  # a known misspelling
    UNKNOWN = 1
    ATTESTED = 2  # in use, but in no curated list: a name, a new word or a typo
    RARE = 3  # a valid word that is more often a typo for another
    COMMON = 4


class WordEntry(NamedTuple):
    status: WordStatus
    frequency: float = 0.0


class WordList(NamedTuple):
    """Ids follow descending frequency. Only curated words are suggested, and they come first."""

    hashes: Array  # sorted
    ids: Array  # of each hash
    statuses: Array
    log_priors: Array
    letters: Array  # of the curated words
    phonemes: Array
    candidate_index: CandidateIndex

    @classmethod
    def from_entries(cls, entries: Mapping[str, WordEntry]) -> WordList:
        """Index `entries`, of which at least one must be curated, that is, RARE or COMMON."""
        words = sorted(word for word in entries if len(word) <= MAX_LETTERS)
        statuses = np.array([entries[word].status for word in words], np.uint8)
        frequencies = np.array([entries[word].frequency for word in words])
        order = np.lexsort((-frequencies, statuses < WordStatus.RARE))[:MAX_WORDS]
        words, statuses = [words[index] for index in order], statuses[order]
        with np.errstate(divide="ignore"):
            log_priors = np.log(frequencies[order]).astype(np.float32)
        hashes = hash_words(words)
        ids = np.argsort(hashes).astype(np.int32)
        curated = PackedWords.from_strings(words[: np.count_nonzero(statuses >= WordStatus.RARE)])
        phonemes, index = curated.phonemes.astype(np.uint8), CandidateIndex.from_words(curated)
        return cls(hashes[ids], ids, statuses, log_priors, curated.letters, phonemes, index)

    def get_statuses(self, hashes: Array) -> Array:
        """Return the WordStatus of the word with each of `hashes`."""
        indices, is_match = find_sorted(self.hashes, hashes)
        return np.where(is_match, self.statuses[self.ids[indices]], WordStatus.UNKNOWN)

    def get_log_priors(self, hashes: Array) -> Array:
        """Return log P(h) of the word with each of `hashes`, or -inf if it has no frequency."""
        indices, is_match = find_sorted(self.hashes, hashes)
        return np.where(is_match, self.log_priors[self.ids[indices]], -np.inf)


class KnownMisspellings(NamedTuple):
    """One element for each pair of a misspelling and a correction."""

    hashes: Array  # of the misspellings, sorted
    correction_ids: Array

    @classmethod
    def build(cls, corrections: Mapping[str, Sequence[str]], words: WordList) -> KnownMisspellings:
        """Index each non-word in `corrections` if `words` can suggest all of its corrections."""
        typos = hash_words([typo for typo, intended in corrections.items() for _ in intended])
        intended = hash_words([word for intended in corrections.values() for word in intended])
        indices, is_match = find_sorted(words.hashes, intended)
        ids = words.ids[indices]
        is_non_word = words.get_statuses(typos) < WordStatus.RARE
        is_usable = is_non_word & is_match & (ids < len(words.letters))
        retained = np.flatnonzero(~np.isin(typos, typos[~is_usable]))
        retained = retained[np.argsort(typos[retained], kind="stable")]
        return cls(typos[retained], ids[retained])

    def find_corrections(self, hashes: Array) -> Array:
        """Return the corrections of typed words, as index in `hashes` · MAX_WORDS + word id."""
        starts, ends = (self.hashes.searchsorted(hashes, side) for side in ("left", "right"))
        queries = np.repeat(np.arange(len(hashes)), ends - starts)
        ids = self.correction_ids.take(starts[queries] + rank_within_runs(queries))
        return np.asarray(queries * MAX_WORDS + ids)
