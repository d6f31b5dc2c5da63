"""Greedy search: adds, removes or reverses the edge with the largest gain, until none gains."""

from itertools import chain

import numpy as np

from spamfilter.models.probability import FloatArray
from spamfilter.networks.graph import find_reachable, list_members
from spamfilter.networks.structure.constraints import Constraints, Graph
from spamfilter.networks.structure.scores import MIN_GAIN, FamilyScorer


def hill_climb(scorer: FamilyScorer, constraints: Constraints, start: Graph | None = None) -> Graph:
    """Return a local optimum of `scorer`, reached from `start` or else from the required edges."""
    graph = list(start or constraints.required)
    gains = np.full((len(graph), len(graph)), -np.inf)  # (child, parent): from toggling that edge
    changes = [(child, 0) for child in range(len(graph))]
    while changes:
        for child, toggled in changes:
            graph[child] ^= toggled
            gains[child] = -np.inf
            row = compute_toggle_gains(scorer, constraints, child, graph[child])
            gains[child, list(row)] = list(row.values())
        changes = _find_best_move(graph, gains)
    return graph


def compute_toggle_gains(
    scorer: FamilyScorer, constraints: Constraints, child: int, parents: int, candidates: int = -1
) -> dict[int, float]:
    """Return the gain from adding each of `candidates` to `parents`, or removing each parent."""
    current, optional = scorer.score_family(child, parents), constraints.optional[child]
    is_full = parents.bit_count() >= constraints.max_parents
    addable = [] if is_full else list_members(optional & ~parents & candidates)
    scores = dict(zip(addable, scorer.score_additions(child, parents, addable), strict=True))
    for parent in list_members(parents & optional):
        scores[parent] = scorer.score_family(child, parents ^ 1 << parent)
    return {variable: score - current for variable, score in scores.items()}


def _find_best_move(graph: Graph, gains: FloatArray) -> list[tuple[int, int]]:
    """Return the (child, bit to toggle) changes of the best move that creates no cycle."""
    parents = list(map(list_members, graph))
    moves = np.stack([gains, np.full_like(gains, -np.inf)])  # toggles, then reversals
    edges = [child for child, row in enumerate(parents) for _ in row], list(chain(*parents))
    moves[1][edges] = gains[edges] + gains.T[edges]
    improving = np.flatnonzero(moves > MIN_GAIN)
    # Rounded, so that floating-point error does not choose between equivalent moves.
    for move in improving[np.argsort(-moves.take(improving).round(5), kind="stable")]:
        is_reversal, child, parent = map(int, np.unravel_index(move, moves.shape))
        if is_reversal:
            if parent not in find_reachable(set(parents[child]) - {parent}, parents):
                return [(child, 1 << parent), (parent, 1 << child)]
        elif parent in parents[child] or child not in find_reachable([parent], parents):
            return [(child, 1 << parent)]
    return []
