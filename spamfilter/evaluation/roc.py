"""The ROC curve and the area above it, which measure ranking independently of a threshold.

`scores` is (documents, classes), higher for a more probable class. Each class in the true `labels`
is ranked against the rest and the results are averaged, unless `positive` selects one class.
"""

from typing import NamedTuple

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray

_TAIL_PROBABILITY, _Z_SCORE = 0.025, 1.959964  # for a two-sided 95% interval


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def compute_roc_error(
    labels: IndexArray, scores: FloatArray, positive: int | None = None
) -> Estimate | None:
    """Return 1−ROCA%, the percentage of misordered pairs, or None if `labels` has one class.

    The interval is DeLong's, computed on the logit scale because the error is close to zero.
    """
    if not (classes := _select_classes(labels, positive)):
        return None
    error, influences = 0.0, np.zeros(len(labels))
    for label in classes:
        is_positive = labels == label
        positives, negatives = scores[is_positive, label], scores[~is_positive, label]
        positive_errors = _compute_placements(-positives, -negatives)
        negative_errors = _compute_placements(negatives, positives)
        error += float(positive_errors.mean()) / len(classes)
        for mask, errors in ((is_positive, positive_errors), (~is_positive, negative_errors)):
            influences[mask] += (errors - errors.mean()) / len(errors) / len(classes)
    strata = [influences[labels == label] for label in np.unique(labels)]
    variance = sum(len(stratum) * stratum.var(ddof=1) for stratum in strata if len(stratum) > 1)
    if variance > 1e-30 and 0 < error < 1:
        margin = _Z_SCORE * np.sqrt(variance) / (error * (1 - error))
        odds = error / (1 - error) * np.exp([-margin, margin])
        low, high = (odds / (1 + odds)).tolist()
    else:
        # A perfect ranking has zero variance, so use a binomial bound on its independent pairs.
        sizes = np.bincount(labels)[classes]
        pair_counts = np.minimum(sizes, len(labels) - sizes)
        bound = float(np.mean(1 - _TAIL_PROBABILITY ** (1 / pair_counts)))
        low, high = max(error - bound, 0.0), min(error + bound, 1.0)
    return Estimate(100 * error, 100 * low, 100 * high)


def compute_roc_curve(
    labels: IndexArray, scores: FloatArray, false_positive_rates: FloatArray, positive: int | None
) -> FloatArray | None:
    """Return the true positive rates at `false_positive_rates`, or None for a single class."""
    curves = []
    for label in _select_classes(labels, positive):
        _, ranks = np.unique(-scores[:, label], return_inverse=True)
        # The cumulative counts of negatives and positives, from the highest threshold down.
        masks = labels != label, labels == label
        false, true = (np.r_[0, np.bincount(ranks, mask).cumsum()] for mask in masks)
        curves.append(np.interp(false_positive_rates, false / false[-1], true / true[-1]))
    return np.asarray(np.mean(curves, axis=0)) if curves else None


def _select_classes(labels: IndexArray, positive: int | None) -> list[int]:
    present: list[int] = np.unique(labels).tolist()
    return [label for label in present if positive in (None, label)] if len(present) > 1 else []


def _compute_placements(values: FloatArray, others: FloatArray) -> FloatArray:
    """Return for each of `values` the fraction of `others` below it. A tie counts as half."""
    others = np.sort(others)
    twice_below = others.searchsorted(values, "left") + others.searchsorted(values, "right")
    return twice_below / (2 * len(others))
