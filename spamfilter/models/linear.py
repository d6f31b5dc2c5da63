"""The table of weights that every text model compiles to."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.models.sparse_rows import SparseRows

if TYPE_CHECKING:
    from spamfilter.models.sparse import CSRMatrix

type Block = Any  # (terms, classes) weights, as an array or a sparse array, or a (terms,) column

MIN_SPARSE_CLASSES = 9  # with fewer, a dense table is about as small
_CACHE_BYTES = 2**19
_MIN_DENSITY = 0.25  # rows with fewer weights are both smaller and faster as `SparseRows`


class LinearFit(NamedTuple):
    """The result of fitting a text model."""

    blocks: list[Block]  # as `LinearModel.from_blocks` takes them
    bias: FloatArray  # (classes,)
    held_out_scores: FloatArray | None  # of the concatenated folds; None if not needed
    predictions: IndexArray | None = None  # of the training set, unless every label is overridden


class LinearModel(NamedTuple):
    """Weights relative to the first class, so that a term has one fewer than there are classes.

    For naive Bayes, a row is those weights. The fused model divides them by the square root of the
    view's size, and appends groups of weights and a square: a group's sum is divided by the square
    root of the sum of its squares. The last column is 1 if the term is common, and 0 otherwise.

    A model of sparse blocks keeps the first class's weights, since subtracting them would fill the
    rows. Its `table` has only the first terms, which are the most frequent, and `tail` the others.
    """

    table: FloatArray  # (terms + 1, width); the last row, for unknown terms, is zero
    bias: FloatArray  # (classes - 1,)
    tail: SparseRows | None = None  # from the last row of `table`, to the row for unknown terms

    @classmethod
    def from_blocks(cls, blocks: list[Block], bias: FloatArray) -> LinearModel:
        """Build the table from `blocks`, each (terms, classes) weights or a (terms,) column."""
        if not isinstance(blocks[0], np.ndarray):
            table, tail = _split_rows(_stack_sparse_blocks(blocks))
            return cls(table, bias[1:] - bias[0], tail)
        widths = [len(bias) - 1 if block.ndim == 2 else 1 for block in blocks]
        table = np.zeros((len(blocks[0]) + 1, sum(widths)), blocks[0].dtype)
        for block, part in zip(blocks, np.hsplit(table[:-1], np.cumsum(widths)), strict=False):
            part[:] = block[:, 1:] - block[:, :1] if block.ndim == 2 else block[:, None]
        return cls(table, bias[1:] - bias[0])

    def to_blocks(self, term_count: int) -> list[Block]:
        """Invert `from_blocks` for a fused model, with zeros for new terms up to `term_count`."""
        rows: Block = self.table[:-1]
        if tail := self.tail:
            from scipy import sparse

            shape = (len(tail.indptr) - 1, rows.shape[1])
            tail_rows = sparse.csr_array((tail.values.astype(np.float32), *tail[1:]), shape)
            rows = sparse.vstack([sparse.csr_array(rows), tail_rows], format="csr").tocsc()
            rows.resize((term_count, shape[1]))
        else:
            rows = np.pad(rows, ((0, term_count - len(rows)), (0, 0)))

        def get_weights(end: int) -> Block:
            weights = rows[:, end - self._weight_count : end]
            return weights if tail else np.pad(weights, ((0, 0), (1, 0)))

        def get_column(index: int) -> FloatArray:
            return np.asarray(rows[:, index].toarray() if tail else rows[:, index])

        blocks = [get_weights(self._weight_count)]
        for column in self._square_columns:
            blocks += [get_weights(column), get_column(column)]
        return [*blocks, get_column(-1)]

    def densify(self) -> LinearModel:
        """Return the same model without a `tail`."""
        if not self.tail:
            return self
        blocks = self.to_blocks(len(self.table) + len(self.tail.indptr) - 3)
        return self.from_blocks([b.toarray() if b.ndim == 2 else b for b in blocks], self.prior)

    def gather_rows(self, term_ids: NDArray[np.integer], counts: IndexArray | None) -> FloatArray:
        """Return the rows for `term_ids`, with the weights multiplied by `counts`."""
        rows: FloatArray = self.table.take(term_ids, axis=0, mode="clip")
        if self.tail:
            indices = np.flatnonzero(term_ids >= len(self.table) - 1)
            tail_rows = term_ids[indices] - (len(self.table) - 1)
            shape = (len(indices), rows.shape[1])
            rows[indices] = self.tail.sum_rows(tail_rows, np.arange(len(indices)), shape)
        if counts is not None:
            for column in range(rows.shape[1] - 1):
                rows[:, column] *= counts
        return rows

    def sum_rows(
        self, term_ids: NDArray[np.int32], counts: IndexArray | None, edges: IndexArray
    ) -> FloatArray:
        """Return `sum_by_view(gather_rows(term_ids, counts), edges)`, in cache-sized batches."""
        if self.tail and counts is None:
            is_tail = term_ids >= len(self.table) - 1
            head, tail = np.flatnonzero(~is_tail), np.flatnonzero(is_tail)
            head_model = self._replace(tail=None)
            sums = head_model.sum_rows(term_ids.take(head), None, head.searchsorted(edges))
            lengths = np.diff(tail.searchsorted(edges)).ravel()
            tail_rows = term_ids.take(tail) - (len(self.table) - 1)
            groups, shape = np.arange(len(lengths)).repeat(lengths), (len(lengths), sums.shape[2])
            tail_sums = self.tail.sum_rows(tail_rows, groups, shape)
            return np.asarray(np.add(sums, tail_sums.reshape(sums.shape)))
        step = max(len(edges) * _CACHE_BYTES // (len(term_ids) * self.table.strides[0] + 1), 1)
        batch_sums = []
        for start in range(0, len(edges), step):
            batch_edges = edges[start : start + step]
            entries = slice(batch_edges[0, 0], batch_edges[-1, -1])
            rows = self.gather_rows(term_ids[entries], None if counts is None else counts[entries])
            batch_sums.append(sum_by_view(rows, batch_edges - entries.start))
        return np.concatenate(batch_sums)

    def compute_logits(
        self, term_ids: NDArray[np.int32], counts: IndexArray | None, edges: IndexArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the (documents, classes) scores, and the (documents, views) common-term counts."""
        sizes = np.diff(edges).astype(float)
        views = np.flatnonzero(sizes.any(axis=0))  # plain text has few
        sums = self.sum_rows(term_ids, counts, edges[:, [*views, -1]])
        evidence = self.compute_evidence(sums, sizes[:, views], sums.sum(axis=1, keepdims=True))
        common_counts = np.zeros_like(sizes)
        common_counts[:, views] = sums[..., -1]
        return evidence.sum(axis=1) + self.prior, common_counts

    def compute_term_evidence(
        self, term_ids: NDArray[np.int32], counts: IndexArray | None, edges: IndexArray
    ) -> FloatArray:
        """Return the (terms, classes) contribution of each term of a single document."""
        rows, sizes = self.gather_rows(term_ids, counts), np.diff(edges[0])
        totals = sum_by_view(rows, edges).sum(axis=1)
        return self.compute_evidence(rows, sizes.repeat(sizes).astype(float), totals)

    def compute_evidence(
        self, rows: FloatArray, view_sizes: FloatArray, totals: FloatArray
    ) -> FloatArray:
        """Return the contribution to each class's score of `rows` of the table, or sums of them.

        `view_sizes` has the size of each row's view, and `totals` the sum of its document's rows.
        """
        weight_count = self._weight_count
        evidence = np.zeros((*rows.shape[:-1], len(self.bias) + 1))
        evidence[..., -weight_count:] = rows[..., :weight_count]
        if square_columns := self._square_columns:
            evidence /= np.sqrt(np.maximum(view_sizes, 1))[..., None]
        for column in square_columns:
            norm = np.sqrt(np.maximum(totals[..., column, None], 1e-12))
            evidence[..., -weight_count:] += rows[..., column - weight_count : column] / norm
        return evidence - evidence[..., :1] if self.tail else evidence

    def rescale(self, scale: float, bias: FloatArray) -> LinearModel:
        """Return the model with its weights multiplied by `scale`, and the (classes,) `bias`."""
        scales = np.full(self.table.shape[1], scale, self.table.dtype)
        scales[[*self._square_columns, -1]] = 1
        table = self.table * scales
        if tail := self.tail:
            tail = tail._replace(values=narrow_values(tail.values * scales.take(tail.columns)))
            table[:] = narrow_values(table)
        return LinearModel(table, bias[1:] - bias[0], tail)

    @property
    def _weight_count(self) -> int:
        """The number of weights in each group of a row."""
        return len(self.bias) + bool(self.tail)

    @property
    def _square_columns(self) -> range:
        return range(2 * self._weight_count, self.table.shape[1] - 1, self._weight_count + 1)

    @property
    def prior(self) -> FloatArray:
        """The score of each class before any evidence."""
        return np.append(0.0, self.bias)


