"""Computes a model's metrics from its predictions on held-out documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.evaluation import metrics
from spamfilter.evaluation.results import LearningPoint, Mistake, ModelMetrics, Verdicts
from spamfilter.evaluation.roc import Estimate, compute_roc_curve, compute_roc_error
from spamfilter.labels import SPAM
from spamfilter.models.estimators import estimate_proportion
from spamfilter.models.probability import FloatArray, IndexArray

NO_VERDICT = -1
_ROC_GRID = np.logspace(-4, 0, 401)  # false-positive rates, evenly spaced on the report's axis


class Predictions(NamedTuple):
    """A model's predictions, with one row for each scored document."""

    true_labels: IndexArray
    labels: IndexArray  # the most probable class
    verdicts: IndexArray  # that class, or NO_VERDICT
    probabilities: FloatArray  # (documents, classes)
    log_odds: FloatArray  # (documents, classes); these rank even where probabilities round to 1


def get_positive_class(classes: Sequence[str]) -> int | None:
    """Return the index of the class that curves are drawn for, or None unless `classes` has two."""
    if len(classes) != 2:
        return None
    return classes.index(SPAM) if SPAM in classes else 1


def compute_model_metrics(
    model: str,
    classes: Sequence[str],
    predictions: Predictions,
    mistakes: list[Mistake],
    learning: list[LearningPoint],
) -> ModelMetrics:
    """Return the metrics of `model`'s `predictions`, together with `mistakes` and `learning`."""
    true_labels, labels, verdicts, probabilities, log_odds = predictions
    positive = get_positive_class(classes)
    confusion = metrics.compute_confusion_matrix(true_labels, labels, len(classes))
    bins = metrics.compute_calibration_bins(true_labels, probabilities, positive)
    roc = compute_roc_curve(true_labels, log_odds, _ROC_GRID, positive)
    is_unsure = verdicts == NO_VERDICT
    is_wrong = ~is_unsure & (verdicts != true_labels)
    wrong_count, unsure_count = int(is_wrong.sum()), int(is_unsure.sum())
    false_positives = false_negatives = false_positive_rate = None
    if SPAM in classes:
        is_spam = true_labels == classes.index(SPAM)
        false_positives = int(np.sum(is_wrong & (verdicts == classes.index(SPAM))))
        false_negatives = int(np.sum(is_wrong & is_spam))
        # The interval matters: no mistake in a few messages does not imply a rate of 0.
        rate = estimate_proportion(false_positives, int(np.sum(~is_spam)))
        false_positive_rate = None if rate.mle is None else Estimate(rate.mle, *rate.interval)
    return ModelMetrics(
        model=model,
        accuracy=metrics.compute_accuracy(confusion),
        roc_error=compute_roc_error(true_labels, log_odds, positive),
        calibration_error=metrics.compute_calibration_error(bins),
        verdicts=Verdicts(false_positives, false_negatives, wrong_count, unsure_count),
        false_positive_rate=false_positive_rate,
        by_class=dict(zip(classes, metrics.compute_class_scores(confusion), strict=True)),
        confusion=confusion.tolist(),
        mistakes=mistakes,
        roc=[] if roc is None else list(zip(_ROC_GRID.tolist(), roc.tolist(), strict=True)),
        calibration=bins,
        learning=learning,
    )


def compute_learning_point(
    size: int, classes: Sequence[str], predictions: Predictions
) -> LearningPoint:
    """Return the learning curve's point for `predictions` after training on `size` documents."""
    true_labels, labels, *_, log_odds = predictions
    error = compute_roc_error(true_labels, log_odds, get_positive_class(classes))
    return LearningPoint(size, float(np.mean(true_labels == labels)), error and error.value)


def find_worst_mistakes(predictions: Predictions, count: int) -> list[int]:
    """Return the rows of the `count` most confident wrong `predictions`."""
    wrong_rows = np.flatnonzero(predictions.labels != predictions.true_labels)
    confidence = predictions.log_odds[wrong_rows, predictions.labels[wrong_rows]]
    return list(map(int, wrong_rows[np.argsort(-confidence, kind="stable")[:count]]))
