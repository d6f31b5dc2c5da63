"""A training run: documents and labels are stored, and the model is updated, in one transaction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from spamfilter.errors import SourceError
from spamfilter.labels import ClassNameNormalizer
from spamfilter.scoring.decision_rule import get_training_hint
from spamfilter.senders.address_book import SentMessage
from spamfilter.sources.column_report import watch_columns
from spamfilter.sources.document import Columns
from spamfilter.store.training_database import StoredDocument, TrainingDatabase, open_for_writing
from spamfilter.text import replace_surrogates
from spamfilter.training.context import TrainingContext
from spamfilter.training.embedding_loader import load_embeddings
from spamfilter.training.ingestion import ingest
from spamfilter.training.inputs import TrainingInput
from spamfilter.training.label_evidence import LabelEvidence
from spamfilter.training.label_policy import (
    IngestionResult,
    apply_junk_folders,
    find_kept_corrections,
    find_label_changes,
)
from spamfilter.training.model_update import (
    contradicts_override,
    find_ignored_labels,
    refit_model,
    update_model,
)
from spamfilter.training.search import describe_document


@dataclass(frozen=True)
class TrainingReport:
    """The outcome of a training run. docs/python.md describes the fields."""

    new: int
    moved: int
    known: int
    skipped: int
    left_out: dict[str, int]
    conflicts: list[dict[str, str]]
    folders: list[dict[str, Any]]
    documents: dict[str, int]
    unlabeled: int
    em: dict[str, Any] | None
    model: str
    hint: str | None
    estimate: dict[str, float | None] | None
    kept: int = 0
    suspects: list[dict[str, Any]] = field(default_factory=list)
    tables: list[dict[str, Any]] = field(default_factory=list)
    embeddings: dict[str, Any] | None = None
    remaining: int = 0


def train(
    context: TrainingContext,
    inputs: Sequence[TrainingInput],
    model: str | None = None,
    force_refit: bool = False,
) -> TrainingReport:
    """Learn `inputs`, with `model` or else the database's. `force_refit` rules out the overlay."""
    # A download must not hold the write lock.
    embeddings = None if context.embeddings is None else load_embeddings(context.embeddings)
    with open_for_writing(context.database_path) as database:
        # A junk folder that was named once is never taken for ham later.
        new_junk_folders = {name for item in inputs for name in item.junk_folders}
        database.add_junk_folders(new_junk_folders)
        inputs = apply_junk_folders(inputs, database.read_junk_folders())

        tables: list[dict[str, Any]] = []
        inputs = [_record_columns(item, database, tables) for item in inputs]

        evidence = LabelEvidence(database, context)
        stored_labels = evidence.stored_labels
        normalize_label = ClassNameNormalizer(set(stored_labels.values()))
        sent: list[SentMessage] = []
        result = ingest(
            inputs, database.add_documents, normalize_label, context, evidence, sent.append
        )
        if unmatched := new_junk_folders - result.matched_junk_folders:
            raise SourceError(
                f"No mail was found in a folder called {min(unmatched)}; check --junk-folder."
            )
        _check_something_is_learned(inputs, result)
        if context.embeddings is not None:
            force_refit |= database.replace_embeddings(embeddings)
        report = apply_labels(database, context, stored_labels, result, model, force_refit)
        database.senders.add_sent_messages(sent)
        return replace(report, tables=tables)


def _check_something_is_learned(inputs: Sequence[TrainingInput], result: IngestionResult) -> None:
    """Raise if a corpus yields no label, or if every document of every path was skipped."""
    failed = {
        path: bool(digests)
        for path, digests in result.corpus_digests.items()
        if all(digest in result.conflicts for digest in digests)
    }
    is_all_skipped = not result.labels and (result.unreadable_count or result.conflicts)
    if is_all_skipped and not failed and not result.excluded_counts and inputs[0].path:
        failed[inputs[0].path] = bool(result.conflicts)
    for path, has_conflicts in failed.items():
        cause = "it has no readable document with a label"
        if has_conflicts:
            locations = next(iter(result.conflicts.values())).items()
            example = " and ".join(f"{label} ({at})" for label, at in islice(locations, 2))
            cause = f"every document was given conflicting labels, such as both {example}"
        raise SourceError(f"Nothing was learned from {path}: {cause}.")


