"""Converts the fused model's score of a message to the log-odds of spam among arriving mail.

The result is the smaller of two linear scores: a blend of the user's model and the starter model,
which is calibrated on the user's ham, and a cap from the starter model alone, which protects the
kinds of ham that the user's mail does not cover. docs/model.md derives both.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamfilter.features.mail.kinds import NO_SENDER
from spamfilter.features.terms import Terms
from spamfilter.features.views import TEXT_VIEWS, get_view_indices
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.models.linear import LinearModel
from spamfilter.models.probability import FloatArray, IndexArray

# The log-odds at which the default costs give a spam verdict and a ham verdict. The calibration is
# anchored there, and other costs then move along it.
SPAM_LOG_ODDS, HAM_LOG_ODDS = math.log(49), math.log(1 / 2)
# Text in an unfamiliar language counts as a kind with at most this coverage, in log-odds.
_MAX_UNFAMILIAR_COVERAGE = 2.0
# A message that is only an image or an attachment has too few words to be unfamiliar.
_MIN_FAMILIARITY, _MIN_TEXT_WORDS = 0.5, 15
_HALF_WEIGHT_TERM_COUNT = 10
_CONTENT_VIEWS = get_view_indices("subject", "body", "markup")
(ANOMALY_VIEW,) = get_view_indices("anomaly")
# Written mail differs from real mail in its markup, sizes and transport headers, so a starter model
# that saw those would learn to tell the two apart instead of ham from spam.
STARTER_VIEWS = get_view_indices(
    "subject", "body", "subject pairs", "sender name", "domains", "alignment", "authentication"
)


class CalibrationInputs(NamedTuple):
    """One row for each document."""

    # (documents, 4): the user model's log-odds, the starter model's, √(anomaly count), and 1.
    scores: FloatArray
    kinds: IndexArray
    is_unfamiliar: NDArray[np.bool_]
    reliability: FloatArray  # from 0 to 1: the score of a few words has a high variance

    @classmethod
    def build(
        cls,
        log_odds: FloatArray,
        starter_log_odds: FloatArray,
        view_sizes: IndexArray,
        kinds: IndexArray,
        familiarity: FloatArray | float = 1,
    ) -> CalibrationInputs:
        columns = (
            log_odds,
            starter_log_odds,
            view_sizes[:, ANOMALY_VIEW] ** 0.5,
            np.ones(len(kinds)),
        )
        has_text = view_sizes[:, TEXT_VIEWS].sum(axis=1) >= _MIN_TEXT_WORDS
        is_unfamiliar = has_text & (familiarity < _MIN_FAMILIARITY)
        term_counts = view_sizes[:, _CONTENT_VIEWS].sum(axis=1) + 1
        reliability = term_counts / (term_counts + _HALF_WEIGHT_TERM_COUNT)
        return cls(np.column_stack(columns), kinds, is_unfamiliar, reliability)

    def blend_scores(self, blend: ArrayLike, neutral: float = 0) -> tuple[FloatArray, FloatArray]:
        """Return the blended scores, and the factors by which they were shrunk toward `neutral`.

        Only evidence of spam is shrunk, so that a short note is not junked on two or three words.
        """
        evidence = self.scores @ np.asarray(blend) - neutral
        factors = np.where(evidence > 0, self.reliability, 1)
        return neutral + factors * evidence, factors


class Calibration(NamedTuple):
    """The field order is stored."""

    blend: list[float]  # a coefficient for each column of `CalibrationInputs.scores`
    cap: list[float]  # likewise
    coverage: list[float]  # by kind: the log-odds by which the user's ham of it raises the cap
    neutral: float  # the log-odds of a message without evidence

    def compute_log_odds(self, inputs: CalibrationInputs) -> tuple[FloatArray, FloatArray]:
        """Return each document's log-odds of spam, with and without the cap."""
        coverage = np.array(self.coverage)[inputs.kinds]
        is_limited = inputs.is_unfamiliar & (inputs.kinds != NO_SENDER)
        coverage[is_limited] = coverage[is_limited].clip(max=_MAX_UNFAMILIAR_COVERAGE)
        uncapped, _ = inputs.blend_scores(self.blend, self.neutral)
        return np.minimum(uncapped, inputs.scores @ self.cap + coverage), uncapped


class StarterModel(NamedTuple):
    """A second fused model, of ham against spam, on the views that are alike in all accounts."""

    vocabulary: Vocabulary
    model: LinearModel

    def compute_log_odds(self, batch: Terms) -> FloatArray:
        terms, _, edges, *_ = batch.select(STARTER_VIEWS)  # the others are all unknown
        return self.model.compute_logits(self.vocabulary.find_columns(terms), None, edges)[0][:, 1]

    def compute_term_evidence(self, document: Terms) -> FloatArray:
        columns = self.vocabulary.find_columns(document.terms)
        return self.model.compute_term_evidence(columns, None, document.edges)[:, 1]
