"""A table split into its target column and its feature columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from spamfilter.fileio.cells import find_missing_values
from spamfilter.models.probability import IndexArray
from spamfilter.progress import Warn
from spamfilter.tables.classifiers.base import MAX_CLASSES
from spamfilter.tables.cleaning import find_identifier_columns, merge_spellings
from spamfilter.tables.dataset import ColumnType, Dataset
from spamfilter.tables.encoding import ColumnTypes, build_dataset
from spamfilter.tables.table import Table, TableError
from spamfilter.text import quote_value


@dataclass(frozen=True)
class LabeledTable:
    target: str
    classes: tuple[str, ...]
    labels: IndexArray  # indices into `classes`
    features: Dataset


def build_labeled_table(
    table: Table, target: str, types: ColumnTypes, warn: Warn, case_sensitive: bool = False
) -> LabeledTable:
    """Encode `table` with the classes in the column `target`. `types` overrides column types."""
    target = table.resolve_name(target)
    types = {table.resolve_name(name): column_type for name, column_type in types.items()}
    location = f"{table.source}, column {quote_value(target)}"
    if target in types:
        raise TableError(f"{location} is the target, so it cannot be {types[target]}.")
    table = drop_unlabeled_rows(table, target, warn)
    used_names = [name for name in table.columns if types.get(name) != ColumnType.IGNORED]
    table = merge_spellings(table, warn, used_names, case_sensitive)
    classes = tuple(sorted(set(table.get_cells(target))))
    if len(classes) < 2:
        raise TableError(f"{location} has only {quote_value(*classes)}; a model needs two classes.")
    if len(classes) > MAX_CLASSES:
        count = f"{len(classes):,} classes, and the limit is {MAX_CLASSES:,}"
        raise TableError(f"{location} has {count}; is it the intended target?")
    columns = {name: cells for name, cells in table.columns.items() if name != target}
    if len(columns) > 1:
        identifiers = columns.keys() & find_identifier_columns(table)
        types = {**dict.fromkeys(identifiers, ColumnType.IGNORED), **types}
    features = build_dataset(replace(table, columns=columns), types)
    if all(column.type is ColumnType.IGNORED for column in features.columns):
        raise TableError(f"{table.source} has no column to learn {quote_value(target)} from.")
    _warn_of_near_duplicates(table, target, classes, warn)
    for column in features.columns:
        _warn_of_near_duplicates(table, column.name, column.categories, warn)
    return LabeledTable(target, classes, encode_labels(classes, table.get_cells(target)), features)


def drop_unlabeled_rows(table: Table, target: str, warn: Warn) -> Table:
    """Return `table` without the rows whose `target` is missing, and `warn` if there are any."""
    missing_values = find_missing_values(set(table.get_cells(target)))
    has_label = [cell not in missing_values for cell in table.get_cells(target)]
    if not any(has_label):
        raise TableError(f"{table.source} has no row with a class in column {quote_value(target)}.")
    if all(has_label):
        return table
    location = table.format_location(target, table.get_cells(target)[has_label.index(False)])
    warn(f"{location}: no class label; unlabeled rows skipped: {has_label.count(False):,}.")
    return table.select_rows(has_label)


def encode_labels(classes: Sequence[str], cells: Sequence[str]) -> IndexArray:
    """Return the index in `classes` of each of `cells`."""
    indices = {name: index for index, name in enumerate(classes)}
    return np.array([indices[cell] for cell in cells], np.intp)


def _warn_of_near_duplicates(table: Table, name: str, values: Sequence[str], warn: Warn) -> None:
    """Warn of the first two `values` that differ only in case, width or a trailing period."""
    spellings: dict[str, str] = {}
    for value in values:
        first = spellings.setdefault(normalize("NFKC", value).casefold().rstrip("."), value)
        if first != value:
            rare, common = sorted((first, value), key=table.get_cells(name).count)
            problem = f"{quote_value(rare)} is counted separately from {quote_value(common)}"
            warn(f"{table.format_location(name, rare)}: {problem}; is it a typo?")
            return