def _record_columns(
    item: TrainingInput, database: TrainingDatabase, tables: list[dict[str, Any]]
) -> TrainingInput:
    """Return `item`, which adds its columns to the next run and to `tables` when it is read."""

    def record_table(columns: Columns) -> None:
        table = {
            "source": replace_surrogates(item.path),
            "text": list(columns.text),
            "label": columns.label,
        }
        tables.extend([table] * (table not in tables))
        if columns.text and columns.text not in database.new_text_columns:
            database.new_text_columns.append(columns.text)

    return item._replace(chunks=watch_columns(item.chunks, record_table))


def apply_labels(
    database: TrainingDatabase,
    context: TrainingContext,
    stored_labels: dict[bytes, str | None],
    result: IngestionResult,
    model: str | None = None,
    force_refit: bool = False,
) -> TrainingReport:
    """Record the labels in `result` as a run, unless nothing changes, and update the model."""
    model = model or database.read_model_name()
    stored_explicit_digests = database.read_explicit_digests()
    kept_digests = find_kept_corrections(result, stored_labels, stored_explicit_digests)
    new_labels = {d: label for d, label in result.labels.items() if d not in kept_digests}
    changes = find_label_changes(new_labels, stored_labels)
    corrections = changes
    if repeated_digests := result.explicit_digests - changes.keys():
        # Repeating a label that the model ignores is a correction too.
        ignored = find_ignored_labels(database, new_labels) & repeated_digests
        corrections = {digest: result.labels[digest] for digest in sorted(ignored)} | changes
    # An inferred label that the user confirms becomes an explicit one.
    confirmed_digests = {*result.confirmed_digests, *(repeated_digests - stored_explicit_digests)}
    confirmed = {digest: new_labels[digest] for digest in sorted(confirmed_digests)}
    if corrections or confirmed or database.new_junk_folders or model != database.read_model_name():
        database.record_run(
            confirmed | corrections, model, explicit_digests=result.explicit_digests
        )
    suspects = _record_suspects(database, result)
    database.delete_orphan_documents()

    labels = stored_labels | changes
    inferred_digests = changes.keys() - stored_labels.keys() - result.explicit_digests
    new_inferred = {digest: label for digest in inferred_digests if (label := changes[digest])}
    if force_refit or contradicts_override(database, new_inferred):
        refit_model(database, context)
    elif labels or database.is_modified:
        update_model(database, corrections, Counter(labels.values()), context)

    moved_count = sum(stored_labels.get(digest) is not None for digest in changes)
    class_counts = count_classes(labels.values())
    estimate = database.read_state("estimate")
    return TrainingReport(
        new=len(changes) - moved_count,
        moved=moved_count,
        known=len(new_labels) - len(changes) + result.duplicate_count,
        skipped=result.unreadable_count + len(result.conflicts),
        left_out=dict(result.excluded_counts),
        conflicts=list(result.conflicts.values()),
        folders=[
            {"folder": folder, "label": label, "count": count}
            for (folder, label), count in result.folder_counts.items()
        ],
        documents=class_counts,
        unlabeled=len(labels) - sum(class_counts.values()),
        em=database.read_state("em"),
        model=model,
        hint=get_training_hint(class_counts, has_starter=bool(estimate)),
        estimate=estimate,
        kept=len(kept_digests),
        suspects=suspects,
        embeddings=database.read_state("embedding_decision"),
    )


def _record_suspects(database: TrainingDatabase, result: IngestionResult) -> list[dict[str, Any]]:
    """Store the suspect labels of `result`, which later runs leave out too, and describe them."""
    labels = database.read_suspect_labels() | {c.digest: str(c.label) for c in result.suspects}
    database.write_suspect_labels({d: labels[d] for d in labels if not result.labels.get(d)})
    documents = database.read_fields(candidate.digest for candidate in result.suspects)
    return [
        describe_document(StoredDocument(c.digest, c.source, c.position, fields), c.label)
        for c, fields in zip(result.suspects, documents, strict=True)
    ]


def count_classes(labels: Iterable[str | None]) -> dict[str, int]:
    return dict(sorted(Counter(filter(None, labels)).items()))
