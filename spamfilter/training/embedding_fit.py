"""Adds static embeddings to a fitted model as one more view, weighted by held-out labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, tee

import numpy as np

from spamfilter.features.embeddings import StaticEmbeddings
from spamfilter.features.fields import Fields
from spamfilter.models.blend import fit_blend
from spamfilter.models.dense import cross_validate_dense
from spamfilter.scoring.embedding_view import EmbeddingView
from spamfilter.scoring.scorer import Scorer
from spamfilter.settings import Settings
from spamfilter.training.fit import Fit, calibrate_scorer
from spamfilter.training.semisupervised import describe_validation
from spamfilter.training.text_models import load_text_model

# Documents arrive in digest order, so the first are a random sample.
_COVERAGE_SAMPLE_SIZE, _MAX_UNLABELED = 200, 3_000
_MIN_COVERAGE = 0.5


@dataclass(frozen=True)
class EmbeddingDecision:
    """The weight of the embeddings, from 0 to 1, and why. The field names are stored."""

    name: str
    weight: float
    reason: str


def fit_embeddings(
    fitted: Fit,
    embeddings: StaticEmbeddings,
    labeled: Iterable[Fields],
    unlabeled: Iterable[Fields],
    model: str,
    settings: Settings,
) -> tuple[Scorer, EmbeddingDecision]:
    """Add `embeddings` to `fitted`, a fit of `model` to `labeled`. EM learns from `unlabeled`."""
    scorer, characters, name = fitted.scorer, settings.characters, embeddings.name
    if not load_text_model(model).uses_embeddings:
        return scorer, EmbeddingDecision(name, 0, f"the {model} model does not use them")
    labeled, sample = tee(labeled)
    coverage = embeddings.measure_coverage(islice(sample, _COVERAGE_SAMPLE_SIZE), characters)
    del sample  # or `tee` would retain every document
    if coverage < _MIN_COVERAGE:  # a few labels are too noisy to reveal this
        return scorer, EmbeddingDecision(name, 0, "they lack most words of these documents")

    assert fitted.held_out_scores is not None
    one_hot = np.eye(len(scorer.classes), dtype=np.float32)[fitted.targets]
    dense, dense_scores = cross_validate_dense(
        embeddings.embed_documents(labeled, characters),
        one_hot,
        embeddings.embed_documents(islice(unlabeled, _MAX_UNLABELED), characters),
        fitted.folds,
    )
    blend = fit_blend(fitted.held_out_scores, dense_scores, one_hot[np.concatenate(fitted.folds)])
    if blend.weight:
        weights = blend.component_scale * (dense.weights - dense.weights[:, :1])
        bias = blend.combine_biases(scorer.model.prior, dense.bias)
        scorer = scorer._replace(
            model=scorer.model.rescale(blend.base_scale, bias),
            embedding_view=EmbeddingView(embeddings, weights.astype(np.float32)),
        )
        refitted = fitted._replace(scorer=scorer, held_out_scores=blend.held_out_scores)
        scorer = calibrate_scorer(refitted, settings)
    return scorer, EmbeddingDecision(name, blend.weight, describe_validation(blend.is_validated))
