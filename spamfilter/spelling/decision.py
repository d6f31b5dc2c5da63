"""Decides which words to flag, what to suggest for them, and which are safe to correct."""

from collections.abc import Iterator

import numpy as np

from spamfilter.spelling.findings import Finding, Suggestion
from spamfilter.spelling.normalization import match_style, normalize_word
from spamfilter.spelling.posterior import AS_TYPED, Posterior, compute_posterior
from spamfilter.spelling.sequence import WordSequence
from spamfilter.spelling.vocabulary import Vocabulary
from spamfilter.spelling.word_arrays import Array
from spamfilter.spelling.words import WordStatus

MIN_CORRECTION_PROBABILITY = 0.99
# The prior probability of a typo, by WordStatus. It is higher for a word that the user queries.
# The frequencies of attested words include their occurrences as typos, which a high rate offsets.
_QUERY_TYPO_RATES = np.array([0.5, 0.5, 0.99, 0.9, 1e-5])
_TEXT_TYPO_RATES = np.array([0.05, 0.05, 0.9, 0.1, 1e-5])
_NAME_TYPO_RATE_FACTOR = 0.01  # for a word whose capital indicates a name or an acronym
_MIN_CORRECTION_LOG_LIKELIHOOD = -6.0
_MIN_SPLIT_LOG_PRIOR = np.log(1e-5)
_MAX_ACRONYM_LENGTH = 4
_BATCH_SIZE = 10_000  # bounds memory use


def check_words(
    text: WordSequence, pending: Array, vocabulary: Vocabulary, limit: int, *, is_query: bool
) -> Iterator[tuple[int, Finding]]:
    """Yield the index and finding, with up to `limit` suggestions, of each misspelled word among
    the `pending` indices of `text`, or of all of them if `is_query`."""
    rates_by_status = _QUERY_TYPO_RATES if is_query else _TEXT_TYPO_RATES
    for start in range(0, len(pending), _BATCH_SIZE):
        indices = pending[start : start + _BATCH_SIZE]
        statuses, ids = text.statuses[indices], text.word_ids[indices]
        typo_rates = rates_by_status[statuses]
        typo_rates[text.is_name[indices]] *= _NAME_TYPO_RATE_FACTOR
        context = typo_rates, text.previous[indices], text.following[indices]
        posterior = compute_posterior(text.attributes.stems[ids], *context, vocabulary)
        is_correct = _is_correct(posterior, statuses)
        rows = np.flatnonzero(is_query | ~is_correct)
        indices, is_correct, posterior = indices[rows], is_correct[rows], posterior.select(rows)
        statuses, ids, typo_rates = statuses[rows], ids[rows], typo_rates[rows]
        words = [text.words[word_id] for word_id in ids.tolist()]
        clitic_lengths = text.attributes.clitic_lengths[ids]
        can_replace = _can_replace(posterior, words, statuses, typo_rates)
        can_replace &= _exclude_invalid_stems(posterior, words, clitic_lengths, vocabulary)
        is_word = is_correct | (statuses >= WordStatus.RARE)
        for row, (spellings, values) in enumerate(_rank_hypotheses(posterior, is_word, limit)):
            stem_length = len(words[row]) - clitic_lengths[row]
            stem, clitic = words[row][:stem_length], words[row][stem_length:]
            is_curly = text.prefers_curly[indices[row]]
            styled = match_style(stem, spellings, vocabulary.proper_names, is_curly)
            styled = [word + clitic for word in styled] if clitic else styled
            ranked = list(map(Suggestion, styled, *values, strict=False))
            is_certain = ranked and ranked[0].probability >= MIN_CORRECTION_PROBABILITY
            correction = ranked[0].word if is_certain and can_replace[row] else None
            yield int(indices[row]), Finding(words[row], bool(is_correct[row]), ranked, correction)


