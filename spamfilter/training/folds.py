"""Assigns training documents to the folds on which a fit is calibrated."""

import numpy as np

from spamfilter.models.probability import IndexArray

FOLD_COUNT = 4


def assign_folds(targets: IndexArray, count: int = FOLD_COUNT) -> list[IndexArray]:
    """Return the rows of each fold, stratified by the class indices `targets`."""
    rows_by_class = np.argsort(targets, kind="stable")
    return [np.sort(rows_by_class[fold::count]) for fold in range(count)]
