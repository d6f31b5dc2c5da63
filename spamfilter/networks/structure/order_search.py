"""The default search: iterated local search over orders of the variables.

Given an order, each variable takes its best parents among its predecessors, so no cycle can arise.
Moving one variable reverses many edges at once, which hill climbing cannot do. Each iteration
perturbs a few related variables, optimizes locally, and keeps the result unless it is worse.
"""

from collections.abc import Iterable
from heapq import nlargest
from random import Random

from spamfilter.networks.graph import list_members, sort_topologically
from spamfilter.networks.structure.constraints import Constraints, Graph
from spamfilter.networks.structure.hill_climbing import compute_toggle_gains, hill_climb
from spamfilter.networks.structure.scores import MIN_GAIN, FamilyScorer

_MIN_ROUNDS, _MAX_ROUNDS = 2, 5
_ROUND_BUDGET = 130  # divided by the variable count: small networks are cheap, so get more rounds
_PERTURBATIONS_PER_VARIABLE = 2
_MAX_PERTURBED_VARIABLES = 12
_MAX_OTHER_CANDIDATES = 8
_MAX_BLANKET_CANDIDATES = 16  # or a variable with hundreds of children would try all as parents
_PASSES_PER_VARIABLE = 200  # columns that determine each other give countless equal parent sets


