"""Applies sender evidence to the scores that the content of messages gave."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.fields import Fields
from spamfilter.labels import SPAM
from spamfilter.models.probability import FloatArray, compute_log_odds
from spamfilter.scoring.scorer import Scorer
from spamfilter.senders.evidence import SenderEvidence, find_sender_evidence


class SenderAdjustment(NamedTuple):
    evidence: SenderEvidence
    weight: float  # added to the log-odds of spam; 0 if the content already agreed


def adjust_for_senders(
    scorer: Scorer,
    documents: Sequence[Fields],
    logits: FloatArray,
    is_adjustable: NDArray[np.bool_],
) -> dict[int, SenderAdjustment]:
    """Clip the `is_adjustable` rows of `logits` in place, and return the adjustments by row.

    Only a scorer with the classes ham and spam has a sender history. Other classes are good mail.
    """
    if not scorer.sender_history:
        return {}
    trusted_servers = scorer.feature_config.trusted_servers
    findings = find_sender_evidence(
        documents, scorer.sender_history, scorer.address_book, trusted_servers
    )
    spam_index = scorer.classes.index(SPAM)
    all_log_odds = compute_log_odds(logits, np.full(len(logits), spam_index)).tolist()
    adjustments = {}
    for row, (evidence, log_odds) in enumerate(zip(findings, all_log_odds, strict=True)):
        if evidence and is_adjustable[row]:
            weight = min(max(log_odds, evidence.lower), evidence.upper) - log_odds
            logits[row, spam_index] += weight
            adjustments[row] = SenderAdjustment(evidence, weight)
    return adjustments