def _is_correct(posterior: Posterior, statuses: Array) -> Array:
    """Return whether each word is common, or is at least attested and the best hypothesis."""
    is_best = posterior.probabilities.argmax(axis=1) == AS_TYPED
    return np.asarray((statuses == WordStatus.COMMON) | (is_best & (statuses > WordStatus.UNKNOWN)))


def _can_replace(
    posterior: Posterior, words: list[str], statuses: Array, typo_rates: Array
) -> Array:
    """Return whether the best hypothesis, if nearly certain, may replace each of `words`."""
    best = np.arange(len(words)), posterior.probabilities.argmax(axis=1)
    # The posterior compares only known words. A best hypothesis with a low likelihood usually
    # indicates an unlisted term, and a split into a rare bigram indicates a compound.
    is_typo = posterior.log_likelihoods[best] - np.log(typo_rates) > _MIN_CORRECTION_LOG_LIKELIHOOD
    is_split = np.array([" " in spelling for spelling in posterior.spellings[best]], bool)
    is_typo &= ~is_split | (posterior.log_priors[best] > _MIN_SPLIT_LOG_PRIOR)
    # A capitalized word may be a name, even at the start of a sentence.
    is_typo &= np.fromiter(map(str.islower, words), bool) & (statuses < WordStatus.RARE)
    # Accents are typed on purpose, so a word that has one is a loanword if its correction has none.
    pairs = zip(map(normalize_word, words), posterior.spellings[best], strict=True)
    is_typo &= np.array([typed.isascii() or not other.isascii() for typed, other in pairs], bool)
    is_typo |= statuses == WordStatus.MISSPELLED
    is_acronym = [word.isupper() and len(word) <= _MAX_ACRONYM_LENGTH for word in words]
    return np.asarray(is_typo & ~np.array(is_acronym, bool) & (best[1] != AS_TYPED))


def _exclude_invalid_stems(
    posterior: Posterior, words: list[str], clitic_lengths: Array, vocabulary: Vocabulary
) -> Array:
    """Remove from `posterior` the stems that cannot take their word's clitic, and renormalize.

    Return whether each word's best hypothesis remains. If not, the clitic may be the typo.
    """
    is_best_valid = np.ones(len(words), bool)
    if len(rows := np.flatnonzero(clitic_lengths)):
        stems, probabilities = posterior.spellings[rows], posterior.probabilities[rows]
        clitics = [normalize_word(words[row][-clitic_lengths[row] :]) for row in rows]
        clitics = np.repeat(clitics, stems.shape[1]).tolist()
        is_valid = vocabulary.can_take_clitics(stems.ravel().tolist(), clitics).reshape(stems.shape)
        is_valid[:, AS_TYPED] = True
        is_best_valid[rows] = is_valid[np.arange(len(rows)), probabilities.argmax(axis=1)]
        posterior.log_priors[rows] = np.where(is_valid, posterior.log_priors[rows], -np.inf)
        probabilities *= is_valid
        posterior.probabilities[rows] = probabilities / probabilities.sum(axis=1, keepdims=True)
    return is_best_valid


def _rank_hypotheses(
    posterior: Posterior, is_word: Array, limit: int
) -> Iterator[tuple[list[str], list[list[float]]]]:
    """Yield each row's best `limit` spellings and the numeric fields of their Suggestions.

    The typed word is included only where `is_word`. The fields may have trailing padding.
    """
    is_listed = np.isfinite(posterior.log_priors)
    is_listed[:, AS_TYPED] = is_word
    order = np.argsort(np.where(is_listed, -posterior.probabilities, 1), axis=1, kind="stable")
    top = Posterior(*(np.take_along_axis(field, order[:, :limit], axis=1) for field in posterior))
    priors = np.exp(np.minimum(top.log_priors, 0), dtype=float)
    values = np.stack([top.probabilities, priors, np.exp(top.log_likelihoods)], axis=1).tolist()
    for row, count in enumerate(is_listed.sum(axis=1).tolist()):
        yield top.spellings[row, :count].tolist(), values[row]
