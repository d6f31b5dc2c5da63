"""Selects the documents for `review`: the most informative ones, or labels that look wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from spamfilter.errors import NotTrainedError, SourceError
from spamfilter.features.terms import Terms, extract_terms, iter_batches
from spamfilter.labels import HAM, SPAM, ClassNameNormalizer
from spamfilter.models.probability import FloatArray, log_softmax
from spamfilter.scoring.classification import Result, build_results
from spamfilter.scoring.excerpts import correct_with_excerpt
from spamfilter.scoring.overlay import NO_OVERRIDE
from spamfilter.scoring.scorer import Scorer, Scores
from spamfilter.senders.address_book import AddressBook
from spamfilter.sources.document import Document, DocumentChunk
from spamfilter.store.training_database import (
    StoredDocument,
    TrainingDatabase,
    open_for_reading,
    open_for_writing,
)
from spamfilter.training.context import TrainingContext
from spamfilter.training.examples import Example, classify_stored, fit_examples, read_examples
from spamfilter.training.fit_record import NOT_FITTED, FitRecord, read_fit_record
from spamfilter.training.folds import assign_folds
from spamfilter.training.ingestion import ingest
from spamfilter.training.inputs import TrainingInput
from spamfilter.training.label_policy import IngestionResult
from spamfilter.training.model_update import remove_overlay
from spamfilter.training.runs import TrainingReport, apply_labels

# These two limits keep the delay between questions under half a second.
_MAX_POOL_SIZE = 5_000
_MAX_REFITTED_LABELS = 1_000
# A large input is read in parts, each of which adds its most uncertain documents to the pool.
_PART_BYTES, _MAX_POOL_GROWTH = 12_000_000, 250
_MAX_UNCERTAIN_MARGIN = 2.0  # in log-odds
_MAX_SUSPECT_PROBABILITY = 0.1  # of a document's label, under a model not fitted on it


class Question(NamedTuple):
    document: StoredDocument
    result: Result | None  # None until two classes are learned
    label: str | None  # its current label


class Review:
    """An iterator of questions, each of which may be answered. Nothing is stored until `save`."""

    def __init__(self, context: TrainingContext, inputs: Sequence[TrainingInput]) -> None:
        self._context = context
        self._answers: dict[bytes, Example] = {}
        with open_for_reading(context.database_path) as database:
            self._model, self._scorer = database.read_model_name(), database.read_scorer()
            labels = {digest: label for digest, label in database.read_labels().items() if label}
            repeats = Counter((digest, label) for digest, _, label in database.read_label_history())
            self._confirmed_digests = {d for d, label in labels.items() if repeats[d, label] > 1}
            # With many labels, answers go to the overlay and the documents are not needed.
            self._should_refit = len(labels) <= _MAX_REFITTED_LABELS or not self._scorer
            record = None if inputs else read_fit_record(database)
            needs_examples = self._should_refit if inputs else not record
            self._examples = read_examples(database) if needs_examples else []
            if record and self._scorer:
                unconfirmed = {d: labels[d] for d in labels if d not in self._confirmed_digests}
                suspects = self._read_suspect_labels(database, self._scorer, record, unconfirmed)
        classes = set(labels.values())
        self._normalize_label = ClassNameNormalizer(classes)
        self.classes = sorted(classes | {HAM, SPAM} if len(classes) < 2 else classes)
        if inputs:
            pools = self._read_pools(inputs, labels)
            self._questions = self._sample_uncertain(next(pools, []), pools)
        elif self._scorer:
            self._questions = iter(suspects) if record else self._find_suspect_labels()
        else:
            raise NotTrainedError("There are no labels to check until two classes are learned.")

    def __iter__(self) -> Iterator[Question]:
        return self._questions

    def answer(self, question: Question, label: str) -> None:
        """Give `label` to the document of `question`. Later questions take it into account."""
        label = self._normalize_label(label)
        self._answers[question.document.digest] = Example(question.document, label)
        if not self._should_refit and self._scorer and label in self._scorer.classes:
            self._scorer = correct_with_excerpt(self._scorer, question.document.fields, label)

    def save(self) -> TrainingReport:
        """Learn the answers as one run, which one `undo` reverts."""
        result = IngestionResult({digest: e.label for digest, e in self._answers.items()})
        result.explicit_digests = set(self._answers)
        with open_for_writing(self._context.database_path) as database:
            database.add_documents(example.document for example in self._answers.values())
            stored_labels = database.read_labels()
            result.confirmed_digests = dict(result.labels.items() & stored_labels.items()).keys()
            return apply_labels(database, self._context, stored_labels, result)

    def _read_pools(
        self, inputs: Sequence[TrainingInput], labels: Mapping[bytes, str]
    ) -> Iterator[list[StoredDocument]]:
        """Yield the unlabeled documents of `inputs` to choose from, a part at a time."""
        # A model that is refitted on the answers is too weak to choose from a part.
        parts = [inputs] if self._should_refit else _split_inputs(inputs)
        seen_digests, size = set(labels), _MAX_POOL_SIZE
        for part in parts:
            documents: list[StoredDocument] = []
            ingest(
                part,
                documents.extend,
                self._normalize_label,
                self._context,
                known_digests=seen_digests,
            )
            by_digest = {d.digest: d for d in reversed(documents) if d.digest not in seen_digests}
            seen_digests.update(by_digest)
            pool = sorted(by_digest.values())  # by digest, which is a pseudo-random order
            if self._scorer and len(pool) > size:
                margins = _compute_margins(self._scorer, _extract_batches(self._scorer, pool))
                pool = [pool[i] for i in np.sort(np.argsort(margins, kind="stable")[:size])]
            yield pool[:size]
            size = _MAX_POOL_GROWTH if pool else size

    def _sample_uncertain(
        self, pool: list[StoredDocument], later_pools: Iterator[list[StoredDocument]]
    ) -> Iterator[Question]:
        """Uncertainty sampling: yield documents near the decision boundary, given the answers.

        One of `later_pools` is added after each question, and more while nothing is uncertain.
        """
        fitted_answer_count, scorer = -1, self._scorer
        margins: FloatArray = np.zeros(len(pool))
        is_pending = np.ones(len(pool), bool)
        term_batches: list[Terms] = []
        for question_count in count():
            if self._should_refit and not is_pending.any():  # there are no later pools
                return
            if fitted_answer_count != len(self._answers):
                fitted_answer_count = len(self._answers)
                examples = [*self._examples, *self._answers.values()]
                if scorer := self._fit_scorer(examples) if self._should_refit else self._scorer:
                    term_batches = term_batches or list(_extract_batches(scorer, pool))
                    # With few labels the starter model dominates, but answers teach the other one.
                    is_learning = self._should_refit and self._answers
                    learner = scorer._replace(calibration=None) if is_learning else scorer
                    margins = _compute_margins(learner, term_batches)
            needs_more = question_count > 0
            while scorer and (needs_more or not any(margins[is_pending] <= _MAX_UNCERTAIN_MARGIN)):
                if (added := self._read_next_pool(later_pools)) is None:
                    break
                batches, needs_more = list(_extract_batches(scorer, added)), False
                pool, term_batches = pool + added, term_batches + batches
                margins = np.append(margins, _compute_margins(scorer, batches))
                is_pending = np.append(is_pending, np.ones(len(added), bool))
            if not is_pending.any():
                return
            # The very nearest are often outliers. One from the nearest decile is more informative.
            decile = float(np.quantile(margins[is_pending], 0.1, method="lower"))
            max_margin = min(decile, max(_MAX_UNCERTAIN_MARGIN, float(margins[is_pending].min())))
            index = int((is_pending & (margins <= max_margin)).argmax())
            document, is_pending[index] = pool[index], False
            results = classify_stored(scorer, self._context, [document]) if scorer else [None]
            yield Question(document, results[0], None)

    def _read_next_pool(self, pools: Iterator[list[StoredDocument]]) -> list[StoredDocument] | None:
        """An input that fails ends `pools`, but not the review, whose answers would be lost."""
        try:
            return next(pools, None)
        except SourceError as error:
            self._context.observer.warn(str(error))
            return None

    def _read_suspect_labels(
        self,
        database: TrainingDatabase,
        scorer: Scorer,
        record: FitRecord,
        labels: Mapping[bytes, str],
    ) -> list[Question]:
        """Like `_find_suspect_labels`, from the cross-validation that the last fit has recorded."""
        # What is known of a sender includes the very label that is checked.
        scorer = remove_overlay(scorer)._replace(sender_history=None, address_book=AddressBook())
        digests = [digest for digest, label in labels.items() if label in scorer.classes]
        rows = record.find_rows(digests)
        logits = record.held_out_logits[rows].astype(float)
        newer_documents = database.read_fields(compress(digests, rows == NOT_FITTED))
        logits[rows == NOT_FITTED] = scorer.score_documents(newer_documents).model_logits
        targets = np.array([scorer.classes.index(labels[digest]) for digest in digests], np.intp)
        probabilities = np.exp(log_softmax(logits)[np.arange(len(rows)), targets])
        order = np.argsort(probabilities, kind="stable")
        order = order[probabilities[order] < _MAX_SUSPECT_PROBABILITY]
        documents = [database.read_document(digests[index]) for index in order]
        origins = [Document("", document.source, document.position) for document in documents]
        ones, no_overrides = np.ones(len(order)), np.full(len(order), NO_OVERRIDE)
        scores = Scores(logits[order], logits[order], ones, 0 * ones, no_overrides)
        fields = [document.fields for document in documents]
        results = build_results(scorer, self._context.settings, origins, fields, scores)
        return [Question(d, r, labels[d.digest]) for d, r in zip(documents, results, strict=True)]

    def _find_suspect_labels(self) -> Iterator[Question]:
        """Yield the labels that cross-validation finds improbable, the least probable first."""
        folds = assign_folds(np.unique([e.label for e in self._examples], return_inverse=True)[1])
        self._context.observer.begin("Checking labels", lambda: len(folds))
        suspects = []
        for fold in folds:
            other_rows = np.setdiff1d(np.arange(len(self._examples)), fold)
            if scorer := self._fit_scorer([self._examples[row] for row in other_rows]):
                held_out = [self._examples[row] for row in fold]
                results = classify_stored(scorer, self._context, [e.document for e in held_out])
                for (document, label, _), result in zip(held_out, results, strict=True):
                    probability = result.probabilities.get(label, 1)
                    is_confirmed = document.digest in self._confirmed_digests
                    if probability < _MAX_SUSPECT_PROBABILITY and not is_confirmed:
                        suspects.append((probability, Question(document, result, label)))
            self._context.observer.advance(1)
        yield from (question for _, question in sorted(suspects, key=lambda pair: pair[0]))

    def _fit_scorer(self, examples: Sequence[Example]) -> Scorer | None:
        has_two_classes = len({example.label for example in examples}) > 1
        return fit_examples(examples, self._model, self._context) if has_two_classes else None


def _split_inputs(inputs: Sequence[TrainingInput]) -> Iterator[list[TrainingInput]]:
    """Yield `inputs` in parts of about _PART_BYTES. Small inputs share a part."""
    part, byte_count = [], 0
    for item in inputs:
        chunks: list[DocumentChunk] = []
        part.append(item._replace(chunks=chunks))
        for chunk in item.chunks:
            if byte_count >= _PART_BYTES:
                yield part
                chunks, chunk = [], chunk._replace(columns=None)  # they are announced already
                part, byte_count = [item._replace(chunks=chunks)], 0
            chunks.append(chunk)
            byte_count += chunk.size
    yield part


def _extract_batches(scorer: Scorer, documents: Iterable[StoredDocument]) -> Iterator[Terms]:
    batches = iter_batches(document.fields for document in documents)
    return (extract_terms(batch, scorer.feature_config) for batch in batches)


def _compute_margins(scorer: Scorer, term_batches: Iterable[Terms]) -> FloatArray:
    """Return the lead of each document's most probable class over the runner-up, in log-odds."""
    top_two = np.sort(scorer.score_terms(term_batches).logits, axis=1)[:, -2:]
    return np.asarray(top_two[:, 1] - top_two[:, 0])
