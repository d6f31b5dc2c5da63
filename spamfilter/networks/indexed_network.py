"""The representation that the algorithms use, in which variables and states are indices."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spamfilter.models.probability import FloatArray
from spamfilter.networks.graph import Parents, sort_topologically

type Codes = NDArray[np.int32]  # (variables, rows): the state index of each cell, or MISSING
type Evidence = Mapping[int, int]  # variable -> state
MISSING = -1


class IndexedNetwork:
    """Each of `tables` has an axis for each member of its family: the parents, then the child."""

    def __init__(self, names: Sequence[str], parents: Parents, tables: Sequence[FloatArray]):
        self.names, self.parents, self.tables = names, parents, tables
        self.families = [(*parent_set, child) for child, parent_set in enumerate(parents)]
        self.sizes = [table.shape[-1] for table in tables]  # the state count of each variable
        self.has_zeros = [not table.all() for table in tables]
        self.topological_order = sort_topologically(parents, names)

    @cached_property
    def log_tables(self) -> list[FloatArray]:
        with np.errstate(divide="ignore"):
            return [np.log(table) for table in self.tables]

    def replace_tables(self, tables: Sequence[FloatArray]) -> IndexedNetwork:
        return IndexedNetwork(self.names, self.parents, tables)


def count_cells(variables: Iterable[int], sizes: Sequence[int]) -> int:
    """Return the size of a table over `variables`, whose state counts are in `sizes`."""
    return prod(map(sizes.__getitem__, variables))


def encode_joint_states(
    codes: NDArray[Any], variables: Sequence[int], sizes: Sequence[int], dtype: DTypeLike = np.intp
) -> NDArray[Any]:
    """Return the index of each row of `codes` in a flattened table over `variables`."""
    indices = np.zeros(codes.shape[1], dtype)
    for variable in variables:
        indices *= sizes[variable]
        indices += codes[variable]
    return indices
