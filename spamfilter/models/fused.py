"""The default model: per-view naive Bayes, summed with a linear SVM, and calibrated.

Naive Bayes exploits rare terms, and the SVM exploits correlated terms. They misclassify different
documents, so their sum is more accurate than either.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import NDArray

from spamfilter.models.binary_matrix import BinaryMatrix, MapFunction
from spamfilter.models.linear import MIN_SPARSE_CLASSES, Block, LinearFit
from spamfilter.models.log_ratios import ClassCounts
from spamfilter.models.logistic import fit_calibration
from spamfilter.models.probability import FloatArray, IndexArray, compute_score_std, encode_one_hot
from spamfilter.models.scaled_svm import SVMParameters, SVMTrainer
from spamfilter.models.view_bayes import ViewLayout, fit_view_bayes
from spamfilter.models.working_sets import needs_scores, select_working_sets

__all__ = ["ViewLayout", "fit_fused"]

_BAYES_WEIGHT = 0.7
_HIGH_FREQUENCY = 100
_MAX_COPIED_ENTRIES = 25_000_000
_SMALL_CORPUS_SIZE, _SMALL_CLASS_SIZE = 150, 5
# The first three `SVMParameters` are interpolated between these numbers of labels per class.
_FEW_LABELS, _MANY_LABELS = 5, 80
_FEW_LABEL_PARAMETERS, _MANY_LABEL_PARAMETERS = (0.7, 0.3, 1.0), (0.5, 1.0, 3.0)


def fit_fused(
    matrix: BinaryMatrix,
    views: ViewLayout,
    labels: IndexArray,
    folds: list[IndexArray],
    jobs: int,
    few_label_scales: FloatArray | None = None,
) -> LinearFit:
    """Fit to `matrix` and `labels` in `jobs` threads, and calibrate on `folds`.

    The blocks are bayes, svm and squares. Summing over a document's terms, its score is
    Σ bayes/√(size of the term's view) + Σ svm/√(Σ squares) + bias.

    With `few_label_scales`, a prior scale for each view, the model adapts to few labels per class:
    naive Bayes, which then favors the classes with the longest documents, loses its weight.
    """
    sizes = np.bincount(labels)
    class_count, shape = len(sizes), (matrix.column_count, len(sizes))
    count_table = matrix.count_by_class(labels, class_count)
    counts = ClassCounts.from_table(count_table, sizes)
    # Terms that occur once only let the SVM memorize a document, but a small corpus needs them.
    is_small = len(labels) < max(_SMALL_CORPUS_SIZE, _SMALL_CLASS_SIZE * class_count)
    scarcity = 0.0 if few_label_scales is None else _compute_scarcity(len(labels), class_count)
    min_frequency = 1 if is_small or scarcity > 0.5 else 2
    is_selected = _select_svm_terms(counts, min_frequency)
    # A copy without the other terms saves time, but a large one costs too much memory.
    is_large = counts.frequencies @ is_selected > _MAX_COPIED_ENTRIES
    columns = np.flatnonzero(is_selected | is_large)
    view_scales = np.ones(views.sizes.shape[1]) if few_label_scales is None else few_label_scales
    prior_scales = (view_scales**scarcity)[views.term_views[columns]] * is_selected[columns]
    parameters = _interpolate_parameters(scarcity, min_frequency, prior_scales.astype(np.float32))
    count_table = count_table.take(columns, axis=1)
    rows = np.concatenate(folds)
    scored_rows = np.arange(len(labels)) if needs_scores(class_count) else rows
    # A task waits for its blocks, so sharing one pool could deadlock.
    with _open_pool(jobs) as map_tasks, _open_pool(jobs) as map_blocks:
        matrix = replace(matrix, map_blocks=map_blocks)
        svm_matrices = map_tasks(matrix.take_columns, [columns])  # meanwhile
        bayes = fit_view_bayes(matrix, views, labels, counts, scored_rows, map_tasks)
        trainer = SVMTrainer(next(iter(svm_matrices)), labels, count_table, parameters)
        svm = trainer.fit(folds, select_working_sets(bayes.scores, labels), map_tasks)
    # Naive Bayes needs more examples of a class than the SVM does.
    small_class_discount = 1 + 4 * class_count / len(labels)
    bayes_weight = _BAYES_WEIGHT * (1 - scarcity)
    bayes_std = compute_score_std(bayes.scores[scored_rows])
    bayes_scale = bayes_weight / bayes_std / small_class_discount
    scores = bayes_scale * bayes.scores[rows] + svm.held_out_scores / svm.score_std
    slope, bias = fit_calibration(scores, encode_one_hot(labels[rows], class_count))
    offset = bayes_scale * bayes.bias + svm.intercept / svm.score_std
    bayes_weights = float(slope * bayes_scale) * bayes.weights, (counts.terms, counts.classes)
    svm_weights = slope / svm.score_std * svm.weights, (columns.take(svm.terms), svm.classes)
    blocks = [_build_block(*weights, shape) for weights in (bayes_weights, svm_weights)]
    squares = np.zeros(matrix.column_count, np.float32)
    squares[columns] = np.square(svm.scales)
    return LinearFit([*blocks, squares], slope * offset + bias, slope * scores + bias)


def _build_block(
    weights: FloatArray, cells: tuple[IndexArray, IndexArray], shape: tuple[int, int]
) -> Block:
    block = scipy.sparse.coo_array((weights, cells), shape, np.float32)
    return block.toarray() if shape[1] < MIN_SPARSE_CLASSES else block.tocsc()


@contextmanager
def _open_pool(jobs: int) -> Iterator[MapFunction]:
    """Yield a `map` that runs in `jobs` threads. numpy and scipy release the GIL."""
    with ThreadPoolExecutor(jobs) as pool:
        yield pool.map if jobs > 1 else map


def _compute_scarcity(label_count: int, class_count: int) -> float:
    """Return 1 for few labels per class and 0 for many, linear in the logarithm between them."""
    bounds = np.log([_FEW_LABELS, _MANY_LABELS])
    return float(np.interp(np.log(label_count / class_count), bounds, [1, 0]))


def _interpolate_parameters(
    scarcity: float, min_frequency: int, prior_scales: FloatArray
) -> SVMParameters:
    few, many = np.array([_FEW_LABEL_PARAMETERS, _MANY_LABEL_PARAMETERS])
    ratio_exponent, idf_exponent, cost = (many + scarcity * (few - many)).tolist()
    return SVMParameters(ratio_exponent, idf_exponent, cost, min_frequency, prior_scales)


def _select_svm_terms(counts: ClassCounts, min_frequency: int) -> NDArray[np.bool_]:
    """Drop rare terms, and those frequent in every class, which cost time and predict nothing."""
    frequencies, class_count = counts.frequencies, len(counts.sizes)
    rates = counts.counts / counts.sizes.take(counts.classes)
    mean_rates = np.bincount(counts.terms, rates, len(frequencies)) / class_count
    has_lift = counts.find_term_maxima(rates) >= min(0.9 + 0.1 * class_count, 2.5) * mean_rates
    return np.where(frequencies > _HIGH_FREQUENCY, has_lift, frequencies >= min_frequency)
