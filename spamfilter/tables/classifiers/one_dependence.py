"""The pairwise counts and the base class of the models in which a column has one feature parent."""

from typing import Any

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray, estimate_log_probabilities
from spamfilter.tables.classifiers.base import TableClassifier, UnsupportedTableError

MAX_PAIRS = 20_000_000


class OneDependenceClassifier(TableClassifier):
    """The default `alpha` is Jeffreys' ½, because pairs spread the rows over many more cells."""

    _MIN_PSEUDOCOUNT = 1e-12  # leave-one-out subtracts 1 from smoothed counts

    def __init__(self, alpha: float = 0.5) -> None:
        super().__init__(alpha)

    def describe_columns(self) -> dict[str, list[str]]:
        return {"states": list(map(str, self.discretizer.state_counts))}

    def _count_pairs(self, states: IndexArray, labels: IndexArray) -> PairCounts:
        sizes = self.discretizer.state_counts
        class_count, width = len(self.classes), int((sizes + 1).sum())
        if width**2 * class_count > MAX_PAIRS:
            raise UnsupportedTableError(
                f"{sizes.sum():,} states in {class_count:,} classes need over {MAX_PAIRS:,} pairs;"
                " ignore the columns with the most categories, or use naive Bayes."
            )
        counts = np.zeros((width, width, class_count))
        offsets = np.cumsum(sizes + 1) - (sizes + 1)
        child_keys = (states + offsets[:, None]) * class_count + labels
        for column, (start, size) in enumerate(zip(offsets, sizes + 1, strict=True)):
            keys = child_keys[column:] + states[column] * (width * class_count)
            key_counts = np.bincount(keys.ravel(), minlength=size * width * class_count)
            block = key_counts.reshape(size, width, class_count)[:, start:]
            counts[start : start + size, start:] = block
            counts[start:, start : start + size] = block.swapaxes(0, 1)
        return PairCounts(sizes, counts, self._pseudocount)


class PairCounts:
    """The (parent state, child state, classes) `counts`, and estimates smoothed by `alpha`.

    States are numbered across all columns. Each column has `sizes[column]` observed states,
    the slice `observed[column]`, and then one for a missing value, whose log probability is 0.
    """

    def __init__(self, sizes: IndexArray, counts: FloatArray, alpha: float) -> None:
        self.sizes, self.counts, self.alpha = sizes, counts, alpha
        self.missing_states = np.cumsum(sizes + 1) - 1
        self.offsets = self.missing_states - sizes
        self.observed = list(map(slice, self.offsets, self.missing_states, strict=True))
        self.marginal_counts = counts.diagonal().T  # (states, classes)
        self.class_counts = self.marginal_counts[: sizes[0] + 1].sum(axis=0)
        self.log_prior = estimate_log_probabilities(self.class_counts, alpha)
        self.log_marginals = np.zeros(counts.shape[1:])  # log P(state | class)
        self.log_conditionals = np.zeros(counts.shape)  # log P(child | parent, class)
        for span in self.observed:
            self.log_marginals[span] = estimate_log_probabilities(self.marginal_counts[span], alpha)
            self.log_conditionals[:, span] = estimate_log_probabilities(counts[:, span], alpha, 1)
            self.log_conditionals[span, span] = 0  # a column is not its own child

    def score_spode(self, parent: int, states: IndexArray) -> FloatArray:
        """Return log P(class) P(parent | class) ∏ P(child | parent, class) as (rows, classes).

        The result is meaningless for a row of `states` in which the column `parent` is missing.
        """
        parent_states = states[parent] + self.offsets[parent]
        indices = parent_states * len(self.counts) + (states + self.offsets[:, None])
        children = self.log_conditionals.reshape(-1, len(self.log_prior)).take(indices, axis=0)
        return np.asarray(self.log_prior + self.log_marginals[parent_states] + children.sum(axis=0))

    def score_naive_bayes(self, states: IndexArray) -> FloatArray:
        """Return log P(class) ∏ P(state | class) for `states`, as (rows, classes)."""
        children = self.log_marginals[states + self.offsets[:, None]]
        return np.asarray(self.log_prior + children.sum(axis=0))

    def compute_mutual_information(self, corrected: bool) -> FloatArray:
        """Return I(column; column | class) for all pairs, over the rows that have both values.

        The estimate is biased upward for a pair with many cells. If `corrected`, Akaike's
        correction subtracts one nat per free parameter, to approximate the value on new rows.
        """
        counts = self.counts.copy()
        counts[self.missing_states] = counts[:, self.missing_states] = 0

        def sum_by_column(array: FloatArray, axis: int) -> Any:
            return np.add.reduceat(array, self.offsets, axis=axis)

        def sum_n_log_n(array: FloatArray) -> Any:
            return (array * np.log(np.maximum(array, 1))).sum(axis=2)

        child_counts = sum_by_column(counts, 0)
        totals = sum_by_column(child_counts, 1)
        joint = sum_by_column(sum_by_column(sum_n_log_n(counts), 0), 1)
        marginal = sum_by_column(sum_n_log_n(child_counts), 1)
        information = joint - marginal - marginal.T + sum_n_log_n(totals)
        if corrected:
            information -= np.outer(self.sizes - 1, self.sizes - 1) * totals.shape[2]
        return np.asarray(information / np.maximum(totals.sum(axis=2), 1))
