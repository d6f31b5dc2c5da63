"""Generates the words that a typed word may be a typo for, with P(h) and P(D|h)."""

from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from spamfilter.spelling import word_arrays
from spamfilter.spelling.candidates import MAX_WORDS, PackedWords, SearchLimits
from spamfilter.spelling.lexicon import Lexicon
from spamfilter.spelling.word_arrays import Array, hash_letters, trim_padding, unpack_words
from spamfilter.spelling.words import WordList, WordStatus

# Rare words are misspelled more often than common ones, so log P(h) has a weight below 1.
PRIOR_WEIGHT = 0.75
MAX_ALTERNATIVES = 10  # per typed word
_LOG_MISSING_SPACE = -4.5
# N-gram edits cannot model that writers preserve a word's pronunciation and first letter.
_LOG_CHANGED_PHONEME, _LOG_CHANGED_INITIAL = -0.6, -0.7
# One error makes more errors likely, so any cost beyond that of one error is discounted.
_LOG_ONE_ERROR, _FURTHER_ERROR_WEIGHT = -5.0, 0.6
# Most typos are simple, so the wide search runs only if the narrow one gives a low score.
_NARROW_SEARCH, _WIDE_SEARCH = SearchLimits(1, 24, 5.0), SearchLimits(2, 150, 10.0)
_MAX_ALIGNED_CANDIDATES = 40
# A regression of log P(D|h) on the distances of letters and phonemes, a changed initial and length.
_ESTIMATE_WEIGHTS = (-2.3, -1.5, -1.0, 0.7)
_LOW_SCORE, _LOW_SCORE_PER_LETTER, _LOW_LOG_LIKELIHOOD = -8.0, -1.0, -6.0
# A known misspelling may be far from its correction, and is seldom a typo for any other word.
_LOG_KNOWN_CORRECTION, _LOG_OTHER_CORRECTION = -4.0, -2.0
# The user's list is short, so even its nearest word is usually unrelated and scores far lower.
_USER_WORD_BEAM_WIDTH = 7.0
_SHORT_PART_LENGTH = 3  # so many short strings are words that such a split needs a listed bigram


class Hypotheses(NamedTuple):
    """Arrays of equal shape. A hypothesis is one word, or two that were typed without a space."""

    queries: Array  # the index of the typed word in its search batch
    spellings: Array
    first_hashes: Array
    last_hashes: Array
    log_priors: Array
    log_likelihoods: Array  # conditional on a typo

    @property
    def scores(self) -> Array:
        return np.asarray(PRIOR_WEIGHT * self.log_priors + self.log_likelihoods)

    def select(self, indices: Array) -> Hypotheses:
        return Hypotheses(*(field[indices] for field in self))

    def concatenate(self, other: Hypotheses) -> Hypotheses:
        return Hypotheses(*map(np.concatenate, zip(self, other, strict=True)))


# Fills the row of a word that has fewer than MAX_ALTERNATIVES.
_NO_HASH, _LOG_ZERO = np.zeros(1, np.uint64), np.full(1, -np.inf, np.float32)
_PADDING = Hypotheses(np.zeros(1, int), np.array([""], object), *[_NO_HASH] * 2, *[_LOG_ZERO] * 2)


def find_alternatives(words: list[str], lexicon: Lexicon, user_list: WordList | None) -> Hypotheses:
    """Return a row of the MAX_ALTERNATIVES best other spellings for each of `words`, in order."""
    best = _search_alternatives(_NARROW_SEARCH, words, lexicon, user_list)
    low_scores = _LOW_SCORE + _LOW_SCORE_PER_LETTER * np.array(list(map(len, words)))
    is_poor = (best.scores[:, 0] < low_scores) & (best.log_likelihoods[:, 0] < _LOW_LOG_LIKELIHOOD)
    if len(rows := np.flatnonzero(is_poor)):
        wide = _search_alternatives(_WIDE_SEARCH, [words[row] for row in rows], lexicon, user_list)
        for field, values in zip(best, wide, strict=True):
            field[rows] = values
    return best


def _search_alternatives(
    limits: SearchLimits, words: list[str], lexicon: Lexicon, user_list: WordList | None
) -> Hypotheses:
    typed = PackedWords.from_strings(words)
    matches = _search_lexicon(limits, typed, lexicon)
    matches = matches.concatenate(_find_splits(words, typed.letters, lexicon))
    if user_list:
        pairs = user_list.candidate_index.search(typed, user_list.log_priors, limits)
        user_matches = _score_candidates(typed, pairs, user_list, lexicon)
        best_scores = np.full(len(words), -np.inf, np.float32)
        np.maximum.at(best_scores, matches.queries, matches.scores)
        in_beam = user_matches.scores > best_scores[user_matches.queries] - _USER_WORD_BEAM_WIDTH
        # A word that is in both lists is scored as the user's.
        is_retained = user_list.get_statuses(matches.first_hashes) == WordStatus.UNKNOWN
        is_retained |= matches.first_hashes != matches.last_hashes
        matches = matches.select(is_retained).concatenate(user_matches.select(in_beam))
    order, ranks = _rank_by_query(matches.queries, matches.scores, MAX_ALTERNATIVES)
    table = np.full((len(words), MAX_ALTERNATIVES), -1)
    table[matches.queries[order], ranks] = order
    return matches.concatenate(_PADDING).select(table)


