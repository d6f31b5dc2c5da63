"""Encodes cells as a `Dataset`, with column types that are specified or inferred."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from spamfilter.fileio.cells import DASHES, MISSING_VALUES, find_missing_values
from spamfilter.models.probability import FloatArray
from spamfilter.progress import Warn
from spamfilter.tables.cleaning import is_unique_text
from spamfilter.tables.dataset import Column, ColumnType, Dataset
from spamfilter.tables.input_conversion import convert_to_array, convert_to_table
from spamfilter.tables.number_parsing import NumberParser
from spamfilter.tables.table import Table, TableError
from spamfilter.text import quote_value, quote_values

_MAX_ORDINAL_LEVELS = 20
_MIN_ROWS_PER_LEVEL = 10

type ColumnTypes = Mapping[str, ColumnType | str]
type _Codes = Mapping[str, float | None]  # by cell; None for an invalid number


def build_dataset(rows: Any, column_types: ColumnTypes | None = None) -> Dataset:
    """Encode `rows`, inferring the type of each column that `column_types` does not name."""
    if isinstance(rows, Dataset):
        return rows
    rows = convert_to_array(rows)
    if not column_types and _is_float_matrix(rows):
        names = map(str, range(rows.shape[1]))
        return _wrap_matrix(tuple(Column(name, ColumnType.NUMERIC) for name in names), rows)
    table = convert_to_table(rows)
    types = {
        table.resolve_name(str(name)): ColumnType(text)
        for name, text in (column_types or {}).items()
    }
    parser = NumberParser(table)
    values = np.full((len(table), len(table.columns)), np.nan, order="F")
    columns = []
    for index, (name, cells) in enumerate(table.columns.items()):
        all_counts = Counter(cells)
        missing_values = find_missing_values(all_counts)
        if types.get(name) in (ColumnType.NUMERIC, ColumnType.ORDINAL):
            missing_values |= DASHES
        counts = {cell: count for cell, count in all_counts.items() if cell not in missing_values}
        is_text = types.get(name) in (ColumnType.CATEGORICAL, ColumnType.IGNORED)
        codes: _Codes = {} if is_text else parser.parse_column(name, counts)
        column = Column(name, types.get(name) or _infer_type(counts, codes))
        if column.type is ColumnType.CATEGORICAL:
            column = Column(name, column.type, tuple(sorted(counts)))
            codes = {category: code for code, category in enumerate(column.categories)}
        if column.type is not ColumnType.IGNORED:
            remedy = "correct it, leave it empty, or declare the column categorical"
            values[:, index] = _encode_column(table, name, codes, remedy)
        columns.append(column)
    return Dataset(tuple(columns), values)


def encode_rows(columns: tuple[Column, ...], rows: Any, warn: Warn | None = None) -> Dataset:
    """Encode `rows` for a model's `columns`, matched by name. `warn` gets unknown categories."""
    if isinstance(rows, Dataset):
        return rows.recode_columns(columns)
    is_numeric = _is_float_matrix(rows) and not any(column.categories for column in columns)
    if is_numeric and rows.shape[1] == len(columns):
        return _wrap_matrix(columns, rows)
    table = convert_to_table(rows)
    parser = NumberParser(table)
    values = np.empty((len(table), len(columns)), order="F")
    for index, column in enumerate(columns):
        missing_values = MISSING_VALUES | DASHES.difference(column.categories)
        cells = [c for c in dict.fromkeys(table.get_cells(column.name)) if c not in missing_values]
        if column.type is ColumnType.CATEGORICAL:
            category_codes = column.encode_categories(cells)
            codes: _Codes = dict(zip(cells, category_codes, strict=True))
            if warn and (unknown := list(compress(cells, np.isnan(category_codes)))):
                location = table.format_location(column.name, unknown[0])
                warn(f"{location}: unknown categories count as missing: {quote_values(unknown)}.")
        else:
            codes = parser.parse_column(column.name, cells)
        values[:, index] = _encode_column(table, column.name, codes, "correct it or leave it empty")
    return Dataset(columns, values)


def _infer_type(cell_counts: Mapping[str, int], numbers: _Codes) -> ColumnType:
    if not (row_count := sum(cell_counts.values())):
        return ColumnType.IGNORED
    levels = {number for number in numbers.values() if number is not None}
    text_counts = [cell_counts[cell] for cell, number in numbers.items() if number is None]
    # Rare text among numbers is a typo, and a single text value among many numbers is a custom
    # marker of missing values. Encoding the column as numbers reports either as an error.
    has_typo = len(levels) >= 5 and sum(text_counts) <= row_count / 10
    has_marker = len(levels) > _MAX_ORDINAL_LEVELS and len(text_counts) == 1
    if text_counts and not (has_typo or has_marker):
        return ColumnType.IGNORED if is_unique_text(cell_counts) else ColumnType.CATEGORICAL
    max_levels = min(_MAX_ORDINAL_LEVELS, row_count / _MIN_ROWS_PER_LEVEL)
    is_ordinal = levels <= {0, 1} or (len(levels) <= max_levels and not any(n % 1 for n in levels))
    return ColumnType.ORDINAL if is_ordinal else ColumnType.NUMERIC


def _encode_column(table: Table, name: str, codes: _Codes, remedy: str) -> FloatArray:
    for cell, code in codes.items():
        if code is None:
            location = table.format_location(name, cell)
            raise TableError(f"{location}: {quote_value(cell)} is not a valid number; {remedy}.")
    codes = {**dict.fromkeys(MISSING_VALUES | DASHES, np.nan), **codes}
    return np.fromiter(map(codes.__getitem__, table.get_cells(name)), float, len(table))


def _is_float_matrix(rows: Any) -> bool:
    return isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind == "f"


def _wrap_matrix(columns: tuple[Column, ...], matrix: FloatArray) -> Dataset:
    if np.isinf(matrix).any():
        row, column = np.argwhere(np.isinf(matrix))[0]
        raise TableError(f"rows[{row}, {column}] is infinite (inf); use NaN for a missing value.")
    return Dataset(columns, matrix.astype(np.float64, copy=False))
