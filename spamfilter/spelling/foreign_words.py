"""Finds words in passages of another language, by naive Bayes over the surrounding words."""

from typing import NamedTuple

import numpy as np

from spamfilter.progress import Warn
from spamfilter.spelling.array_file import load_cached
from spamfilter.spelling.lexicon import Lexicon
from spamfilter.spelling.sequence import WordSequence
from spamfilter.spelling.word_arrays import Array, find_sorted, hash_letters, hash_words
from spamfilter.spelling.words import WordStatus

_HEADER = b"spamfilter languages 1\n"
_MIN_LISTED_FREQUENCY = 2e-6
_LOG_UNLISTED_FREQUENCY = np.log(3e-7)
_STEPS_PER_NAT = 8
_WINDOW_RADIUS = 6  # words
# Evidence is the log-likelihood ratio of another language to the lexicon's, in nats.
_MAX_WORD_EVIDENCE = 5.0
_WORD_PENALTY = 0.5  # offsets the selection of the best of many languages
_WEAK_EVIDENCE, _STRONG_EVIDENCE = 2.0, 6.0
_MIN_UNKNOWN_NEIGHBORS = 3
_BATCH_SIZE = 4000


class LanguageTable(NamedTuple):
    hashes: Array  # of words, sorted
    scores: Array  # (words, languages): the log frequency above _LOG_UNLISTED_FREQUENCY, in steps

    @classmethod
    def load(cls, warn: Warn) -> LanguageTable:
        return load_cached(cls, "languages-1.index", _HEADER, cls.build, warn)

    @classmethod
    def build(cls) -> LanguageTable:
        import wordfreq

        columns = []
        for language, path in sorted(wordfreq.available_languages("small").items()):
            if language not in ("ja", "zh"):  # their words are not separated by spaces
                # Bucket i has the words whose frequency is -i centibels.
                buckets = wordfreq.read_cBpack(path)[: int(-100 * np.log10(_MIN_LISTED_FREQUENCY))]
                log_frequencies = np.arange(len(buckets)) * -np.log(10) / 100
                scores = (log_frequencies - _LOG_UNLISTED_FREQUENCY) * _STEPS_PER_NAT
                hashes = hash_words([word for bucket in buckets for word in bucket])
                columns.append((hashes, np.repeat(scores, list(map(len, buckets)))))
        all_hashes = np.unique(np.concatenate([hashes for hashes, _ in columns]))
        table = np.zeros((len(all_hashes), len(columns)), np.uint8)
        for column, (hashes, scores) in enumerate(columns):
            table[find_sorted(all_hashes, hashes)[0], column] = scores
        return cls(all_hashes, table)

    def get_scores(self, hashes: Array) -> Array:
        """Return (`hashes`, languages) log frequencies above _LOG_UNLISTED_FREQUENCY."""
        indices, is_match = find_sorted(self.hashes, hashes)
        return np.asarray(self.scores[indices] * is_match[:, None] / np.float32(_STEPS_PER_NAT))


def classify_foreign_words(
    text: WordSequence, indices: Array, lexicon: Lexicon, table: LanguageTable
) -> tuple[Array, Array]:
    """Return whether each word at `indices` is in another language, and whether it may be."""
    is_foreign, is_doubtful = np.zeros((2, len(indices)), bool)
    # A word that is alone on its line is an item of a list, not part of a passage.
    starts_line, ends_line = text.map_separators(lambda separator: "\n" in separator)
    rows = np.flatnonzero(~(starts_line & ends_line & ~text.is_sentence_start)[indices])
    scores = table.get_scores(text.attributes.hashes)
    own_language = table.get_scores(hash_letters(lexicon.words.letters[:100])).sum(axis=0).argmax()
    own_scores = lexicon.words.get_log_priors(text.attributes.hashes) - _LOG_UNLISTED_FREQUENCY
    own_scores = np.maximum(own_scores, scores[:, own_language]).astype(np.float32)
    evidence = np.clip(scores - own_scores[:, None], -_MAX_WORD_EVIDENCE, _MAX_WORD_EVIDENCE)
    evidence -= _WORD_PENALTY
    sentence_ids = np.cumsum(text.is_sentence_start)
    distances = np.arange(1, _WINDOW_RADIUS + 1)[:, None]
    for start in range(0, len(rows), _BATCH_SIZE):
        batch = rows[start : start + _BATCH_SIZE]
        centers = indices[batch]
        # The shape is (distance, side, words), followed by languages for the evidence.
        unclipped = centers + distances[:, None] * np.array([[-1], [1]])
        neighbors = np.clip(unclipped, 0, len(text.word_ids) - 1)
        in_text = (neighbors == unclipped) & (text.text_ids[neighbors] == text.text_ids[centers])
        in_sentence = in_text & (sentence_ids[neighbors] == sentence_ids[centers])
        window = evidence[text.word_ids[neighbors]]
        is_listed = evidence[text.word_ids[centers]] > _WEAK_EVIDENCE
        sentence_total, sentence_span = _sum_evidence(window, in_sentence)
        _, text_span = _sum_evidence(window, in_text)
        is_quoted = is_listed & (sentence_span > _STRONG_EVIDENCE)
        is_foreign[batch] = ((sentence_total > _STRONG_EVIDENCE) | is_quoted).any(axis=1)
        is_near = (is_listed & (text_span > _WEAK_EVIDENCE)) | (sentence_span > _STRONG_EVIDENCE)
        is_doubtful[batch] = is_near.any(axis=1)
        # In a language that the table lacks, most words are unknown.
        statuses = text.statuses[neighbors]
        is_unknown = (statuses == WordStatus.UNKNOWN) | (statuses == WordStatus.ATTESTED)
        is_unknown &= in_sentence & text.attributes.is_checkable[text.word_ids[neighbors]]
        # A foreign phrase may be as short as "raison d'etre".
        is_doubtful[batch] |= is_listed.any(axis=1) & is_unknown[0].any(axis=0)
        min_counts = np.maximum(_MIN_UNKNOWN_NEIGHBORS, in_sentence.sum(axis=(0, 1)) / 2)
        is_doubtful[batch] |= is_unknown.sum(axis=(0, 1)) >= min_counts
    return is_foreign, is_doubtful


def _sum_evidence(window: Array, mask: Array) -> tuple[Array, Array]:
    """Return the total of `window` within `mask`, and that of its best span around the center."""
    total, best = np.zeros((2, *window.shape[1:]), np.float32)
    for words, is_included in zip(window, mask, strict=True):
        total += words * is_included[..., None]
        np.maximum(best, total, out=best)
    return total.sum(axis=0), best.sum(axis=0)
