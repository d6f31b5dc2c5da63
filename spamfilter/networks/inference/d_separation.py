"""Decides d-separation, and identifies the junctions that open or block each trail."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from spamfilter.networks.errors import NetworkError
from spamfilter.networks.graph import find_reachable
from spamfilter.networks.indexed_network import IndexedNetwork
from spamfilter.text import quote_value

CHAIN, COMMON_PARENT, V_STRUCTURE = "chain", "common parent", "V-structure"
_MAX_BLOCKED_TRAILS = 5


@dataclass(frozen=True)
class Junction:
    """An interior variable of a trail, classified by the two edges that meet at it."""

    variable: str
    kind: str
    blocks: bool
    given: str | None  # this variable if observed; otherwise a V-structure's observed descendant

    def __str__(self) -> str:
        if self.given == self.variable:
            reason = "is given"
        elif self.given:
            reason = f"has the given descendant {self.given}"
        else:
            reason = "is not given" + ", nor is any descendant" * (self.kind == V_STRUCTURE)
        effect = "blocked" if self.blocks else "open"
        return f"{self.kind} at {self.variable}: {effect}, as {self.variable} {reason}"


@dataclass(frozen=True)
class Trail:
    path: str  # such as "a -> b <- c"
    junctions: tuple[Junction, ...]

    def list_reasons(self) -> list[str]:
        """Describe the junctions that block the trail, or all of its junctions if it is open."""
        junctions = [junction for junction in self.junctions if junction.blocks] or self.junctions
        return list(map(str, junctions)) or ["a direct edge, which nothing can block"]


@dataclass(frozen=True)
class Separation:
    independent: bool
    trails: tuple[Trail, ...]  # the shortest open one, or a few blocked at distinct variables

    def __bool__(self) -> bool:
        return self.independent


def check_d_separation(
    network: IndexedNetwork, first: int, second: int, observed: set[int]
) -> Separation:
    """Return whether `observed` blocks every trail from `first` to `second` in `network`."""
    names, parents = network.names, network.parents
    if first == second:
        raise NetworkError(f"Expected two different variables; got {quote_value(names[first])}.")
    for variable in observed & {first, second}:
        raise NetworkError(f"{quote_value(names[variable])} cannot be both queried and given.")
    neighbors = [list(parent_set) for parent_set in parents]
    for child, parent_set in enumerate(parents):
        for parent in parent_set:
            neighbors[parent].append(child)
    # Maps a variable to its own name if it is observed, otherwise to an observed descendant's.
    activators = {a: names[v] for v in sorted(observed) for a in find_reachable([v], parents)}
    activators |= {variable: names[variable] for variable in observed}

    def classify_junction(previous: int, middle: int, following: int) -> Junction:
        in_degree = (previous in parents[middle]) + (following in parents[middle])
        if in_degree == 2:
            cause = activators.get(middle)
            return Junction(names[middle], V_STRUCTURE, cause is None, cause)
        cause = names[middle] if middle in observed else None
        return Junction(names[middle], (COMMON_PARENT, CHAIN)[in_degree], cause is not None, cause)

    def find_shortest_trail(is_passable: Callable[[Junction], bool]) -> Trail | None:
        """Search breadth first over edges, since a junction depends on the incoming edge."""
        walks, visited_edges = deque([[first]]), set()
        while walks and (current := (walk := walks.popleft())[-1]) != second:
            for following in neighbors[current]:
                if (current, following) in visited_edges or following in (first, *walk[-2:]):
                    continue
                if current == first or is_passable(classify_junction(walk[-2], current, following)):
                    visited_edges.add((current, following))
                    walks.append([*walk, following])
        if current != second:
            return None
        steps = (f" {'->' if a in parents[b] else '<-'} {names[b]}" for a, b in pairwise(walk))
        junctions = map(classify_junction, walk, walk[1:], walk[2:], strict=False)
        return Trail(names[first] + "".join(steps), tuple(junctions))

    if trail := find_shortest_trail(lambda junction: not junction.blocks):
        return Separation(False, (trail,))
    trails: list[Trail] = []
    blockers: set[str] = set()
    while len(trails) < _MAX_BLOCKED_TRAILS and (
        trail := find_shortest_trail(lambda junction: junction.variable not in blockers)
    ):
        trails.append(trail)
        blockers.add(next(junction.variable for junction in trail.junctions if junction.blocks))
    return Separation(True, tuple(trails))
