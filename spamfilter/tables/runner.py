"""Trains and evaluates classifiers, specified by name, on a labeled table."""

from collections.abc import Sequence

import numpy as np

from spamfilter.evaluation.splits import Split, make_stratified_folds
from spamfilter.progress import Warn
from spamfilter.tables.classifiers.base import TableClassifier, UnsupportedTableError
from spamfilter.tables.classifiers.selection import (
    AnyClassifier,
    AutoClassifier,
    Trial,
    ValidationResult,
    cross_validate,
)
from spamfilter.tables.cleaning import make_spelling_key
from spamfilter.tables.dataset import ColumnType, Dataset
from spamfilter.tables.encoding import encode_rows
from spamfilter.tables.labeled_table import LabeledTable, drop_unlabeled_rows, encode_labels
from spamfilter.tables.registry import Options, create_classifier, list_options
from spamfilter.tables.table import Table, TableError

_DEFAULT_FOLD_COUNT = 10


def train_model(
    table: LabeledTable, name: str, options: Options
) -> tuple[TableClassifier, list[Trial]]:
    """Return the classifier `name` fitted to `table` with `options`, and any trials of `auto`."""
    (model,) = _create_models([name], options)
    model.fit(table.features, np.array(table.classes)[table.labels])
    trials = []
    if isinstance(model, AutoClassifier):
        trials, model = model.comparison, model.best
    model.target = table.target
    return model, trials


def evaluate_models(
    table: LabeledTable, splits: Sequence[Split], names: Sequence[str], options: Options, warn: Warn
) -> list[ValidationResult]:
    """Cross-validate each classifier in `names` on `splits`, skipping any that rejects `table`."""
    results = []
    for model in _create_models(names, options):
        try:
            results.append(cross_validate(model, table.features, table.labels, splits))
        except UnsupportedTableError as error:
            if not results and model.name == names[-1]:
                raise
            warn(f"{model.name} is skipped. {error}")
    return results


def make_folds(table: LabeledTable, fold_count: int | None) -> list[Split]:
    """Return `fold_count` stratified folds of `table`, or by default up to ten."""
    row_count = len(table.labels)
    if fold_count and fold_count > row_count:
        raise TableError(f"--folds must be at most the row count, {row_count:,}; got {fold_count}.")
    return make_stratified_folds(table.labels, fold_count or min(_DEFAULT_FOLD_COUNT, row_count))


def append_test_rows(table: LabeledTable, test: Table, warn: Warn) -> tuple[LabeledTable, Split]:
    """Return `table` followed by the labeled rows of `test`, and the split between the two."""
    test = drop_unlabeled_rows(test, table.target, warn)
    columns = tuple(c for c in table.features.columns if c.type is not ColumnType.IGNORED)
    parts = [encode_rows(columns, rows, warn).values for rows in (table.features, test)]
    spellings = {make_spelling_key(name): name for name in table.classes}
    test_labels = [
        cell if cell in table.classes else spellings.get(make_spelling_key(cell), cell)
        for cell in test.get_cells(table.target)
    ]
    if set(test_labels).isdisjoint(table.classes):
        raise TableError(f"{test.source} has none of the classes of the training table.")
    classes = (*table.classes, *sorted(set(test_labels) - set(table.classes)))
    labels = np.concatenate([table.labels, encode_labels(classes, test_labels)])
    split = Split(np.arange(len(table.labels)), np.arange(len(table.labels), len(labels)))
    return LabeledTable(table.target, classes, labels, Dataset(columns, np.vstack(parts))), split


def _create_models(names: Sequence[str], options: Options) -> list[AnyClassifier]:
    auto = AutoClassifier.name
    # An option that no model accepts is a user error, and must not be ignored silently.
    if auto not in names and (unused := options.keys() - list_options(names)):
        flag = min(unused).replace("_", "-")
        raise TableError(f"--{flag} does not apply to {' or '.join(names)}; omit it.")
    return [
        AutoClassifier(**options) if name == auto else create_classifier(name, options)
        for name in names
    ]
