"""Improves a fitted model with unlabeled documents, weighted by held-out validation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spamfilter.features.fields import Fields
from spamfilter.features.matrix import TermMatrix, build_term_matrix
from spamfilter.features.views import VIEWS
from spamfilter.models.fused_em import GuidedEM
from spamfilter.models.probability import FloatArray
from spamfilter.models.sparse import binarize
from spamfilter.progress import Observer
from spamfilter.scoring.overlay import extend_vocabulary
from spamfilter.settings import Settings
from spamfilter.training.fit import Fit, calibrate_scorer, compute_max_terms
from spamfilter.training.text_models import load_text_model

_MIN_FREQUENCY = 3  # a rarer term cannot propagate a posterior from one document to others


@dataclass(frozen=True)
class EMDecision:
    """The weight of the unlabeled documents, from 0 to 1, and why. The field names are stored."""

    weight: float
    reason: str


class EMData:
    """The input of `TextModel.fit_unlabeled`. `matrix` starts with the rows of `supervised`."""

    def __init__(self, supervised: Fit, matrix: TermMatrix, observer: Observer) -> None:
        scorer, labeled_count = supervised.scorer, len(supervised.targets)
        row_count, terms = len(matrix.fingerprints), matrix.vocabulary.terms[:-1]
        self.supervised = supervised
        self.observe = lambda _objective: observer.advance(1)
        self.one_hot = np.eye(len(scorer.classes), dtype=np.float32)[supervised.targets]
        self.labeled = matrix.slice_rows(0, labeled_count)
        self.unlabeled = matrix.slice_rows(labeled_count, row_count)
        self.vocabulary = extend_vocabulary(scorer.vocabulary, terms)
        self.term_ids = self.vocabulary.find_columns(terms)  # of the columns of `matrix`
        idf = np.log((row_count + 1) / matrix.frequencies).astype(np.float32)
        scales = idf * np.array([v.em_scale for v in VIEWS], np.float32)[matrix.vocabulary.views]
        self.em = GuidedEM(binarize(self.labeled), binarize(self.unlabeled), scales)

    def allocate_table(self, width: int, dtype: type[np.floating]) -> FloatArray:
        """Return a table for `vocabulary`: `width` zero columns, then the common-term flags."""
        flags = self.supervised.scorer.model.table[:, -1]
        table = np.zeros((self.vocabulary.size + 1, width + 1), dtype)
        table[: len(flags), -1] = flags
        return table


def fit_unlabeled(
    fitted: Fit,
    documents: Iterable[Fields],
    model: str,
    settings: Settings,
    jobs: int,
    observer: Observer,
) -> tuple[Fit, EMDecision]:
    """Refit `fitted`, a fit of `model`, to `documents`: its labeled ones, then the unlabeled."""
    scorer, text_model = fitted.scorer, load_text_model(model)
    if text_model.no_em_reason:
        return fitted, EMDecision(0, text_model.no_em_reason)
    max_terms = compute_max_terms(len(scorer.classes)) // 2
    matrix = build_term_matrix(documents, scorer.feature_config, max_terms, _MIN_FREQUENCY, jobs)
    if not matrix.vocabulary.size:
        return fitted, EMDecision(0, "the documents have too few words in common")
    observer.begin("EM steps", lambda: None)
    data = EMData(fitted, matrix, observer)
    linear, scores, weight, is_validated = text_model.fit_unlabeled(data, settings, jobs)
    if weight:
        scorer = scorer._replace(vocabulary=data.vocabulary, model=linear)
        fitted = fitted._replace(scorer=scorer, held_out_scores=scores)
        fitted = fitted._replace(scorer=calibrate_scorer(fitted, settings))
    return fitted, EMDecision(weight, describe_validation(is_validated))


def describe_validation(is_validated: bool) -> str:
    return "decided by held-out labels" if is_validated else "a cautious default, for so few labels"
