"""Classifiers whose columns form a tree, with exact marginalization of missing values."""

from abc import abstractmethod
from graphlib import TopologicalSorter

import numpy as np

from spamfilter.models.estimator_protocol import Fitted
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.classifiers.base import Edges, Parameters, factor_out_maximum, load_array
from spamfilter.tables.classifiers.one_dependence import OneDependenceClassifier, PairCounts

ROOT = -1


class TreeClassifier(OneDependenceClassifier):
    """P(class) ∏ P(column | parent, class)."""

    parents = Fitted[list[int]]()  # for each column, the index of its parent, or ROOT
    log_prior = Fitted[FloatArray]()
    log_tables = Fitted[list[FloatArray]]()  # by column: (parent states or 1, states, classes)

    @abstractmethod
    def _find_parents(self, pairs: PairCounts, states: IndexArray, labels: IndexArray) -> list[int]:
        """Return the structure of the tree, as the value of `parents`."""

    def _fit(self, states: IndexArray, numbers: FloatArray, labels: IndexArray) -> None:
        pairs = self._count_pairs(states, labels)
        self.parents = self._find_parents(pairs, states, labels)
        self.log_prior = pairs.log_prior
        self.log_tables = [
            pairs.log_marginals[None, child_states]
            if parent == ROOT
            else pairs.log_conditionals[pairs.observed[parent], child_states].copy()
            for parent, child_states in zip(self.parents, pairs.observed, strict=True)
        ]

    def get_log_prior(self) -> FloatArray:
        return self.log_prior

    def _list_log_tables(self) -> list[tuple[int | None, FloatArray]]:
        pairs = zip(self.parents, self.log_tables, strict=True)
        return [(None if parent == ROOT else parent, table) for parent, table in pairs]

    def _score_batch(self, states: IndexArray, numbers: FloatArray) -> FloatArray:
        """Run variable elimination from the leaves up, summing only over missing values."""
        row_count, class_count = states.shape[1], len(self.classes)
        is_missing = states == self.discretizer.state_counts[:, None]
        scores = np.tile(self.log_prior, (row_count, 1))
        # For each column, the log-likelihood of its descendants in the rows where it is missing.
        shapes = zip(is_missing.sum(axis=1), self.discretizer.state_counts, strict=True)
        subtree_scores = [np.zeros((*shape, class_count)) for shape in shapes]
        for child in self._sort_leaves_first():
            parent, table = self.parents[child], self.log_tables[child]
            parent_states = np.zeros(row_count, np.intp) if parent == ROOT else states[parent]
            no_child, no_parent = is_missing[child], parent_states == len(table)
            if not (incomplete := no_child | no_parent).any():
                scores += table[parent_states, states[child]]
                continue
            scores[~incomplete] += table[parent_states[~incomplete], states[child, ~incomplete]]
            rows = np.flatnonzero(incomplete)
            messages = np.empty((len(rows), len(table), class_count))  # by parent state
            messages[no_child[rows]] = _marginalize_child(table, subtree_scores[child])
            messages[~no_child[rows]] = table.swapaxes(0, 1)[states[child, no_parent & ~no_child]]
            only_parent = no_child & ~no_parent
            scores[only_parent] += messages[only_parent[rows], parent_states[only_parent]]
            if parent != ROOT:
                subtree_scores[parent] += messages[no_parent[rows]]
        return scores

    def _count_cells_per_row(self) -> int:
        return int(self.discretizer.state_counts.max()) * len(self.classes)

    def _sort_leaves_first(self) -> list[int]:
        sorter = TopologicalSorter({child: [parent] for child, parent in enumerate(self.parents)})
        return [column for column in sorter.static_order() if column != ROOT][::-1]

    def describe_columns(self) -> dict[str, list[str]]:
        names = ["-" if parent == ROOT else self.columns[parent].name for parent in self.parents]
        return {**super().describe_columns(), "parent": names}

    def list_dependences(self) -> Edges:
        names = [column.name for column in self.columns]
        edges = zip(self.parents, names, strict=True)
        return [(names[parent], child) for parent, child in edges if parent != ROOT]

    def get_parameters(self) -> Parameters:
        parameters = {"parents": self.parents, "log_prior": self.log_prior}
        return {**super().get_parameters(), **parameters, "log_tables": self.log_tables}

    def set_parameters(self, parameters: Parameters) -> None:
        super().set_parameters(parameters)
        sizes, class_count = self.discretizer.state_counts, len(self.classes)
        self.parents = list(map(int, load_array(parameters["parents"], len(sizes), minimum=ROOT)))
        self.log_prior = load_array(parameters["log_prior"], class_count)
        tables = zip(parameters["log_tables"], self.parents, sizes, strict=True)
        self.log_tables = [
            load_array(table, 1 if parent == ROOT else sizes[parent], size, class_count)
            for table, parent, size in tables
        ]
        self._sort_leaves_first()  # raises an error on a cycle


def _marginalize_child(log_table: FloatArray, subtree_scores: FloatArray) -> FloatArray:
    """Return log Σ P(state | parent, class) P(subtree | state) by (row, parent state, class)."""
    maximum = factor_out_maximum(subtree_scores, axis=1)
    sums = subtree_scores.transpose(2, 0, 1) @ np.exp(log_table).T
    return np.asarray(np.log(sums).transpose(1, 2, 0) + maximum[:, None])
