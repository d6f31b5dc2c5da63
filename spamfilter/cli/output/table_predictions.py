"""Formats the results of `table predict`, as records and as lines of text."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from math import exp, log
from typing import Any

from spamfilter.cli.output.grids import format_grid
from spamfilter.cli.output.records import add_kept_columns
from spamfilter.progress import Warn
from spamfilter.tables.classifiers.base import TableClassifier
from spamfilter.tables.encoding import encode_rows
from spamfilter.tables.explanation import compute_factors
from spamfilter.tables.table import Table
from spamfilter.text import make_printable

type Record = dict[str, Any]

_MAX_LISTED_CONDITIONS = 2
_LOG_ZERO = log(1e-250)  # below it, a discrete likelihood is an unsmoothed zero
_MAX_CELL_WIDTH = 60


def build_prediction_records(
    model: TableClassifier, table: Table, kept_names: Sequence[str], explains: bool, warn: Warn
) -> Iterator[Record]:
    """Yield a record for each row of `table`, with the cells in the columns `kept_names`."""
    kept_columns = {name: table.columns[name] for name in kept_names}
    data, classes = encode_rows(model.columns, table, warn), list(map(str, model.classes))
    factors = compute_factors(model, data) if explains else []
    prior = dict(zip(classes, model.get_log_prior().tolist(), strict=True))
    for index, row in enumerate(model.predict_proba(data)):
        by_class = dict(zip(classes, row.tolist(), strict=True))
        record = {"position": index + 1, "label": classes[row.argmax()], "probabilities": by_class}
        if explains:
            record["log_prior"] = prior
            record["factors"] = [
                {
                    "column": factor.column,
                    "value": table.get_cells(factor.column)[index],
                    "given": factor.given,
                    "log_likelihoods": dict(
                        zip(classes, factor.log_likelihoods[index].tolist(), strict=True)
                    ),
                }
                for factor in factors
                if factor.is_observed[index]
            ]
        yield add_kept_columns(record, {name: cells[index] for name, cells in kept_columns.items()})


def format_predictions(records: Iterator[Record], kept_names: Sequence[str]) -> Iterator[str]:
    rows = [["#", "label", "probability", *kept_names]]
    for record in records:
        probability = record["probabilities"][record["label"]]
        kept_cells = _get_kept_cells(record, kept_names)
        rows.append([str(record["position"]), record["label"], f"{probability:.4f}", *kept_cells])
    yield from format_grid(rows)


def format_explanations(
    model: TableClassifier, records: Iterator[Record], kept_names: Sequence[str]
) -> Iterator[str]:
    """Yield each row's prior and likelihoods, their product, and its normalization."""
    target = model.target
    for record in records:
        kept = "".join(f", {cell}" for cell in _get_kept_cells(record, kept_names))
        yield "\n" + make_printable(f"Row {record['position']}{kept}: {record['label']}")
        terms = [(f"  P({target})", list(record["log_prior"].values()))]
        for factor in record["factors"]:
            given = factor["given"]
            given = given if len(given) <= _MAX_LISTED_CONDITIONS else ["columns above"]
            symbol = "p" if factor["column"] in model.continuous_names else "P"
            event = f"{factor['column']} = {factor['value']} | {', '.join([*given, target])}"
            terms.append((f"× {symbol}({event})", list(factor["log_likelihoods"].values())))
        terms.append(("= product", list(map(sum, zip(*(logs for _, logs in terms), strict=True)))))
        rows = [[name, *map(_format_likelihood, logs)] for name, logs in terms]
        posterior = [f"{probability:.4f}" for probability in record["probabilities"].values()]
        rows = [["", *record["probabilities"]], *rows, ["  product / sum of products", *posterior]]
        yield from filter(None, format_grid(rows, max_width=_MAX_CELL_WIDTH))
    if model.continuous_names:
        yield "\np is a probability density, which may exceed 1."


def _get_kept_cells(record: Record, kept_names: Sequence[str]) -> list[str]:
    return list(record.values())[len(record) - len(kept_names) :]


def _format_likelihood(log_value: float) -> str:
    if abs(log_value) < -_LOG_ZERO:
        return f"{exp(log_value):.4g}"
    return "0" if log_value < 0 else f"{Decimal(log_value).exp():.4g}"
