"""Divides one-versus-rest problems into groups, and selects the documents that each group needs.

An SVM depends only on the documents within its margin, and naive Bayes predicts most of them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.models.probability import FloatArray, IndexArray

_MAX_GROUP_SIZE = 20  # a product with fewer classes costs more per class
_SIMD_WIDTH = 4
_CANDIDATE_COUNT = 3
_SAMPLE_STRIDE = 8  # of the other documents, which keep common terms from favoring a class
_MIN_ROWS = 1_000  # fewer documents are too cheap to select from
_HARD_FRACTION = 0.25


class WorkingSet(NamedTuple):
    classes: IndexArray
    row_mask: NDArray[np.bool_]  # (documents,)


def needs_scores(class_count: int) -> bool:
    """Return False if one group has all the classes, and so all the documents at any scores."""
    return class_count == 2 or class_count > _MAX_GROUP_SIZE


def select_working_sets(scores: FloatArray, labels: IndexArray) -> list[WorkingSet]:
    """Return the groups for documents with `labels` and the (documents, classes) held-out `scores`.

    Two classes are one problem, which gets the documents with the worst scores in each class.
    Otherwise a group gets the documents of its classes, and those that it has a candidate class of.
    """
    row_count, class_count = scores.shape
    is_sampled = np.arange(row_count) % np.clip(row_count // _MIN_ROWS, 1, _SAMPLE_STRIDE) == 0
    if class_count == 2:
        for label in range(2):
            rows = np.flatnonzero(labels == label)
            ranking = np.argsort(scores[rows, label] - scores[rows, 1 - label])
            is_sampled[rows[ranking[: max(_MIN_ROWS, int(_HARD_FRACTION * len(rows)))]]] = True
        return [WorkingSet(np.array([1]), is_sampled)]
    rank = max(class_count - 1 - _CANDIDATE_COUNT, 0)
    is_candidate = scores >= np.sort(scores, axis=1)[:, rank, None]
    is_candidate[np.arange(row_count), labels] = True
    rows, classes = np.divmod(np.flatnonzero(is_candidate), class_count)
    confusions = np.bincount(labels[rows] * class_count + classes, minlength=class_count**2)
    return [
        WorkingSet(group, is_sampled | is_candidate[:, group].any(axis=1))
        for group in _group_classes(confusions.reshape(class_count, class_count))
    ]


def _group_classes(confusions: IndexArray) -> list[IndexArray]:
    """Return the groups. Each grows by the class that is most confused with it."""
    affinities = confusions + confusions.T
    np.fill_diagonal(affinities, 0)
    is_free, groups = np.ones(len(affinities), bool), []
    group_count = math.ceil(len(is_free) / _MAX_GROUP_SIZE)
    group_size = _SIMD_WIDTH * math.ceil(len(is_free) / group_count / _SIMD_WIDTH)
    while is_free.any():
        group = [np.where(is_free, affinities @ is_free, -1).argmax()]
        is_free[group] = False
        while len(group) < group_size and is_free.any():
            group.append(np.where(is_free, affinities[group].sum(axis=0), -1).argmax())
            is_free[group[-1]] = False
        groups.append(np.sort(group))
    return groups
