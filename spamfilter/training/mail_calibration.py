"""Calibrates the fused model on mail, from the tail of the held-out scores of ham."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.mail.kinds import MAILING_LIST, NO_SENDER, UNAUTHENTICATED
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.scoring.calibration import (
    HAM_LOG_ODDS,
    SPAM_LOG_ODDS,
    Calibration,
    CalibrationInputs,
)
from spamfilter.training.mail_sample import MailSample
from spamfilter.training.rate_estimates import RateEstimate, estimate_from_verdicts
from spamfilter.training.starter.model import StarterFit

# The log-likelihood ratio for a probability of 0.98, if half of arriving mail is spam.
_POSTERIOR_THRESHOLD = SPAM_LOG_ODDS
_MIN_THRESHOLD = math.log(2)  # very uniform ham would otherwise lower it to even odds
# With fewer spams, unusual ham scores as high as typical spam, and must widen the tail.
_MIN_OUTLIER_SCORE, _MIN_OUTLIER_SPAM = 3.0, 100
_USER_TAIL_PROBABILITY, _STARTER_TAIL_PROBABILITY = 0.00075, 0.005
# The numbers of documents at which each estimate has half of its weight.
_STARTER_HALF_WEIGHT_SPAM, _TAIL_HALF_WEIGHT_SPAM, _TAIL_HALF_WEIGHT_HAM = 20, 250, 30
_MIN_UNSURE_WIDTH = 2.0  # in log-likelihood ratio; it limits the slope
_ANOMALY_LOG_ODDS = 1.5
_UNAUTHENTICATED_COVERAGE = 2.0  # legitimate strangers rarely fail authentication
_LIST_MESSAGES_PER_SENDER = 3


class ExponentialTail(NamedTuple):
    """P(score > s) = fraction·exp(-(s - start)/scale), for s above start."""

    start: float
    scale: float
    fraction: float

    @classmethod
    def fit(cls, scores: FloatArray, count: int) -> ExponentialTail:
        """Fit by maximum likelihood to the `count` highest of `scores`."""
        *highest, start = np.sort(scores)[::-1][: count + 1].tolist()
        scale = sum(highest) / len(highest) - start if highest else 1.0
        return cls(start, max(scale, 1e-3), max(len(highest), 1) / len(scores))

    def find_quantile(self, probability: float) -> float:
        """Return the score that is exceeded with `probability`."""
        return self.start + self.scale * math.log(self.fraction / probability)


def fit_calibration(
    inputs: CalibrationInputs, rows: IndexArray, sample: MailSample, starter: StarterFit
) -> Calibration:
    """Calibrate on `inputs`, which are held out for `rows` of the documents in `sample`."""
    spam_count, ham_count = int(sample.is_spam.sum()), int((~sample.is_spam).sum())
    starter_weight = _STARTER_HALF_WEIGHT_SPAM / (_STARTER_HALF_WEIGHT_SPAM + spam_count)
    # The class sizes reflect how long mail is kept, so the prior that they gave is removed.
    prior = (1 - starter_weight) * math.log(max(spam_count, 1) / ham_count)
    blend = np.array([1 - starter_weight, starter_weight, _ANOMALY_LOG_ODDS, -prior])
    ham_scores = _select_ham_scores(inputs.blend_scores(blend)[0], sample.is_spam[rows])
    tail = ExponentialTail.fit(ham_scores, min(max(len(ham_scores) // 20, 10), 25))
    # With little spam, the fitted probabilities are too timid, and the ham's tail lowers the
    # threshold. It never raises it, or a few spams mislabeled as ham would stop all junking.
    tail_threshold = tail.find_quantile(_USER_TAIL_PROBABILITY)
    tail_threshold = min(max(tail_threshold, _MIN_THRESHOLD), _POSTERIOR_THRESHOLD)
    tail_weight = 1 / (1 + (spam_count / _TAIL_HALF_WEIGHT_SPAM) ** 2)
    tail_weight *= ham_count / (ham_count + _TAIL_HALF_WEIGHT_HAM)
    threshold = tail_weight * tail_threshold + (1 - tail_weight) * _POSTERIOR_THRESHOLD
    slope = (SPAM_LOG_ODDS - HAM_LOG_ODDS) / max(threshold, _MIN_UNSURE_WIDTH)
    neutral = SPAM_LOG_ODDS - slope * threshold
    blend *= slope
    blend[-1] += neutral

    tail = ExponentialTail.fit(starter.ham_scores, len(starter.ham_scores) * 3 // 20)
    offset = SPAM_LOG_ODDS - tail.find_quantile(_STARTER_TAIL_PROBABILITY) / tail.scale
    cap = [0, 1 / tail.scale, _ANOMALY_LOG_ODDS / tail.scale, offset]
    return Calibration(blend.tolist(), cap, _compute_coverage(sample), neutral)


def estimate_rates(
    log_odds: FloatArray, rows: IndexArray, sample: MailSample, starter_log_odds: FloatArray
) -> RateEstimate:
    """Return the fractions of spam, ham and first-time senders' ham with `log_odds` above 0.

    Where the user has few first-time senders, the starter ham's `starter_log_odds` fill in.
    """
    is_first_time = np.isin(rows, sample.find_first_time_rows())
    starter_rate = float((starter_log_odds > 0).mean())
    return estimate_from_verdicts(log_odds > 0, sample.is_spam[rows], is_first_time, starter_rate)


def _select_ham_scores(scores: FloatArray, is_spam: NDArray[np.bool_]) -> FloatArray:
    """Omit the ham that scores like typical spam: it is mostly spam that was left in the inbox."""
    ham_scores = scores[~is_spam]
    if is_spam.sum() < _MIN_OUTLIER_SPAM:
        return ham_scores
    limit = np.max([np.quantile(scores[is_spam], 0.25), _MIN_OUTLIER_SCORE, np.median(ham_scores)])
    return ham_scores.compress(ham_scores <= limit)


def _compute_coverage(sample: MailSample) -> list[float]:
    """The chance that new ham is unlike all of the user's falls with the number of its sources."""
    counts = np.full(4, float(len(sample.bulk_domains)))
    counts[NO_SENDER] += sample.senderless_ham_count
    counts[MAILING_LIST] += sample.list_ham_count / _LIST_MESSAGES_PER_SENDER
    coverage = 2 * np.log1p(counts / 2)
    coverage[UNAUTHENTICATED] += _UNAUTHENTICATED_COVERAGE
    return list(coverage.tolist())
