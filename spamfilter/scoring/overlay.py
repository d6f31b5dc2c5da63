"""Incremental updates: a label override for the document, and weights for similar documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.features.terms import Terms
from spamfilter.features.tokenizer import Hashes
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.models.probability import FloatArray, IndexArray

NO_OVERRIDE = -1
_MARGIN = 4.0
# An update changes mainly rare terms. Changing those below this rank would affect all mail.
_COMMON_TERM_RANK = 0.02
# This limits the update for a document with almost no rare terms; its label override suffices.
_MIN_TOTAL_RARITY = 8.0


class LabelOverrides(NamedTuple):
    """The labels of training documents, by the fingerprint of their terms."""

    fingerprints: Hashes  # sorted
    labels: IndexArray

    @classmethod
    def from_labels(
        cls, fingerprints: Hashes, labels: IndexArray, runs: Sequence[int] | None = None
    ) -> LabelOverrides:
        """Map each of `fingerprints` to its `labels` from the latest of `runs`, if they agree."""
        if runs is not None:
            distinct, groups = np.unique(fingerprints, return_inverse=True)
            latest_runs = np.zeros(len(distinct), np.intp)
            np.maximum.at(latest_runs, groups, runs)
            is_latest = latest_runs[groups] == runs
            fingerprints, labels = fingerprints[is_latest], labels[is_latest]
        order = np.lexsort((labels, fingerprints))
        fingerprints, labels = fingerprints[order], labels[order]
        distinct, starts, sizes = np.unique(fingerprints, return_index=True, return_counts=True)
        is_consistent = (labels[starts] == labels[starts + sizes - 1]) & (distinct != 0)
        return cls(distinct[is_consistent], labels[starts[is_consistent]])

    @classmethod
    def empty(cls) -> LabelOverrides:
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.intp))

    def select(self, fingerprints: Hashes) -> LabelOverrides:
        """Return only the overrides for `fingerprints`."""
        mask = np.isin(self.fingerprints, fingerprints)
        return LabelOverrides(self.fingerprints[mask], self.labels[mask])

    def find_labels(self, fingerprints: Hashes) -> IndexArray:
        """Return the class index for each of `fingerprints`, or NO_OVERRIDE."""
        if not len(self.labels):
            return np.full(len(fingerprints), NO_OVERRIDE)
        rows = self.fingerprints.searchsorted(fingerprints).clip(max=len(self.labels) - 1)
        return np.where(self.fingerprints[rows] == fingerprints, self.labels[rows], NO_OVERRIDE)


class Overlay(NamedTuple):
    """The updates since the last fit. They add Σ weights/√(number of terms) to a score."""

    vocabulary: Vocabulary
    weights: FloatArray  # (terms + 1, classes); the last row, for unknown terms, is zero
    label_overrides: LabelOverrides

    @classmethod
    def empty(cls, class_count: int) -> Overlay:
        vocabulary = Vocabulary.from_terms(np.zeros(0, np.uint64))
        return cls(vocabulary, np.zeros((1, class_count), np.float32), LabelOverrides.empty())

    def compute_evidence(self, batch: Terms) -> FloatArray:
        """Return the (terms, classes) contribution of each term in `batch`."""
        sizes = batch.edges[:, -1] - batch.edges[:, 0]
        rows = self.weights.take(self.vocabulary.find_columns(batch.terms), axis=0)
        return np.asarray(rows / np.sqrt(sizes).repeat(sizes)[:, None])

    def add_label(self, terms: Terms, ranks: FloatArray, logits: FloatArray, label: int) -> Overlay:
        """Return the overlay after a passive-aggressive update of a document's `terms` to `label`.

        `ranks` has each term's rank from 0 (most frequent) to 1, and `logits` the current scores.
        """
        fingerprint, (fingerprints, labels) = terms.compute_fingerprints(), self.label_overrides
        is_other = fingerprints != fingerprint
        overrides = LabelOverrides.from_labels(
            np.append(fingerprints[is_other], fingerprint), np.append(labels[is_other], label)
        )
        hinge_losses = (logits + _MARGIN - logits[label]).clip(min=0)
        hinge_losses[label] = 0
        if not hinge_losses.any():
            return self._replace(label_overrides=overrides)
        rarity = (ranks / (ranks + _COMMON_TERM_RANK)) ** 3
        steps = rarity * np.sqrt(len(ranks)) / max(float(rarity.sum()), _MIN_TOTAL_RARITY)
        vocabulary = extend_vocabulary(self.vocabulary, terms.terms)
        weights = np.pad(self.weights, ((0, vocabulary.size - self.vocabulary.size), (0, 0)))
        weights[vocabulary.find_columns(terms.terms)] -= np.outer(steps, hinge_losses)
        return Overlay(vocabulary, weights, overrides)


def extend_vocabulary(vocabulary: Vocabulary, terms: Hashes) -> Vocabulary:
    """Return `vocabulary` followed by those of the distinct `terms` that it lacks."""
    new_terms = terms[vocabulary.find_columns(terms) == vocabulary.size]
    return Vocabulary.from_terms(np.append(vocabulary.terms[:-1], new_terms))
