"""Finds the highest-scoring graph by dynamic programming over subsets of the variables."""

from collections.abc import Iterator
from math import comb

import numpy as np

from spamfilter.models.probability import FloatArray
from spamfilter.networks.errors import TooLargeError
from spamfilter.networks.graph import list_members
from spamfilter.networks.indexed_network import count_cells
from spamfilter.networks.structure.constraints import Constraints, Graph
from spamfilter.networks.structure.scores import MAX_FAMILY_CELLS, FamilyScorer

MAX_VARIABLES = 20
_MAX_TABLES = 2**16


def search_exactly(scorer: FamilyScorer, constraints: Constraints) -> Graph:
    """Some variable v is a sink, so best(S) = max over v of best(S − v) + v's best within S − v."""
    if (count := len(scorer.sizes)) > MAX_VARIABLES:
        raise TooLargeError(f"Exact search takes at most {MAX_VARIABLES} variables; got {count}.")
    for limit in range(constraints.max_parents + 1):
        if sum(comb(count, size) for size in range(limit + 2)) > _MAX_TABLES:
            raise TooLargeError(
                f"Exact search over {count} variables needs max_parents {limit - 1}."
            )
    subsets = np.arange(1 << count)
    local = list(_iter_best_family_scores(scorer, constraints))
    best, sinks = np.full(len(subsets), -np.inf), np.zeros(len(subsets), int)
    best[0] = 0
    for size in range(1, count + 1):
        level = subsets[np.bitwise_count(subsets) == size]
        # If v is not in S, toggling it gives a larger set, whose best is still minus infinity.
        options = np.array([best[level ^ 1 << v] + local[v][level ^ 1 << v] for v in range(count)])
        best[level], sinks[level] = options.max(axis=0), options.argmax(axis=0)
    graph, remaining = [0] * count, len(subsets) - 1
    while remaining:
        child = int(sinks[remaining])
        graph[child] = remaining = remaining ^ 1 << child
        for parent in list_members(remaining):  # drop the parents that the best score does not need
            if local[child][graph[child] ^ 1 << parent] == local[child][remaining]:
                graph[child] ^= 1 << parent
    return graph


def _iter_best_family_scores(
    scorer: FamilyScorer, constraints: Constraints
) -> Iterator[FloatArray]:
    """Yield (subsets,) for each child: its best score with parents from within each subset."""
    subsets = np.arange(1 << len(scorer.sizes))
    lengths = np.bitwise_count(subsets)
    caches = {id(sums): sums for sums in (scorer.family_sums, *scorer.parent_sums)}
    arrays = {key: np.full(len(subsets), np.nan) for key in caches}  # NaN if a subset is too large
    for subset in subsets[lengths <= constraints.max_parents + 1].tolist():
        if count_cells(list_members(subset), scorer.sizes) <= MAX_FAMILY_CELLS:
            for key, sums in caches.items():
                arrays[key][subset] = sums[subset]
    for child, parent_sums in enumerate(scorer.parent_sums):
        fit = arrays[id(scorer.family_sums)][subsets | 1 << child] - arrays[id(parent_sums)]
        is_allowed = (subsets & ~constraints.optional[child]) == constraints.required[child]
        scores = np.where(is_allowed & ~np.isnan(fit), fit - scorer.edge_cost * lengths, -np.inf)
        for variable in range(len(scorer.sizes)):  # in place, the maximum over each set's subsets
            halves = scores.reshape(-1, 2, 1 << variable)
            np.maximum(halves[:, 0], halves[:, 1], out=halves[:, 1])
        yield scores
