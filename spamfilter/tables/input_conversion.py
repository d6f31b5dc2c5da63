"""Converts Python data structures to columns of cells."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from spamfilter.fileio.cells import convert_to_text
from spamfilter.models.validation import validate_column_count, validate_matrix
from spamfilter.tables.table import Table, TableError

INPUT_TAGS = {"allow_nan": True, "string": True}
INVALID_SHAPE_MESSAGE = "Give rows of equal length, or one or more named columns of equal length."


def convert_to_table(rows: Any) -> Table:
    """Return `rows`, a `Table` or any input of `convert_to_columns`, as a `Table`."""
    if isinstance(rows, Table):
        return rows
    if not (columns := convert_to_columns(rows)):
        raise TableError(INVALID_SHAPE_MESSAGE)
    for name, cells in columns.items():
        columns[name] = [c if type(c) is str else convert_to_text(c) or "" for c in cells]
    return Table(columns, range(len(cells)))


def convert_to_columns(data: Any, format_name: Callable[[int], str] = str) -> dict[str, list[Any]]:
    """Return the columns of `data`: a mapping, a data frame, or rows as mappings or sequences.

    `format_name` names a column from its index. The result is empty if the shape is invalid.
    """
    columns = {}
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        names = data if isinstance(data, Mapping) else data.columns
        columns = {str(name): list(data[name]) for name in names}
    elif isinstance(data, Sequence) and data and isinstance(data[0], Mapping):
        names = dict.fromkeys(name for row in data for name in row)
        columns = {str(name): [row.get(name) for row in data] for name in names}
    elif (matrix := np.asarray(data, dtype=object)).ndim == 2:
        columns = {format_name(index): cells for index, cells in enumerate(matrix.T.tolist())}
    return columns if len(set(map(len, columns.values()))) == 1 else {}


def name_columns(model: object, rows: Any, names: Sequence[str]) -> Any:
    """Return `rows`, with the column `names` that `model` was fitted to if it has none itself."""
    if not isinstance(rows := convert_to_array(rows), np.ndarray):
        return rows
    validate_column_count(model, rows.shape[1], len(names))
    is_default = all(name == str(index) for index, name in enumerate(names))
    return rows if is_default else dict(zip(names, rows.T, strict=True))


def convert_to_array(data: Any) -> Any:
    """Return `data` as a validated matrix if its columns have no names, and otherwise unchanged."""
    if hasattr(data, "nnz"):
        raise TableError("A sparse matrix is not supported; use MultinomialNB, or toarray().")
    if hasattr(data, "columns") or isinstance(data, Mapping):
        return data
    if isinstance(data, Sequence) and data and isinstance(data[0], Mapping):
        return data
    matrix = np.asarray(data, dtype=None if hasattr(data, "__array__") else object)
    if isinstance(data, Sequence) and matrix.ndim != 2:
        raise TableError(INVALID_SHAPE_MESSAGE)
    validate_matrix(matrix)
    return matrix
