"""Inference on the missing cells of many rows at once: likelihoods, EM's E-step and imputation."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.networks.indexed_network import (
    MISSING,
    Codes,
    IndexedNetwork,
    count_cells,
    encode_joint_states,
)
from spamfilter.networks.inference.buckets import MAX_MEGABYTES, BucketTree, Elimination

_MAX_BATCH_CELLS = 2**20
_SMALL_TREE_CELLS = 2**9


class MissingValueInference:
    """Plans inference once for `codes` and the graph of `network`, for use with any tables."""

    def __init__(self, network: IndexedNetwork, codes: Codes) -> None:
        self._codes = np.where(np.array(network.sizes)[:, None] == 1, 0, codes)  # a sole state
        self._batches: list[_Batch] = []
        stack = [np.arange(codes.shape[1])]
        while stack:
            batch = _Batch(network, self._codes, rows := stack.pop())
            if (batch.is_missing == batch.is_missing[:, :1]).all():  # splitting would not help
                operation = "Inferring a row's missing cells"
                batch.tree.require_memory(MAX_MEGABYTES, operation, "Allow fewer parents.")
            if (
                len(rows) == 1
                or len(rows) * (batch.tree.cell_count + len(codes)) <= _MAX_BATCH_CELLS
            ):
                self._batches.append(batch)
            else:
                mask = batch.choose_split()
                stack += [rows[mask], rows[~mask]]

    def compute_log_likelihoods(self, network: IndexedNetwork) -> FloatArray:
        """Return (rows,): the log probability of each row's observed cells under `network`."""
        log_likelihoods = np.empty(self._codes.shape[1])
        for batch in self._batches:
            log_likelihoods[batch.rows] = batch.eliminate(network).compute_log_total()
        return log_likelihoods

    def compute_expected_counts(self, network: IndexedNetwork) -> tuple[list[FloatArray], float]:
        """Return counts in the shape of each table of `network`, and the total log-likelihood."""
        counts: list[FloatArray] = [np.zeros(table.shape) for table in network.tables]
        log_likelihood = 0.0
        for batch in self._batches:
            result, row_count = batch.eliminate(network), len(batch.rows)
            log_likelihood += float(np.broadcast_to(result.compute_log_total(), row_count).sum())
            marginals = result.compute_marginals(row_count)
            for table, cells, marginal in zip(counts, batch.iter_cells(), marginals, strict=False):
                weights = (marginal.sum(axis=-1) if cells.shape[-1] == 1 else marginal).ravel()
                table += np.bincount(cells.ravel(), weights, table.size).reshape(table.shape)
        return counts, log_likelihood

    def impute(self, network: IndexedNetwork, rng: np.random.Generator) -> Codes:
        """Return the data with the missing cells sampled from their posterior under `network`."""
        codes = self._codes.copy()
        for batch in self._batches:
            sampled = batch.eliminate(network).sample_states(len(batch.rows), rng)
            for variable, states in sampled.items():
                codes[variable, batch.rows] = states
        return codes


class _Batch:
    """Rows that share an elimination plan. A variable is hidden if it is missing in any of them."""

    def __init__(self, network: IndexedNetwork, codes: Codes, rows: IndexArray) -> None:
        self.rows, self._network, self._codes = rows, network, codes[:, rows]
        self.is_missing: NDArray[np.bool_] = self._codes == MISSING
        self._is_hidden = self.is_missing.any(axis=1)
        self._hidden: list[int] = np.flatnonzero(self._is_hidden).tolist()
        scopes = [[v for v in family if self._is_hidden[v]] for family in network.families]
        self.tree = BucketTree([*scopes, *([v] for v in self._hidden)], network.sizes)

    def iter_cells(self) -> Iterator[IndexArray]:
        """Yield (*hidden members, rows) for each table: the flat indices that a row can take."""
        return (hidden + observed for hidden, observed in self._offsets)

    def eliminate(self, network: IndexedNetwork) -> Elimination:
        factors = list(map(np.take, network.log_tables, self.iter_cells(), strict=True))
        for variable in self._hidden:  # in rows that observe it, its other states are impossible
            states = np.arange(network.sizes[variable])[:, None]
            is_possible = self.is_missing[variable] | (self._codes[variable] == states)
            factors.append(np.where(is_possible, 0.0, -np.inf))
        return self.tree.eliminate(factors)

    def choose_split(self) -> NDArray[np.bool_]:
        """Return a mask of the rows that lack one costly variable; the rest need not sum it out."""
        row_count, sizes = len(self.rows), self._network.sizes
        observed_counts, savings = row_count - self.is_missing.sum(axis=1), np.zeros(len(sizes))
        if self.tree.cell_count * 8 > MAX_MEGABYTES * 1e6:
            savings += observed_counts
        elif self.tree.cell_count > _SMALL_TREE_CELLS:
            for scope, _ in self.tree.buckets:
                savings[scope] += count_cells(scope, sizes) * observed_counts[scope]
        savings[~self._is_hidden] = 0
        if savings.any():
            return np.asarray(self.is_missing[savings.argmax()])
        return np.arange(row_count) < row_count // 2

    @cached_property
    def _offsets(self) -> list[tuple[IndexArray, IndexArray]]:
        """For each table, the parts of a flat index due to its hidden and its observed members."""
        network, offsets = self._network, []
        codes = np.where(self._is_hidden[:, None], 0, self._codes)
        for family, table in zip(network.families, network.tables, strict=True):
            axes = [slice(None) if self._is_hidden[member] else 0 for member in family]
            hidden = np.arange(table.size).reshape(table.shape)[(*axes, None)].copy()
            rows = codes if 0 in axes else codes[:, :1]  # all rows are equal if none is observed
            offsets.append((hidden, encode_joint_states(rows, family, network.sizes)))
        return offsets
