"""Adds a component, such as EM's or the embeddings', to a model by their held-out scores."""

from typing import NamedTuple

import numpy as np

from spamfilter.models import logistic
from spamfilter.models.probability import FloatArray, compute_score_std, log_softmax

_BLEND_WEIGHTS, _BLEND_PRIOR_STD = np.linspace(0, 0.9, 10), 0.15


class Blend(NamedTuple):
    """score = base_scale · the base score + component_scale · the component's score + bias."""

    weight: float  # of the component, from 0 to 1
    is_validated: bool  # False if too few labels were held out, so that the prior set `weight`
    base_scale: float
    component_scale: float
    bias: FloatArray
    held_out_scores: FloatArray

    def combine_biases(self, base_bias: FloatArray, component_bias: FloatArray) -> FloatArray:
        return self.base_scale * base_bias + self.component_scale * component_bias + self.bias


def fit_blend(base_scores: FloatArray, component_scores: FloatArray, one_hot: FloatArray) -> Blend:
    """Combine `base_scores` and `component_scores`, which are of the same held-out documents.

    The weight is the posterior mean under a Gaussian prior and the likelihood of `one_hot`.
    """
    # A fold that lacks a class says nothing about scale. If no other remains, do not rescale.
    scales = np.array([1.0, 1.0])
    if len(rows := logistic.find_validation_rows(one_hot)):
        samples = base_scores[rows], component_scores[rows]
        scales /= [compute_score_std(sample - sample.mean(axis=0)) for sample in samples]

    def mix_scores(weight: float) -> FloatArray:
        return np.asarray(
            (1 - weight) * scales[0] * base_scores + weight * scales[1] * component_scores
        )

    # A component with knowledge beyond the labels helps most where each class has few labels.
    prior_mean = 0.82 / (1 + len(one_hot) / one_hot.shape[1] / 10) ** 0.5
    log_posterior = -0.5 * ((_BLEND_WEIGHTS - prior_mean) / _BLEND_PRIOR_STD) ** 2
    if is_validated := logistic.can_validate(one_hot):
        candidates = map(mix_scores, _BLEND_WEIGHTS)
        log_posterior -= [logistic.compute_held_out_loss(c, one_hot) for c in candidates]
    weight = round(float(np.exp(log_softmax(log_posterior[None]))[0] @ _BLEND_WEIGHTS), 1)
    scores = mix_scores(weight)
    slope, bias = logistic.fit_calibration(scores, one_hot)
    base_scale, component_scale = slope * scales * (1 - weight, weight)
    return Blend(weight, is_validated, base_scale, component_scale, bias, slope * scores + bias)
