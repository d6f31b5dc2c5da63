"""Counts the joint states of a set of variables together with each of many other variables."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spamfilter.networks.indexed_network import Codes, count_cells, encode_joint_states

type Counts = NDArray[np.intp]
type _Bitmaps = NDArray[np.uint64]  # (sets of rows, words), with 64 rows in a word

_BITMAP_PASSES_PER_HISTOGRAM = 48  # this many passes over bitmaps cost one pass over the codes
_CELLS_IN_CACHE = 2**12
_WORDS_IN_CACHE = 2**15


class StateCounter:
    """Counts `codes` into tables of at most 2¹⁶ cells: 16-bit indices are several times as fast."""

    def __init__(self, codes: Codes, sizes: Sequence[int]) -> None:
        self._codes, self._sizes = codes.astype(np.uint16), sizes
        self._all_rows = _pack_bits(np.ones((1, codes.shape[1]), bool))
        self._bitmaps = [
            _pack_bits(row == np.arange(size, dtype=row.dtype)[:, None])
            for row, size in zip(codes, sizes, strict=True)
        ]

    def count(self, variables: Sequence[int]) -> Counts:
        """Return the count of each joint state of `variables`."""
        indices = encode_joint_states(self._codes, variables, self._sizes, np.uint16)
        return np.bincount(indices, minlength=count_cells(variables, self._sizes))

    def count_with_each(self, variables: Sequence[int], others: Sequence[int]) -> Counts:
        """Return counts of shape (the states of each of `others`, joint states of `variables`)."""
        sizes, cell_count = self._sizes, count_cells(variables, self._sizes)
        pass_count = sum([sizes[other] - 1 for other in others]) * cell_count
        if pass_count <= _BITMAP_PASSES_PER_HISTOGRAM * len(others):
            return self._count_with_bitmaps(variables, others)
        shared_indices, tables = encode_joint_states(self._codes, variables, sizes, np.uint16), []
        for group in self._group_variables(others, cell_count):  # one histogram, then its marginals
            group_cells = count_cells(group, sizes)
            indices = encode_joint_states(self._codes, group, sizes, np.uint16)
            indices += shared_indices * np.uint16(group_cells)
            flat = np.bincount(indices, minlength=cell_count * group_cells)
            joint: Counts = np.ascontiguousarray(flat.reshape(cell_count, -1).T)
            for other in group:
                joint = joint.reshape(sizes[other], -1, cell_count)
                tables.append(joint.sum(axis=1))
                joint = joint.sum(axis=0)
        return np.concatenate(tables)

    def _group_variables(self, variables: Sequence[int], cell_count: int) -> list[list[int]]:
        groups, capacity = list[list[int]](), 0
        for variable in variables:
            if capacity < self._sizes[variable]:
                groups.append([])
                capacity = _CELLS_IN_CACHE // cell_count
            groups[-1].append(variable)
            capacity //= self._sizes[variable]
        return groups

    def _count_with_bitmaps(self, variables: Sequence[int], others: Sequence[int]) -> Counts:
        """Count the bits in ANDed bitmaps. Each variable's last state is found by subtraction."""
        joint = self._all_rows
        for variable in variables:
            joint = (joint[:, None] & self._bitmaps[variable]).reshape(-1, joint.shape[1])
        nonempty = np.flatnonzero(totals := _count_bits(joint))
        states = np.concatenate([self._bitmaps[other][:-1] for other in others])
        partial_counts = np.zeros((len(states), len(joint)), np.intp)
        step = max(1, _WORDS_IN_CACHE // max(1, states.size))
        for start in range(0, len(nonempty), step):
            cells = nonempty[start : start + step]
            partial_counts[:, cells] = _count_bits(states[:, None] & joint[cells])
        ends = (sizes := np.array([self._sizes[other] for other in others])).cumsum()
        is_counted = np.ones(ends[-1], bool)
        is_counted[ends - 1] = False
        counts = np.zeros((ends[-1], len(joint)), np.intp)
        counts[is_counted] = partial_counts
        counts[ends - 1] = totals - np.add.reduceat(counts, ends - sizes)
        return counts


def _pack_bits(masks: NDArray[np.bool_]) -> _Bitmaps:
    padded = np.pad(masks, [(0, 0), (0, -masks.shape[1] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)


def _count_bits(bitmaps: _Bitmaps) -> NDArray[np.uint32]:
    return np.bitwise_count(bitmaps).sum(axis=-1, dtype=np.uint32)
