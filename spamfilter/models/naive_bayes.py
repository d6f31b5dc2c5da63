"""Multinomial, Bernoulli and complement naive Bayes over a document-term matrix."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from spamfilter.models.base import Classifier
from spamfilter.models.estimator_protocol import Fitted, InvalidInputError
from spamfilter.models.probability import FloatArray, estimate_log_probabilities
from spamfilter.models.sparse import CSRMatrix, binarize
from spamfilter.models.validation import (
    encode_classes,
    get_column_names,
    record_columns,
    validate_column_count,
    validate_matrix,
)


class NaiveBayes(Classifier):
    """A classifier whose joint log-likelihood is `transform_counts(matrix) @ weights + bias`.

    `alpha` is added to every count: 1 is Laplace smoothing, and less is Lidstone smoothing. The
    class prior is uniform unless `fit_prior` is true.
    """

    weights = Fitted[FloatArray]()  # (terms, classes)
    bias = Fitted[FloatArray]()  # (classes,)
    log_prior = Fitted[FloatArray]()  # (classes,)
    _input_tags: ClassVar = {"sparse": True, "positive_only": True}
    _has_poor_score = True

    def __init__(self, alpha: float = 1.0, fit_prior: bool = True) -> None:
        self.alpha, self.fit_prior = alpha, fit_prior

    def fit(
        self, matrix: Any, y: ArrayLike | None = None, *, labels: ArrayLike | None = None
    ) -> Self:
        """Fit to the (documents, terms) counts in `matrix`, and the classes `y`, or `labels`."""
        counts = _convert_counts(matrix)
        classes, indices = encode_classes(labels if y is None else y, counts.shape[0])
        self.fit_counts(*self.count_terms(counts, np.eye(len(classes))[indices]))
        self.classes = classes
        record_columns(self, matrix, counts.shape[1])
        return self

    def count_terms(self, matrix: CSRMatrix, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return `matrix`'s term counts and class sizes under (documents, classes) `weights`."""
        return self.transform_counts(matrix).T @ weights, weights.sum(axis=0)

    def fit_counts(
        self, counts: FloatArray, class_sizes: FloatArray, prior_sizes: FloatArray | None = None
    ) -> Self:
        """Fit to the result of `count_terms`. `prior_sizes`, if passed, set the class prior."""
        if not 0 < self.alpha < np.inf:
            raise InvalidInputError(f"alpha must be greater than 0; got {self.alpha}.")
        sizes = class_sizes if prior_sizes is None else prior_sizes
        self.log_prior = estimate_log_probabilities(sizes if self.fit_prior else 0 * sizes, 1e-30)
        self._estimate_parameters(counts, class_sizes)
        return self

    def joint_log_likelihood(self, matrix: Any) -> FloatArray:
        self._check_fitted("weights")
        names, fitted_names = get_column_names(matrix), getattr(self, "feature_names_in_", None)
        if names is not None and fitted_names is not None:
            if absent := set(fitted_names) - set(names):
                raise InvalidInputError(f"matrix lacks the fitted column {min(absent)!r}.")
            matrix = matrix[list(fitted_names)]
        matrix = _convert_counts(matrix)
        validate_column_count(self, matrix.shape[1], len(self.weights))
        return np.asarray(self.transform_counts(matrix) @ self.weights + self.bias)

    def transform_counts(self, matrix: CSRMatrix) -> CSRMatrix:
        """Return the feature values that the variant derives from the counts in `matrix`."""
        return matrix

    @abstractmethod
    def _estimate_parameters(self, counts: FloatArray, class_sizes: FloatArray) -> None:
        """Set `weights` and `bias` from the (terms, classes) `counts` and `class_sizes`."""


class GenerativeNB(NaiveBayes):
    """A variant that defines a likelihood of documents, which EM requires."""

    @property
    @abstractmethod
    def log_density(self) -> float:
        """The log density of the weights, up to a constant, under the prior implied by `alpha`."""


class MultinomialNB(GenerativeNB):
    """P(word | class) = (its count in the class + α) / (all words in the class + α·terms)."""

    def _estimate_parameters(self, counts: FloatArray, class_sizes: FloatArray) -> None:
        self.weights, self.bias = estimate_log_probabilities(counts, self.alpha), self.log_prior

    @property
    def log_density(self) -> float:
        return float(self.alpha * self.weights.sum())


class BernoulliNB(GenerativeNB):
    """P(word present | class) = (documents with it + α) / (documents in the class + 2α)."""

    def transform_counts(self, matrix: CSRMatrix) -> CSRMatrix:
        return binarize(matrix)

    def _estimate_parameters(self, counts: FloatArray, class_sizes: FloatArray) -> None:
        log_total = np.log(class_sizes + 2 * self.alpha)
        log_present = np.log(counts + self.alpha) - log_total
        log_absent = np.log((class_sizes - counts).clip(min=0) + self.alpha) - log_total
        # The bias assumes that every word is absent, and a present word's weight cancels that.
        self.weights, self.bias = log_present - log_absent, self.log_prior + log_absent.sum(axis=0)

    @property
    def log_density(self) -> float:
        return float(self.alpha * (self.weights.sum() + 2 * (self.bias - self.log_prior).sum()))


class ComplementNB(NaiveBayes):
    """Predicts the class whose complement fits worst (Rennie et al., 2003)."""

    def _estimate_parameters(self, counts: FloatArray, class_sizes: FloatArray) -> None:
        complement_counts = counts.sum(axis=1, keepdims=True) - counts
        self.weights = -estimate_log_probabilities(complement_counts, self.alpha)
        self.bias = np.zeros_like(self.log_prior)  # no prior, as in scikit-learn


def _convert_counts(data: Any) -> Any:
    """Return `data`, a sparse matrix, an array or a data frame, as a validated matrix of counts."""
    is_sparse = scipy.sparse.issparse(data)
    matrix: Any = data if is_sparse else np.asarray(data)
    validate_matrix(matrix)
    try:
        matrix = matrix.tocsr() if is_sparse else matrix.astype(float, copy=False)
    except ValueError as error:
        raise InvalidInputError(f"matrix must hold counts; {error}.") from None
    counts = matrix.data if is_sparse else matrix
    for extreme in (counts.min(initial=0), counts.max(initial=0)):  # both propagate NaN
        if not 0 <= extreme < np.inf:
            problem = "Negative values in data" if -np.inf < extreme < 0 else "NaN or inf in data"
            raise InvalidInputError(f"{problem}: matrix must hold counts; got {extreme}.")
    return matrix
