"""Forward sampling, in which each variable is sampled after its parents."""

import numpy as np
from numpy.random import Generator

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.networks.indexed_network import Codes, Evidence, IndexedNetwork, encode_joint_states


class Categorical:
    """Samples outcomes in proportion to `weights`, of shape (distributions, outcomes)."""

    def __init__(self, weights: FloatArray) -> None:
        distribution_count, outcome_count = weights.shape
        self._depth = (outcome_count - 1).bit_length()
        cumulative = weights.cumsum(axis=1)
        padded, totals = np.ones((distribution_count, 1 << self._depth)), cumulative[:, -1:]
        np.divide(cumulative, totals, out=padded[:, :outcome_count], where=totals > 0)
        self._cumulative = padded.reshape(-1)

    def sample(self, distributions: IndexArray, rng: Generator) -> IndexArray:
        """Return one outcome for each index in `distributions`, by a vectorized binary search."""
        uniform = rng.random(len(distributions))
        indices: IndexArray = distributions << self._depth
        for level in reversed(range(self._depth)):
            step = 1 << level
            indices += (self._cumulative[step - 1 :].take(indices) <= uniform) * step
        indices &= (1 << self._depth) - 1
        return indices


def sample_forward(
    network: IndexedNetwork, row_count: int, rng: Generator, clamped: Evidence | None = None
) -> Codes:
    """Return `row_count` samples. A `clamped` variable is fixed, and does not affect ancestors."""
    codes = np.zeros((len(network.names), row_count), np.int32)
    for variable in network.topological_order:
        if clamped and variable in clamped:
            codes[variable] = clamped[variable]
        else:
            table = Categorical(network.tables[variable].reshape(-1, network.sizes[variable]))
            table_rows = encode_joint_states(codes, network.parents[variable], network.sizes)
            codes[variable] = table.sample(table_rows, rng)
    return codes
