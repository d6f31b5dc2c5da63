"""Accuracy and calibration metrics.

Labels are (documents,) arrays of class indices, and `probabilities` is (documents, classes).
"""

from typing import NamedTuple

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray

_BIN_COUNT = 10


class ClassScores(NamedTuple):
    precision: float | None  # None if the class was never predicted
    recall: float | None  # None if it never occurred
    f1: float | None
    support: int


class CalibrationBin(NamedTuple):
    predicted: float  # the mean predicted probability
    observed: float  # the fraction of the documents that belong to the class
    size: int


def compute_confusion_matrix(
    true_labels: IndexArray, predicted_labels: IndexArray, class_count: int
) -> IndexArray:
    """Return counts with `true_labels` as the rows and `predicted_labels` as the columns."""
    cells = true_labels * class_count + predicted_labels
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def compute_accuracy(confusion: IndexArray) -> float:
    return float(confusion.trace() / confusion.sum())


def compute_class_scores(confusion: IndexArray) -> list[ClassScores]:
    """Return the scores of each class in the matrix `confusion`."""
    counts = np.column_stack([confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)])
    return [
        ClassScores(
            precision=correct / predicted if predicted else None,
            recall=correct / actual if actual else None,
            f1=2 * correct / (predicted + actual) if predicted + actual else None,
            support=actual,
        )
        for correct, predicted, actual in counts.tolist()
    ]


def group_by_metric(by_class: dict[str, ClassScores]) -> dict[str, dict[str, float | None]]:
    """Return the scores in `by_class`, keyed by metric and then by class."""
    return {
        metric: {name: getattr(scores, metric) for name, scores in by_class.items()}
        for metric in ClassScores._fields
    }


def compute_calibration_bins(
    true_labels: IndexArray, probabilities: FloatArray, positive: int | None
) -> list[CalibrationBin]:
    """Return equal-width bins of the probability of `positive`, or if None, of the top class."""
    labels = probabilities.argmax(1) if positive is None else np.full_like(true_labels, positive)
    predicted, is_true = probabilities[np.arange(len(labels)), labels], labels == true_labels
    bins = np.minimum((predicted * _BIN_COUNT).astype(np.intp), _BIN_COUNT - 1)
    return [
        CalibrationBin(float(predicted[mask].mean()), float(is_true[mask].mean()), int(mask.sum()))
        for mask in (bins == index for index in np.unique(bins))
    ]


def compute_calibration_error(bins: list[CalibrationBin]) -> float:
    """Return the expected calibration error: the mean over `bins`, weighted by their sizes."""
    total_error = sum(abs(predicted - observed) * size for predicted, observed, size in bins)
    return total_error / sum(size for _, _, size in bins)
