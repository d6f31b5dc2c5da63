"""The options of a structure search, and the dispatch to its methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from spamfilter.networks.errors import TooLargeError, find_index
from spamfilter.networks.graph import list_members
from spamfilter.networks.indexed_network import Codes, count_cells
from spamfilter.networks.structure.constraints import Constraints, Edges, Graph
from spamfilter.networks.structure.exact_search import search_exactly
from spamfilter.networks.structure.hill_climbing import hill_climb
from spamfilter.networks.structure.order_search import search_orders
from spamfilter.networks.structure.scores import MAX_FAMILY_CELLS, MIN_GAIN, SCORES, FamilyScorer
from spamfilter.networks.structure.tree_search import search_trees
from spamfilter.text import quote_value

SEARCHES = ("order", "greedy", "exact", "tree", "none")
_MAX_PARENTS = 16
_MAX_UNPENALIZED_PARENTS = 3  # every parent adds likelihood, so only a limit stops the search


@dataclass(frozen=True)
class Search:
    """How to choose a graph. `required` and `forbidden` hold (parent, child) pairs of names."""

    method: str = "order"
    score: str = "bd"
    max_parents: int | None = None
    required: Edges = ()
    forbidden: Edges = ()

    def build_constraints(self, names: Sequence[str], sizes: Sequence[int]) -> Constraints:
        """Validate the options for variables with `names` and the state counts `sizes`."""
        find_index(self.method, SEARCHES, "search")
        find_index(self.score, SCORES, "score")
        if (limit := self.max_parents) is None:
            is_unpenalized = self.score == "loglik" and self.method != "none"
            limit = _MAX_UNPENALIZED_PARENTS if is_unpenalized else _MAX_PARENTS
        limit = min(limit, 1 if self.method == "tree" else _MAX_PARENTS)
        constraints = Constraints(names, self.required, self.forbidden, limit)
        for name, size, parents in zip(names, sizes, constraints.required, strict=True):
            if size * count_cells(list_members(parents), sizes) > MAX_FAMILY_CELLS:
                subject = f"The table of {quote_value(name)} and its required parents"
                raise TooLargeError(f"{subject} exceeds {MAX_FAMILY_CELLS:,} probabilities.")
        return constraints


def search_structure(
    codes: Codes, sizes: Sequence[int], search: Search, constraints: Constraints, seed: int
) -> tuple[list[list[int]], float]:
    """Return the parents of each variable and the score that `search` finds on complete `codes`."""
    scorer, graph = FamilyScorer(codes, sizes, search.score), constraints.required
    if search.method == "tree" or (search.method == "order" and constraints.max_parents == 1):
        graph = search_trees(scorer, constraints, connected=search.method == "tree")
    elif search.method == "order":
        graph = search_orders(scorer, constraints, Random(seed))
    elif search.method == "greedy":
        graph = hill_climb(scorer, constraints)
    elif search.method == "exact":
        graph = search_exactly(scorer, constraints)
    oriented = _orient_by_column_order(graph, scorer, constraints.optional)
    return list(map(list_members, oriented)), scorer.score_graph(graph)


def _orient_by_column_order(graph: Graph, scorer: FamilyScorer, optional: Graph) -> Graph:
    """Point each edge from the earlier column to the later, where the score is indifferent."""
    graph, score = list(graph), scorer.score_family

    def is_reversible(parent: int, child: int) -> bool:
        """Only a covered edge, whose ends share their other parents, keeps the independences."""
        shared = graph[parent]
        if graph[child] != shared | 1 << parent or not optional[parent] >> child & 1:
            return False
        reversed_score = score(child, shared) + score(parent, shared | 1 << child)
        return reversed_score > score(child, graph[child]) + score(parent, shared) - MIN_GAIN

    while backward_edges := [
        (parent, child)
        for child, parents in enumerate(graph)
        for parent in list_members(parents & optional[child])
        if parent > child and is_reversible(parent, child)
    ]:
        parent, child = backward_edges[0]
        graph[child] ^= 1 << parent
        graph[parent] ^= 1 << child
    return graph
