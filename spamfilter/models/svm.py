"""A linear support vector machine with the squared hinge loss, for many problems at once."""

from typing import NamedTuple

import numpy as np

from spamfilter.models.binary_matrix import BinaryMatrix
from spamfilter.models.probability import FloatArray, IndexArray

_MAX_ITERATIONS = 60
_INTERCEPT_SCALING = 0.3  # the value of the constant feature that represents the intercept
# The intercept affects every score. Unless its gradient is preconditioned to the size of this
# many documents, it dominates each direction and the search takes three times as many steps.
_INTERCEPT_PRECONDITIONER = 10


class Documents(NamedTuple):
    """Document d is the vector `matrix[d] * term_scales * row_scales[d]`."""

    matrix: BinaryMatrix
    term_scales: FloatArray
    row_scales: FloatArray

    @classmethod
    def normalize(cls, matrix: BinaryMatrix, term_scales: FloatArray) -> Documents:
        """Return the rows of `matrix` times `term_scales`, as vectors of length 1 or 0."""
        squares = matrix.multiply(np.square(term_scales))
        return cls(matrix, term_scales, (squares > 0) / np.sqrt(np.maximum(squares, 1e-12)))

    def take_rows(self, rows: IndexArray) -> Documents:
        return Documents(self.matrix.take_rows(rows), self.term_scales, self.row_scales[rows])

    def compute_scores(self, svm: SVM) -> FloatArray:
        """Return the (documents, problems) scores under `svm`."""
        return self.row_scales[:, None] * self.matrix.multiply(svm.weights) + svm.intercept


class SVM(NamedTuple):
    weights: FloatArray  # (terms, problems): w times the terms' scales
    intercept: FloatArray  # (problems,)
    coefficients: FloatArray  # (problems, documents): β, where w = Xᵀβ


def fit_svm(
    documents: Documents,
    targets: FloatArray,
    cost: float,
    tolerance: float,
    start: tuple[FloatArray, FloatArray] | None = None,
) -> SVM:
    """Minimize |w|²/2 + `cost`·Σ max(0, 1 - y·w·x)² for each row y of the ±1 `targets`.

    This is Chapelle's conjugate gradient in the primal (2007). With w = Xᵀβ, each step uses only
    (problems, documents) arrays and one product with the kernel XXᵀ. It begins at `start`, which
    is β and the intercepts, and stops when a step reduces the objective by less than the fraction
    `tolerance`.
    """
    by_term, term_scales, row_scales = documents.matrix.transpose(), *documents[1:]
    del documents  # a caller's temporary copy is then freed
    terms = np.flatnonzero(np.diff(by_term.indptr) * term_scales)
    by_term = by_term.take_rows(terms)
    squared_scales = np.square(term_scales[terms, None], dtype=np.float32)

    def multiply_kernel(coefficients: FloatArray) -> FloatArray:
        return row_scales * by_term.multiply_gram(squared_scales, (row_scales * coefficients).T).T

    # `beta` is β and `outputs` is XXᵀβ, so |w|² is their dot product. The last column of each is
    # for the intercept.
    problem_count, row_count = targets.shape
    beta, outputs, direction, change, gradient, last_gradient, product = np.zeros(
        (7, problem_count, row_count + 1), np.float32
    )
    if start:
        beta[:, :-1], outputs[:, -1] = start
        outputs[:, :-1] = multiply_kernel(beta[:, :-1])
    else:
        outputs[:, -1] = targets.sum(axis=1) / (row_count + 1)
    beta[:, -1] = outputs[:, -1] / _INTERCEPT_SCALING**2
    intercept_factor = _INTERCEPT_PRECONDITIONER / (row_count + _INTERCEPT_PRECONDITIONER)
    slacks = 1 - targets * _add_intercept(outputs)
    losses = np.maximum(slacks, 0)
    last_norm, objective = np.ones((problem_count, 1), np.float32), np.inf
    for _ in range(_MAX_ITERATIONS):
        gradient, last_gradient = last_gradient, gradient
        np.multiply(losses, -2 * cost * targets, out=gradient[:, :-1])
        gradient[:, -1] = gradient[:, :-1].sum(axis=1)
        gradient += beta
        product[:, :-1] = multiply_kernel(gradient[:, :-1])
        product[:, -1] = gradient[:, -1] * intercept_factor
        norm = _dot(gradient, product)
        momentum = np.maximum(norm - _dot(last_gradient, product), 0) / last_norm  # Polak-Ribière
        direction, change = momentum * direction - gradient, momentum * change - product
        direction[:, -1] = change[:, -1] / _INTERCEPT_SCALING**2
        last_norm, margin_change = np.maximum(norm, 1e-20), targets * _add_intercept(change)
        slope, curvature = _dot(direction, outputs), _dot(direction, change)
        step = _search_line(slacks, margin_change, slope / (2 * cost), curvature / (2 * cost))
        beta += step * direction
        outputs += step * change
        slacks -= step * margin_change
        losses, last_objective = np.maximum(slacks, 0), objective
        objective = float((_dot(beta, outputs) / 2 + cost * _dot(losses, losses)).sum())
        if last_objective - objective < tolerance * objective:
            break
    weights = np.zeros((len(term_scales), problem_count), np.float32)
    weights[terms] = squared_scales * by_term.multiply((row_scales * beta[:, :-1]).T)
    return SVM(weights, outputs[:, -1].copy(), beta[:, :-1].copy())


def _add_intercept(outputs: FloatArray) -> FloatArray:
    return outputs[:, :-1] + outputs[:, -1:]


def _search_line(
    slacks: FloatArray, margin_change: FloatArray, slope: FloatArray, curvature: FloatArray
) -> FloatArray:
    """Return for each problem the step t that minimizes the objective, by Newton's method.

    The objective is `slope`·t + `curvature`·t²/2 + Σ max(0, `slacks` - t·`margin_change`)²/2.
    """
    step = np.zeros_like(slope)
    for _ in range(3):
        new_slacks = slacks - step * margin_change
        active = margin_change * (new_slacks > 0)
        derivative = slope + step * curvature - _dot(active, new_slacks)
        step -= derivative / np.maximum(curvature + _dot(active, margin_change), 1e-20)
    return step


def _dot(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.asarray(np.vecdot(left, right))[:, None]
