"""Formats the results of the `table` commands, as records and as lines of text."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

import numpy as np

from spamfilter.cli.output.grids import format_confusion_matrix, format_grid
from spamfilter.evaluation.formatting import format_class_rows, format_percent
from spamfilter.evaluation.metrics import ClassScores, compute_class_scores, group_by_metric
from spamfilter.models.estimators import estimate_proportion
from spamfilter.models.probability import FloatArray
from spamfilter.tables.classifiers.base import TableClassifier
from spamfilter.tables.classifiers.selection import Trial, ValidationResult
from spamfilter.tables.labeled_table import LabeledTable
from spamfilter.text import format_count, make_printable

type Record = dict[str, Any]

_MAX_TABLE_ROWS = 100


def build_training_record(
    table: LabeledTable, model: TableClassifier, trials: list[Trial]
) -> Record:
    return build_model_record(model) | {
        "rows": len(table.labels),
        "columns": {column.name: column.type.value for column in table.features.columns},
        "comparison": list(map(asdict, trials)),
    }


def format_training(
    table: LabeledTable, model: TableClassifier, trials: list[Trial]
) -> Iterator[str]:
    yield _format_overview(table)
    yield from _format_columns(table)
    rows = [[t.model, f"{t.accuracy:.2%}", f"{t.log_loss:.4f}"] for t in trials if not t.obstacle]
    if rows:
        yield from format_grid([["cross-validation", "accuracy", "log loss"], *rows])
    yield from (f"Not {trial.model}: {trial.obstacle}" for trial in trials if trial.obstacle)
    yield f"\nModel: {make_printable(model.describe_model())}."


def build_evaluation_record(table: LabeledTable, result: ValidationResult) -> Record:
    low, high = _estimate_accuracy_interval(result)
    return {
        "model": result.model,
        "scored": int(result.confusion.sum()),
        "accuracy": result.accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "log_loss": result.log_loss,
        **group_by_metric(_score_classes(table, result)),
        "classes": list(table.classes),
        "confusion": result.confusion.tolist(),
        "picked": dict(result.selection_counts.most_common()),
    }


def format_evaluation(
    table: LabeledTable, fold_count: int, results: list[ValidationResult]
) -> Iterator[str]:
    yield _format_overview(table, "" if fold_count > 1 else " in both tables")
    method = f"in {fold_count} stratified folds" if fold_count > 1 else "of the test table"
    yield f"Scored {format_count(int(results[0].confusion.sum()), 'row')} {method}."
    yield from _format_columns(table)
    rows = [["model", "accuracy", "95% interval", "log loss"]]
    for result in results:
        interval = "–".join(map(format_percent, _estimate_accuracy_interval(result)))
        accuracy = format_percent(result.accuracy)
        rows.append([result.model, accuracy, interval, f"{result.log_loss:.4f}"])
    yield from format_grid(rows)
    yield "Log loss is the mean of −ln P(true class): 0 is perfect, and lower is better."
    for counts in filter(None, (result.selection_counts.most_common() for result in results)):
        selections = ", ".join(f"{name} {format_count(count, 'time')}" for name, count in counts)
        yield f"From the training rows alone, auto picked {selections}."
    if len(results) == 1:
        yield from format_grid(format_class_rows(_score_classes(table, results[0]), "rows"))
        yield from format_confusion_matrix(table.classes, results[0].confusion.tolist())


def build_model_record(model: TableClassifier) -> Record:
    return {
        "model": model.name,
        "target": model.target,
        "classes": model.classes.tolist(),
        "columns": {column.name: column.type.value for column in model.columns},
        "dependences": model.list_dependences(),
        "gaussians": [
            {
                "class": component.label,
                "weight": component.weight,
                "columns": model.continuous_names,
                "mean": component.mean.tolist(),
                "covariance": component.covariance.tolist(),
            }
            for component in model.list_components()
        ],
        "priors": _label_by_class(model, np.exp(model.get_log_prior())),
        "cuts": {name: points.tolist() for name, points in model.discretizer.get_cuts().items()},
    }


def build_table_records(model: TableClassifier) -> list[Record]:
    """Return a record for each conditional table of `model`, with one row for each condition."""
    return [
        {
            "column": table.column,
            "parent": table.parent,
            "rows": [
                {"given": given, "state": state, "probabilities": _label_by_class(model, row)}
                for given, state, row in table.iterate_rows()
            ],
        }
        for table in model.list_tables()
    ]


def format_model(model: TableClassifier) -> Iterator[str]:
    yield make_printable(f"Model: {model.describe_model()}.")
    yield make_printable(f"It predicts {model.target}: {', '.join(map(str, model.classes))}.")
    details = model.describe_columns()
    entries = zip(model.columns, *details.values(), strict=True)
    rows = [[column.name, column.type.value, *values] for column, *values in entries]
    yield from format_grid([["column", "kind", *details], *rows])
    yield from _format_probabilities(model)
    names = model.continuous_names
    for component in model.list_components():
        yield "\n" + make_printable(f"Class {component.label}, weight {component.weight:.5f}:")
        moments = zip(names, np.column_stack([component.mean, component.covariance]), strict=True)
        rows = [[name, *(f"{value:.6g}" for value in values)] for name, values in moments]
        is_full = component.covariance.ndim == 2
        header = [f"cov {name}" for name in names] if is_full else ["variance"]
        yield from filter(None, format_grid([["", "mean", *header], *rows]))


def _format_probabilities(model: TableClassifier) -> Iterator[str]:
    def format_row(name: str, probabilities: FloatArray) -> list[str]:
        return [name, *(f"{probability:.4f}" for probability in probabilities)]

    classes, target = list(map(str, model.classes)), model.target
    prior_row = format_row(f"P({target})", np.exp(model.get_log_prior()))
    yield from format_grid([["prior", *classes], prior_row])
    if cuts := model.discretizer.get_cuts():
        yield "\nCut points:"
    for name, points in cuts.items():
        values = ", ".join(f"{point:g}" for point in points) or "none; no cut predicts the class"
        yield make_printable(f"  {name}: {values}")
    for table in model.list_tables():
        title = f"P({table.column} | {f'{table.parent}, ' if table.parent else ''}{target})"
        rows = [
            format_row(state if given is None else f"{state} | {given}", row)
            for given, state, row in islice(table.iterate_rows(), _MAX_TABLE_ROWS + 1)
        ]
        yield from format_grid([[title, *classes], *rows[:_MAX_TABLE_ROWS]], max_width=60)
        if len(rows) > _MAX_TABLE_ROWS:
            yield "… --format jsonl lists every row."


def _label_by_class(model: TableClassifier, values: FloatArray) -> dict[str, float]:
    return dict(zip(map(str, model.classes), values.tolist(), strict=True))


def _estimate_accuracy_interval(result: ValidationResult) -> tuple[float, float]:
    return estimate_proportion(int(result.confusion.trace()), int(result.confusion.sum())).interval


def _score_classes(table: LabeledTable, result: ValidationResult) -> dict[str, ClassScores]:
    return dict(zip(table.classes, compute_class_scores(result.confusion), strict=True))


def _format_overview(table: LabeledTable, scope: str = "") -> str:
    rows = format_count(len(table.labels), "row")
    return make_printable(f"{rows}{scope}, with {len(table.classes):,} classes in {table.target}.")


def _format_columns(table: LabeledTable) -> Iterator[str]:
    rows = [["column", "kind", "distinct", "missing"]]
    for column, values in zip(table.features.columns, table.features.values.T, strict=True):
        observed = values[~np.isnan(values)]
        counts = f"{len(np.unique(observed)):,}", f"{len(values) - len(observed):,}"
        rows.append([column.name, column.type.value, *(counts if len(observed) else ("-", "-"))])
    return format_grid(rows)
