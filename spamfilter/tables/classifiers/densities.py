"""The base class of the classifiers that model continuous columns with a density."""

from abc import abstractmethod

import numpy as np

from spamfilter.models.estimator_protocol import Fitted
from spamfilter.models.probability import FloatArray, IndexArray, estimate_log_probabilities
from spamfilter.tables.classifiers.base import Parameters, TableClassifier, load_array
from spamfilter.tables.table import TableError

_MIN_VARIANCE = 1e-100


class DensityClassifier(TableClassifier):
    """P(class) · ∏ P(state | class) · p(numbers | class).

    Each variance is at least `variance_floor` times its column's variance over all classes.
    """

    log_prior = Fitted[FloatArray]()  # (classes,)
    log_likelihoods = Fitted[list[FloatArray]]()  # by discrete column: (states, classes)

    def __init__(self, alpha: float = 1.0, variance_floor: float = 1e-6) -> None:
        super().__init__(alpha)
        self.variance_floor = variance_floor

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if not 1e-12 <= (floor := self.variance_floor) <= 1:
            raise TableError(f"variance_floor must be between 1e-12 and 1; got {floor}.")

    def get_log_prior(self) -> FloatArray:
        return self.log_prior

    def _list_log_tables(self) -> list[tuple[int | None, FloatArray]]:
        return [(None, table[None]) for table in self.log_likelihoods]

    def get_parameters(self) -> Parameters:
        parameters = {"log_prior": self.log_prior, "log_likelihoods": self.log_likelihoods}
        return {**super().get_parameters(), **parameters}

    def set_parameters(self, parameters: Parameters) -> None:
        super().set_parameters(parameters)
        self.log_prior = load_array(parameters["log_prior"], len(self.classes))
        tables = zip(parameters["log_likelihoods"], self.discretizer.state_counts, strict=True)
        self.log_likelihoods = [load_array(table, n, len(self.classes)) for table, n in tables]

    def _fit(self, states: IndexArray, numbers: FloatArray, labels: IndexArray) -> None:
        class_count = len(self.classes)
        self.log_prior = np.log(np.bincount(labels) / len(labels))
        self.log_likelihoods = []
        for column, size in zip(states, self.discretizer.state_counts, strict=True):
            counts = np.bincount(column * class_count + labels, minlength=(size + 1) * class_count)
            observed_counts = counts.reshape(size + 1, -1)[:-1].astype(float)
            self.log_likelihoods.append(
                estimate_log_probabilities(observed_counts, self._pseudocount)
            )
        self._fit_density(numbers, labels)

    def _score_batch(self, states: IndexArray, numbers: FloatArray) -> FloatArray:
        scores = np.tile(self.log_prior, (len(numbers), 1))
        for table, column in zip(self.log_likelihoods, states, strict=True):
            # Summed over its states, the likelihood of a missing value is 1.
            scores += np.vstack([table, np.zeros(len(self.classes))]).take(column, axis=0)
        return np.asarray(scores + self._compute_log_density(numbers))

    def _compute_variance_floors(self, variances: FloatArray, means: FloatArray) -> FloatArray:
        # A column that varies only by rounding error is uninformative, so its floor is large.
        is_variable = variances > (1e-13 * means) ** 2 + _MIN_VARIANCE
        return np.where(is_variable, self.variance_floor * variances, 1 + means**2)

    @abstractmethod
    def _fit_density(self, numbers: FloatArray, labels: IndexArray) -> None: ...

    @abstractmethod
    def _compute_log_density(self, numbers: FloatArray) -> FloatArray:
        """Return log p(numbers | class) as (rows, classes), with missing values integrated out."""
