"""EM for naive Bayes with unlabeled documents (Nigam et al., 2000), and its weight selection."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np

from spamfilter.models.em import EMResult, ObjectiveCallback, run_em
from spamfilter.models.logistic import can_validate, compute_held_out_loss
from spamfilter.models.naive_bayes import GenerativeNB
from spamfilter.models.probability import FloatArray, IndexArray, estimate_log_probabilities
from spamfilter.models.sparse import CSRMatrix

type Counts = tuple[FloatArray, FloatArray]  # as `NaiveBayes.count_terms` returns them
type EMState = tuple[GenerativeNB, FloatArray]  # the model, and the unlabeled log class prior
type FitWithWeight = Callable[[float], GenerativeNB]  # takes the unlabeled documents' weight

_MAX_ITERATIONS = 15
_CANDIDATE_WEIGHTS = (0.0, 0.02, 0.1, 0.5, 1.0)
_DEFAULT_WEIGHT = 0.5
# The held-out log-loss that a weight must save to be preferred to the next smaller one.
_MIN_LOSS_REDUCTION = 1.0


def fit_em(
    model: GenerativeNB,
    labeled: CSRMatrix,
    one_hot_labels: FloatArray,
    unlabeled: CSRMatrix,
    weight: float,
    *,
    tolerance: float = 1e-4,
    observe: ObjectiveCallback = None,
) -> EMResult[EMState]:
    """Fit a copy of `model` to `labeled` and to `unlabeled`, each row of which has `weight`.

    The unlabeled rows have a separate class prior, since an inbox may differ from the labeled
    set. The objective, which never decreases, is the log posterior density of the parameters.
    """
    counts, sizes = model.count_terms(labeled, one_hot_labels)
    unlabeled = model.transform_counts(unlabeled)

    def step(state: EMState) -> tuple[EMState, float]:
        current, log_prior = state
        joint = unlabeled @ current.weights + current.bias - current.log_prior + log_prior
        evidence = np.logaddexp.reduce(joint, axis=1)
        posteriors = np.exp(joint - evidence[:, None])
        labeled_term = (counts * current.weights).sum() + sizes @ current.bias
        objective = current.log_density + labeled_term + weight * (evidence.sum() + log_prior.sum())
        expected = unlabeled.T @ posteriors, posteriors.sum(axis=0)
        updated = run_m_step(model, (counts, sizes), expected, weight)
        return (updated, estimate_log_probabilities(expected[1], 1)), float(objective)

    start = copy(model).fit_counts(counts, sizes), estimate_log_probabilities(0 * sizes, 1)
    iterations = _MAX_ITERATIONS if weight else 0
    return run_em(step, start, tolerance=tolerance, max_iterations=iterations, observe=observe)


def run_m_step(model: GenerativeNB, known: Counts, expected: Counts, weight: float) -> GenerativeNB:
    """Return a copy of `model` fitted to the labeled counts `known` + `weight`·`expected`."""
    counts, sizes = known[0] + weight * expected[0], known[1] + weight * expected[1]
    return copy(model).fit_counts(counts, sizes, prior_sizes=known[1])


def select_weight(
    prepare_fit: Callable[[IndexArray], FitWithWeight],
    labeled: CSRMatrix,
    one_hot_labels: FloatArray,
    folds: Sequence[IndexArray],
) -> tuple[float, bool, FloatArray]:
    """Return the unlabeled weight, whether `folds` validated it, and its held-out scores.

    `prepare_fit` takes the indices of the rows of `labeled` to train on.
    """
    held_out_labels = one_hot_labels[np.concatenate(folds)]
    is_validated = can_validate(held_out_labels)
    weights = _CANDIDATE_WEIGHTS if is_validated else (_DEFAULT_WEIGHT,)
    fold_scores = []
    for rows in folds:
        fit = prepare_fit(np.delete(np.arange(len(one_hot_labels)), rows))
        fold_scores.append([fit(weight).joint_log_likelihood(labeled[rows]) for weight in weights])
    scores = np.concatenate(fold_scores, axis=1)  # (weights, documents, classes)
    # Naive Bayes scores grow with document length, so the longest would dominate the loss.
    compressed = np.arcsinh(scores - scores.mean(axis=2, keepdims=True))
    losses = [compute_held_out_loss(candidate, held_out_labels) for candidate in compressed]
    best = int(np.argmin(losses + _MIN_LOSS_REDUCTION * np.arange(len(weights))))
    return weights[best], is_validated, scores[best]
