"""Multinomial logistic regression over a few per-class scores, and calibration with it."""

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray, compute_score_std, log_softmax

# The prior on the slope, for scores with a standard deviation near 1. A few labels outweigh it.
_SLOPE_PRIOR_MEAN, _SLOPE_PENALTY = 1.0, 0.1
_MIN_SLOPE = 0.05
# With fewer held-out labels, the choice of a hyperparameter is mostly noise.
_MIN_VALIDATION_SIZE = 40
MIN_VALIDATED_CLASS_SIZE = 3  # so that two examples remain if one is held out


def fit_logistic(
    scores: FloatArray,
    targets: FloatArray,
    penalty: float,
    prior_mean: float = 0.0,
    bias_penalty: float | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Return a weight for each input of (inputs, documents, classes) `scores`, and class biases.

    They minimize the cross-entropy of softmax(Σ weight·score + bias) against the (documents,
    classes) `targets`, plus `penalty`·|weights - `prior_mean`|²/2 and `bias_penalty`·|bias|²/2.
    The solver is Newton's method with step halving.
    """
    input_count, document_count, class_count = scores.shape
    # Without a penalty, the biases of many small classes would be mostly noise.
    bias_penalty = class_count / 2 if bias_penalty is None else bias_penalty
    penalties = np.repeat([penalty, bias_penalty], [input_count, class_count])
    center: FloatArray = np.repeat([prior_mean, 0.0], [input_count, class_count])

    # numpy is slow along a short last axis, so these are (..., classes, documents).
    scores, targets = (np.ascontiguousarray(array.mT, float) for array in (scores, targets))
    flat_scores = scores.reshape(input_count, class_count * document_count)

    def compute_loss(point: FloatArray) -> tuple[float, FloatArray]:
        logits = np.dot(point[:input_count], flat_scores).reshape(targets.shape)
        logits += point[input_count:, None]
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        cross_entropy = np.log(totals) @ document_weights - np.vdot(targets, logits)
        odds /= totals
        return float(penalties @ (point - center) ** 2 / 2 + cross_entropy), odds

    document_weights = targets.sum(axis=0)
    target_sums = np.append(flat_scores @ targets.ravel(), targets.sum(axis=1))
    point, (loss, probabilities) = center, compute_loss(center)
    for _ in range(50):
        # The Hessian is the covariance of the inputs under the predicted probabilities.
        weighted = scores * probabilities
        means = np.vstack([weighted.sum(axis=1), probabilities])
        sums = means.sum(axis=1)
        gradient = sums - target_sums + penalties * (point - center)
        products, cross = weighted.reshape(flat_scores.shape) @ flat_scores.T, weighted.sum(axis=2)
        moments = np.block([[products, cross], [cross.T, np.diag(sums[input_count:])]])
        step = np.linalg.solve(moments - means @ means.T + np.diag(penalties), gradient)
        if gradient @ step < 1e-4:
            break
        while (trial := compute_loss(point - step))[0] > loss and np.abs(step).max() > 1e-9:
            step /= 2
        point, (loss, probabilities) = point - step, trial
    return point[:input_count], point[input_count:]


def fit_calibration(scores: FloatArray, one_hot_labels: FloatArray) -> tuple[float, FloatArray]:
    """Return the slope and biases that map held-out `scores` to log probabilities.

    As in Platt's method, `one_hot_labels` are smoothed, so that a small separable sample gives
    moderate probabilities. The target in a class of n is (n + ½)/(n + 1), by the Jeffreys prior.
    Platt's uniform prior smooths twice as much, and leaves the probabilities underconfident.
    """
    smoothing = 0.5 / (one_hot_labels @ one_hot_labels.sum(axis=0) + 1)[:, None]
    other_targets = (1 - one_hot_labels) * smoothing / (one_hot_labels.shape[1] - 1)
    rows = find_validation_rows(one_hot_labels)
    inputs, targets = scores[None, rows], (one_hot_labels * (1 - smoothing) + other_targets)[rows]
    (slope,), bias = fit_logistic(inputs, targets, _SLOPE_PENALTY, _SLOPE_PRIOR_MEAN)
    if slope < _MIN_SLOPE:  # a negative correlation with the labels is noise: do not invert it
        (slope,), bias = fit_logistic(inputs, targets, 1e9, _MIN_SLOPE)
    return float(slope), bias


def compute_held_out_loss(scores: FloatArray, one_hot_labels: FloatArray) -> float:
    """Return the cross-entropy of `one_hot_labels` under the calibrated held-out `scores`."""
    scores = scores / compute_score_std(scores)
    slope, bias = fit_calibration(scores, one_hot_labels)
    losses = -(one_hot_labels * log_softmax(slope * scores + bias)).sum(axis=1)
    return float(losses[find_validation_rows(one_hot_labels)].sum())


def find_validation_rows(one_hot_labels: FloatArray) -> IndexArray:
    """Return the rows of `one_hot_labels` whose class is large enough to validate on."""
    return np.flatnonzero(one_hot_labels @ one_hot_labels.sum(axis=0) >= MIN_VALIDATED_CLASS_SIZE)


def can_validate(one_hot_labels: FloatArray) -> bool:
    """Return whether the held-out `one_hot_labels` are enough to select a hyperparameter."""
    return len(find_validation_rows(one_hot_labels)) >= _MIN_VALIDATION_SIZE