def _stack_sparse_blocks(blocks: list[Block]) -> CSRMatrix:
    from scipy import sparse

    parts = [sparse.csc_array(block if block.ndim == 2 else block[:, None]) for block in blocks]
    return sparse.hstack(parts, format="csc", dtype=np.float32).tocsr()


def _split_rows(rows: CSRMatrix) -> tuple[FloatArray, SparseRows]:
    """Return the first `rows`, which are dense on the whole, and the others. Both end in zeros."""
    indptr, width = rows.indptr, rows.shape[1]
    head_size = int(np.argmax(indptr - _MIN_DENSITY * width * np.arange(len(indptr))))
    table, start = np.zeros((head_size + 1, width), np.float32), indptr[head_size]
    values = narrow_values(rows.data)
    rows.data[:start] = values[:start]  # so that storing the table in half precision is exact
    rows[:head_size].toarray(out=table[:-1])
    columns = rows.indices[start:].astype(np.min_scalar_type(width - 1))
    tail_indptr = (np.append(indptr[head_size:], indptr[-1]) - start).astype(np.int32)
    return table, SparseRows(values[start:].copy(), columns, tail_indptr)


def narrow_values(values: FloatArray) -> FloatArray:
    """Return `values` in half precision if they fit. Its error of 0.05% is below the fit's."""
    fits = np.abs(values).max(initial=0) < np.finfo(np.float16).max
    return values.astype(np.float16) if fits else values


def sum_by_view(rows: FloatArray, edges: IndexArray) -> FloatArray:
    """Return the (documents, views, width) sums of `rows[edges[d, v]:edges[d, v + 1]]`."""
    is_nonempty = edges[:, 1:] > edges[:, :-1]  # reduceat cannot express an empty range
    sums = np.zeros((*is_nonempty.shape, rows.shape[1]))
    sums[is_nonempty] = _sum_segments(rows, edges[:, :-1][is_nonempty])
    return sums


def _sum_segments(rows: FloatArray, starts: IndexArray) -> FloatArray:
    """Return `np.add.reduceat(rows, starts)`, adding two columns as one complex number."""
    if rows.dtype == np.float32 and rows.shape[1] % 2 == 0 and rows.flags.c_contiguous:
        return np.add.reduceat(rows.view(np.complex64), starts).view(np.float32)
    return np.add.reduceat(rows, starts)
