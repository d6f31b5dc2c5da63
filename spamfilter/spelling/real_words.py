"""Finds real-word errors: a valid word competes with its neighbors, given the adjacent words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spamfilter.spelling.confusion_sets import REPEATABLE_WORDS, generate_confusions
from spamfilter.spelling.context_model import ContextModel
from spamfilter.spelling.findings import CONFUSION, REPETITION, Finding, Suggestion
from spamfilter.spelling.hypotheses import PRIOR_WEIGHT, find_alternatives
from spamfilter.spelling.language_model import NO_WORD
from spamfilter.spelling.normalization import match_style
from spamfilter.spelling.sequence import WordSequence
from spamfilter.spelling.vocabulary import Vocabulary
from spamfilter.spelling.word_arrays import Array, hash_words, rank_within_runs
from spamfilter.spelling.words import WordStatus

_TYPO_RATE = 0.03  # multiplies the channel's likelihood for a neighbor in no confusion set
_REPETITION_RATE = 1e-3
_MIN_INTENDED_REPETITION_RATE = 1e-4  # "the table table" is rare, but likelier than by chance
# Those neighbors are searched only for a word that fits its context badly, or is rare.
_SURPRISING_LOG_LIFT, _RARE_LOG_FREQUENCY = -2.0, np.log(3e-6)
_MIN_SEARCHED_LENGTH = 3  # a shorter word is a neighbor of too many others


class _Neighbors(NamedTuple):
    """One element for each pair of an occurrence and a word that may have been intended."""

    indices: Array  # in the text
    spellings: Array
    hashes: Array
    likelihoods: Array  # P(typed | intended)


def find_real_word_errors(
    text: WordSequence, vocabulary: Vocabulary, limit: int
) -> Iterator[tuple[int, Finding]]:
    """Yield the index and finding, with up to `limit` suggestions, of each valid word of `text`
    that is more probably an error. A word may have two findings."""
    if len(vocabulary.lexicon.bigrams.counts) < 2:  # without bigrams, no context is evidence
        return
    is_hyphenated = np.logical_or(*text.map_separators("-".__eq__))
    is_candidate = (text.statuses >= WordStatus.RARE) & ~text.is_name
    is_candidate &= ~is_hyphenated
    if user_list := vocabulary.user_list:
        is_candidate &= (
            user_list.get_statuses(text.attributes.hashes)[text.word_ids] < WordStatus.RARE
        )
    is_candidate &= (text.previous != NO_WORD) | (text.following != NO_WORD)
    if len(indices := np.flatnonzero(is_candidate)):
        model = ContextModel(text, vocabulary)
        yield from _find_repetitions(text, indices, model, limit)
        yield from _find_confusions(text, indices, model, vocabulary, limit)


def _find_confusions(
    text: WordSequence, indices: Array, model: ContextModel, vocabulary: Vocabulary, limit: int
) -> Iterator[tuple[int, Finding]]:
    hashes = text.attributes.hashes[text.word_ids]
    typed_lifts = np.zeros(len(hashes))
    typed_lifts[indices] = model.compute_log_lifts(indices, hashes[indices], is_observed=True)
    distinct_frequencies = model.compute_log_frequencies(text.attributes.hashes, is_observed=True)
    is_rare = distinct_frequencies[text.word_ids] < _RARE_LOG_FREQUENCY
    surprising = indices[((typed_lifts < _SURPRISING_LOG_LIFT) | is_rare)[indices]]
    listed = _find_listed_neighbors(text, indices, vocabulary)
    similar = _find_similar_neighbors(text, surprising, vocabulary)
    neighbors = _Neighbors(*map(np.concatenate, zip(listed, similar, strict=True)))
    # Sort by occurrence. A word that both searches found has the likelihood of its confusion set.
    _, word_ids = np.unique(neighbors.hashes, return_inverse=True)
    _, order = np.unique(neighbors.indices.astype(np.int64) << 32 | word_ids, return_index=True)
    indices, spellings, intended, likelihoods = (field[order] for field in neighbors)

    frequencies = model.compute_log_frequencies(intended, is_observed=False)
    lifts = model.compute_log_lifts(indices, intended, is_observed=False)
    typed_frequencies = distinct_frequencies[text.word_ids[indices]]
    log_prior_odds = PRIOR_WEIGHT * (frequencies - typed_frequencies) + lifts - typed_lifts[indices]
    odds = np.exp(log_prior_odds) * likelihoods  # against the typed word

    for index in np.unique(indices[odds > 1]).tolist():
        start, end = indices.searchsorted([index, index + 1])
        word, total = text.words[text.word_ids[index]], 1 + odds[start:end].sum()
        styled = match_style(word, spellings[start:end].tolist(), {}, text.prefers_curly[index])
        priors = np.exp(np.minimum(frequencies[start:end] + lifts[start:end], 0))
        values = np.stack([odds[start:end] / total, priors, likelihoods[start:end]]).tolist()
        typed_prior = np.exp(min(typed_frequencies[start] + typed_lifts[index], 0))
        suggestions = [
            *map(Suggestion, styled, *values, strict=True),
            Suggestion(word, float(1 / total), float(typed_prior), 1.0),
        ]
        suggestions.sort(key=lambda suggestion: -suggestion.probability)
        yield index, Finding(word, False, suggestions[:limit], kind=CONFUSION)


def _find_listed_neighbors(
    text: WordSequence, indices: Array, vocabulary: Vocabulary
) -> _Neighbors:
    """Return the other words of the confusion sets of the words at `indices`."""
    typed, intended, rates = zip(*generate_confusions(), strict=True)
    hashes = hash_words(intended)
    # The sets are English, so they apply only to a lexicon that has most of their words.
    is_known = vocabulary.get_statuses(hashes) >= WordStatus.RARE
    is_known &= is_known.mean() > 0.9
    fields = hash_words(typed), np.array(intended, object), hashes, np.array(rates)
    return _join_neighbors(text, indices, *(field[is_known] for field in fields))


def _find_similar_neighbors(
    text: WordSequence, indices: Array, vocabulary: Vocabulary
) -> _Neighbors:
    """Return the words for which the channel considers each word at `indices` a likely typo."""
    stems = np.unique(text.attributes.stems[np.unique(text.word_ids[indices])]).tolist()
    words = [stem for stem in stems if len(stem) >= _MIN_SEARCHED_LENGTH] or ["_"]
    others = find_alternatives(words, vocabulary.lexicon, None)
    # A split is not a neighbor, and a different inflection is a matter of grammar.
    is_neighbor = [
        [bool(other) and " " not in other and not _is_inflection(word, other) for other in row]
        for word, row in zip(words, others.spellings.tolist(), strict=True)
    ]
    rows, _ = np.nonzero(is_neighbor)
    others = others.select(np.array(is_neighbor))
    likelihoods = _TYPO_RATE * np.exp(others.log_likelihoods)
    return _join_neighbors(
        text, indices, hash_words(words)[rows], others.spellings, others.first_hashes, likelihoods
    )


def _is_inflection(word: str, other: str) -> bool:
    stem_length = max(min(len(word), len(other)) - 1, _MIN_SEARCHED_LENGTH + 1)
    return word[:stem_length] == other[:stem_length] or "s" in (
        word.removeprefix(other),
        other.removeprefix(word),
    )


def _join_neighbors(text: WordSequence, indices: Array, typed: Array, *fields: Array) -> _Neighbors:
    """Join the words at `indices` with the rows of `fields` whose `typed` hash equals theirs."""
    order = np.argsort(typed)
    starts, ends = (
        typed[order].searchsorted(text.attributes.hashes, side)[text.word_ids[indices]]
        for side in ("left", "right")
    )
    rows = np.repeat(np.arange(len(indices)), ends - starts)
    pairs = order[starts[rows] + rank_within_runs(rows)]
    return _Neighbors(indices[rows], *(field[pairs] for field in fields))


def _find_repetitions(
    text: WordSequence, candidates: Array, model: ContextModel, limit: int
) -> Iterator[tuple[int, Finding]]:
    """Yield a finding at the first word of each accidental pair of equal `candidates`."""
    hashes = text.attributes.hashes[text.word_ids[candidates]]
    is_pair = (text.following[candidates] == hashes) & ~np.isin(
        hashes, hash_words(REPEATABLE_WORDS)
    )
    indices, hashes = candidates[is_pair], hashes[is_pair]
    # A longer run is intended, as is a pair that has no other word beside it.
    before, after = text.previous[indices], text.following[indices + 1]
    is_pair = (before != hashes) & (after != hashes) & ((before != NO_WORD) | (after != NO_WORD))
    is_pair &= np.isin(indices + 1, candidates)
    indices, hashes = indices[is_pair], hashes[is_pair]
    frequencies = model.compute_log_frequencies(hashes, is_observed=True)
    lifts = model.compute_pair_lifts(hashes, hashes, is_observed=True)
    rates = np.maximum(np.exp(frequencies + lifts), _MIN_INTENDED_REPETITION_RATE)
    for index, prior, rate in zip(
        indices.tolist(), np.exp(frequencies).tolist(), rates.tolist(), strict=True
    ):
        if (probability := _REPETITION_RATE / (_REPETITION_RATE + rate)) > 0.5:
            first, second = (text.words[word_id] for word_id in text.word_ids[index : index + 2])
            suggestions = [
                Suggestion(first, probability, prior, _REPETITION_RATE),
                Suggestion(f"{first} {second}", 1 - probability, prior * rate, 1.0),
            ]
            yield index, Finding(f"{first} {second}", False, suggestions[:limit], kind=REPETITION)
