"""P(word | adjacent words), from the lexicon's bigrams and from those of the checked text."""

import numpy as np

from spamfilter.spelling.confusion_sets import COMPARATIVE, EXPANSIONS, NON_FINAL_WORDS
from spamfilter.spelling.language_model import NO_WORD, get_by_hash, hash_pairs
from spamfilter.spelling.sequence import WordSequence
from spamfilter.spelling.vocabulary import Vocabulary
from spamfilter.spelling.word_arrays import Array, find_sorted, hash_words

_PSEUDOCOUNT = 0.03
_UNLISTED_FRACTION = 0.2
_LEXICON_WEIGHT = 300_000  # the length of a text whose word frequencies weigh as much
_LOG_NON_FINAL = -5.0
_CLAUSE_ENDS = (".", ",", "?", "!", ";")
# The log-likelihood ratios for "than", with and without a comparative shortly before it.
_LOG_COMPARATIVE, _LOG_NO_COMPARATIVE = 1.0, -4.0
_MAX_COMPARATIVE_DISTANCE = 10  # words

_CONTRACTIONS = sorted(EXPANSIONS, key=lambda word: hash_words([word])[0])
_CONTRACTION_HASHES = hash_words(_CONTRACTIONS)
_EXPANSION_HASHES = np.array([hash_words(EXPANSIONS[word]) for word in _CONTRACTIONS])


class ContextModel:
    """Counts are in units of one occurrence in the text, or of the lexicon's smallest count.

    Words are given as hashes. Where `is_observed`, they are the text's own, and that occurrence is
    not counted as evidence for itself.
    """

    def __init__(self, text: WordSequence, vocabulary: Vocabulary) -> None:
        self._text, self._vocabulary = text, vocabulary
        hashes = text.attributes.hashes[text.word_ids]
        pairs = hash_pairs(text.previous, hashes)[text.previous != NO_WORD]
        self._pairs = np.unique(np.append(pairs, NO_WORD), return_counts=True)
        self._words = np.unique(np.append(hashes, NO_WORD), return_counts=True)
        self._pair_rate = len(pairs) / max(len(hashes), 1) ** 2
        _, self._is_final = text.map_separators(lambda item: item.startswith(_CLAUSE_ENDS))
        is_comparative = np.fromiter(
            map(bool, map(COMPARATIVE.fullmatch, text.attributes.stems)), bool
        )
        self._comparatives = np.flatnonzero(is_comparative[text.word_ids])

    def compute_log_frequencies(self, words: Array, *, is_observed: bool) -> Array:
        """Return log P(word) for each of `words`."""
        counts = get_by_hash(*self._words, words) - is_observed
        counts = counts + _LEXICON_WEIGHT * np.exp(self._vocabulary.get_log_priors(words))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(counts / (_LEXICON_WEIGHT + len(self._text.word_ids))))

    def compute_log_lifts(self, indices: Array, words: Array, *, is_observed: bool) -> Array:
        """Return log P(word | context) / P(word) for each of `words` at `indices` in the text."""
        previous, following = self._text.previous[indices], self._text.following[indices]
        lifts = self.compute_pair_lifts(previous, words, is_observed=is_observed)
        lifts += self.compute_pair_lifts(words, following, is_observed=is_observed)
        lifts[self._is_final[indices] & np.isin(words, hash_words(NON_FINAL_WORDS))] += (
            _LOG_NON_FINAL
        )
        rows = np.flatnonzero(words == hash_words(["than"]))
        first, last = self._comparatives.searchsorted(
            [indices[rows] - _MAX_COMPARATIVE_DISTANCE, indices[rows]]
        )
        lifts[rows] += np.where(first < last, _LOG_COMPARATIVE, _LOG_NO_COMPARATIVE)
        return lifts

    def compute_pair_lifts(self, left: Array, right: Array, *, is_observed: bool) -> Array:
        """Return log P(`left`, `right`) / P(`left`)·P(`right`), or 0 where either is NO_WORD."""
        pairs, first, inverse = np.unique(
            hash_pairs(left, right), return_index=True, return_inverse=True
        )
        left, right = left[first], right[first]
        counts = get_by_hash(*self._pairs, pairs) - is_observed
        expected = self._pair_rate * (get_by_hash(*self._words, left) - is_observed)
        expected *= get_by_hash(*self._words, right) - is_observed
        bigrams = self._vocabulary.lexicon.bigrams
        expanded = _expand_contractions(left, 1), _expand_contractions(right, 0)
        listed_counts = bigrams.get_counts(*expanded)
        listed_expected = bigrams.compute_expected_counts(*expanded)
        # An unlisted pair has a count below 1.
        estimates = _UNLISTED_FRACTION * listed_expected / (1 + listed_expected)
        counts = counts + np.where(listed_counts > 0, listed_counts, estimates)
        lifts = (counts + _PSEUDOCOUNT) / (expected + listed_expected + _PSEUDOCOUNT)
        has_context = (left != NO_WORD) & (right != NO_WORD)
        return np.asarray(np.log(np.where(has_context, lifts, 1))[inverse])


def _expand_contractions(hashes: Array, part: int) -> Array:
    """Return `hashes` with each contraction replaced by word `part` of its expansion."""
    indices, is_match = find_sorted(_CONTRACTION_HASHES, hashes)
    return np.where(is_match, _EXPANSION_HASHES[indices, part], hashes)
