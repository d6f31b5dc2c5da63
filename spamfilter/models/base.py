"""The base class that derives all predictions from a joint log-likelihood."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamfilter.errors import SpamfilterError
from spamfilter.models.estimator_protocol import Estimator, Fitted, adapt_to_sklearn
from spamfilter.models.probability import FloatArray, log_softmax


class NotFittedError(SpamfilterError, ValueError, AttributeError):
    """A classifier was used before `fit`. The base classes match scikit-learn's error."""


class Classifier(Estimator, ABC):
    classes = Fitted[NDArray[Any]]()

    @abstractmethod
    def joint_log_likelihood(self, rows: Any, /) -> FloatArray:
        """Return log P(row, class) for `rows`, with shape (rows, classes)."""

    def predict_log_proba(self, rows: Any, /) -> FloatArray:
        """Return log P(class | row) for `rows`, with shape (rows, classes)."""
        self._check_fitted()
        return log_softmax(self.joint_log_likelihood(rows))

    def predict_proba(self, rows: Any, /) -> FloatArray:
        """Return P(class | row) for `rows`, with shape (rows, classes)."""
        return np.exp(self.predict_log_proba(rows))

    def predict(self, rows: Any, /) -> NDArray[Any]:
        """Return the most probable class of each of `rows`."""
        self._check_fitted()
        return np.asarray(self.classes[self.joint_log_likelihood(rows).argmax(axis=1)])

    def score(self, rows: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on `rows`, whose true classes are `y`."""
        predictions = self.predict(rows)
        is_correct = predictions == np.asarray(y).reshape(predictions.shape)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(is_correct, weights=weights))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes")

    def _check_fitted(self, attribute: str = "classes") -> None:
        if not hasattr(self, attribute):
            message = f"{type(self).__name__} is not fitted; call fit before predicting."
            raise adapt_to_sklearn(NotFittedError)(message)
