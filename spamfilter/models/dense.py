"""Multinomial logistic regression on dense document vectors, optionally with EM."""

from typing import NamedTuple

import numpy as np
import scipy

from spamfilter.models.probability import FloatArray, IndexArray, compute_score_std, log_softmax

_COST, _MAX_SOLVER_ITERATIONS, _TOLERANCE = 10.0, 100, 1e-4
_EM_ITERATIONS = 3
_SCORE_STD = 2.0  # of the E-step's scores, since a few labels are too few to calibrate on
_UNLABELED_WEIGHT_PER_CLASS = 10.0  # the limit of their total weight, in labeled documents
_MAX_UNLABELED_WEIGHT = 0.2


class DenseModel(NamedTuple):
    weights: FloatArray  # (dimensions, classes)
    bias: FloatArray  # (classes,)

    def compute_scores(self, vectors: FloatArray) -> FloatArray:
        return np.asarray(vectors @ self.weights + self.bias)


def cross_validate_dense(
    labeled: FloatArray, one_hot: FloatArray, unlabeled: FloatArray, folds: list[IndexArray]
) -> tuple[DenseModel, FloatArray]:
    """Return the model for the `labeled` and `unlabeled` vectors, and the scores of `folds`."""
    everything = np.vstack([labeled, unlabeled])
    center = everything.mean(axis=0)
    scale = 1 / max(float(np.sqrt(np.square(everything - center).sum(axis=1).mean())), 1e-6)
    labeled, unlabeled = (labeled - center) * scale, (unlabeled - center) * scale
    scores = []
    for rows in folds:
        training_rows = np.delete(np.arange(len(labeled)), rows)
        model = _fit_with_em(labeled[training_rows], one_hot[training_rows], unlabeled)
        scores.append(model.compute_scores(labeled[rows]))
    weights, bias = _fit_with_em(labeled, one_hot, unlabeled)
    return DenseModel(weights * scale, bias - scale * center @ weights), np.vstack(scores)


def fit_softmax(vectors: FloatArray, targets: FloatArray, cost: float = _COST) -> DenseModel:
    """Minimize |weights|²/2 + `cost`·cross-entropy by L-BFGS.

    A row of `targets` sums to its document's weight. The bias has a weak penalty, which keeps it
    finite for a class without examples.
    """
    inputs = np.column_stack([vectors, np.ones(len(vectors), np.float32)])
    penalties = np.append(np.ones(vectors.shape[1]), 0.1)[:, None] / cost
    shape, row_weights = (inputs.shape[1], targets.shape[1]), targets.sum(axis=1, keepdims=True)

    def compute_loss(point: FloatArray) -> tuple[float, FloatArray]:
        weights = point.reshape(shape)
        logs = log_softmax(inputs @ weights.astype(np.float32))
        loss = (penalties * weights**2).sum() / 2 - (targets * logs).sum(dtype=float)
        gradient = penalties * weights + inputs.T @ (np.exp(logs) * row_weights - targets)
        return float(loss), gradient.ravel()

    options = {"maxiter": _MAX_SOLVER_ITERATIONS, "ftol": _TOLERANCE}
    start = np.zeros(shape).ravel()
    result = scipy.optimize.minimize(
        compute_loss, start, method="L-BFGS-B", jac=True, options=options
    )
    weights = result.x.reshape(shape).astype(np.float32)
    return DenseModel(weights[:-1], weights[-1])


def _fit_with_em(labeled: FloatArray, one_hot: FloatArray, unlabeled: FloatArray) -> DenseModel:
    """Alternate between sharpened posteriors for `unlabeled` and a fit to all the vectors."""
    model = fit_softmax(labeled, one_hot)
    limit = _UNLABELED_WEIGHT_PER_CLASS * one_hot.shape[1] / max(len(unlabeled), 1)
    weight = min(_MAX_UNLABELED_WEIGHT, limit)
    for _ in range(_EM_ITERATIONS if len(unlabeled) else 0):
        scores = model.compute_scores(unlabeled)
        posteriors = np.exp(log_softmax(scores * (_SCORE_STD / compute_score_std(scores))))
        targets = np.vstack([one_hot, weight * posteriors], dtype=np.float32)
        model = fit_softmax(np.vstack([labeled, unlabeled]), targets)
    return model