def search_orders(scorer: FamilyScorer, constraints: Constraints, rng: Random) -> Graph:
    """Return a graph that `scorer` rates at least as highly as the result of hill climbing."""
    graph = hill_climb(scorer, constraints)
    max_passes = scorer.pass_count + _PASSES_PER_VARIABLE * len(graph)
    for _ in range(min(max(_MIN_ROUNDS, _ROUND_BUDGET // len(graph)), _MAX_ROUNDS)):
        order = _Order(_ParentSelector(scorer, constraints, graph), graph, rng)
        order.optimize(range(len(graph)))
        for _ in range(_PERTURBATIONS_PER_VARIABLE * len(graph)):
            if scorer.pass_count > max_passes:
                break
            order.try_perturbation()
        candidate = hill_climb(scorer, constraints, order.build_graph())
        graph = max(graph, candidate, key=scorer.score_graph)
        if scorer.pass_count > max_passes:
            break
    return graph


class _ParentSelector:
    """Selects each variable's parents greedily from a few candidates, and caches the results."""

    def __init__(self, scorer: FamilyScorer, constraints: Constraints, graph: Graph) -> None:
        self._scorer, self.constraints = scorer, constraints
        self._candidates = self._choose_candidates(graph)
        self.neighbors = self._candidates[:]  # the candidate relation, made symmetric
        for child, candidates in enumerate(self._candidates):
            for candidate in list_members(candidates):
                self.neighbors[candidate] |= 1 << child
        self._selections: list[dict[int, tuple[float, int]]] = [{} for _ in graph]
        self._toggles: list[dict[int, list[int]]] = [{} for _ in graph]

    def select(self, child: int, allowed: int) -> tuple[float, int]:
        """Return the score and the bitset of the best parents of `child` within `allowed`."""
        allowed &= self._candidates[child]
        if (selection := self._selections[child].get(allowed)) is None:
            parents = self.constraints.required[child]
            while bit := next((b for b in self._rank_toggles(child, parents) if b & allowed), 0):
                parents ^= bit
            selection = self._scorer.score_family(child, parents), parents
            self._selections[child][allowed] = selection
        return selection

    def _rank_toggles(self, child: int, parents: int) -> list[int]:
        """Return the bits whose toggling in `parents` improves the score, best first."""
        if (bits := self._toggles[child].get(parents)) is None:
            candidates = self._candidates[child]
            gains = compute_toggle_gains(self._scorer, self.constraints, child, parents, candidates)
            bits = self._toggles[child][parents] = [1 << v for v in _rank_gains(gains, len(gains))]
        return bits

    def _choose_candidates(self, graph: Graph) -> list[int]:
        """Return each Markov blanket in `graph`, plus the best additions to two parent sets."""
        blankets, candidates = [0] * len(graph), []
        for child, parents in enumerate(graph):
            for variable in list_members(family := parents | 1 << child):
                blankets[variable] |= family & ~(1 << variable)
        for child, parents in enumerate(graph):
            marginal, conditional = (
                compute_toggle_gains(self._scorer, self.constraints, child, base)
                for base in (self.constraints.required[child], parents)
            )
            blanket = [v for v in list_members(blankets[child]) if v in marginal]
            selected = set(nlargest(_MAX_BLANKET_CANDIDATES, blanket, key=marginal.__getitem__))
            for gains in (marginal, conditional):
                selected.update(_rank_gains(gains, _MAX_OTHER_CANDIDATES))
            candidates.append(parents | sum(1 << variable for variable in selected))
        return candidates


def _rank_gains(gains: dict[int, float], limit: int) -> list[int]:
    """Return up to `limit` variables with a positive gain, best first."""
    return [v for v in nlargest(limit, gains, key=gains.__getitem__) if gains[v] > MIN_GAIN]


class _Order:
    """An order of the variables, stored as a real-valued position for each."""

    def __init__(self, selector: _ParentSelector, graph: Graph, rng: Random) -> None:
        self._select, self._required = selector.select, selector.constraints.required
        self._neighbors, self._rng = list(map(list_members, selector.neighbors)), rng
        order = sort_topologically(list(map(list_members, graph)), [])
        self._positions = [float(order.index(variable)) for variable in range(len(graph))]
        self._predecessors = [  # bitsets of the neighbors that come earlier
            sum(1 << other for other in neighbors if self._positions[other] < position)
            for neighbors, position in zip(self._neighbors, self._positions, strict=True)
        ]

    def build_graph(self) -> Graph:
        return [self._select(*pair)[1] for pair in enumerate(self._predecessors)]

    def try_perturbation(self) -> None:
        ranked = sorted(range(len(self._positions)), key=self._positions.__getitem__)
        for rank, variable in enumerate(ranked):  # or repeated bisection would exhaust precision
            self._positions[variable] = rank
        old_score, old_state = self._compute_score(), (self._positions[:], self._predecessors[:])
        perturbed = [self._rng.randrange(len(ranked))]
        for _ in range(self._rng.randint(1, _MAX_PERTURBED_VARIABLES)):
            perturbed.append(self._rng.choice(self._neighbors[perturbed[-1]] or perturbed))
        for variable in perturbed:
            neighbors, slots = self._find_slots(variable)
            self._move(variable, neighbors, self._rng.choice(slots))
        self.optimize(perturbed)
        if self._compute_score() < old_score - MIN_GAIN:
            self._positions, self._predecessors = old_state

    def optimize(self, variables: Iterable[int]) -> None:
        """Move each of `variables` to its best slot, and revisit its neighbors if that gained."""
        queue = dict.fromkeys(variables)
        while queue:
            del queue[variable := next(iter(queue))]
            neighbors, slots = self._find_slots(variable)
            scores = self._score_slots(variable, neighbors)
            threshold = max([scores[slot] for slot in slots]) - MIN_GAIN
            if scores[self._predecessors[variable].bit_count()] < threshold - MIN_GAIN:
                queue.update(dict.fromkeys(neighbors))
            # Breaking ties at random lets the search cross plateaus.
            slot = self._rng.choice([slot for slot in slots if scores[slot] >= threshold])
            self._move(variable, neighbors, slot)

    def _compute_score(self) -> float:
        return sum([self._select(*pair)[0] for pair in enumerate(self._predecessors)])

    def _find_slots(self, variable: int) -> tuple[list[int], range]:
        """Return the neighbors in order, and the insertion indices that required edges allow."""
        neighbors = sorted(self._neighbors[variable], key=self._positions.__getitem__)
        first, last, required = 0, len(neighbors), self._required
        for slot, other in enumerate(neighbors):
            if required[variable] >> other & 1:
                first = slot + 1
            elif required[other] >> variable & 1:
                last = min(last, slot)
        return neighbors, range(first, last + 1)

    def _score_slots(self, variable: int, neighbors: list[int]) -> list[float]:
        """Return the graph's score, up to a constant, with `variable` after 0, 1… `neighbors`."""
        select, bit = self._select, 1 << variable
        scores, allowed, loss = [select(variable, 0)[0]], 0, 0.0
        for other in neighbors:
            predecessors = self._predecessors[other]
            loss += select(other, predecessors | bit)[0] - select(other, predecessors & ~bit)[0]
            allowed |= 1 << other
            scores.append(select(variable, allowed)[0] - loss)
        return scores

    def _move(self, variable: int, neighbors: list[int], slot: int) -> None:
        positions, bit = self._positions, 1 << variable
        low = positions[neighbors[slot - 1]] if slot else min(positions) - 1
        high = positions[neighbors[slot]] if slot < len(neighbors) else max(positions) + 1
        if low < (position := self._rng.uniform(low, high)) < high:
            positions[variable] = position
            self._predecessors[variable] = sum([1 << other for other in neighbors[:slot]])
            for other in neighbors[:slot]:
                self._predecessors[other] &= ~bit
            for other in neighbors[slot:]:
                self._predecessors[other] |= bit
