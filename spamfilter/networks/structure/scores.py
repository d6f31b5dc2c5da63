"""Scores how well a graph explains complete data.

A graph's score is the sum over its families, and a family scores T(parents and child) − T(parents),
where T(S) sums one term per cell of the count table of S. Families share T, so it is cached.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from math import inf, log

import numpy as np

from spamfilter.models.probability import FloatArray
from spamfilter.networks.graph import list_members
from spamfilter.networks.indexed_network import Codes, count_cells
from spamfilter.networks.structure.counting import Counts, StateCounter

SCORES = ("bd", "bic", "mdl", "aic", "loglik")
MAX_FAMILY_CELLS = 2**16
MIN_GAIN = 1e-6  # a smaller gain is floating-point error
_JEFFREYS_PRIOR = 0.5


def compute_likelihood_terms(row_count: int, score: str) -> FloatArray:
    """Return n·log n − the penalty per parameter, for each count n. MDL is BIC, negated."""
    bic_penalty, counts = log(row_count) / 2, np.arange(row_count + 1)
    penalty = {"bic": bic_penalty, "mdl": bic_penalty, "aic": 1.0, "loglik": 0.0}[score]
    return np.asarray(counts * np.log(np.maximum(counts, 1)) - penalty)


def compute_dirichlet_terms(row_count: int, prior: float) -> FloatArray:
    """Return log Γ(`prior` + n) − log Γ(`prior`), for each count n up to `row_count`."""
    return np.append(0, np.log(prior + np.arange(row_count)).cumsum())


class TermSums(dict[int, float]):
    """Maps a bitset S to T(S), which is computed on first access from `terms[count(S)]`."""

    def __init__(self, terms: FloatArray, count: Callable[[int], Counts]) -> None:
        self._terms, self._count = terms, count

    def __missing__(self, bitset: int) -> float:
        return self.setdefault(bitset, float(self._terms.take(self._count(bitset)).sum()))

    def add_tables(self, bitsets: list[int], tables: Counts, offsets: list[int]) -> None:
        """Cache T for `bitsets`, whose counts are the rows of `tables` between `offsets`."""
        totals = np.add.reduceat(self._terms.take(tables).sum(axis=1), offsets).tolist()
        for bitset, total in zip(bitsets, totals, strict=True):
            self.setdefault(bitset, total)


class FamilyScorer:
    """Computes `score` on `codes`. Parents are bitsets; too large a family scores -inf."""

    def __init__(self, codes: Codes, sizes: Sequence[int], score: str) -> None:
        self.sizes, row_count = sizes, codes.shape[1]
        self.pass_count = 0  # passes over the data by `score_additions`
        self._counter = counter = StateCounter(codes, sizes)
        count = lru_cache(1)(lambda bitset: counter.count(list_members(bitset)))
        if score == "bd":
            # log P(data, graph), with Jeffreys's prior on tables and about one expected parent per
            # variable. A cell of the parents' table pools the prior of all the child's states.
            get_sums = cache(
                lambda n: TermSums(compute_dirichlet_terms(row_count, n * _JEFFREYS_PRIOR), count)
            )
            self.family_sums, self.parent_sums = get_sums(1), list(map(get_sums, sizes))
            self.edge_cost = log(len(sizes))
        else:
            self.family_sums = TermSums(compute_likelihood_terms(row_count, score), count)
            self.parent_sums, self.edge_cost = [self.family_sums] * len(sizes), 0.0

    def score_family(self, child: int, parents: int) -> float:
        is_cached = (family := parents | 1 << child) in self.family_sums
        if not is_cached and count_cells(list_members(family), self.sizes) > MAX_FAMILY_CELLS:
            return -inf
        fit = self.family_sums[family] - self.parent_sums[child][parents]
        return fit - self.edge_cost * parents.bit_count()

    def score_graph(self, graph: Sequence[int]) -> float:
        return sum(self.score_family(child, parents) for child, parents in enumerate(graph))

    def score_additions(self, child: int, parents: int, others: Sequence[int]) -> list[float]:
        """Return the family's score with each of `others` added to `parents`, in one data pass."""
        family, sizes = parents | 1 << child, self.sizes
        family_sums, parent_sums = self.family_sums, self.parent_sums[child]
        max_states = MAX_FAMILY_CELLS // count_cells(list_members(family), sizes)
        uncached = [
            other
            for other in others
            if family | 1 << other not in family_sums or parents | 1 << other not in parent_sums
            if sizes[other] <= max_states
        ]
        if uncached:
            self.pass_count += 1
            counts = self._counter.count_with_each([child, *list_members(parents)], uncached)
            parent_counts = counts.reshape(len(counts), sizes[child], -1).sum(axis=1)
            offsets = [0, *accumulate([sizes[other] for other in uncached[:-1]])]
            family_sums.add_tables([family | 1 << v for v in uncached], counts, offsets)
            parent_sums.add_tables([parents | 1 << v for v in uncached], parent_counts, offsets)
        cost = self.edge_cost * (parents.bit_count() + 1)
        return [
            family_sums[family | 1 << other] - parent_sums[parents | 1 << other] - cost
            if sizes[other] <= max_states
            else -inf
            for other in others
        ]
