"""Computes the probabilities and verdicts of documents."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from spamfilter.features.extraction import extract_fields, get_sender
from spamfilter.features.fields import Fields
from spamfilter.features.mail.gtube import has_gtube
from spamfilter.labels import SPAM, UNSURE
from spamfilter.models.probability import compute_log_odds, log_softmax
from spamfilter.scoring.decision_rule import find_unsure_reasons
from spamfilter.scoring.digest_overrides import resolve_digest_overrides
from spamfilter.scoring.excerpts import score_with_excerpts
from spamfilter.scoring.overlay import NO_OVERRIDE
from spamfilter.scoring.scorer import Scorer, Scores
from spamfilter.scoring.sender_adjustment import adjust_for_senders
from spamfilter.senders.evidence import SenderEvidence
from spamfilter.settings import Settings
from spamfilter.sources.document import Document
from spamfilter.text import replace_surrogates

_EXCERPT_CHARACTERS = 120
_GTUBE_LOGIT = 100.0


class Result(NamedTuple):
    source: str
    position: int  # in the source, from 1
    label: str  # the most probable class
    verdict: str  # the label, or "unsure"
    probabilities: dict[str, float]
    score: float  # the log-odds of spam if that is a class, otherwise of the label
    sender: str
    subject: str  # for plain text, its first words
    folder: str | None  # the role of the message's mail folder
    reason: str | None  # why the verdict is unsure, or whom a spam imitates
    problem: str | None  # why the message could not be read
    sender_evidence: str | None = None  # what is known of the sender, if it bounds the score
    kept: Mapping[str, str] | None = None  # the cells in the columns `Columns.keep`

    def to_record(self) -> dict[str, Any]:
        """Return the fields by name, except `kept`, whose columns the output appends itself."""
        record = self._asdict()
        del record["kept"]
        return record


def classify_documents(
    scorer: Scorer, settings: Settings, documents: Sequence[Document]
) -> list[Result]:
    """Classify `documents` with `scorer`, under the costs in `settings`."""
    fields = extract_fields([document.content for document in documents], is_learned=False)
    return classify_fields(scorer, settings, documents, fields)


def classify_fields(
    scorer: Scorer, settings: Settings, documents: Sequence[Document], extracted: Sequence[Fields]
) -> list[Result]:
    """Like `classify_documents`, with the fields of `documents` already `extracted`."""
    scorer = resolve_digest_overrides(scorer, documents, extracted)
    scores, _ = score_with_excerpts(scorer, extracted)
    return build_results(scorer, settings, documents, extracted, scores)


def build_results(
    scorer: Scorer,
    settings: Settings,
    documents: Sequence[Document],
    extracted: Sequence[Fields],
    scores: Scores,
) -> list[Result]:
    """Apply the sender rules and the decision rule to `scores`, which are modified in place."""
    classes = scorer.classes
    is_finite = np.isfinite(scores.logits).all(axis=1)
    scores.logits[~is_finite] = 0
    gtube_rows = [
        row for row, fields in enumerate(extracted) if SPAM in classes and has_gtube(fields)
    ]
    scores.logits[gtube_rows] = [_GTUBE_LOGIT * (name == SPAM) for name in classes]
    # The user's label for this very message outranks anything that is known of its sender.
    is_adjustable = is_finite & (scores.override_labels == NO_OVERRIDE)
    is_adjustable[gtube_rows] = False
    adjustments = adjust_for_senders(scorer, extracted, scores.logits, is_adjustable)
    labels = scores.logits.argmax(axis=1)
    score_classes = np.full_like(labels, classes.index(SPAM)) if SPAM in classes else labels
    log_odds = compute_log_odds(scores.logits, score_classes).tolist()
    probabilities = np.exp(log_softmax(scores.logits)).tolist()
    reasons = find_unsure_reasons(scorer, settings, scores)
    reasons[~is_finite] = "its score is not finite; run `train --refit`"
    reasons[gtube_rows] = None
    rows = zip(documents, extracted, labels.tolist(), probabilities, log_odds, reasons, strict=True)
    results = []
    for document, fields, label, row, score, reason in rows:
        content, source, position, role, _, problem, *_ = document
        if fields.is_empty:
            reason = "it could not be read" if problem else "it is empty"
        excerpt = fields.body[:_EXCERPT_CHARACTERS] if isinstance(content, str) else ""
        result = Result(
            replace_surrogates(source),
            position,
            classes[label],
            UNSURE if reason else classes[label],
            dict(zip(classes, row, strict=False)),
            score,
            get_sender(fields),
            fields.subject or excerpt,
            role and role.value,
            reason,
            problem,
            kept=document.kept,
        )
        results.append(result)
    for index, (evidence, weight) in adjustments.items():
        results[index] = _add_sender_evidence(results[index], evidence, weight)
    return results


def _add_sender_evidence(result: Result, evidence: SenderEvidence, weight: float) -> Result:
    """Return `result` with `evidence`, which has already added `weight` to its score."""
    if evidence.is_decisive:
        return result._replace(verdict=result.label, reason=None, sender_evidence=evidence.reason)
    is_reason = evidence.lower > 0 or (weight != 0 and result.verdict == UNSURE)
    reason = evidence.reason if is_reason else result.reason
    return result._replace(reason=reason, sender_evidence=evidence.reason)
