"""A sparse matrix of zeros and ones, which takes half the memory of scipy's: it has no values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.models.sparse import CSRMatrix, SparseMatrix

type MapFunction = Callable[..., Iterable[Any]]  # `map`, or an executor's

# Operations take a block of rows at a time, so that their temporary arrays stay in the cache.
_BLOCK_ENTRIES, _BLOCK_ROWS = 2**19, 2**15


class _Block(NamedTuple):
    rows: slice
    matrix: CSRMatrix
    transposed: SparseMatrix


@dataclass(frozen=True)
class BinaryMatrix:
    """Row r is 1 in the columns `indices[indptr[r]:indptr[r + 1]]`.

    Products apply `map_blocks` to the blocks. Their results do not depend on it.
    """

    indices: NDArray[np.int32]
    indptr: NDArray[np.int32]
    column_count: int
    map_blocks: MapFunction = map

    @property
    def row_count(self) -> int:
        return len(self.indptr) - 1

    def take_rows(self, rows: IndexArray) -> BinaryMatrix:
        taken = self._convert_pattern()[rows]
        return replace(self, indices=taken.indices, indptr=taken.indptr)

    def take_columns(self, columns: IndexArray) -> BinaryMatrix:
        """Return the matrix of the ascending `columns`."""
        if len(columns) == self.column_count:
            return self
        new_columns = np.full(self.column_count, -1, np.int32)
        new_columns[columns] = np.arange(len(columns))
        # Pages that are never written take no memory.
        indices, indptr = np.empty_like(self.indices), np.zeros_like(self.indptr)
        for rows, block, _ in self._blocks:
            block_indices, start = new_columns.take(block.indices), indptr[rows.start]
            kept = np.flatnonzero(block_indices >= 0)
            indices[start : start + len(kept)] = block_indices.take(kept)
            indptr[rows.start : rows.stop + 1] = start + kept.searchsorted(block.indptr)
        return BinaryMatrix(indices[: indptr[-1]], indptr, len(columns), self.map_blocks)

    def transpose(self) -> BinaryMatrix:
        by_column = self._convert_pattern().tocsc()
        return BinaryMatrix(by_column.indices, by_column.indptr, self.row_count, self.map_blocks)

    def multiply(self, factors: FloatArray) -> FloatArray:
        """Return `matrix @ factors` in single precision."""
        factors = np.ascontiguousarray(factors, np.float32)
        return np.concatenate(list(self._apply(lambda block: block.matrix @ factors)))

    def multiply_gram(self, row_weights: FloatArray, factors: FloatArray) -> FloatArray:
        """Return `matrix.T @ (row_weights * (matrix @ factors))` in single precision."""
        factors = np.ascontiguousarray(factors, np.float32)

        def multiply_block(block: _Block) -> FloatArray:
            product = block.matrix @ factors
            product *= row_weights[block.rows]
            return np.asarray(block.transposed @ product)

        return reduce(np.add, self._apply(multiply_block))

    def separate_classes(self, labels: IndexArray, class_count: int) -> BinaryMatrix:
        """Return the matrix with each row r moved right by `labels[r] * column_count` columns."""
        indices = (labels * self.column_count).astype(np.int32).repeat(np.diff(self.indptr))
        indices += self.indices
        return replace(self, indices=indices, column_count=class_count * self.column_count)

    def count_by_class(self, labels: IndexArray, class_count: int) -> FloatArray:
        """Return the (classes, columns) sums of the rows of each class in `labels`."""
        counts = np.zeros(class_count * self.column_count, np.float32)
        for rows, block, _ in self._blocks:
            offsets = (labels[rows] * self.column_count).repeat(np.diff(block.indptr))
            np.add.at(counts, offsets + block.indices, np.float32(1))
        return counts.reshape(class_count, self.column_count)

    def _convert_pattern(self) -> CSRMatrix:
        """scipy needs values to rearrange, and zeros that are only read take no memory."""
        return self._convert_rows(0, self.row_count, np.zeros(len(self.indices), np.int8))

    def _convert_rows(self, start: int, end: int, values: NDArray[Any]) -> CSRMatrix:
        """Return the rows from `start` to `end` with the first `values`, without copying either."""
        indptr = self.indptr[start : end + 1]
        indices = self.indices[indptr[0] : indptr[-1]]
        matrix = scipy.sparse.csr_array((end - start, self.column_count))
        _share_arrays(matrix, values[: len(indices)], indices, indptr - indptr[0])
        return matrix

    def _apply(self, function: Callable[[_Block], FloatArray]) -> Iterable[FloatArray]:
        return (self.map_blocks if len(self._blocks) > 1 else map)(function, self._blocks)

    @cached_property
    def _blocks(self) -> list[_Block]:
        """Consecutive rows as scipy matrices, which share one array of ones as their values."""
        starts = self.indptr.searchsorted(np.arange(0, self.indptr[-1], _BLOCK_ENTRIES)).tolist()
        edges = [*sorted({0, *starts, *range(0, self.row_count, _BLOCK_ROWS)}), self.row_count]
        ones = _get_ones(int(np.diff(self.indptr[edges]).max()).bit_length())
        blocks = []
        for start, end in pairwise(edges):
            block = self._convert_rows(start, end, ones)
            transposed = scipy.sparse.csc_array(block.shape[::-1])
            _share_arrays(transposed, block.data, block.indices, block.indptr)
            blocks.append(_Block(slice(start, end), block, transposed))
        return blocks


@cache
def _get_ones(exponent: int) -> FloatArray:
    return np.ones(2**exponent, np.float32)


def _share_arrays(matrix: SparseMatrix, *arrays: NDArray[Any]) -> None:
    """Fill `matrix` without copying `arrays`, which scipy's constructors do if they are slices."""
    matrix.data, matrix.indices, matrix.indptr = arrays
