"""Splits rows into training and test sets.

`groups` is (rows,). Rows in one group are duplicates, and are never on both sides of a split.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.models.probability import IndexArray


class Split(NamedTuple):
    train: IndexArray
    test: IndexArray
    copies: int = 0  # the number of rows removed from `test` because `train` has a duplicate


def group_duplicates(keys: Sequence[Iterable[Hashable]]) -> IndexArray:
    """Return for each row the first row that it is connected to through shared `keys`."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to load, and not needed for tables

    groups, first_rows = DisjointSet(range(len(keys))), dict[Hashable, int]()
    for row, row_keys in enumerate(keys):
        for key in row_keys:
            groups.merge(first_rows.setdefault(key, row), row)
    roots = np.unique_all([groups[row] for row in range(len(keys))])
    return roots.indices[roots.inverse_indices]


def make_holdout(train: IndexArray, test: IndexArray, groups: IndexArray) -> Split:
    """Return a split of `train` and those rows of `test` that have no duplicate in it."""
    is_duplicate = np.isin(groups[test], groups[train])
    return Split(train, test[~is_duplicate], int(is_duplicate.sum()))


def make_blocks(groups: IndexArray, count: int) -> list[Split]:
    """Cut the rows into `count` equal blocks, and test each later one on all rows before it."""
    test_blocks = np.array_split(np.arange(len(groups)), count)[1:]
    return [make_holdout(np.arange(block[0]), block, groups) for block in test_blocks]


def make_stratified_folds(
    labels: IndexArray, count: int, groups: IndexArray | None = None, seed: int = 0
) -> list[Split]:
    """Return `count` folds that test each row once, stratified by `labels`, shuffled by `seed`."""
    groups = np.arange(len(labels)) if groups is None else groups
    _, first_rows, row_groups, sizes = np.unique_all(groups)
    # Groups are assigned round-robin, by class and largest first, which balances the folds.
    order = np.lexsort((_make_permutation(len(sizes), seed), -sizes, labels[first_rows]))
    folds = (np.argsort(order) % count)[row_groups]
    return [Split(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(count)]


def make_nested_samples(labels: IndexArray, min_size: int, max_count: int) -> list[IndexArray]:
    """Return up to `max_count` nested, stratified samples that double from at least `min_size`."""
    order = np.lexsort((_make_permutation(len(labels), seed=0), labels))
    sizes = np.bincount(labels)
    ranks = np.argsort(order) - (sizes.cumsum() - sizes)[labels]  # within the row's class
    samples = (np.flatnonzero(ranks < sizes[labels] / 2**step) for step in range(1, max_count))
    by_size = {len(rows): rows for rows in samples if min_size <= len(rows) < len(labels)}
    return [*reversed(by_size.values()), np.arange(len(labels))]


def _make_permutation(size: int, seed: int) -> IndexArray:
    # Unlike numpy's newer generators, this one gives the same numbers in every release.
    return np.random.RandomState(seed).permutation(size)
