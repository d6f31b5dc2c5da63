"""Chooses an elimination order that keeps the intermediate tables small."""

from collections.abc import Iterable, Sequence
from math import inf

from spamfilter.networks.indexed_network import count_cells

_MIN_CELLS_FOR_MIN_FILL = 2**15  # below this, a second heuristic costs more than it could save
_MAX_FEASIBLE_CELLS = 2**44


def choose_elimination_order(
    scopes: Sequence[Iterable[int]], sizes: Sequence[int], last: int | None = None
) -> tuple[int, list[int]]:
    """Return the total cell count and the order, of min-weight or min-fill, whichever is smaller.

    The order ends at `last`. An infeasible order is truncated, so check the count before using it.
    """
    min_weight = _order_greedily(scopes, sizes, last, use_min_fill=False)
    if min_weight[0] < _MIN_CELLS_FOR_MIN_FILL:
        return min_weight
    min_fill = _order_greedily(scopes, sizes, last, use_min_fill=True)
    return min_fill if min_fill[0] < min_weight[0] else min_weight


def _order_greedily(
    scopes: Sequence[Iterable[int]], sizes: Sequence[int], last: int | None, *, use_min_fill: bool
) -> tuple[int, list[int]]:
    neighbors: dict[int, set[int]] = {}  # each set includes the variable itself
    for scope in scopes:
        for variable in scope:
            neighbors.setdefault(variable, set()).update(scope)

    def compute_cost(variable: int) -> float:
        weight = count_cells(clique := neighbors[variable], sizes)
        if not use_min_fill:
            return weight
        if weight > _MAX_FEASIBLE_CELLS:
            return inf
        return sum([len(clique - neighbors[other]) for other in clique]) - 1 / weight

    costs = {variable: compute_cost(variable) for variable in neighbors if variable != last}
    order, cell_count = [], 0
    while costs and cell_count <= _MAX_FEASIBLE_CELLS:
        order.append(variable := min(costs, key=costs.__getitem__))
        del costs[variable]
        cell_count += count_cells(clique := neighbors.pop(variable), sizes)
        clique.remove(variable)
        for other in clique:
            neighbors[other] |= clique
            neighbors[other].remove(variable)
        costs.update({other: compute_cost(other) for other in clique if other != last})
    return cell_count, order + ([] if last is None else [last])