def _search_lexicon(limits: SearchLimits, typed: PackedWords, lexicon: Lexicon) -> Hypotheses:
    """Return the words similar to `typed`, and the corrections of known misspellings."""
    similar = lexicon.words.candidate_index.search(typed, lexicon.words.log_priors, limits)
    if limits.max_candidates > _MAX_ALIGNED_CANDIDATES:
        similar = _prune_candidates(typed, similar, lexicon.words)
    known = lexicon.misspellings.find_corrections(hash_letters(typed.letters))
    pairs = np.concatenate([known, similar[~np.isin(similar, known)]])
    matches = _score_candidates(typed, pairs, lexicon.words, lexicon)
    corrections, others = np.split(matches.log_likelihoods, [len(known)])
    np.maximum(corrections, _LOG_KNOWN_CORRECTION, out=corrections)
    others += _LOG_OTHER_CORRECTION * np.isin(matches.queries[len(known) :], known // MAX_WORDS)
    return matches


def _prune_candidates(typed: PackedWords, pairs: Array, word_list: WordList) -> Array:
    """Return the best _MAX_ALIGNED_CANDIDATES of `pairs` for each of `typed`, by an estimate of
    the score from edit distances, which are much faster than the channel's alignment."""
    queries, ids = np.divmod(pairs, MAX_WORDS)
    letters = word_list.letters.take(ids, axis=0)
    features = (
        _compute_distances(letters, typed.letters, queries),
        _compute_distances(word_list.phonemes[ids], typed.phonemes, queries),
        letters[:, 0] != typed.letters[queries, 0],
        np.count_nonzero(letters, axis=1),
    )
    scores = PRIOR_WEIGHT * word_list.log_priors[ids] + np.dot(_ESTIMATE_WEIGHTS, features)
    order, _ = _rank_by_query(queries, scores, _MAX_ALIGNED_CANDIDATES)
    return np.asarray(pairs[order])


def _rank_by_query(queries: Array, scores: Array, limit: int) -> tuple[Array, Array]:
    """Return the indices of the `limit` highest `scores` of each of `queries`, and their ranks."""
    order = np.argsort(queries * 1e4 - scores, kind="stable")
    ranks = word_arrays.rank_within_runs(queries[order])
    return order[ranks < limit], ranks[ranks < limit]


def _compute_distances(rows: Array, typed_rows: Array, queries: Array) -> Array:
    """Return the edit distance of each of `rows` from the row of `typed_rows` in `queries`."""
    strings = unpack_words(trim_padding(rows)).tolist(), unpack_words(typed_rows)[queries].tolist()
    return np.asarray(cpdist(*strings, scorer=OSA.distance, dtype=np.float32).ravel())


def _score_candidates(
    typed: PackedWords, pairs: Array, word_list: WordList, lexicon: Lexicon
) -> Hypotheses:
    """Score the `pairs` of an index in `typed` and an id in `word_list` whose words differ."""
    queries, ids = np.divmod(pairs, MAX_WORDS)
    letters = trim_padding(word_list.letters.take(ids, axis=0))
    codes, typed_codes = map(lexicon.alphabet.encode_letters, (letters, typed.letters))
    log_likelihoods = lexicon.channel.compute_log_likelihoods(codes, typed_codes[queries])
    log_likelihoods += (1 - _FURTHER_ERROR_WEIGHT) * np.maximum(_LOG_ONE_ERROR - log_likelihoods, 0)
    distances = _compute_distances(word_list.phonemes[ids], typed.phonemes, queries)
    log_likelihoods += _LOG_CHANGED_PHONEME * distances
    log_likelihoods += _LOG_CHANGED_INITIAL * (letters[:, 0] != typed.letters[queries, 0])
    spellings, hashes = unpack_words(letters), hash_letters(letters)
    log_priors = word_list.log_priors[ids]
    matches = Hypotheses(queries, spellings, hashes, hashes, log_priors, log_likelihoods)
    return matches.select(hashes != hash_letters(typed.letters)[queries])


def _find_splits(words: list[str], letters: Array, lexicon: Lexicon) -> Hypotheses:
    """Return each split of `words`, whose code points are `letters`, into two common words."""
    left, right = word_arrays.hash_splits(letters)
    queries, columns = np.nonzero(right)
    for part in (right, left):
        is_word = lexicon.words.get_statuses(part[queries, columns]) == WordStatus.COMMON
        queries, columns = queries[is_word], columns[is_word]
    left, right, offsets = left[queries, columns], right[queries, columns], columns + 1
    shorter = np.minimum(offsets, np.count_nonzero(letters, axis=1)[queries] - offsets)
    log_priors = lexicon.words.get_log_priors(left) + lexicon.words.get_log_priors(right)
    log_priors += lexicon.bigrams.compute_log_lifts(left, right)
    splits = zip(queries.tolist(), offsets.tolist(), strict=True)
    spellings = np.array([f"{words[i][:end]} {words[i][end:]}" for i, end in splits], object)
    log_likelihoods = np.full(len(queries), _LOG_MISSING_SPACE, np.float32)
    is_plausible = (shorter > _SHORT_PART_LENGTH) | (lexicon.bigrams.get_counts(left, right) > 0)
    matches = Hypotheses(queries, spellings, left, right, log_priors, log_likelihoods)
    return matches.select(is_plausible)
