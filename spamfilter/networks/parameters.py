"""Estimates the tables of a graph: by counting for complete data, and otherwise by EM."""

from collections.abc import Callable
from math import prod

import numpy as np

from spamfilter.models.em import EMResult, run_em
from spamfilter.models.probability import FloatArray, estimate_log_probabilities
from spamfilter.networks.graph import Parents
from spamfilter.networks.indexed_network import MISSING, IndexedNetwork, encode_joint_states
from spamfilter.networks.inference.missing_values import MissingValueInference
from spamfilter.networks.observations import Observations

_TOLERANCE = 1e-8


def estimate_table(counts: FloatArray, prior: float) -> FloatArray:
    """Return the posterior mean for `counts` under Dirichlet(`prior`); 0 is maximum likelihood."""
    if prior:
        return np.exp(estimate_log_probabilities(counts, prior, axis=-1))
    totals = counts.sum(axis=-1, keepdims=True)
    uniform = np.full(counts.shape, 1 / counts.shape[-1])  # with no counts, any row is as likely
    return np.asarray(np.divide(counts, totals, out=uniform, where=totals > 0))


def fit_by_counting(data: Observations, parents: Parents, prior: float = 1) -> IndexedNetwork:
    """Estimate each table from the rows of `data` in which the child and its `parents` are set."""
    tables = []
    for child, parent_set in enumerate(parents):
        family = [*parent_set, child]
        shape = [data.sizes[member] for member in family]
        is_complete = (data.codes[family] != MISSING).all(axis=0)
        indices = encode_joint_states(data.codes, family, data.sizes)[is_complete]
        counts = np.bincount(indices, minlength=prod(shape)).reshape(shape)
        tables.append(estimate_table(counts.astype(float), prior))
    return IndexedNetwork(data.names, parents, tables)


def fit_by_em(
    inference: MissingValueInference,
    initial: IndexedNetwork,
    prior: float,
    max_steps: int,
    observe: Callable[[float], None] | None = None,
) -> EMResult[IndexedNetwork]:
    """Run EM from `initial`, under which every row must be possible, as EM never changes a zero."""

    def run_step(network: IndexedNetwork) -> tuple[IndexedNetwork, float]:
        counts, objective = inference.compute_expected_counts(network)
        if prior:
            objective += prior * sum(float(table.sum()) for table in network.log_tables)
        return network.replace_tables([estimate_table(table, prior) for table in counts]), objective

    return run_em(
        run_step, initial, tolerance=_TOLERANCE, max_iterations=max_steps, observe=observe
    )
