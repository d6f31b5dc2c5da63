"""Scores a doubtful message by its most suspicious excerpt, which padding cannot outvote.

The highest of many scores is biased upward, so it pays a penalty, and it only replaces the score of
the whole message where it still means spam. The constants were chosen on the held-out ham of
three public corpora.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.features.batch import find_word_boundary
from spamfilter.features.compaction import compact_text
from spamfilter.features.fields import Fields
from spamfilter.features.mail.kinds import NO_SENDER
from spamfilter.features.terms import BATCH_DOCUMENTS, Terms, extract_terms, iter_batches
from spamfilter.features.views import VIEWS, get_view_indices
from spamfilter.labels import SPAM
from spamfilter.models.probability import FloatArray, compute_log_odds
from spamfilter.scoring.calibration import SPAM_LOG_ODDS
from spamfilter.scoring.overlay import NO_OVERRIDE
from spamfilter.scoring.scorer import Scorer, Scores

_EXCERPT_LENGTHS = (200, 400, 800)
_MIN_BODY_CHARACTERS = 1_200
# Padding cannot change a message's score without its body, so that score decides what is in doubt.
_MIN_BODILESS_LOG_ODDS = -1.0
_BODY_VIEWS = get_view_indices("body", "body pairs", "4-grams")
_BODILESS_VIEWS = [index for index in range(len(VIEWS)) if index not in _BODY_VIEWS]
_MIN_GAIN = 2.5  # in log-odds; an excerpt of unpadded text rarely exceeds the whole by more
# The penalty is larger if few spams are learned, since the weights of words are then noisy, and if
# the calibration's cap applies, since the user's ham then says little about this kind of mail.
_BASE_PENALTY, _FEW_SPAM_PENALTY, _CAP_PENALTY_FACTOR = 0.5, 40, 1.5


class Excerpt(NamedTuple):
    fields: Fields  # those of the message, with a part of its body
    penalty: float  # in log-odds of spam


def score_with_excerpts(
    scorer: Scorer, documents: Sequence[Fields]
) -> tuple[Scores, dict[int, Excerpt]]:
    """Return the scores of `documents`, and by row the excerpts that gave some of them."""
    scores, rows = _score_and_find_doubtful_rows(scorer, documents)
    if not rows:
        return scores, {}
    bodies = _select_excerpts(scorer, [compact_text(documents[row].body) for row in rows])
    candidates = [documents[r]._replace(body=body) for r, body in zip(rows, bodies, strict=True)]
    candidate_scores, excerpts = scorer.score_documents(candidates), {}
    log_odds = _compute_spam_log_odds(scorer, candidate_scores)
    penalties = _CAP_PENALTY_FACTOR * candidate_scores.cap_reductions
    penalties += _BASE_PENALTY + _FEW_SPAM_PENALTY / max(scorer.class_counts[SPAM], 1)
    gains = log_odds - _compute_spam_log_odds(scorer, scores)[rows]
    is_accepted = (log_odds - penalties > SPAM_LOG_ODDS) & (gains > _MIN_GAIN)
    for index in np.flatnonzero(is_accepted).tolist():
        row = rows[index]
        excerpts[row] = Excerpt(candidates[index], float(penalties[index]))
        scores.logits[row] = candidate_scores.model_logits[index]
        scores.logits[row, scorer.classes.index(SPAM)] -= penalties[index]
        scores.cap_reductions[row] = candidate_scores.cap_reductions[index]
    return scores, excerpts


def correct_with_excerpt(scorer: Scorer, document: Fields, label: str) -> Scorer:
    """Like `Scorer.apply_correction`, but also correct the excerpt that made `document` spam."""
    _, excerpts = score_with_excerpts(scorer, [document])
    scorer = scorer.apply_correction(document, label)
    if excerpts and label != SPAM:
        return scorer._replace(overlay=scorer.apply_correction(excerpts[0].fields, label).overlay)
    return scorer


def _score_and_find_doubtful_rows(
    scorer: Scorer, documents: Sequence[Fields]
) -> tuple[Scores, list[int]]:
    batch_scores, rows = [], []
    for index, batch in enumerate(iter_batches(documents)):
        terms = extract_terms(batch, scorer.feature_config)
        batch_scores.append(scores := scorer.score_batch(terms))
        if scorer.calibration:
            start = index * BATCH_DOCUMENTS
            rows += [start + row for row in _find_doubtful_rows(scorer, terms, scores)]
    return Scores.concatenate(batch_scores, len(scorer.classes)), rows


def _find_doubtful_rows(scorer: Scorer, terms: Terms, scores: Scores) -> list[int]:
    """An excerpt alone is too little evidence, so a message without a sender is never in doubt."""
    rows = np.flatnonzero(
        (_compute_spam_log_odds(scorer, scores) <= SPAM_LOG_ODDS)
        & (scores.override_labels == NO_OVERRIDE)
        & (terms.find_kinds() != NO_SENDER)
        & [len(fields.body) >= _MIN_BODY_CHARACTERS for fields in terms.documents]
    )
    if not len(rows):
        return []
    documents = [Fields(*terms.documents[row][:2]) for row in rows.tolist()]
    bodiless_terms = terms.select(_BODILESS_VIEWS, rows)._replace(documents=documents)
    log_odds = _compute_spam_log_odds(scorer, scorer.score_batch(bodiless_terms))
    return list(rows[log_odds > _MIN_BODILESS_LOG_ODDS].tolist())


def _select_excerpts(scorer: Scorer, bodies: list[str]) -> list[str]:
    """Return the window of each of `bodies` whose words alone have the highest log-odds of spam."""
    windows = [_list_windows(len(body)) for body in bodies]
    config = scorer.feature_config._replace(use_phrases=False)
    scores = scorer._replace(feature_config=config).score_documents(
        Fields(body=_cut_at_words(body, window))
        for body, body_windows in zip(bodies, windows, strict=True)
        for window in body_windows
    )
    log_odds = _compute_spam_log_odds(scorer, scores) + scores.cap_reductions
    log_odds_by_body = np.split(log_odds, np.cumsum([*map(len, windows)])[:-1])
    return [
        _cut_at_words(body, body_windows[values.argmax()])
        for body, body_windows, values in zip(bodies, windows, log_odds_by_body, strict=True)
    ]


def _list_windows(length: int) -> list[slice]:
    """Return windows of each size that overlap by half, and cover a text of `length`."""
    return [
        slice(start, start + size)
        for size in _EXCERPT_LENGTHS
        for start in (*range(0, length - size, size // 2), max(length - size, 0))
    ]


def _cut_at_words(body: str, window: slice) -> str:
    """Return `body[window]`, shifted to whole words, since a fragment would be an unknown word."""
    start, end = (find_word_boundary(body, index) for index in (window.start, window.stop))
    return body[start if window.start else 0 : end]


def _compute_spam_log_odds(scorer: Scorer, scores: Scores) -> FloatArray:
    spam_indices = np.full(len(scores.logits), scorer.classes.index(SPAM))
    return compute_log_odds(scores.model_logits, spam_indices)
