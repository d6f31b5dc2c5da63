"""Fits the starter model on the starter corpus and a sample of the user's mail."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spamfilter.features.extraction import extract_fields
from spamfilter.features.fields import Fields
from spamfilter.features.mail.authentication import get_authentication
from spamfilter.features.matrix import TermMatrix, build_term_matrix
from spamfilter.features.terms import FeatureConfig
from spamfilter.features.views import get_view_indices
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.labels import HAM, SPAM
from spamfilter.models.binary_matrix import BinaryMatrix
from spamfilter.models.fused import ViewLayout, fit_fused
from spamfilter.models.linear import LinearModel
from spamfilter.models.probability import FloatArray
from spamfilter.scoring.calibration import STARTER_VIEWS, StarterModel
from spamfilter.sources.dispatch import read_path
from spamfilter.training.folds import assign_folds
from spamfilter.training.mail_sample import MailSample
from spamfilter.training.missing_views import balance_missing_views

_CORPUS_SERVER = "mx.example.com"


class StarterFit(NamedTuple):
    """All scores are held-out log-likelihood ratios: log-odds at equal class sizes."""

    model: StarterModel
    user_scores: FloatArray  # for each row of the user's matrix
    ham_scores: FloatArray  # for the ham of the starter corpus


def fit_starter_model(sample: MailSample, matrix: TermMatrix, config: FeatureConfig) -> StarterFit:
    """Fit on `sample` and the starter corpus, and score every document of the user's `matrix`."""
    user_documents, views = list(sample.documents.values()), [*STARTER_VIEWS]
    ham, spam = _load_corpus(HAM), _load_corpus(SPAM)
    documents = [*user_documents, *ham, *spam]
    labels = np.array([*sample.is_spam[list(sample.documents)], *[0] * len(ham), *[1] * len(spam)])
    if _are_mostly_authenticated(user_documents, config):
        documents[len(user_documents) :] = [
            fields._replace(envelope=fields.envelope.replace(_CORPUS_SERVER, server))
            for server in config.trusted_servers[:1]
            for fields in (*ham, *spam)
        ]
    else:
        views.remove(*get_view_indices("authentication"))
    joint = build_term_matrix(documents, config, 2**31 - 1)
    joint = joint.keep_views(np.isin(np.arange(joint.view_sizes.shape[1]), views))
    joint = balance_missing_views(joint, labels, [not fields.envelope for fields in documents])
    folds = assign_folds(labels)
    layout = ViewLayout(joint.vocabulary.views, joint.view_edges, joint.view_sizes)
    fit = fit_fused(BinaryMatrix(*joint.pattern), layout, labels, folds, jobs=1)
    assert fit.held_out_scores is not None

    prior = np.log(labels.mean() / (1 - labels.mean()))
    columns = np.flatnonzero(np.isin(joint.vocabulary.views, views))
    blocks = [*(block[columns] for block in fit.blocks), np.zeros(len(columns))]
    linear = LinearModel.from_blocks(blocks, fit.bias - (0, prior))
    model = StarterModel(Vocabulary.from_terms(joint.vocabulary.terms[columns]), linear)
    held_out = np.empty(len(labels))
    held_out[np.concatenate(folds)] = np.diff(fit.held_out_scores)[:, 0] - prior
    scores = _score_matrix(model, matrix)
    scores[list(sample.documents)] = held_out[: len(user_documents)]
    return StarterFit(model, scores, held_out[len(user_documents) :][: len(ham)])


@cache
def _load_corpus(label: str) -> list[Fields]:
    chunks = read_path(str(Path(__file__).with_name(f"{label}.mbox")), lambda _: None)
    return extract_fields([document.content for chunk in chunks for document in chunk.read()])


def _are_mostly_authenticated(documents: Sequence[Fields], config: FeatureConfig) -> bool:
    """Otherwise, having any results would only mark a message as part of the starter corpus."""
    count = sum(bool(get_authentication(d, config.trusted_servers).results) for d in documents)
    return count > len(documents) / 2


def _score_matrix(model: StarterModel, matrix: TermMatrix) -> FloatArray:
    columns = model.vocabulary.find_columns(matrix.vocabulary.terms[:-1])
    aligned = model.model._replace(table=model.model.table[columns])
    return aligned.compute_logits(matrix.columns, None, matrix.edges_by_document)[0][:, 1]
