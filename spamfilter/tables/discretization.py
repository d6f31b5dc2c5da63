"""Maps columns to discrete states, binning numbers by Fayyad and Irani's supervised MDL method."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.dataset import Column, ColumnType


class Discretizer:
    """Bins each of `columns` at its ascending `cuts`. A value on a cut is in the lower bin."""

    def __init__(self, columns: Sequence[Column], cuts: Sequence[FloatArray]) -> None:
        self.columns = columns
        self.cuts = cuts
        pairs = zip(columns, cuts, strict=True)
        counts = [len(column.categories) or len(points) + 1 for column, points in pairs]
        self.state_counts: IndexArray = np.array(counts, np.intp)

    @classmethod
    def fit(cls, columns: Sequence[Column], values: FloatArray, labels: IndexArray) -> Discretizer:
        """Learn the cuts of `columns` from (rows, columns) `values` and `labels`."""
        cuts = []
        for column, cells in zip(columns, values.T, strict=True):
            observed = ~np.isnan(cells)
            if column.type is ColumnType.NUMERIC:
                cuts.append(find_mdl_cuts(cells[observed], labels[observed]))
            elif column.type is ColumnType.ORDINAL:
                cuts.append(_compute_midpoints(np.unique(cells[observed])))
            else:
                cuts.append(np.empty(0))
        return cls(columns, cuts)

    def get_cuts(self) -> dict[str, FloatArray]:
        """Return the cut points of each column that is not categorical, by name."""
        pairs = zip(self.columns, self.cuts, strict=True)
        return {column.name: points for column, points in pairs if not column.categories}

    def list_states(self, index: int) -> list[str]:
        """Return the categories or the intervals of the column at `index`."""
        if categories := self.columns[index].categories:
            return list(categories)
        if not (points := [f"{point:g}" for point in self.cuts[index]]):
            return ["any"]
        intervals = (f"({low}, {high}]" for low, high in pairwise(points))
        return [f"≤ {points[0]}", *intervals, f"> {points[-1]}"]

    def transform(self, values: FloatArray) -> IndexArray:
        """Return the (columns, rows) states of `values`. NaN gets the state after the last."""
        states = np.empty(values.shape[::-1], np.intp)
        for index, cells in enumerate(values.T):
            bins = cells if self.columns[index].categories else self.cuts[index].searchsorted(cells)
            states[index] = np.where(np.isnan(cells), self.state_counts[index], bins)
        return states


def find_mdl_cuts(values: FloatArray, labels: IndexArray) -> FloatArray:
    """Return the cuts of `values` that recursively minimize the entropy of `labels`, under MDL."""
    levels, level_indices = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return np.empty(0)
    class_count = labels.max() + 1
    counts = np.bincount(labels * len(levels) + level_indices, minlength=class_count * len(levels))
    cumulative = np.zeros((class_count, len(levels) + 1), np.intp)  # rows below each level
    np.cumsum(counts.reshape(class_count, -1), axis=1, out=cumulative[:, 1:])
    integers = np.arange(len(values) + 1.0)
    n_log_n = integers * np.log2(np.maximum(integers, 1))

    cut_indices = []
    spans = [(0, len(levels))]
    while spans:
        start, end = spans.pop()
        if end - start > 1 and (offset := _find_best_cut(cumulative[:, start : end + 1], n_log_n)):
            cut_indices.append(start + offset)
            spans += [(start, start + offset), (start + offset, end)]
    return _compute_midpoints(levels)[np.array(sorted(cut_indices), np.intp) - 1]


def _find_best_cut(cumulative: IndexArray, n_log_n: FloatArray) -> int | None:
    """Return the number of levels left of the best cut, or None if the MDL criterion rejects it."""

    def count_bits(counts: IndexArray) -> Any:  # rows × entropy
        return n_log_n[counts.sum(axis=0)] - n_log_n[counts].sum(axis=0)

    first, inner, last = cumulative[:, :1], cumulative[:, 1:-1], cumulative[:, -1:]
    lefts, rights = inner - first, last - inner
    best = int((count_bits(lefts) + count_bits(rights)).argmin())
    parts = np.column_stack([last - first, lefts[:, best], rights[:, best]])
    bits, row_counts, class_counts = count_bits(parts), parts.sum(axis=0), (parts > 0).sum(axis=0)
    total, left, right = class_counts * bits / row_counts
    cost = math.log2(int(row_counts[0] - 1) * (3 ** int(class_counts[0]) - 2))
    return best + 1 if bits[0] - bits[1] - bits[2] > cost - (total - left - right) else None


def _compute_midpoints(levels: FloatArray) -> FloatArray:
    return np.asarray((levels[:-1] + levels[1:]) / 2)
