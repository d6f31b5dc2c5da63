"""The super-parent one-dependence estimator."""

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray, log_softmax
from spamfilter.tables.classifiers.one_dependence import PairCounts
from spamfilter.tables.classifiers.trees import ROOT, TreeClassifier

_MAX_SCORED_CELLS = 40_000_000
_MIN_SCORED_ROWS = 200


class SPODE(TreeClassifier):
    """Every column depends on one super-parent, chosen by leave-one-out cross-validation."""

    name = "spode"

    @property
    def super_parent(self) -> str:
        return self.columns[self.parents.index(ROOT)].name

    def describe_model(self) -> str:
        return f"spode, with the super-parent {self.super_parent}"

    def _find_parents(self, pairs: PairCounts, states: IndexArray, labels: IndexArray) -> list[int]:
        # In a large table, a sample of the rows ranks the candidates as well as all rows would.
        max_rows = _MAX_SCORED_CELLS // (len(states) ** 2 * len(self.classes))
        rows = np.random.default_rng(0).permutation(len(labels))[: max(max_rows, _MIN_SCORED_ROWS)]
        states, labels = states.take(rows, axis=1), labels[rows]

        def score_candidate(parent: int) -> tuple[int, float]:
            scores = log_softmax(score_leave_one_out(pairs, parent, states, labels))
            correct_count = int((scores.argmax(axis=1) == labels).sum())
            return correct_count, round(float(scores[np.arange(len(labels)), labels].sum()), 6)

        best = max(range(len(states)), key=score_candidate)
        return [ROOT if column == best else best for column in range(len(states))]


def score_leave_one_out(
    pairs: PairCounts, parent: int, states: IndexArray, labels: IndexArray
) -> FloatArray:
    """Return the (rows, classes) scores under `parent`, as if `pairs` had not counted each row.

    They are joint log-likelihoods up to a constant per row: only the class in `labels` changes.
    """
    scores = np.full((len(labels), len(pairs.log_prior)), -np.inf)
    has_parent = states[parent] < pairs.sizes[parent]
    scores[has_parent] = pairs.score_spode(parent, states.compress(has_parent, axis=1))
    if not has_parent.all():
        # These rows are in no table under this parent, so they only need it marginalized out.
        imputed = states.compress(~has_parent, axis=1)
        for state in range(pairs.sizes[parent]):
            imputed[parent] = state
            term = pairs.score_spode(parent, imputed)
            scores[~has_parent] = np.logaddexp(scores[~has_parent], term)

    # How removing one row changes each log P(child | parent, class), and log P(parent | class).
    parent_states = pairs.observed[parent]
    counts = pairs.counts[parent_states].copy()
    counts[:, parent_states] = pairs.marginal_counts[parent_states]
    counts[:, pairs.missing_states] = 0
    totals = np.add.reduceat(counts, pairs.offsets, axis=1) + pairs.alpha * pairs.sizes[:, None]
    deltas = _compute_log_decrement(counts + pairs.alpha)
    deltas -= _compute_log_decrement(totals).repeat(pairs.sizes + 1, axis=1)
    deltas[:, pairs.missing_states] = 0
    rows = np.flatnonzero(has_parent)
    indices = states[parent, rows] * len(pairs.counts) + states[:, rows] + pairs.offsets[:, None]
    scores[rows, labels[rows]] += deltas.take(indices * scores.shape[1] + labels[rows]).sum(axis=0)

    prior_deltas = _compute_log_decrement(pairs.class_counts + pairs.alpha)
    scores[np.arange(len(labels)), labels] += prior_deltas[labels]
    return scores


def _compute_log_decrement(counts: FloatArray) -> FloatArray:
    """Return log((n − 1) / n) for each of `counts`, or 0 where there is no row to remove."""
    return np.asarray(np.log(np.where(counts > 1, counts - 1, counts) / counts))
