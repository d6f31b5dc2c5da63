"""The constraints on the graphs that a search may return."""

from collections.abc import Iterable, Sequence

from spamfilter.networks.errors import NetworkError, find_index
from spamfilter.networks.graph import list_members, sort_topologically
from spamfilter.text import quote_value

type Edges = Iterable[tuple[str, str]]  # (parent, child) pairs
type Graph = list[int]  # the parents of each variable, as a bitset


class Constraints:
    """The `required` and `forbidden` edges among `names`; all other edges are `optional`."""

    def __init__(self, names: Sequence[str], required: Edges, forbidden: Edges, max_parents: int):
        self.required, excluded = _encode_edges(required, names), _encode_edges(forbidden, names)
        self.max_parents, self.optional = max_parents, list[int]()
        sort_topologically(list(map(list_members, self.required)), names)  # rejects a cycle
        for child, (name, parents) in enumerate(zip(names, self.required, strict=True)):
            for parent in list_members(parents & excluded[child]):
                edge = f"{quote_value(names[parent])} -> {quote_value(name)}"
                raise NetworkError(f"The edge {edge} is both required and forbidden.")
            if parents.bit_count() > max_parents:
                problem = f"{quote_value(name)} has {parents.bit_count()} required parents"
                raise NetworkError(f"{problem}, but max_parents is {max_parents}.")
            self.optional.append((1 << len(names)) - 1 & ~(1 << child | parents | excluded[child]))


def _encode_edges(edges: Edges, names: Sequence[str]) -> Graph:
    graph = [0] * len(names)
    for parent, child in edges:
        graph[find_index(child, names)] |= 1 << find_index(parent, names)
    return graph
