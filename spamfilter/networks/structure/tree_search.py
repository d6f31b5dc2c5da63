"""Finds the Chow–Liu tree: the best graph in which no variable has two parents.

Constraints on edges have a direction, so this needs the Chu–Liu/Edmonds directed spanning tree.
"""

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.networks.graph import list_members
from spamfilter.networks.structure.constraints import Constraints, Graph
from spamfilter.networks.structure.hill_climbing import compute_toggle_gains
from spamfilter.networks.structure.scores import MIN_GAIN, FamilyScorer


def search_trees(scorer: FamilyScorer, constraints: Constraints, *, connected: bool) -> Graph:
    """Return the best tree if `connected`, else the best forest, which omits edges without gain."""
    root = len(scorer.sizes)  # a virtual parent of the variables that have none
    gains = np.full((root + 1, root + 1), -np.inf)  # (child, parent)
    for child, required in enumerate(constraints.required):
        row = compute_toggle_gains(scorer, constraints, child, required)
        row |= dict.fromkeys(list_members(required) or [root], MIN_GAIN)
        gains[child, list(row)] = list(row.values())
    if connected:  # each edge from the root costs more than any choice of edges could gain
        gains[:, root] -= 2 * abs(gains[np.isfinite(gains)]).sum() + 1
    return [0 if parent == root else 1 << int(parent) for parent in _find_arborescence(gains)[:-1]]


def _find_arborescence(gains: FloatArray) -> IndexArray:
    """Return each node's parent in the best tree rooted at the last node. Overwrites `gains`.

    Every node takes its best parent. A cycle is contracted into one node, and is broken afterwards
    where the edge from that node's parent enters it.
    """
    contractions = []
    parents = np.append(gains[:-1].argmax(axis=1), len(gains) - 1)
    while len(cycle := _find_cycle(parents)):
        entering, leaving = gains[cycle] - gains[cycle, parents[cycle]][:, None], gains[:, cycle]
        entries, exits = cycle[entering.argmax(axis=0)], cycle[leaving.argmax(axis=1)]
        contractions.append((cycle, parents[cycle], entries, exits))
        gains[cycle] = gains[:, cycle] = -np.inf
        gains[cycle[1:], -1] = 0  # the first node represents the cycle; the rest attach to the root
        outside = np.setdiff1d(np.arange(len(gains)), cycle)
        gains[cycle[0], outside] = entering.max(axis=0)[outside]
        gains[outside, cycle[0]] = leaving.max(axis=1)[outside]
        parents[:-1] = gains[:-1].argmax(axis=1)
    for cycle, cycle_parents, entries, exits in reversed(contractions):
        source = parents[cycle[0]]
        parents = np.where(parents == cycle[0], exits, parents)
        parents[cycle] = cycle_parents
        parents[entries[source]] = source
    return parents


def _find_cycle(parents: IndexArray) -> IndexArray:
    """Return the nodes of one cycle other than the root's self-loop, or an empty array."""
    ancestors = parents
    for _ in range(len(parents).bit_length()):
        ancestors = ancestors[ancestors]
    cycle = [start := ancestors.min()]
    while parents[cycle[-1]] != start:
        cycle.append(parents[cycle[-1]])
    return np.array([] if start == len(parents) - 1 else cycle, np.intp)
