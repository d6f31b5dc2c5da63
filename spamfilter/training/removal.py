"""Undoes, redoes and erases training. The model follows each change."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from spamfilter.errors import NotTrainedError, StoreError
from spamfilter.labels import ClassNameNormalizer
from spamfilter.store.download_log import erase_downloads
from spamfilter.store.sort_history import erase_events, read_events
from spamfilter.store.training_database import (
    TrainingDatabase,
    open_for_reading,
    open_for_writing,
)
from spamfilter.training.candidates import Candidate
from spamfilter.training.context import TrainingContext
from spamfilter.training.ingestion import ingest
from spamfilter.training.inputs import TrainingInput
from spamfilter.training.label_policy import find_label_changes
from spamfilter.training.model_update import (
    find_ignored_labels,
    remove_from_model,
    revert_model_update,
    update_model,
)
from spamfilter.training.runs import count_classes
from spamfilter.training.search import (
    build_history_document,
    build_sent_document,
    describe_document,
    find_matches,
)

MAX_SMALL_RUN_LABELS = 20


@dataclass(frozen=True)
class RunSummary:
    """A training run. docs/python.md describes the fields of this and of the reports."""

    time: str
    message_count: int
    messages: list[dict[str, Any]]
    junk_folders: list[str]


@dataclass(frozen=True)
class UndoReport:
    time: str
    removed: int
    restored: int
    documents: dict[str, int]
    model: str
    message_count: int
    messages: list[dict[str, Any]]
    junk_folders: list[str]


@dataclass(frozen=True)
class RedoReport(RunSummary):
    added: int
    moved: int
    documents: dict[str, int]
    model: str


@dataclass(frozen=True)
class ForgetReport:
    forgotten: int
    unknown: int
    documents: dict[str, int]
    next_undo: dict[str, Any] | None
    undone: int
    matches: list[dict[str, Any]]
    is_exact: bool = True


# These cancel the operation by raising. They are called without the write lock, so they may block.
type ConfirmUndo = Callable[[RunSummary], None]
type ConfirmForget = Callable[[list[dict[str, Any]]], None]


def undo_last_run(context: TrainingContext, confirm: ConfirmUndo | None = None) -> UndoReport:
    """Move the last run to the redo stack. `confirm` is first called with a large run."""
    path, previewed_summary = context.database_path, None
    _require_database(path)
    if confirm:
        with open_for_reading(path) as database:
            previewed_summary = _summarize_last_run(database, path)
        if previewed_summary.message_count > MAX_SMALL_RUN_LABELS:
            confirm(previewed_summary)
    with open_for_writing(path) as database:
        summary = _summarize_last_run(database, path)
        if previewed_summary not in (None, summary):
            raise StoreError(f"Nothing was undone: another command has just changed {path}.")
        run, old_labels = database.read_runs()[-1], database.read_labels()
        database.undo_run(run)
        revert_model_update(database, run.id, context)
        labels = database.read_labels()
        return UndoReport(
            **vars(summary),
            removed=len(old_labels) - len(labels),
            restored=sum(label != old_labels[digest] for digest, label in labels.items()),
            documents=count_classes(labels.values()),
            model=database.read_model_name(),
        )


def redo_last_undone_run(context: TrainingContext) -> RedoReport:
    """Restore the run that was undone last, except for its labels that newer ones outrank."""
    path = context.database_path
    _require_database(path)
    with open_for_writing(path) as database:
        old_labels = database.read_labels()
        if not database.redo_run():
            raise NotTrainedError(f"There is no undone training to redo in {path}.")
        labels, run_labels = (
            database.read_labels(),
            database.read_run_labels(database.read_runs()[-1]),
        )
        changes = find_label_changes(run_labels, old_labels)
        repeated_labels = {d: label for d, label in run_labels.items() if d not in changes}
        ignored = (
            {d: run_labels[d] for d in sorted(find_ignored_labels(database, repeated_labels))}
            if repeated_labels
            else {}
        )
        update_model(database, ignored | changes, Counter(labels.values()), context)
        return RedoReport(
            **vars(_summarize_last_run(database, path)),
            added=len(labels) - len(old_labels),
            moved=len(changes.keys() & old_labels.keys()),
            documents=count_classes(labels.values()),
            model=database.read_model_name(),
        )


def forget_documents(
    context: TrainingContext,
    inputs: Iterable[TrainingInput],
    match: str | None = None,
    confirm: ConfirmForget | None = None,
) -> ForgetReport:
    """Erase the documents in `inputs` and those that contain `match`, leaving no trace of them.

    `confirm` is first called with the documents that contain `match`, if there are any.
    """
    _require_database(context.database_path)
    old_digests: dict[bytes, bytes] = {}

    def record_old_digests(candidates: list[Candidate]) -> None:
        old_digests.update((c.digest, c.format_1_digest) for c in candidates if c.format_1_digest)

    result = ingest(
        inputs,
        lambda _: None,
        ClassNameNormalizer(),
        context,
        observe_candidates=record_old_digests,
    )
    matches = {} if match is None else _describe_matches(context.database_path, match)
    if confirm and matches:
        confirm(list(matches.values()))
    digests = result.labels.keys() | result.forget_only_digests | matches.keys()
    with open_for_writing(context.database_path) as database:
        history_digests = erase_events(context.database_path, digests)
        labels = database.read_labels()
        for digest, old_digest in old_digests.items():
            # Only a message that was learned since format 1 has an envelope.
            if old_digest in labels and not database.read_document(old_digest).fields.envelope:
                digests -= {digest} - labels.keys()  # it is not unknown
                digests.add(old_digest)
        stored_digests, old_runs = digests & labels.keys(), database.read_runs()
        sent_digests = digests & database.senders.read_sent_runs().keys() - stored_digests
        undone_digests = (
            digests & database.redo_stack.read_digests() - stored_digests - sent_digests
        )
        history_digests &= digests - undone_digests
        # Even with none stored: their rows may have been deleted without a wipe of their traces.
        database.erase_labels(stored_digests | sent_digests | undone_digests)
        erase_downloads(context.database_path, digests)
        is_exact = not stored_digests or remove_from_model(database, stored_digests, context)
        database.delete_orphan_documents()
        next_undo = None
        if (runs := database.read_runs()) and runs[-1] != old_runs[-1]:
            next_undo = {"time": runs[-1].time, "messages": len(database.read_run_labels(runs[-1]))}
        return ForgetReport(
            forgotten=len(stored_digests | sent_digests | history_digests),
            unknown=len(digests - stored_digests - sent_digests - undone_digests - history_digests),
            documents=count_classes(labels[d] for d in labels.keys() - stored_digests),
            next_undo=next_undo,
            undone=len(undone_digests),
            matches=list(matches.values()),
            is_exact=is_exact,
        )


def _describe_matches(path: str, text: str) -> dict[bytes, dict[str, Any]]:
    """Return, by digest, the learned, sent, undone and sorted documents that contain `text`."""
    with open_for_reading(path) as database:
        labels = database.read_labels()
        sent = map(build_sent_document, database.senders.read_sent_messages(include_undone=True))
        events = map(build_history_document, read_events(path))
        documents = chain(events, sent, database.read_documents(), database.read_undone_documents())
        return {
            document.digest: describe_document(document, labels.get(document.digest))
            for document in find_matches(documents, text)
        }


def _summarize_last_run(database: TrainingDatabase, path: str) -> RunSummary:
    if not (runs := database.read_runs()):
        raise NotTrainedError(f"There is no training to undo in {path}.")
    run = runs[-1]
    labels = database.read_run_labels(run)
    listed_labels = labels.items() if len(labels) <= MAX_SMALL_RUN_LABELS else ()
    messages = [describe_document(database.read_document(d), label) for d, label in listed_labels]
    return RunSummary(run.time, len(labels), messages, list(run.junk_folders))


def _require_database(path: str) -> None:
    if not os.path.exists(path):
        raise NotTrainedError(f"Nothing is learned yet in {path}.")
