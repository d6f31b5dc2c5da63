"""Naive Bayes for mixed columns: categorical for discrete ones, and Gaussian for numeric ones."""

import numpy as np

from spamfilter.models.estimator_protocol import Fitted
from spamfilter.models.estimators import gaussian_mle
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.classifiers.base import Component, Parameters, load_array
from spamfilter.tables.classifiers.densities import DensityClassifier
from spamfilter.tables.dataset import ColumnType


class MixedNB(DensityClassifier):
    """Naive Bayes with smoothing `alpha`, and variances bounded below by `variance_floor`."""

    name = "naive-bayes"
    continuous_types = (ColumnType.NUMERIC,)
    means = Fitted[FloatArray]()  # (classes, numeric columns)
    variances = Fitted[FloatArray]()  # (classes, numeric columns)

    def _fit_density(self, numbers: FloatArray, labels: IndexArray) -> None:
        class_rows = (np.flatnonzero(labels == label) for label in range(len(self.classes)))
        estimates = [gaussian_mle(numbers.take(rows, axis=0)) for rows in class_rows]
        counts = np.array([estimate.count for estimate in estimates])
        means = np.nan_to_num([estimate.mean for estimate in estimates])
        variances = np.nan_to_num([estimate.variance for estimate in estimates])
        # The law of total variance avoids a second pass over the rows.
        weights = counts / np.maximum(counts.sum(axis=0), 1)
        pooled_mean = (weights * means).sum(axis=0)
        pooled_variance = (weights * (variances + (means - pooled_mean) ** 2)).sum(axis=0)
        # A class with no value in a column gets the pooled estimates.
        self.means = np.where(counts, means, pooled_mean)
        floors = self._compute_variance_floors(pooled_variance, pooled_mean)
        self.variances = np.maximum(np.where(counts, variances, pooled_variance), floors)

    def _compute_log_density(self, numbers: FloatArray) -> FloatArray:
        """Return Σ −(x − μ)²/2σ² − ½ log 2πσ², expanded into matrix products over all classes."""
        precisions = 1 / self.variances
        # Centering on the mean of the narrowest class keeps the terms small, and their sum precise.
        center = self.means[precisions.argmax(axis=0), np.arange(numbers.shape[1])]
        means, values = self.means - center, numbers - center
        constants = means**2 * precisions + np.log(2 * np.pi * self.variances)
        constant = constants.sum(axis=1)
        if (is_missing := np.isnan(values)).any():
            values[is_missing] = 0
            constant = ~is_missing @ constants.T
        linear = values @ (means * precisions).T
        return np.asarray(linear - (np.square(values, out=values) @ precisions.T + constant) / 2)

    def list_components(self) -> list[Component]:
        estimates = zip(self.classes, self.means, self.variances, strict=True)
        return [Component(str(label), 1.0, *rest) for label, *rest in estimates if self.means.size]

    def get_parameters(self) -> Parameters:
        return {**super().get_parameters(), "means": self.means, "variances": self.variances}

    def set_parameters(self, parameters: Parameters) -> None:
        super().set_parameters(parameters)
        shape = len(self.classes), len(self.continuous_names)
        self.means = load_array(parameters["means"], *shape)
        self.variances = load_array(parameters["variances"], *shape, minimum=1e-200)
