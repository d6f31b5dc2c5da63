"""Keeps the views that format 1 documents lack from revealing when a document was learned."""

from collections.abc import Sequence

import numpy as np

from spamfilter.features.matrix import TermMatrix
from spamfilter.features.views import VIEWS
from spamfilter.models.probability import IndexArray


def balance_missing_views(
    matrix: TermMatrix, labels: IndexArray, is_incomplete: Sequence[bool]
) -> TermMatrix:
    """Remove the later views from enough rows that every class has them equally often.

    Otherwise old ham beside new spam would teach that any structural term means spam. Rows are in
    digest order, so the first of each class are a random sample.
    """
    is_complete = ~np.array(is_incomplete)
    class_rows = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    fraction = min(is_complete[rows].mean() for rows in class_rows)
    keep_mask = np.ones(matrix.view_sizes.shape, bool)
    is_later_view = np.array([view.version > 1 for view in VIEWS])
    for rows in class_rows:
        excess_rows = rows[is_complete[rows]][round(fraction * len(rows)) :]
        # A few incomplete documents, such as notes among mail, cannot bias a class.
        if len(excess_rows) > len(rows) / 10:
            keep_mask[excess_rows] = ~is_later_view
    return matrix if keep_mask.all() else matrix.keep_views(keep_mask)
