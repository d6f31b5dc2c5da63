"""How much more often each term occurs in one class than in the others."""

from typing import NamedTuple

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray

_PRIOR_STRENGTH = 0.1  # the pseudo-count, in documents, of the prior that a term is neutral


class ClassCounts(NamedTuple):
    """Term `terms[i]` is in `counts[i]` documents of class `classes[i]`. Zeros are omitted."""

    classes: IndexArray  # ascending
    terms: IndexArray
    counts: FloatArray
    frequencies: FloatArray  # (terms,): over all classes
    sizes: FloatArray  # (classes,)

    @classmethod
    def from_table(cls, table: FloatArray, sizes: IndexArray) -> ClassCounts:
        """Convert the (classes, terms) `table`, for classes of `sizes` documents."""
        cells = np.flatnonzero(table > 0)
        classes = cells // max(table.shape[1], 1)
        terms = cells - classes * table.shape[1]
        return cls(classes, terms, table.take(cells), table.sum(axis=0), sizes.astype(np.float32))

    def compute_ratios(self, omit_class: int = 0, omit_rest: int = 0) -> FloatArray:
        """Return the log-ratio of each count against the other classes.

        `omit_class` and `omit_rest` documents that have the term are left out of each side.
        """
        class_sizes = self.sizes.take(self.classes)
        rest_counts = np.maximum(self.frequencies.take(self.terms) - self.counts - omit_rest, 0)
        rest_sizes = self.sizes.sum() - omit_rest - class_sizes
        class_counts = self.counts - omit_class
        return compute_log_ratios(class_counts, rest_counts, class_sizes - omit_class, rest_sizes)

    def compute_weights(self, omit_class: int = 0, omit_rest: int = 0) -> FloatArray:
        """Return `compute_ratios` minus the log-ratio of a class that lacks the term.

        That is the same for all such classes, so subtracting it changes no probability, and makes
        the weight of every omitted count zero.
        """
        frequencies = np.maximum(self.frequencies - omit_class - omit_rest, 0)
        offsets = np.log1p(frequencies / (_PRIOR_STRENGTH / 2))
        return self.compute_ratios(omit_class, omit_rest) + offsets.take(self.terms)

    def find_term_maxima(self, values: FloatArray) -> FloatArray:
        """Return for each term the greatest of `values`, which has one for each count, or 0."""
        maxima = np.zeros(len(self.frequencies), np.float32)
        np.maximum.at(maxima, self.terms, values)
        return maxima


def compute_log_ratios(
    class_counts: FloatArray, rest_counts: FloatArray, class_size: FloatArray, rest_size: FloatArray
) -> FloatArray:
    """Return the logit of Robinson's degree of belief: a log-ratio shrunk to 0 for rare terms.

    A term is in `class_counts` of `class_size` documents, and `rest_counts` of `rest_size` others.
    """
    class_rate = class_counts / np.maximum(class_size, 1)
    rest_rate = rest_counts / np.maximum(rest_size, 1)
    scale = (class_counts + rest_counts) / np.maximum(class_rate + rest_rate, 1e-20)
    prior = _PRIOR_STRENGTH / 2
    return np.asarray(np.log((scale * class_rate + prior) / (scale * rest_rate + prior)))
