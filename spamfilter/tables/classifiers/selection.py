"""Cross-validates classifiers, and selects the most accurate one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spamfilter.evaluation.metrics import compute_accuracy, compute_confusion_matrix
from spamfilter.evaluation.splits import Split, make_stratified_folds
from spamfilter.models.base import Classifier
from spamfilter.models.estimator_protocol import Fitted
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.models.validation import record_columns
from spamfilter.tables.classifiers.base import (
    TableClassifier,
    UnsupportedTableError,
    encode_table_classes,
)
from spamfilter.tables.classifiers.mixture_fitting import SELECTION_TOLERANCE
from spamfilter.tables.dataset import Dataset
from spamfilter.tables.encoding import ColumnTypes, build_dataset
from spamfilter.tables.input_conversion import INPUT_TAGS
from spamfilter.tables.registry import CLASSIFIERS, create_classifier
from spamfilter.tables.table import TableError

_FOLD_COUNT = 5
_MAX_REPEATS = 5
_MAX_COLUMNS_FOR_REPEATS = 100  # the cost is quadratic in the column count
_TARGET_TEST_ROWS = 3000  # further folds would cost time and rarely change the selection
_MIN_LOG_PROBABILITY = np.log(1e-15)  # or one impossible row would make the log loss infinite


@dataclass(frozen=True)
class Trial:  # the field names are keys in the output of `table train`
    model: str
    accuracy: float | None = None
    log_loss: float | None = None
    obstacle: str | None = None  # the error message, if the model does not support the table


@dataclass(frozen=True)
class ValidationResult:
    model: str
    accuracy: float
    log_loss: float  # in nats
    confusion: IndexArray  # (true classes, predicted classes)
    selection_counts: Counter[str]  # for `auto`: the number of folds that selected each model


class AutoClassifier(Classifier):
    """Selects a classifier by cross-validation. Each gets the parameters that it accepts."""

    name = "auto"
    comparison = Fitted[list[Trial]]()
    best = Fitted[TableClassifier]()

    _input_tags = INPUT_TAGS

    def __init__(
        self,
        *,
        alpha: float | None = None,
        variance_floor: float | None = None,
        min_support: int | None = None,
        corrected: bool | None = None,
        components: int | None = None,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.alpha, self.variance_floor, self.min_support = alpha, variance_floor, min_support
        self.corrected, self.components, self.tolerance = corrected, components, tolerance
        self.max_iterations, self.seed = max_iterations, seed

    @property
    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if value is not None}

    def fit(
        self,
        rows: Any,
        y: ArrayLike | None = None,
        kinds: ColumnTypes | None = None,
        *,
        labels: ArrayLike | None = None,
    ) -> Self:
        """Fit the best model. The parameters are those of `TableClassifier.fit`."""
        data = build_dataset(rows, kinds)
        classes, indices = encode_table_classes(labels if y is None else y, len(data))
        if len(data) < 2:
            raise TableError(
                "auto needs at least 2 rows to compare models; got 1 sample. Name a model."
            )
        folds = _make_repeated_folds(indices, len(data.columns))
        self.comparison = [self._run_trial(name, data, indices, folds) for name in CLASSIFIERS]
        candidates = (trial for trial in self.comparison if not trial.obstacle)
        best = max(candidates, key=lambda trial: (trial.accuracy, -(trial.log_loss or 0)))
        self.best = create_classifier(best.model, self.options).fit(data, classes[indices])
        record_columns(self, rows, len(data.columns))
        self.classes = classes
        return self

    def joint_log_likelihood(self, rows: Any, /) -> FloatArray:
        """Return the selected model's log P(row, class) for `rows`, as (rows, classes)."""
        self._check_fitted()
        return self.best.joint_log_likelihood(rows)

    def _run_trial(self, name: str, data: Dataset, labels: IndexArray, folds: list[Split]) -> Trial:
        model = create_classifier(name, self.options | {"tolerance": SELECTION_TOLERANCE})
        try:
            result = cross_validate(model, data, labels, folds)
        except UnsupportedTableError as error:
            return Trial(name, obstacle=str(error))
        return Trial(name, result.accuracy, result.log_loss)


type AnyClassifier = TableClassifier | AutoClassifier


def cross_validate(
    model: AnyClassifier, data: Dataset, labels: IndexArray, splits: Sequence[Split]
) -> ValidationResult:
    """Fit `model` to the training rows of each of `splits`, and score it on all the test rows."""
    class_count = int(labels.max()) + 1
    fold_scores = []
    selection_counts: Counter[str] = Counter()
    for split in splits:
        model.fit(data[split.train], labels[split.train])
        fold_scores.append(np.full((len(split.test), class_count), -np.inf))
        fold_scores[-1][:, model.classes] = model.predict_log_proba(data[split.test])
        if isinstance(model, AutoClassifier):
            selection_counts[model.best.name] += 1
    scores = np.concatenate(fold_scores)
    true_labels = np.concatenate([labels[split.test] for split in splits])
    true_scores = np.maximum(scores[np.arange(len(scores)), true_labels], _MIN_LOG_PROBABILITY)
    confusion = compute_confusion_matrix(true_labels, scores.argmax(axis=1), class_count)
    log_loss = abs(float(true_scores.mean()))
    return ValidationResult(
        model.name, compute_accuracy(confusion), log_loss, confusion, selection_counts
    )


def _make_repeated_folds(labels: IndexArray, column_count: int) -> list[Split]:
    """Return stratified folds, reshuffled for a small table, where a single partition is noisy."""
    seeds = range(_MAX_REPEATS if column_count <= _MAX_COLUMNS_FOR_REPEATS else 1)
    repeats = (make_stratified_folds(labels, min(_FOLD_COUNT, len(labels)), seed=n) for n in seeds)
    max_fold_count = 1 + _TARGET_TEST_ROWS * _FOLD_COUNT // len(labels)
    return list(islice(chain.from_iterable(repeats), max_fold_count))
