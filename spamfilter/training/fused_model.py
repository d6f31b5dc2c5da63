"""The fused model as a text model."""

from typing import TYPE_CHECKING

import numpy as np

from spamfilter.features.terms import FeatureConfig
from spamfilter.features.views import VIEWS, get_view_indices
from spamfilter.models.binary_matrix import BinaryMatrix
from spamfilter.models.blend import fit_blend
from spamfilter.models.fused import ViewLayout, fit_fused
from spamfilter.models.linear import LinearFit, LinearModel
from spamfilter.settings import Settings
from spamfilter.training.text_models import EMFit, LabeledData, TextModel

if TYPE_CHECKING:
    from spamfilter.training.semisupervised import EMData

_MAIL_VIEWS = get_view_indices("headers", "subject")
# Pairs and 4-grams outnumber words and repeat them, and a few labels cannot correct for that.
_FEW_LABEL_SCALES = {"body pairs": 0.5, "4-grams": 0.4, "form": 1.4}


class FusedModel(TextModel):
    overrides_every_label = uses_starter_corpus = uses_embeddings = has_sparse_weights = True

    def build_feature_config(self, settings: Settings) -> FeatureConfig:
        return FeatureConfig(settings.characters, settings.stemmer, use_phrases=True)

    def fit(self, data: LabeledData, settings: Settings, jobs: int) -> LinearFit:
        matrix = data.matrix
        views = ViewLayout(matrix.vocabulary.views, matrix.view_edges, matrix.view_sizes)
        # Mail keeps naive Bayes at any size, since a single rare header term often decides.
        is_mail = matrix.view_sizes[:, _MAIL_VIEWS].any(axis=1).mean() > 0.5
        scales = None if is_mail else np.array([_FEW_LABEL_SCALES.get(v.name, 1) for v in VIEWS])
        return fit_fused(
            BinaryMatrix(*matrix.pattern), views, data.labels, data.folds, jobs, scales
        )

    def fit_unlabeled(self, data: EMData, settings: Settings, jobs: int) -> EMFit:
        scorer, _, folds, fused_scores, *_ = data.supervised
        assert fused_scores is not None
        em_model, em_scores = data.em.cross_validate(data.one_hot, folds, jobs, data.observe)
        blend = fit_blend(fused_scores, em_scores, data.one_hot[np.concatenate(folds)])
        bias = blend.combine_biases(scorer.model.prior, em_model.bias)
        bayes, svm, squares, flags = scorer.model.to_blocks(data.vocabulary.size)
        em_weights, em_squares = np.zeros(bayes.shape, np.float32), np.zeros_like(squares)
        # Without the part that all classes share, half precision suffices for the weights.
        relative_weights = em_model.weights - em_model.weights[:, :1]
        em_weights[data.term_ids] = blend.component_scale * relative_weights
        em_squares[data.term_ids] = data.em.term_scales[:, 0] ** 2
        base_scale = float(blend.base_scale)
        blocks = [base_scale * bayes, base_scale * svm, squares, em_weights, em_squares, flags]
        model = LinearModel.from_blocks(blocks, bias)
        return EMFit(model, blend.held_out_scores, blend.weight, blend.is_validated)


FUSED = FusedModel()
