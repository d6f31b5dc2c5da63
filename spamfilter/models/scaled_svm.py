"""One-versus-rest SVMs on terms scaled by idf and by log-ratio, after Wang and Manning's NBSVM."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from spamfilter.models.binary_matrix import BinaryMatrix, MapFunction
from spamfilter.models.linear import MIN_SPARSE_CLASSES
from spamfilter.models.log_ratios import ClassCounts
from spamfilter.models.probability import FloatArray, IndexArray, compute_score_std
from spamfilter.models.svm import SVM, Documents, fit_svm
from spamfilter.models.working_sets import WorkingSet

# Of the folds and of the final fit. A spam filter's thresholds lie in the tails of the scores,
# which converge after the most probable class does.
_BINARY_TOLERANCES, _TOLERANCES = (0.01, 0.01), (0.15, 0.05)
# Under the first fold's solution, a document leaves the working set above the first margin, and
# joins it below the second.
_LEAVING_MARGIN, _JOINING_MARGIN = 1.07, 0.92
_MIN_CONTRIBUTION = 0.001  # of a stored weight to a typical score, if there are many classes
_COUNTED_ROWS = 20_000  # at a time, since they are copied
_SAMPLE_SCORES = 40_000  # for their standard deviation


class SVMParameters(NamedTuple):
    """A term's scale is |log-ratio| ** ratio_exponent · idf ** idf_exponent · its prior scale."""

    ratio_exponent: float
    idf_exponent: float
    cost: float
    min_frequency: int
    prior_scales: FloatArray  # (terms,)


class ScaledSVM(NamedTuple):
    """A document's score is Σ weight/√(Σ scale²) + intercept."""

    weights: FloatArray  # `weights[i]` is that of `terms[i]` in `classes[i]`; the others are 0
    terms: IndexArray
    classes: IndexArray
    intercept: FloatArray  # (classes,)
    scales: FloatArray  # (terms,)
    score_std: float  # on the training documents
    held_out_scores: FloatArray  # of the concatenated folds


class _WarmStart(NamedTuple):
    classes: IndexArray
    rows: IndexArray
    solution: tuple[FloatArray, FloatArray]  # as `fit_svm` takes it


@dataclass(frozen=True)
class SVMTrainer:
    matrix: BinaryMatrix
    labels: IndexArray
    counts: FloatArray  # (classes, terms)
    parameters: SVMParameters

    def fit(
        self, folds: list[IndexArray], working_sets: list[WorkingSet], map_tasks: MapFunction
    ) -> ScaledSVM:
        """Cross-validate on `folds`, then continue from the first fold's solution on all rows."""
        row_count, class_count = len(self.labels), len(self.counts)
        fold_tolerance, tolerance = _BINARY_TOLERANCES if class_count == 2 else _TOLERANCES
        *fold_documents, documents = map_tasks(self._scale_terms, [*folds, np.zeros(0, np.intp)])
        sample_rows = np.arange(0, row_count, 1 + row_count * class_count // _SAMPLE_SCORES)
        sample, intercept = documents.take_rows(sample_rows), np.zeros(class_count)
        *fold_scores, sample_scores = (
            np.zeros((len(rows), class_count)) for rows in (*folds, sample_rows)
        )
        typical_row_scale = max(float(np.median(documents.row_scales)), 1e-9)
        min_weight = _MIN_CONTRIBUTION / typical_row_scale * (class_count >= MIN_SPARSE_CLASSES)

        def fit_fold(task: tuple[int, WorkingSet]) -> _WarmStart | None:
            index, working_set = task
            classes, held_out, scaled = working_set.classes, folds[index], fold_documents[index]
            rows = np.setdiff1d(np.flatnonzero(working_set.row_mask), held_out, assume_unique=True)
            svm = self._solve(scaled, classes, rows, fold_tolerance)
            scores = scaled.compute_scores(svm)
            fold_scores[index][:, classes] = scores[held_out]
            return None if index else self._prepare_warm_start(working_set, rows, svm, scores)

        def fit_group(start: _WarmStart) -> tuple[FloatArray, IndexArray, IndexArray]:
            classes, rows, solution = start
            svm = self._solve(documents, classes, rows, tolerance, solution)
            intercept[classes] = svm.intercept
            sample_scores[:, classes] = sample.compute_scores(svm)
            by_class = np.ascontiguousarray(svm.weights.T)
            is_kept = np.abs(by_class) > min_weight
            cells, lengths = np.flatnonzero(is_kept), is_kept.sum(axis=1)
            offsets = (by_class.shape[1] * np.arange(len(classes))).repeat(lengths)
            return by_class.take(cells), cells - offsets, classes.repeat(lengths)

        starts = list(filter(None, map_tasks(fit_fold, product(range(len(folds)), working_sets))))
        weights, terms, classes = map(
            np.concatenate, zip(*map_tasks(fit_group, starts), strict=True)
        )
        score_std, scores = compute_score_std(sample_scores), np.vstack(fold_scores)
        return ScaledSVM(
            weights, terms, classes, intercept, documents.term_scales, score_std, scores
        )

    def _scale_terms(self, held_out: IndexArray) -> Documents:
        """Return all the documents, under scales that are estimated without the rows `held_out`."""
        ratio_exponent, idf_exponent, _, min_frequency, prior_scales = self.parameters
        table, class_count = self.counts, len(self.counts)
        for start in range(0, len(held_out), _COUNTED_ROWS):
            rows = held_out[start : start + _COUNTED_ROWS]
            table = table - self.matrix.take_rows(rows).count_by_class(
                self.labels[rows], class_count
            )
        sizes = np.bincount(np.delete(self.labels, held_out), minlength=class_count)
        counts = ClassCounts.from_table(table, sizes)
        ratios = counts.find_term_maxima(counts.compute_ratios())
        idf = 1 + np.log(max(int(sizes.sum()), 1) / np.maximum(counts.frequencies, 1))
        scales = ratios**ratio_exponent * idf**idf_exponent
        scales *= prior_scales * (counts.frequencies >= min_frequency)
        return Documents.normalize(self.matrix, scales)

    def _solve(
        self,
        documents: Documents,
        classes: IndexArray,
        rows: IndexArray,
        tolerance: float,
        start: tuple[FloatArray, FloatArray] | None = None,
    ) -> SVM:
        targets = _encode_targets(self.labels[rows], classes)
        return fit_svm(documents.take_rows(rows), targets, self.parameters.cost, tolerance, start)

    def _prepare_warm_start(
        self, working_set: WorkingSet, fitted_rows: IndexArray, svm: SVM, scores: FloatArray
    ) -> _WarmStart:
        """Revise `working_set` by the `scores` of all rows under `svm`, a fit to `fitted_rows`."""
        classes, row_mask = working_set
        margins = (_encode_targets(self.labels, classes) * scores.T).min(axis=0)
        rows = np.flatnonzero(margins < np.where(row_mask, _LEAVING_MARGIN, _JOINING_MARGIN))
        coefficients = np.zeros((len(classes), len(self.labels)), np.float32)
        coefficients[:, fitted_rows] = svm.coefficients
        return _WarmStart(classes, rows, (coefficients[:, rows], svm.intercept))


def _encode_targets(labels: IndexArray, classes: IndexArray) -> FloatArray:
    """Return a (classes, documents) array that is 1 where `labels` has the class, and else -1."""
    return np.asarray((labels == classes[:, None]) * np.float32(2) - 1)
