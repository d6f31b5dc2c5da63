"""Naive Bayes with a weight for each view, which is fitted to leave-one-out scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.models.binary_matrix import BinaryMatrix, MapFunction
from spamfilter.models.log_ratios import ClassCounts
from spamfilter.models.logistic import MIN_VALIDATED_CLASS_SIZE, fit_logistic
from spamfilter.models.probability import FloatArray, IndexArray, encode_one_hot

_VIEW_PRIOR, _VIEW_PENALTY = 0.3, 3.0  # the mean and precision of the prior on a view's weight
# Documents are scored in chunks of at most about this size. The first chunk weights the views.
_CHUNK_SCORES, _CHUNK_ENTRIES, _MIN_CHUNK_ROWS = 80_000, 2_000_000, 1_000


class ViewLayout(NamedTuple):
    """The views of a matrix's terms. Within a row, the terms are ordered by view."""

    term_views: IndexArray  # (terms,)
    edges: NDArray[np.int32]  # (documents * views + 1,): like indptr, with a row for each view
    sizes: IndexArray  # (documents, views), including unknown terms


class ViewBayes(NamedTuple):
    """A document's score is Σ weight/√(size of the term's view) + bias."""

    weights: FloatArray  # for each count of the `ClassCounts`
    bias: FloatArray  # (classes,)
    scores: FloatArray  # (documents, classes): leave-one-out, or 0 if the row is not scored


def fit_view_bayes(
    matrix: BinaryMatrix,
    views: ViewLayout,
    labels: IndexArray,
    counts: ClassCounts,
    scored_rows: IndexArray,
    map_tasks: MapFunction,
) -> ViewBayes:
    """Fit to the `counts` of `matrix` and `labels`, and score `scored_rows`."""
    class_count, used_views = len(counts.sizes), np.flatnonzero(views.sizes.any(axis=0))
    # With two classes, the second's log-ratio repeats the first's.
    multiplicity = 2 if class_count == 2 else 1
    # Leaving a document out subtracts 1 from the counts of the side that it belongs to.
    as_rest = np.zeros((matrix.column_count, class_count), np.float32)
    as_member = np.zeros((class_count, matrix.column_count), np.float32)
    rest_weights, member_weights, weights = map_tasks(counts.compute_weights, (0, 1, 0), (1, 0, 0))
    as_rest[counts.terms, counts.classes] = rest_weights
    as_member[counts.classes, counts.terms] = member_weights
    view_lengths = np.diff(views.edges).reshape(views.sizes.shape)

    def score_views(rows: IndexArray) -> FloatArray:
        """Return the (used views, rows, classes) leave-one-out scores."""
        chunk, shape = matrix.take_rows(rows), (len(rows), len(used_views))
        indptr = np.append(0, view_lengths[rows][:, used_views].cumsum()).astype(np.int32)
        by_view = replace(chunk, indptr=indptr)
        view_labels = labels[rows].repeat(len(used_views))
        sums = by_view.multiply(as_rest)
        by_class = by_view.separate_classes(view_labels, class_count)
        sums[np.arange(len(sums)), view_labels] = by_class.multiply(as_member.ravel())
        sizes = np.maximum(views.sizes[rows][:, used_views], 1, dtype=np.float32)
        sums /= multiplicity * np.sqrt(sizes).reshape(-1, 1)
        return sums.reshape(*shape, class_count).transpose(1, 0, 2)

    first_rows, *other_chunks = _split_rows(matrix, labels, class_count, scored_rows)
    view_scores = score_views(first_rows)
    sample = np.flatnonzero(counts.sizes[labels[first_rows]] >= MIN_VALIDATED_CLASS_SIZE)
    one_hot = encode_one_hot(labels[first_rows[sample]], class_count)
    view_scales, bias = fit_logistic(view_scores[:, sample], one_hot, _VIEW_PENALTY, _VIEW_PRIOR)
    # A negative weight is an artifact of a small sample.
    view_scales, bias = view_scales.clip(min=0.01).astype(np.float32), bias.astype(np.float32)
    scores = np.zeros((len(labels), class_count), np.float32)

    def store_scores(rows: IndexArray, view_scores: FloatArray) -> None:
        scores[rows] = np.einsum("v,vdc->dc", view_scales, view_scores) + bias

    store_scores(first_rows, view_scores)
    list(map_tasks(lambda rows: store_scores(rows, score_views(rows)), other_chunks))
    scales_by_view = np.zeros(views.sizes.shape[1], np.float32)
    scales_by_view[used_views] = view_scales / multiplicity
    weights *= scales_by_view[views.term_views].take(counts.terms)
    return ViewBayes(weights, bias, scores)


def _split_rows(
    matrix: BinaryMatrix, labels: IndexArray, class_count: int, rows: IndexArray
) -> list[IndexArray]:
    """Return `rows` in chunks that are stratified by `labels`."""
    entry_count = int(np.diff(matrix.indptr)[rows].sum())
    needed_count = 1 + max(len(rows) * class_count // _CHUNK_SCORES, entry_count // _CHUNK_ENTRIES)
    chunk_count = max(min(needed_count, len(rows) // _MIN_CHUNK_ROWS), 1)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return [rows[start::chunk_count] for start in range(chunk_count)]
