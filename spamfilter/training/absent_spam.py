"""Extends a fit to good mail alone with the class spam, which the starter model then scores."""

import numpy as np

from spamfilter.models.linear import Block, LinearFit
from spamfilter.models.probability import IndexArray


def build_neutral_fit(term_count: int, folds: list[IndexArray]) -> LinearFit:
    """Return the fit of a single class, in which no term has any weight."""
    row_count = sum(map(len, folds))
    return LinearFit([np.zeros((term_count, 1), np.float32)], np.zeros(1), np.zeros((row_count, 1)))


def append_spam_class(fit: LinearFit) -> LinearFit:
    """Return `fit` with one more class. The calibration replaces its scores, so any will do."""

    def repeat_first(array: Block) -> Block:
        return array[..., [*range(array.shape[-1]), 0]]

    assert fit.held_out_scores is not None
    blocks = [repeat_first(block) if block.ndim == 2 else block for block in fit.blocks]
    return LinearFit(blocks, repeat_first(fit.bias), repeat_first(fit.held_out_scores))
