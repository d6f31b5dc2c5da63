"""The EM component that the fused model learns from unlabeled documents.

It is multinomial naive Bayes, modified so that EM does not drift to the largest clusters: rows are
idf-weighted and of unit length, and the E-step is calibrated on the labels.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from spamfilter.models import logistic
from spamfilter.models.em import ObjectiveCallback, run_em
from spamfilter.models.probability import (
    FloatArray,
    IndexArray,
    compute_score_std,
    estimate_log_probabilities,
    log_softmax,
)
from spamfilter.models.sparse import CSRMatrix, compute_row_scales

_TOLERANCE = 1e-3
# Two classes converge in a few steps and then only drift. More classes take longer to separate.
_MAX_BINARY_ITERATIONS, _MAX_ITERATIONS = 3, 25
# An unlabeled document's weight relative to a labeled one, and the limit of their sum per class.
_UNLABELED_WEIGHT, _MAX_WEIGHT_PER_CLASS = 0.1, 150
_SMOOTHING = 0.04  # divided by the square of the number of classes
_MULTICLASS_SCORE_STD = 2.0
_MIN_CLASS_PRIOR = 0.005  # a prior that reached 0 could never recover


class EMModel(NamedTuple):
    """Summing over a document's terms, its score is Σ weights/√(Σ scales²) + bias."""

    weights: FloatArray  # (terms, classes)
    bias: FloatArray  # (classes,)


class GuidedEM:
    """EM over the binary matrices `labeled` and `unlabeled`, with terms weighted by `scales`."""

    def __init__(self, labeled: CSRMatrix, unlabeled: CSRMatrix, scales: FloatArray) -> None:
        self.term_scales = scales.astype(np.float32)[:, None]
        self._unlabeled, self._row_scales = unlabeled, compute_row_scales(unlabeled, scales)
        self._labeled = (labeled * scales * compute_row_scales(labeled, scales)).tocsr()
        # A document similar to many others is down-weighted. Otherwise a large group of near
        # duplicates, such as automatic reports, would dominate its class.
        centroid = (unlabeled.T @ self._row_scales.astype(np.float32)) * self.term_scales**2
        density = self._row_scales * (unlabeled @ centroid)
        median_density = np.median(density) + 1e-9
        self._document_weights = np.square(median_density / np.maximum(density, median_density))

    def cross_validate(
        self, one_hot: FloatArray, folds: list[IndexArray], jobs: int, observe: ObjectiveCallback
    ) -> tuple[EMModel, FloatArray]:
        """Return the model for all the labels in `one_hot`, and the held-out scores of `folds`."""
        all_rows = np.arange(len(one_hot))
        subsets = [all_rows, *(np.delete(all_rows, rows) for rows in folds)]
        with ThreadPoolExecutor(jobs) as pool:
            models = pool.map(lambda rows: self.fit(rows, one_hot[rows], observe), subsets)
            model = next(models)
            scores = [
                self._labeled[rows] @ weights + bias
                for rows, (weights, bias) in zip(folds, models, strict=True)
            ]
        return EMModel(model.weights * self.term_scales, model.bias), np.vstack(scores)

    def fit(self, rows: IndexArray, one_hot: FloatArray, observe: ObjectiveCallback) -> EMModel:
        """Run EM with only the labeled `rows`, whose classes are `one_hot`."""
        labeled, class_count = self._labeled[rows], one_hot.shape[1]
        labeled_counts = labeled.T @ one_hot
        weight = min(_UNLABELED_WEIGHT, _MAX_WEIGHT_PER_CLASS * class_count / len(self._row_scales))

        def step(model: EMModel) -> tuple[EMModel, float]:
            posteriors = self.compute_posteriors(model)
            row_weights = weight * self._document_weights * self._row_scales * posteriors
            expected_counts = self._unlabeled.T @ row_weights.astype(np.float32)
            counts = labeled_counts + expected_counts * self.term_scales
            return _run_m_step(counts, labeled, one_hot), float(posteriors.max(1).mean())

        limit = _MAX_BINARY_ITERATIONS if class_count == 2 else _MAX_ITERATIONS
        start = _run_m_step(labeled_counts, labeled, one_hot)
        result = run_em(step, start, tolerance=_TOLERANCE, max_iterations=limit, observe=observe)
        return result.state

    def compute_posteriors(self, model: EMModel) -> FloatArray:
        """Run the E-step: return the unlabeled documents' class posteriors under `model`.

        The prior of two classes is re-estimated by Saerens's inner EM. That of more classes is
        uniform, since with an estimated prior a few classes absorb the rest.
        """
        scores = self._row_scales * (self._unlabeled @ (model.weights * self.term_scales))
        likelihoods = posteriors = np.exp(log_softmax(scores + model.bias))
        for _ in range(30 if scores.shape[1] == 2 else 0):
            posteriors = likelihoods * (posteriors.mean(axis=0) + _MIN_CLASS_PRIOR)
            posteriors /= posteriors.sum(axis=1, keepdims=True)
        return np.asarray(posteriors)


def _run_m_step(counts: FloatArray, labeled: CSRMatrix, one_hot: FloatArray) -> EMModel:
    """Return the model for `counts`, calibrated on the leave-one-out scores of `labeled`."""
    class_count, labels = one_hot.shape[1], one_hot.argmax(axis=1)
    masses = counts.sum(axis=0) + 1e-3
    alpha = np.full(class_count, _SMOOTHING / class_count**2, np.float32)
    if class_count == 2:
        # With equal smoothing, every rare term would favor the smaller class and inflate it.
        alpha *= masses / masses.mean()
    weights = estimate_log_probabilities(counts, alpha)
    scores = labeled @ weights
    # Rescore each document's true class with the document's counts subtracted.
    entry_rows = np.arange(len(scores)).repeat(np.diff(labeled.indptr))
    entry_labels = labels[entry_rows]
    remaining = (counts[labeled.indices, entry_labels] - labeled.data).clip(min=0)
    totals = (masses[labels] - labeled.sum(axis=1)).clip(min=0) + alpha[labels] * len(counts)
    entry_scores = labeled.data * np.log((remaining + alpha[entry_labels]) / totals[entry_rows])
    scores[np.arange(len(scores)), labels] = np.bincount(entry_rows, entry_scores, len(scores))
    if class_count == 2:
        slope, bias = _calibrate_binary(scores, one_hot)
    else:  # A class may have a single label, too few to calibrate on, so the scale is fixed.
        means = scores.mean(axis=0)
        slope = _MULTICLASS_SCORE_STD / compute_score_std(scores - means)
        bias = -slope * (means - means.mean())
    weights -= weights.mean(axis=1, keepdims=True)
    return EMModel(weights * np.float32(slope), bias)


def _calibrate_binary(scores: FloatArray, one_hot: FloatArray) -> tuple[float, FloatArray]:
    """Calibrate `scores` about their median, since outliers would move a mean into one class."""
    margins, sizes = scores[:, 1] - scores[:, 0], one_hot.sum(axis=0)
    balancing = one_hot @ (1 / np.maximum(sizes, 1))
    median = np.quantile(margins, [0.499, 0.501], weights=balancing, method="inverted_cdf").mean()
    scale = 2 / max(float(np.median(np.abs(margins - median))), 1e-3)
    clipped = np.column_stack([0 * margins, (scale * (margins - median)).clip(-3, 3)])
    slope, bias = logistic.fit_calibration(clipped, one_hot)
    # Calibration includes the class prior of the labels, which the E-step must not assume.
    return slope * scale, bias - estimate_log_probabilities(sizes, 1) - (0, slope * scale * median)
