"""Measures models on held-out documents. The database is only read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from spamfilter.errors import NotTrainedError, SourceError
from spamfilter.evaluation import measurement, protocols
from spamfilter.evaluation.report.destination import check_destination
from spamfilter.evaluation.report.page import render_report
from spamfilter.evaluation.results import Evaluation, Mistake, ModelMetrics
from spamfilter.evaluation.splits import Split, group_duplicates, make_nested_samples
from spamfilter.features.embeddings import StaticEmbeddings
from spamfilter.features.extraction import get_sender
from spamfilter.features.mail.envelope import parse_address
from spamfilter.fileio.atomic_write import write_private_text
from spamfilter.labels import SPAM, ClassNameNormalizer
from spamfilter.models.probability import IndexArray
from spamfilter.parallel.batches import open_process_pool
from spamfilter.progress import Observer
from spamfilter.scoring.classification import Result
from spamfilter.settings import validate_choice
from spamfilter.sources.document import Columns
from spamfilter.store.training_database import StoredDocument, open_for_reading
from spamfilter.training.context import TrainingContext
from spamfilter.training.embedding_loader import load_embeddings
from spamfilter.training.examples import Example, classify_stored, fit_examples, read_examples
from spamfilter.training.ingestion import ingest
from spamfilter.training.inputs import TrainingInput
from spamfilter.training.label_policy import apply_junk_folders
from spamfilter.training.rate_estimates import RateEstimate, estimate_from_verdicts
from spamfilter.training.text_models import TEXT_MODELS

_MAX_CURVE_POINTS = 7
_MIN_SAMPLE_SIZE = 10
_MIN_PARALLEL_EXAMPLES = 1_000
_MAX_CONCURRENT_FITS = 4  # each takes the memory of a `train`
_TEST_LABELING_HINT = "give --test a labelled table, an index, or a folder of class folders"

type _SplitOutcome = tuple[list[Result], RateEstimate | None]


@dataclass(frozen=True)
class EvaluationOptions:
    models: Sequence[str]
    protocol: str | None
    folds: int | None
    mistake_count: int
    report_path: str | None
    score_copies: bool


def evaluate(
    context: TrainingContext,
    inputs: Sequence[TrainingInput],
    test_inputs: Sequence[TrainingInput],
    options: EvaluationOptions,
) -> Evaluation:
    """Measure models on `inputs`, or else on the database. `test_inputs` replace the splitting."""
    protocols.validate_split_options(options.protocol, options.folds, bool(test_inputs))
    models = _resolve_models(options.models, context.database_path)
    if (report_path := options.report_path) is not None:
        paths = [item.path for item in (*inputs, *test_inputs)]
        check_destination(report_path, [context.database_path, *paths])
    examples, skipped_count = _load_examples(inputs, ClassNameNormalizer(), context)
    test_start = len(examples)
    if test_inputs:
        normalize_label = ClassNameNormalizer({example.label for example in examples})
        test_inputs = [item._replace(labeling_hint=_TEST_LABELING_HINT) for item in test_inputs]
        test_examples, skipped_test_count = _load_examples(test_inputs, normalize_label, context)
        examples, skipped_count = examples + test_examples, skipped_count + skipped_test_count
    if report_path is not None:
        # Only now is it known which files an index or a directory refers to.
        check_destination(report_path, {example.document.source for example in examples})

    evaluator = _SplitEvaluator(examples, context)
    classes, labels = evaluator.classes, evaluator.labels
    keys = [() if options.score_copies else _get_duplicate_keys(e.document) for e in examples]
    groups = group_duplicates(keys)
    if test_inputs:
        plan = protocols.plan_test(classes, labels, groups, test_start)
    else:
        plan = protocols.plan_corpus(classes, labels, groups, options.protocol, options.folds)
    splits = [split for split in plan.splits if len(split.test)]
    curve_splits = _make_curve_splits(plan.curve, labels) if report_path is not None else []
    evaluator.warn_of_unlearned_classes(splits)

    step_count = len(models) * sum(len(split.train) for split in (*splits, *curve_splits))
    context.observer.begin("Evaluating", lambda: step_count)
    positive = measurement.get_positive_class(classes)
    evaluation = Evaluation(
        protocol=plan.protocol,
        splits=len(plan.splits),
        classes=classes,
        positive=None if positive is None else classes[positive],
        documents=len(examples) - test_start if test_inputs else len(examples),
        scored=sum(len(split.test) for split in splits),
        copies=sum(split.copies for split in plan.splits),
        skipped=skipped_count,
        models=[evaluator.measure(m, splits, curve_splits, options.mistake_count) for m in models],
    )
    if report_path is not None:
        write_private_text(report_path, render_report(evaluation))
    return evaluation


def _resolve_models(names: Sequence[str], database_path: str) -> list[str]:
    for name in names:
        validate_choice("model", name, [*TEXT_MODELS, "all"])
    if names:
        return list(TEXT_MODELS if "all" in names else dict.fromkeys(names))
    with open_for_reading(database_path) as database:
        return [database.read_model_name()]


def _resolve_embeddings(context: TrainingContext) -> StaticEmbeddings | None:
    if context.embeddings is not None:
        return load_embeddings(context.embeddings)
    with open_for_reading(context.database_path) as database:
        return database.read_embeddings()


def _load_examples(
    inputs: Sequence[TrainingInput], normalize_label: ClassNameNormalizer, context: TrainingContext
) -> tuple[list[Example], int]:
    """Return what `train` would learn, in order and with duplicates, and how much it would skip.

    Without `inputs`, return the database's labeled documents.
    """
    with open_for_reading(context.database_path) as database:
        if not inputs:
            if examples := read_examples(database):
                return examples, 0
            raise NotTrainedError(
                f"Nothing is learned yet in {context.database_path}; "
                "give a corpus, or --spam and --ham."
            )
        inputs = apply_junk_folders(inputs, database.read_junk_folders())
    documents: list[StoredDocument] = []
    result = ingest(inputs, documents.extend, normalize_label, context)
    # An account given as both --spam and --ham is read twice, but holds each message once.
    examples = [
        Example(document, label)
        for document in dict.fromkeys(documents)
        if (label := result.labels.get(document.digest)) and document[:3] not in result.outvoted
    ]
    for locations in result.conflicts.values():
        both = " and ".join(f"{label} ({location})" for label, location in locations.items())
        context.observer.warn(f"skipped, since it was given as both {both}.")
    if not examples:
        raise SourceError(f"{inputs[0].path} has no documents that can be evaluated.")
    conflict_count = sum(document.digest in result.conflicts for document in documents)
    return examples, result.unreadable_count + conflict_count + result.excluded_counts.total()


def _get_duplicate_keys(document: StoredDocument) -> tuple[bytes | int, ...]:
    """Two documents are duplicates if they share a key. Spam is resent with new headers."""
    fields = document.fields
    # Without a body, only links and attachments distinguish one "Invoice" from the next.
    text = tuple(" ".join(part.split()) for part in (fields.subject, fields.body or fields.markup))
    return (document.digest, hash(text)) if any(text) else (document.digest,)


def _make_curve_splits(split: Split, labels: IndexArray) -> list[Split]:
    samples = make_nested_samples(labels[split.train], _MIN_SAMPLE_SIZE, _MAX_CURVE_POINTS)
    return [Split(split.train[rows], split.test) for rows in samples if len(split.test)]


class _SplitEvaluator:
    """Trains and classifies as the commands do, on splits of one list of examples."""

    def __init__(self, examples: Sequence[Example], context: TrainingContext) -> None:
        self._examples, self._context = examples, context
        self._embeddings = _resolve_embeddings(context)
        self.classes = tuple(sorted({example.label for example in examples}))
        self._class_indices = {name: index for index, name in enumerate(self.classes)}
        self.labels = np.array([self._class_indices[e.label] for e in examples], np.intp)

    def warn_of_unlearned_classes(self, splits: Iterable[Split]) -> None:
        labels = self.labels
        unlearned = [
            labels[test][~np.isin(labels[test], labels[train])] for train, test, _ in splits
        ]
        for label, count in zip(*np.unique_counts(np.concatenate(unlearned)), strict=True):
            self._context.observer.warn(
                f"{count:,} of class {self.classes[int(label)]} had to be scored with none of that"
                " class learned; they count as mistakes."
            )

    def measure(
        self, model: str, splits: Sequence[Split], curve_splits: Sequence[Split], mistake_count: int
    ) -> ModelMetrics:
        outcomes = list(self._classify_splits(model, [*splits, *curve_splits]))
        results = [result for batch, _ in outcomes[: len(splits)] for result in batch]
        _, fit_estimate = outcomes[len(splits) - 1]
        true_labels = self.labels[np.concatenate([split.test for split in splits])]
        predictions = self._to_predictions(true_labels, results)
        mistakes = [
            _make_mistake(results[row], self.classes[true_labels[row]])
            for row in measurement.find_worst_mistakes(predictions, mistake_count)
        ]
        learning_curve = [
            measurement.compute_learning_point(
                len(split.train),
                self.classes,
                self._to_predictions(self.labels[split.test], batch),
            )
            for split, (batch, _) in zip(curve_splits, outcomes[len(splits) :], strict=True)
        ]
        metrics = measurement.compute_model_metrics(
            model, self.classes, predictions, mistakes, learning_curve
        )
        if not fit_estimate or SPAM not in self.classes:
            return metrics
        estimate = estimate_from_verdicts(
            predictions.verdicts == self._class_indices[SPAM],
            true_labels == self._class_indices[SPAM],
            self._flag_first_time_senders(splits),
            fit_estimate["first_time_junked"] or 0,
        )
        return replace(metrics, estimate=estimate)

    def _flag_first_time_senders(self, splits: Sequence[Split]) -> NDArray[np.bool_]:
        """Return for each scored document whether its sender is absent from its training set."""
        addresses = [parse_address(get_sender(e.document.fields)) for e in self._examples]
        flags = []
        for train, test, _ in splits:
            known = {"", *(addresses[row] for row in train)}
            flags += [addresses[row] not in known for row in test]
        return np.array(flags)

    def _classify_splits(self, model: str, splits: Sequence[Split]) -> Iterator[_SplitOutcome]:
        """Yield the outcome of each of `splits`, in worker processes where that is faster."""
        jobs, is_large = self._context.jobs, len(self._examples) >= _MIN_PARALLEL_EXAMPLES
        worker_count = min(jobs, len(splits), _MAX_CONCURRENT_FITS) if is_large else 1
        # The observer and the columns cannot be pickled, and a fit needs neither.
        context = self._context._replace(
            jobs=jobs // worker_count, observer=Observer(), columns=Columns()
        )
        classify = partial(_classify_split, self._examples, model, context, self._embeddings)
        with ExitStack() as stack:
            outcomes: Iterable[_SplitOutcome] = map(classify, splits)
            if worker_count > 1:
                submit, _ = stack.enter_context(open_process_pool(classify, worker_count))
                outcomes = (future.result() for future in list(map(submit, splits)))
            for split, outcome in zip(splits, outcomes, strict=True):
                self._context.observer.advance(len(split.train))
                yield outcome

    def _to_predictions(
        self, true_labels: IndexArray, results: Sequence[Result]
    ) -> measurement.Predictions:
        indices = self._class_indices
        labels = np.array([indices[result.label] for result in results])
        verdicts = np.array([indices.get(r.verdict, measurement.NO_VERDICT) for r in results])
        # A class that a split did not learn has probability 0.
        probabilities = np.array([[r.probabilities.get(c, 0.0) for c in indices] for r in results])
        # The other classes are summed, since 1 - p rounds to 0 much sooner.
        with np.errstate(divide="ignore"):
            log_odds = np.log(probabilities) - np.log(probabilities @ (1 - np.eye(len(indices))))
        # A result's score stays exact even where a probability underflows.
        scored_classes = [indices[SPAM if SPAM in r.probabilities else r.label] for r in results]
        scores = np.array([result.score for result in results])
        if len(indices) == 2:
            log_odds[:] = -scores[:, None]
        log_odds[np.arange(len(results)), scored_classes] = scores
        return measurement.Predictions(true_labels, labels, verdicts, probabilities, log_odds)


def _classify_split(
    examples: Sequence[Example],
    model: str,
    context: TrainingContext,
    embeddings: StaticEmbeddings | None,
    split: Split,
) -> _SplitOutcome:
    """Return the results on `split`'s test set, and on mail the fit's own estimate."""
    scorer = fit_examples([examples[row] for row in split.train], model, context, embeddings)
    documents = [examples[row].document for row in split.test]
    return classify_stored(scorer, context, documents), scorer.statistics.estimate


def _make_mistake(result: Result, true_label: str) -> Mistake:
    source, position, label, verdict, probabilities, *_ = result
    subject = " ".join(result.subject.split())
    return Mistake(
        source, position, true_label, label, verdict, probabilities[label], result.sender, subject
    )
