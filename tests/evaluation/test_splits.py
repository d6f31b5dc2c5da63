from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.evaluation.protocols import is_interleaved
from spamfilter.evaluation.splits import (
    group_duplicates,
    make_blocks,
    make_nested_samples,
    make_stratified_folds,
)


def test_copies_are_joined_through_any_shared_key():
    keys = [("a",), ("b",), (), ("c", "b"), ("a", "c"), ("d",), ()]
    assert group_duplicates(keys).tolist() == [0, 0, 2, 0, 0, 5, 6]


def test_each_block_is_scored_after_all_that_came_before():
    splits = [(train.tolist(), test.tolist()) for train, test, _ in make_blocks(np.arange(7), 3)]
    assert splits == [([0, 1, 2], [3, 4]), ([0, 1, 2, 3, 4], [5, 6])]


def test_a_later_copy_is_counted_and_not_scored():
    second, third = make_blocks(np.array([0, 1, 2, 2, 0, 5]), 3)
    assert (second.test.tolist(), second.copies) == ([2, 3], 0)
    assert (third.test.tolist(), third.copies) == ([5], 1)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=1), st.integers(2, 5))
def test_folds_score_each_row_once_and_keep_copies_together(rows, count):
    labels, groups = np.array(rows).T
    splits = make_stratified_folds(labels, count, groups)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(rows)))
    for train, test, _ in splits:
        assert len(train) + len(test) == len(rows)
        assert not set(groups[train]) & set(groups[test])


def test_folds_are_stratified():
    labels = np.repeat([0, 1, 2], [50, 10, 5])
    class_counts = [
        np.bincount(labels[split.test]).tolist() for split in make_stratified_folds(labels, 5)
    ]
    assert class_counts == [[10, 2, 1]] * 5


def test_the_seed_determines_the_folds():
    first, repeated, other = (
        make_stratified_folds(np.arange(40) % 2, 4, seed=seed)[0].test.tolist()
        for seed in (0, 0, 1)
    )
    assert first == repeated != other


def test_growing_samples_are_nested_and_keep_a_rare_class():
    labels = np.repeat([0, 1], [80, 1])
    samples = make_nested_samples(labels, min_size=10, max_count=7)
    assert [np.bincount(labels[rows]).tolist() for rows in samples] == [
        [size, 1] for size in (10, 20, 40, 80)
    ]
    assert all(set(smaller) < set(larger) for smaller, larger in pairwise(samples))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.tile(np.repeat([0, 1], [12, 3]), 40), True),
        (np.repeat([0, 1], 300), False),
        (np.repeat(range(100), 3), False),
        (np.tile(np.repeat([0, 1], 40), 8), False),
        (np.r_[np.zeros(100, int), np.arange(500) % 2], False),
        (np.arange(50) % 2, False),
    ],
    ids=["bursts", "sorted", "many small classes", "weekly runs", "one class first", "small"],
)
def test_only_a_well_mixed_corpus_is_assumed_to_be_in_arrival_order(labels, expected):
    assert is_interleaved(labels) is expected
