"""Directed acyclic graphs, represented as the parent indices of each variable."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence

from spamfilter.networks.errors import CycleError
from spamfilter.text import quote_value

type Parents = Sequence[Sequence[int]]


def sort_topologically(parents: Parents, names: Sequence[str]) -> list[int]:
    """Return the variables, each after its `parents`. A CycleError identifies them by `names`."""
    try:
        return list(graphlib.TopologicalSorter(dict(enumerate(parents))).static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(quote_value(names[variable]) for variable in error.args[1])
        raise CycleError(f"The edges form a cycle: {cycle}.") from None


def find_reachable(starts: Iterable[int], adjacent: Parents | Mapping[int, list[int]]) -> set[int]:
    """Return `starts` and all nodes reachable via `adjacent`: the ancestors, if that is parents."""
    visited = set(starts)
    stack = list(visited)
    while stack:
        for node in adjacent[stack.pop()]:
            if node not in visited:
                visited.add(node)
                stack.append(node)
    return visited


def list_members(bitset: int) -> list[int]:
    """Return the variables in `bitset`, an integer whose bit v is set if v is a member."""
    members = []
    while bitset:
        lowest_bit = bitset & -bitset
        members.append(lowest_bit.bit_length() - 1)
        bitset ^= lowest_bit
    return members
