"""A Bayesian network used as a classifier, with the class as one of its variables."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spamfilter.models.base import Classifier
from spamfilter.models.estimator_protocol import Fitted, InvalidInputError
from spamfilter.models.probability import FloatArray
from spamfilter.models.validation import encode_classes
from spamfilter.networks.errors import ImpossibleEvidenceError, NetworkError, find_index
from spamfilter.networks.inference.missing_values import MissingValueInference
from spamfilter.networks.learning import Search, learn_network
from spamfilter.networks.network import BayesianNetwork
from spamfilter.networks.observations import Observations
from spamfilter.tables.input_conversion import INPUT_TAGS
from spamfilter.text import quote_value


class BayesianNetworkClassifier(Classifier):
    """`target` names the class variable; `search`, `prior` and `seed` go to `learn_network`."""

    network = Fitted[BayesianNetwork]()
    _input_tags = INPUT_TAGS

    def __init__(
        self, search: Search | None = None, prior: float = 1.0, target: str = "class", seed: int = 0
    ) -> None:
        self.search, self.prior, self.target, self.seed = search, prior, target, seed

    @classmethod
    def of(cls, network: BayesianNetwork, target: str) -> Self:
        """Return a fitted classifier that predicts the variable `target` of `network`."""
        find_index(target, network.names)
        classifier = cls(target=target)
        classifier.network, classifier.classes = network, np.array(network.states[target])
        return classifier

    def fit(
        self, rows: Any, y: ArrayLike | None = None, *, labels: ArrayLike | None = None
    ) -> Self:
        """Learn a network over the columns of `rows` and a class variable: `y`, or `labels`."""
        data = Observations.from_data(rows)
        try:
            classes, label_codes = encode_classes(labels if y is None else y, len(data))
        except InvalidInputError as error:
            raise NetworkError(str(error)) from None
        if self.target in data.names:
            raise NetworkError(f"target {quote_value(self.target)} is already a column of rows.")
        states = (tuple(map(str, classes)), *data.states)
        codes = np.vstack([label_codes, data.codes], dtype=np.int32)
        data = Observations((self.target, *data.names), states, codes)
        self.network = learn_network(data, self.search, prior=self.prior, seed=self.seed).network
        self.classes = classes  # set last, since it marks the classifier as fitted
        return self

    def joint_log_likelihood(self, rows: Any, /) -> FloatArray:
        """Missing values, absent columns and unknown states in `rows` are marginalized out."""
        data, network = Observations.from_data(rows), self.network.indexed
        if not set(data.names) & set(network.names):
            raise NetworkError("No column of rows has the name of a variable of the network.")
        codes = data.recode(self.network.states, strict=False).codes
        scores = np.empty((len(data), len(self.classes)))
        for state in range(len(self.classes)):
            codes[network.names.index(self.target)] = state
            inference = MissingValueInference(network, codes)
            scores[:, state] = inference.compute_log_likelihoods(network)
        for row in np.flatnonzero(scores.max(axis=1) == -np.inf):
            raise ImpossibleEvidenceError(f"The network gives row {row + 1:,} probability zero.")
        return scores
