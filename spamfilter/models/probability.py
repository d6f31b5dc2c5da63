"""Conversions between counts, scores and log probabilities."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating]
type IndexArray = NDArray[np.intp]

_MAX_SHIFT = 1e30  # keeps infinite scores from cancelling


def log_softmax(scores: FloatArray) -> FloatArray:
    """Normalize each row of the (documents, classes) `scores` to log probabilities."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def compute_log_odds(scores: FloatArray, labels: IndexArray) -> FloatArray:
    """Return the log-odds of `labels[i]` in each row i of `scores`, exact where p rounds to 1."""
    rows = np.arange(len(scores))
    other_scores = scores.copy()
    other_scores[rows, labels] = -np.inf
    # This is np.logaddexp.reduce, which takes a logarithm for every class.
    shifts = np.minimum(other_scores.max(axis=1, initial=-_MAX_SHIFT), _MAX_SHIFT)
    with np.errstate(divide="ignore"):
        other_logs = np.log(np.exp(other_scores - shifts[:, None]).sum(axis=1))
    return np.asarray(scores[rows, labels] - shifts - other_logs)


def compute_score_std(scores: FloatArray) -> float:
    """Return the standard deviation of (documents, classes) `scores` about their row means."""
    return max(float((scores - scores.mean(axis=1, keepdims=True)).std()), 1e-3)


def estimate_log_probabilities(
    counts: FloatArray, alpha: float | FloatArray, axis: int = 0
) -> FloatArray:
    """Return the logarithm of `counts` + `alpha`, normalized along `axis` (Lidstone smoothing)."""
    smoothed = counts + alpha
    return np.asarray(np.log(smoothed / smoothed.sum(axis=axis, keepdims=True)))


def encode_one_hot(labels: IndexArray, class_count: int) -> FloatArray:
    """Return a (documents, `class_count`) array that is 1 in the column of each of `labels`."""
    return (labels[:, None] == np.arange(class_count)).astype(np.float32)
