"""Bayes' rule: P(h|D) ∝ P(h)·P(D|h), where one hypothesis is that the typed word is correct."""

from typing import NamedTuple

import numpy as np

from spamfilter.spelling.hypotheses import (
    MAX_ALTERNATIVES,
    PRIOR_WEIGHT,
    Hypotheses,
    find_alternatives,
)
from spamfilter.spelling.vocabulary import Vocabulary
from spamfilter.spelling.word_arrays import MAX_LETTERS, Array, hash_letters, pack_words
from spamfilter.spelling.words import WordStatus

AS_TYPED = 0  # the column of the hypothesis that the typed word is correct
_CONTEXT_WEIGHT = 0.6
# The weights below 1 that rank best also flatten the posterior. This restores its calibration.
_SHARPNESS = 1 / PRIOR_WEIGHT
_LOG_UNKNOWN_WORD_RATE = np.log(0.01)  # the fraction of a text's words that are in no list
_LOG_MISSPELLING_PRIOR = -100.0
_BATCH_SIZE = 2500  # enough typed words to amortize the overhead of each NumPy call


class Posterior(NamedTuple):
    """Arrays of shape (occurrences, hypotheses). Column AS_TYPED is the typed word."""

    spellings: Array
    log_priors: Array  # conditional on the adjacent words
    log_likelihoods: Array
    probabilities: Array

    def select(self, rows: Array) -> Posterior:
        return Posterior(*(field[rows] for field in self))


def compute_posterior(
    words: Array, typo_rates: Array, previous: Array, following: Array, vocabulary: Vocabulary
) -> Posterior:
    """Return P(h|D) for each of the normalized `words`, with hypotheses from `vocabulary`.

    `typo_rates` has each word's prior probability of a typo. `previous` and `following` have the
    hashes of its adjacent words, or NO_WORD.
    """
    distinct_words, inverse = np.unique(words, return_inverse=True)  # each is searched only once
    hypotheses = _build_hypotheses(distinct_words.tolist(), vocabulary).select(inverse)
    compute_log_lifts = vocabulary.lexicon.bigrams.compute_log_lifts
    context = np.zeros(hypotheses.log_priors.shape, np.float32)
    if len(rows := np.flatnonzero(previous)):
        context[rows] += compute_log_lifts(previous[rows, None], hypotheses.first_hashes[rows])
    if len(rows := np.flatnonzero(following)):
        context[rows] += compute_log_lifts(hypotheses.last_hashes[rows], following[rows, None])
    log_priors = hypotheses.log_priors + _CONTEXT_WEIGHT / PRIOR_WEIGHT * context

    log_likelihoods = hypotheses.log_likelihoods + np.log(typo_rates)[:, None]
    log_likelihoods[:, AS_TYPED] = np.log1p(-typo_rates)

    log_joint = _SHARPNESS * (PRIOR_WEIGHT * log_priors + log_likelihoods)
    joint = np.exp(log_joint - log_joint.max(axis=1, keepdims=True))
    probabilities = joint / joint.sum(axis=1, keepdims=True)
    return Posterior(hypotheses.spellings, log_priors, log_likelihoods, probabilities)


def _build_hypotheses(words: list[str], vocabulary: Vocabulary) -> Hypotheses:
    """Return a row for each of `words`: the word itself, then its MAX_ALTERNATIVES."""
    lexicon, letters = vocabulary.lexicon, pack_words(words)
    hashes, codes = hash_letters(letters), lexicon.alphabet.encode_letters(letters)
    statuses = vocabulary.get_statuses(hashes)
    unknown = _LOG_UNKNOWN_WORD_RATE + lexicon.character_model.compute_log_probabilities(codes)
    priors = np.where(statuses == WordStatus.UNKNOWN, unknown, vocabulary.get_log_priors(hashes))
    priors[statuses == WordStatus.MISSPELLED] = _LOG_MISSPELLING_PRIOR
    spellings, queries = np.array(words, object), np.arange(len(words))
    typed = Hypotheses(queries, spellings, hashes, hashes, priors, np.zeros_like(priors))
    table = typed.select(np.repeat(queries[:, None], 1 + MAX_ALTERNATIVES, axis=1))
    table.log_priors[:, 1:] = -np.inf
    # Words of similar length are searched together, to minimize padding.
    lengths = np.array(list(map(len, words)))
    order = np.argsort(lengths, kind="stable")[: np.count_nonzero(lengths <= MAX_LETTERS)]
    for start in range(0, len(order), _BATCH_SIZE):
        batch = order[start : start + _BATCH_SIZE]
        alternatives = find_alternatives(spellings[batch].tolist(), lexicon, vocabulary.user_list)
        for field, values in zip(table, alternatives, strict=True):
            field[batch, 1:] = values
    return table
