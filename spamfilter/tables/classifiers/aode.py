"""Averaged one-dependence estimators (Webb, Boughton and Wang)."""

from itertools import permutations
from math import comb

import numpy as np

from spamfilter.models.estimator_protocol import Fitted
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.classifiers.base import Edges, Parameters, factor_out_maximum, load_array
from spamfilter.tables.classifiers.one_dependence import OneDependenceClassifier, PairCounts
from spamfilter.tables.table import TableError


class AODE(OneDependenceClassifier):
    """The mean of the SPODEs whose super-parent's value occurs in at least `min_support` rows.

    A row with no such value is scored by naive Bayes. `alpha` is added to every count.
    """

    name = "aode"
    pairs = Fitted[PairCounts]()

    def __init__(self, alpha: float = 0.5, min_support: int = 1) -> None:
        super().__init__(alpha)
        self.min_support = min_support

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if not 0 <= (count := self.min_support) < 2**63:
            raise TableError(f"min_support must be between 0 and 2**63 - 1; got {count}.")

    def get_log_prior(self) -> FloatArray:
        return self.pairs.log_prior

    def _list_log_tables(self) -> list[tuple[int | None, FloatArray]]:
        """Return the tables of the super-parents, and not those of every pair of columns."""
        return [(None, self.pairs.log_marginals[None, span]) for span in self.pairs.observed]

    def _fit(self, states: IndexArray, numbers: FloatArray, labels: IndexArray) -> None:
        self.pairs = self._count_pairs(states, labels)

    def _score_batch(self, states: IndexArray, numbers: FloatArray) -> FloatArray:
        has_support = self.pairs.marginal_counts.sum(axis=1) >= self.min_support
        has_support[self.pairs.missing_states] = False
        is_included = has_support[states + self.pairs.offsets[:, None]]  # (parents, rows)
        model_counts = is_included.sum(axis=0)
        scores = np.array([self.pairs.score_spode(parent, states) for parent in range(len(states))])
        scores[~is_included] = -np.inf
        scores[0, model_counts == 0] = self.pairs.score_naive_bayes(states[:, model_counts == 0])
        maximum = factor_out_maximum(scores, axis=0)
        mean = scores.sum(axis=0) / np.maximum(model_counts, 1)[:, None]
        return np.asarray(maximum + np.log(mean))

    def _count_cells_per_row(self) -> int:
        return len(self.columns) * len(self.classes)

    def list_dependences(self) -> Edges:
        """Return every ordered pair of columns, since each is the super-parent of one SPODE."""
        return list(permutations((column.name for column in self.columns), 2))

    def _list_drawn_edges(self) -> Edges:
        if len(self.columns) > self._MAX_CLIQUE_SIZE:
            return self._connect_latent_node("each column in turn", [c.name for c in self.columns])
        return self.list_dependences()

    def get_parameters(self) -> Parameters:
        options = {"alpha": self.alpha, "min_support": self.min_support}
        # The counts are symmetric, so only the upper triangle is saved.
        triangle = self.pairs.counts[np.triu_indices(len(self.pairs.counts))].astype(int)
        return {**super().get_parameters(), **options, "counts": triangle.ravel()}

    def set_parameters(self, parameters: Parameters) -> None:
        super().set_parameters(parameters)
        self.alpha = float(load_array(parameters["alpha"], minimum=0))
        self.min_support = int(parameters["min_support"])
        width, class_count = int((self.discretizer.state_counts + 1).sum()), len(self.classes)
        triangle = load_array(parameters["counts"], comb(width + 1, 2), class_count, minimum=0)
        counts = np.empty((width, width, class_count))
        upper = np.triu_indices(width)
        counts[upper] = counts[upper[::-1]] = triangle
        self.pairs = PairCounts(self.discretizer.state_counts, counts, self._pseudocount)
