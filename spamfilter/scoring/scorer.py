"""A fitted model with everything that it needs to score documents."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spamfilter.features.fields import Fields
from spamfilter.features.terms import FeatureConfig, Terms, extract_terms, iter_batches
from spamfilter.features.tokenizer import Hashes
from spamfilter.features.views import TEXT_VIEWS
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.labels import HAM, SPAM
from spamfilter.models.linear import LinearModel, sum_by_view
from spamfilter.models.probability import FloatArray, IndexArray, compute_log_odds
from spamfilter.scoring.calibration import (
    ANOMALY_VIEW,
    Calibration,
    CalibrationInputs,
    StarterModel,
)
from spamfilter.scoring.embedding_view import EmbeddingView
from spamfilter.scoring.overlay import NO_OVERRIDE, LabelOverrides, Overlay
from spamfilter.scoring.refinement import LayeredAddressBook, Refinement
from spamfilter.senders.address_book import AddressBook
from spamfilter.senders.history import SenderHistory

_MIN_OVERRIDE_LOG_ODDS = 6.0
# A text is familiar if it has this fraction of the median rate of common words, or this many.
_FAMILIAR_FRACTION, _FAMILIAR_WORD_COUNT = 0.55, 40


class TrainingStatistics(NamedTuple):
    """A summary of the training set, for verdicts and status. The field order is stored."""

    class_sizes: list[int]
    median_familiarity: float  # the median fraction of a document's words that are common
    spam_threshold: float | None  # the log-odds that meet the false-positive budget
    top_term_columns: list[list[int]]  # for each class, its most discriminative terms
    estimate: dict[str, float | None] | None = None  # of the verdicts on mail, if calibrated
    has_format_1_mail: bool = False  # if so, some label overrides are stored by digest


class Scores(NamedTuple):
    logits: FloatArray  # (documents, classes): log probabilities, up to a constant in each row
    model_logits: FloatArray  # the same without label overrides
    familiarity: FloatArray  # (documents,): from 0, if none of its words is common, to 1
    cap_reductions: FloatArray  # (documents,): the log-odds of spam that the calibration's cap took
    override_labels: IndexArray  # (documents,): the class from a label override, or NO_OVERRIDE

    @classmethod
    def concatenate(cls, batches: Iterable[Scores], class_count: int) -> Scores:
        logits, values = np.zeros((0, class_count)), np.zeros(0)
        empty = cls(logits, logits, values, values, np.zeros(0, np.intp))
        return cls(*map(np.concatenate, zip(empty, *batches, strict=True)))


class Scorer(NamedTuple):
    classes: tuple[str, ...]
    feature_config: FeatureConfig
    statistics: TrainingStatistics
    vocabulary: Vocabulary
    model: LinearModel
    label_overrides: LabelOverrides
    overlay: Overlay | None = None
    # Both are present for the fused model on mail, and otherwise neither.
    calibration: Calibration | None = None
    starter_model: StarterModel | None = None
    sender_history: SenderHistory | None = None  # for the fused model on mail, as ham and spam
    address_book: AddressBook = AddressBook()
    refinement: Refinement | None = None  # never stored with the model
    embedding_view: EmbeddingView | None = None

    @property
    def class_counts(self) -> dict[str, int]:
        """The number of documents in each class at the last full fit."""
        return dict(zip(self.classes, self.statistics.class_sizes, strict=True))

    def score_documents(self, documents: Iterable[Fields]) -> Scores:
        """Return the scores of `documents`, in order."""
        batches = iter_batches(documents)
        return self.score_terms(extract_terms(batch, self.feature_config) for batch in batches)

    def score_terms(self, batches: Iterable[Terms]) -> Scores:
        """Return the scores of all the documents in `batches`, in order."""
        return Scores.concatenate(map(self.score_batch, batches), len(self.classes))

    def find_override_labels(self, keys: Hashes) -> IndexArray:
        """Return the class of each of `keys`, or NO_OVERRIDE. The overlay outranks the fit."""
        labels = self.label_overrides.find_labels(keys)
        if not self.overlay:
            return labels
        newer_labels = self.overlay.label_overrides.find_labels(keys)
        return np.where(newer_labels == NO_OVERRIDE, labels, newer_labels)

    def compute_term_evidence(self, document: Terms) -> FloatArray:
        """Return the (terms, classes) contribution of each term of `document`, before any cap."""
        terms, counts, edges, *_ = document
        columns = self.vocabulary.find_columns(terms)
        evidence = self.model.compute_term_evidence(columns, counts, edges)
        if self.calibration and self.starter_model:
            scale, starter_scale, anomaly_scale, _ = self.calibration.blend
            evidence *= scale
            spam_evidence = evidence[:, self.classes.index(SPAM)]
            spam_evidence += starter_scale * self.starter_model.compute_term_evidence(document)
            start, end = edges[0, ANOMALY_VIEW : ANOMALY_VIEW + 2]
            spam_evidence[start:end] += anomaly_scale / max(end - start, 1) ** 0.5
            inputs = self._collect_inputs(document, *self._apply_model(document))
            evidence *= inputs.blend_scores(self.calibration.blend, self.calibration.neutral)[1]
        if self.refinement:
            site_logits = self._replace(refinement=None).score_batch(document).model_logits
            evidence[:, self.classes.index(SPAM)] += self._refine_terms(document, site_logits)
        return evidence + self.overlay.compute_evidence(document) if self.overlay else evidence

    def compute_embedding_evidence(self, document: Fields) -> tuple[list[int], FloatArray]:
        """Return the offsets and (tokens, classes) contributions of the embeddings' tokens."""
        if not (view := self.embedding_view):
            return [], np.zeros((0, len(self.classes)))
        offsets, evidence = view.compute_evidence(document, self.feature_config.characters)
        return offsets, evidence * self.calibration.blend[0] if self.calibration else evidence

    def apply_correction(self, document: Fields, label: str) -> Scorer:
        """Return the scorer with `label` for `document` in its overlay. This takes milliseconds."""
        terms, target = extract_terms([document], self.feature_config), self.classes.index(label)
        scores, history = self.score_batch(terms), self.sender_history
        (logits,), (old_label,) = scores.model_logits, scores.override_labels.tolist()
        if history and document.headers:
            servers = self.feature_config.trusted_servers
            is_relabeled = old_label not in (NO_OVERRIDE, target)
            history = history.add_label(document, servers, label == SPAM, is_relabeled)
        # Columns are in descending order of frequency, and an unknown term ranks last.
        ranks = self.vocabulary.find_columns(terms.terms) / max(self.vocabulary.size, 1)
        overlay = self.overlay or Overlay.empty(len(self.classes))
        overlay = overlay.add_label(terms, ranks, logits, target)
        return self._replace(overlay=overlay, sender_history=history)

    def apply_refinement(self, refinement: Refinement) -> Scorer:
        """Return the scorer of a `SiteModel` as it is for the user who has `refinement`."""
        history = self.sender_history
        return self._replace(
            refinement=refinement,
            sender_history=history and SenderHistory(history.fitted, refinement.sender_counts),
            address_book=LayeredAddressBook.from_layers(refinement.address_book, self.address_book),
        )

    def _refine_terms(self, batch: Terms, site_logits: FloatArray) -> FloatArray:
        assert self.refinement
        spam, ham = map(self.classes.index, (SPAM, HAM))
        log_odds = site_logits[:, spam] - site_logits[:, ham]
        return self.refinement.compute_evidence(batch, self.vocabulary, log_odds)

    def score_batch(self, batch: Terms) -> Scores:
        """Return the scores of the documents in `batch`, in order."""
        logits, familiarity = self._apply_model(batch)
        cap_reductions: FloatArray = np.zeros(len(logits))
        if self.calibration:
            inputs = self._collect_inputs(batch, logits, familiarity)
            log_odds, uncapped = self.calibration.compute_log_odds(inputs)
            logits[:, self.classes.index(SPAM)] += log_odds - inputs.scores[:, 0]
            cap_reductions = uncapped - log_odds
        fingerprints = batch.compute_fingerprints()
        overrides = self.find_override_labels(fingerprints)
        if self.overlay:
            logits += sum_by_view(self.overlay.compute_evidence(batch), batch.edges).sum(axis=1)
        if self.refinement:
            spam, ham = map(self.classes.index, (SPAM, HAM))
            evidence = self._refine_terms(batch, logits)
            logits[:, spam] += [evidence[edges[0] : edges[-1]].sum() for edges in batch.edges]
            is_spam = self.refinement.label_overrides.find_labels(fingerprints)
            overrides = np.where(is_spam == NO_OVERRIDE, overrides, np.where(is_spam, spam, ham))
        model_logits, rows = logits.copy(), np.flatnonzero(overrides != NO_OVERRIDE)
        deficits = _MIN_OVERRIDE_LOG_ODDS - compute_log_odds(logits[rows], overrides[rows])
        logits[rows, overrides[rows]] += deficits.clip(min=0)
        return Scores(logits, model_logits, familiarity, cap_reductions, overrides)

    def _apply_model(self, batch: Terms) -> tuple[FloatArray, FloatArray]:
        """Return the logits of the user's model, and each document's familiarity."""
        columns = self.vocabulary.find_columns(batch.terms)
        logits, common_counts = self.model.compute_logits(columns, batch.counts, batch.edges)
        if view := self.embedding_view:
            logits += view.compute_logits(batch.documents, self.feature_config.characters)
        word_counts = np.diff(batch.edges)[:, TEXT_VIEWS].sum(axis=1)
        expected = _FAMILIAR_FRACTION * self.statistics.median_familiarity * word_counts
        common_word_counts = common_counts[:, TEXT_VIEWS].sum(axis=1)
        return logits, (common_word_counts / expected.clip(1e-9, _FAMILIAR_WORD_COUNT)).clip(max=1)

    def _collect_inputs(
        self, batch: Terms, logits: FloatArray, familiarity: FloatArray
    ) -> CalibrationInputs:
        assert self.starter_model
        log_odds = compute_log_odds(logits, np.full(len(logits), self.classes.index(SPAM)))
        starter_log_odds = self.starter_model.compute_log_odds(batch)
        return CalibrationInputs.build(
            log_odds, starter_log_odds, np.diff(batch.edges), batch.find_kinds(), familiarity
        )
