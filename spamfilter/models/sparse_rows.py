"""Rows of weights that are mostly zero. Scoring must not import scipy, which is slow to load."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.models.probability import FloatArray, IndexArray


class SparseRows(NamedTuple):
    """Row r has `values[i]` in `columns[i]`, for each i from `indptr[r]` to `indptr[r + 1]`."""

    values: FloatArray
    columns: NDArray[np.unsignedinteger]
    indptr: NDArray[np.int32]

    def sum_rows(
        self, rows: NDArray[np.integer], groups: IndexArray, shape: tuple[int, int]
    ) -> FloatArray:
        """Return an array of `shape` whose row g is the sum of the `rows` where `groups` is g."""
        starts = self.indptr.take(rows)
        lengths = self.indptr.take(rows + 1) - starts
        entries = (starts - lengths.cumsum() + lengths).repeat(lengths)
        entries += np.arange(len(entries))
        cells = (groups * shape[1]).repeat(lengths) + self.columns.take(entries)
        sums = np.bincount(cells, self.values.take(entries), shape[0] * shape[1])
        return sums.astype(float, copy=False).reshape(shape)
