"""Typed columns, and the array of encoded values that every classifier works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.cleaning import make_spelling_key


class ColumnType(StrEnum):
    CATEGORICAL = "categorical"
    ORDINAL = "ordinal"  # a few recurring numbers: discrete to every classifier but the mixture
    NUMERIC = "numeric"
    IGNORED = "ignored"


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    categories: tuple[str, ...] = ()

    def encode_categories(self, cells: Sequence[str]) -> list[float]:
        """Return the category index of each of `cells`, or NaN if it is unknown."""
        # Case is ignored unless there is an exact match: spreadsheets turn true into TRUE.
        codes = {make_spelling_key(category): code for code, category in enumerate(self.categories)}
        codes |= {category: code for code, category in enumerate(self.categories)}
        return [codes.get(cell, codes.get(make_spelling_key(cell), np.nan)) for cell in cells]


@dataclass(frozen=True)
class Dataset:
    columns: tuple[Column, ...]
    values: FloatArray  # (rows, columns): a number or a category index, and NaN where missing

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: IndexArray) -> Dataset:
        return Dataset(self.columns, self.values[rows])

    def drop_unused(self) -> Dataset:
        """Return the dataset without ignored columns and without categories that no row has."""
        columns = []
        for column, values in zip(self.columns, self.values.T, strict=True):
            if column.type is ColumnType.CATEGORICAL:
                used = np.flatnonzero(np.bincount(values[~np.isnan(values)].astype(np.intp)))
                categories = tuple(column.categories[code] for code in used)
                columns.append(replace(column, categories=categories))
            elif column.type is not ColumnType.IGNORED:
                columns.append(column)
        return self.recode_columns(tuple(columns))

    def recode_columns(self, columns: tuple[Column, ...]) -> Dataset:
        """Return the same rows encoded for `columns`. An unknown category becomes missing."""
        if columns == self.columns:
            return self
        old_indices = {column.name: index for index, column in enumerate(self.columns)}
        values = self.values[:, [old_indices[column.name] for column in columns]]
        for index, column in enumerate(columns):
            old_categories = self.columns[old_indices[column.name]].categories
            if old_categories != column.categories:
                codes = np.array([*column.encode_categories(old_categories), np.nan])
                values[:, index] = codes[np.nan_to_num(values[:, index], nan=-1).astype(np.intp)]
        return Dataset(columns, values)
