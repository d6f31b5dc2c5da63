"""Summarizes a training set: its common terms, and the words that discriminate its classes."""

import numpy as np

from spamfilter.features.matrix import TermMatrix
from spamfilter.features.views import TEXT_VIEWS
from spamfilter.models.binary_matrix import BinaryMatrix
from spamfilter.models.linear import LinearModel
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.scoring.scorer import TrainingStatistics

_SAMPLE_SIZE = 3_000
_ALWAYS_COMMON_FREQUENCY = 50
_TOP_TERM_CANDIDATES, _TOP_TERM_COUNT = 20_000, 40


def compute_statistics(
    matrix: TermMatrix, model: LinearModel, targets: IndexArray
) -> TrainingStatistics:
    """Summarize `matrix`, its class indices `targets` and the `model` fitted to them."""
    is_word = np.isin(matrix.vocabulary.views, TEXT_VIEWS)
    rows = np.arange(0, len(targets), 1 + len(targets) // _SAMPLE_SIZE)
    is_common_word = flag_common_terms(matrix, leave_one_out=True) * is_word
    word_counts = np.maximum(matrix.view_sizes[rows][:, TEXT_VIEWS].sum(axis=1), 1)
    common_counts = BinaryMatrix(*matrix.pattern).take_rows(rows).multiply(is_common_word)
    familiarity = float(np.median(common_counts / word_counts))
    top_terms = _find_top_terms(matrix, model, np.flatnonzero(is_word)[:_TOP_TERM_CANDIDATES])
    class_sizes = np.bincount(targets, minlength=len(model.prior)).tolist()
    return TrainingStatistics(class_sizes, familiarity, None, top_terms)


def flag_common_terms(matrix: TermMatrix, leave_one_out: bool = False) -> FloatArray:
    """Return 1 for each common term of `matrix`. A few spams must not make a language familiar.

    `leave_one_out` discounts the training document in which the term is looked up.
    """
    min_frequency = min(max(len(matrix.view_sizes) // 100, 2), _ALWAYS_COMMON_FREQUENCY)
    return (matrix.frequencies >= min_frequency + leave_one_out).astype(np.float32)


def _find_top_terms(matrix: TermMatrix, model: LinearModel, words: IndexArray) -> list[list[int]]:
    """Return for each class the columns among `words` that are most indicative and frequent."""
    # Each word is scored as if it occurred in a document of typical size.
    view_sizes, totals = np.full(len(words), 100.0), np.full(model.table.shape[1], 1e4)
    evidence = model.compute_evidence(model.gather_rows(words, None), view_sizes, totals)
    best_classes, (second_best, best) = evidence.argmax(axis=1), np.sort(evidence)[:, -2:].T
    scores = (best - second_best) * np.log(matrix.frequencies[words])
    ranking = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
    words, best_classes = words[ranking], best_classes[ranking]
    return [words[best_classes == c][:_TOP_TERM_COUNT].tolist() for c in range(len(model.prior))]
