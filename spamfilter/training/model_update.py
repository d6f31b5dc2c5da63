"""Updates the model to match the database: by a full fit or, for a few labels, by the overlay."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from itertools import compress
from typing import Any

import numpy as np

from spamfilter.errors import StoreError
from spamfilter.features import views
from spamfilter.features.fields import Fields
from spamfilter.features.terms import extract_terms
from spamfilter.labels import HAM
from spamfilter.progress import Observer
from spamfilter.scoring.decision_rule import MIN_CLASS_SIZE
from spamfilter.scoring.excerpts import correct_with_excerpt
from spamfilter.scoring.overlay import NO_OVERRIDE, LabelOverrides
from spamfilter.scoring.scorer import Scorer
from spamfilter.settings import Settings
from spamfilter.store.connection import is_locked
from spamfilter.store.training_database import TrainingDatabase, open_for_writing
from spamfilter.training.context import TrainingContext
from spamfilter.training.fit_record import NOT_FITTED, FitRecord, read_fit_record, write_fit_record
from spamfilter.training.format_1_overrides import add_corrected_overrides, add_fitted_overrides
from spamfilter.training.text_models import load_text_model

_FIT_SETTINGS = (
    "characters",
    "stemmer",
    "alpha",
    "prior",
    "em",
    "false_positive_budget",
    "starter_corpus",
)
# Up to this many documents, a full fit is fast enough for a single correction.
_MAX_ALWAYS_REFITTED_DOCUMENTS = 2_000
_MAX_SMALL_UPDATE_LABELS = 50
_MAX_OVERLAY_LABELS = 500
_PREVIOUS_OVERLAY = "previous_overlay"  # as before the last update, so that `undo` replays nothing
_MAX_UNLEARNED_FRACTION = 0.02  # of a class, between two full fits


def find_changed_fit_parameters(database: TrainingDatabase, settings: Settings) -> list[str]:
    """Return the names of the parameters that differ from those of the last full fit."""
    stored = {"feature_version": 1, "starter_corpus": True} | (database.read_state("fit") or {})
    current = _get_fit_parameters(database.read_model_name(), settings)
    return [name for name, value in current.items() if stored.get(name) != value]


def find_ignored_labels(
    database: TrainingDatabase, labels: Mapping[bytes, str | None]
) -> set[bytes]:
    """Return the digests in `labels` whose prediction a new run would change to their label.

    That happens when another document with the same terms was labeled otherwise. The result is
    empty above 50 labels.
    """
    labels = {digest: label for digest, label in labels.items() if label}
    if len(labels) > _MAX_SMALL_UPDATE_LABELS or not (scorer := database.read_scorer()):
        return set()
    class_indices: dict[str | None, int] = {name: i for i, name in enumerate(scorer.classes)}
    targets = np.array([class_indices.get(label, len(class_indices)) for label in labels.values()])
    terms = extract_terms(list(database.read_fields(labels)), scorer.feature_config)
    scores = scorer.score_terms([terms])
    overrides_every_label = load_text_model(database.read_model_name()).overrides_every_label
    predictions = scores.override_labels if overrides_every_label else scores.logits.argmax(axis=1)
    fingerprints = terms.compute_fingerprints()
    overrides = LabelOverrides.from_labels(fingerprints, targets)
    is_unanimous = overrides.find_labels(fingerprints) == targets
    return set(compress(labels, is_unanimous & (predictions != targets)))


def contradicts_override(database: TrainingDatabase, labels: Mapping[bytes, str]) -> bool:
    """Return whether a document with the same terms as one in `labels` has another label.

    The overlay cannot rank the two labels, but a full fit can. The result is False above 50 labels.
    """
    if not 0 < len(labels) <= _MAX_SMALL_UPDATE_LABELS or not (scorer := database.read_scorer()):
        return False
    overrides = scorer.score_documents(list(database.read_fields(labels))).override_labels
    pairs = zip(overrides.tolist(), labels.values(), strict=True)
    return any(index != NO_OVERRIDE and scorer.classes[index] != label for index, label in pairs)


def update_model(
    database: TrainingDatabase,
    label_changes: Mapping[bytes, str | None],
    label_counts: Counter[str | None],
    context: TrainingContext,
) -> None:
    """Apply the `label_changes` just recorded. `label_counts` counts all stored documents."""
    is_current = not find_changed_fit_parameters(database, context.settings)
    if is_current and not label_changes:
        return
    pending_count = (database.read_state("pending") or 0) + len(label_changes)
    is_small_update = (
        is_current
        and label_counts.total() > _MAX_ALWAYS_REFITTED_DOCUMENTS
        and len(label_changes) <= _MAX_SMALL_UPDATE_LABELS
    )
    scorer = database.read_scorer() if is_small_update else None
    fitted_counts = Counter(scorer.class_counts if scorer else ())
    overlay_capacity = min(max(fitted_counts.total() // 10, 10), _MAX_OVERLAY_LABELS)
    if (
        not scorer
        or pending_count > overlay_capacity
        # A class that is new, or too small for verdicts, gains them only by a full fit.
        or any(fitted_counts[label or ""] < MIN_CLASS_SIZE for label in label_changes.values())
        # The calibration depends on the class sizes.
        or not all(0.9 * n <= label_counts[name] <= 1.5 * n for name, n in fitted_counts.items())
    ):
        refit_model(database, context)
        if not context.defers_fits or not (scorer := database.read_scorer()):
            return
        label_changes = {d: label for d, label in label_changes.items() if label in scorer.classes}
    database.write_state_bytes(_PREVIOUS_OVERLAY, database.read_state_bytes("overlay"))
    _write_corrections(database, scorer, label_changes.items())
    database.write_state("pending", pending_count)
    if log := database.read_state("overlay_log"):  # a model from format 1 has none
        run_id = database.read_runs()[-1].id
        log["previous_label_count"] = len(log["labels"])
        log["labels"] += [(run_id, digest.hex(), label) for digest, label in label_changes.items()]
        database.write_state("overlay_log", log)


def revert_model_update(database: TrainingDatabase, run_id: int, context: TrainingContext) -> None:
    """Remove the effect of the run `run_id`, which was just undone, from the model.

    A run after the last full fit affected only the overlay, which is rebuilt without it.
    """
    log = database.read_state("overlay_log")
    if log and run_id > log["last_fitted_run"] and (scorer := _read_fitted(database, context)):
        _trim_overlay(database, scorer, log, [e for e in log["labels"] if e[0] != run_id])
    else:
        refit_model(database, context)


def remove_from_model(
    database: TrainingDatabase, digests: Collection[bytes], context: TrainingContext
) -> bool:
    """Remove the documents `digests`, which have lost their labels but are still stored.

    Return True if the model is now that of a database that never had them, or False if a share in
    the weights of common terms remains, as `unlearning` describes.
    """
    log, record = database.read_state("overlay_log"), read_fit_record(database)
    scorer = _read_fitted(database, context)
    # The record does not cover unlabeled documents, and the daemon fits in the background anyway.
    if not (log and record and scorer) or database.read_state("em") or context.defers_fits:
        refit_model(database, context)
        return True
    all_rows = record.find_rows(digests)
    if len(rows := all_rows[all_rows != NOT_FITTED]):
        counts = np.bincount(record.targets[rows], minlength=len(scorer.classes))
        counts += log.get("unlearned_counts", 0)
        is_few = (counts <= _MAX_UNLEARNED_FRACTION * np.array(scorer.statistics.class_sizes)).all()
        if not (is_few and len(record.term_counts)) or scorer.feature_config.use_counts:
            refit_model(database, context)
            return True
        from spamfilter.training.unlearning import unlearn_documents

        documents = list(database.read_fields(compress(digests, all_rows != NOT_FITTED)))
        scorer, record = unlearn_documents(scorer, record, rows, documents)
        _write_fitted(database, scorer, record)
        log["unlearned_counts"] = counts.tolist()
        log.pop("previous_label_count", None)  # that overlay belongs to the former scorer
    hex_digests = set(map(bytes.hex, digests))
    # The ID of a deleted last run is used again.
    log["last_fitted_run"] = min(log["last_fitted_run"], _get_last_run_id(database))
    _trim_overlay(database, scorer, log, [e for e in log["labels"] if e[1] not in hex_digests])
    return not len(rows)


def refit_model(database: TrainingDatabase, context: TrainingContext) -> None:
    """Fit the model on all stored documents, and store it in place of the scorer and overlay."""
    if context.defers_fits:
        database.defer_fit()
        return
    from spamfilter.training.fit import fit_model

    settings, jobs, observer = context.settings, context.jobs, context.observer
    all_labels, model = database.read_labels(), database.read_model_name()
    labels = {digest: label for digest, label in all_labels.items() if label}
    scorer = record = em_decision = embedding_decision = None
    if len(classes := set(labels.values())) > 1 or classes == {HAM}:
        observer.begin("Fitting", lambda: len(labels))
        documents = _report_progress(database.read_fields(labels), observer)
        priorities = list(map(database.read_label_priorities().__getitem__, labels))
        fit = fit_model(
            documents, [*labels.values()], model, settings, jobs, priorities, needs_spam=True
        )
        unlabeled = [digest for digest, label in all_labels.items() if not label]
        if fit and unlabeled and len(classes) > 1:
            from spamfilter.training.semisupervised import fit_unlabeled

            observer.begin("Reading unlabeled", lambda: len(all_labels))
            documents = _report_progress(database.read_fields([*labels, *unlabeled]), observer)
            fit, em_decision = fit_unlabeled(fit, documents, model, settings, jobs, observer)
        scorer = fit and fit.scorer
        if fit and len(classes) > 1:
            record = FitRecord.from_fit(fit, list(labels), priorities)
        if fit and len(classes) > 1 and (embeddings := database.read_embeddings()):
            from spamfilter.training.embedding_fit import fit_embeddings

            observer.begin("Embedding", lambda: len(labels))
            documents = _report_progress(database.read_fields(labels), observer)
            scorer, embedding_decision = fit_embeddings(
                fit, embeddings, documents, database.read_fields(unlabeled), model, settings
            )
    _write_fitted(database, scorer, record)
    database.senders.compile_address_book()  # so that a fit also repairs a corrupt one
    database.write_state("fit", _get_fit_parameters(model, settings))
    database.write_state("em", em_decision and asdict(em_decision))
    database.write_state("embedding_decision", embedding_decision and asdict(embedding_decision))
    database.write_state("estimate", scorer and scorer.statistics.estimate)
    database.write_state("pending", 0)
    database.write_state(
        "overlay_log", {"last_fitted_run": _get_last_run_id(database), "labels": []}
    )


def upgrade_model(context: TrainingContext) -> None:
    """Refit a model of another feature version, unless the database is read-only or locked.

    Only the features change: the settings stay those of the last fit.
    """
    path = context.database_path
    with suppress(StoreError):  # the stored model still gives verdicts
        if os.access(path, os.W_OK) and not is_locked(path):
            with open_for_writing(path) as database:
                stored = database.read_state("fit")
                if stored.get("feature_version", 1) != views.FEATURE_VERSION:
                    settings = Settings(**{n: stored[n] for n in _FIT_SETTINGS if n in stored})
                    refit_model(database, context._replace(settings=settings))


def _read_fitted(database: TrainingDatabase, context: TrainingContext) -> Scorer | None:
    """Return the scorer without its overlay, or None if it is outdated or corrupt."""
    with suppress(StoreError):
        if not find_changed_fit_parameters(database, context.settings):
            scorer = database.read_scorer()
            return scorer and remove_overlay(scorer)
    return None


def remove_overlay(scorer: Scorer) -> Scorer:
    """Return `scorer` as it was after its fit, without the corrections since."""
    history = scorer.sender_history._replace(corrections=None) if scorer.sender_history else None
    return scorer._replace(overlay=None, sender_history=history)


def _write_fitted(
    database: TrainingDatabase, scorer: Scorer | None, record: FitRecord | None
) -> None:
    database.write_scorer(scorer and add_fitted_overrides(scorer, database, record))
    write_fit_record(database, record)
    database.write_state_bytes(_PREVIOUS_OVERLAY, b"")


def _trim_overlay(
    database: TrainingDatabase, scorer: Scorer, log: dict[str, Any], entries: list[list[Any]]
) -> None:
    """Store the overlay that `scorer` has after only these `entries` of `log`."""
    previous_count = log.pop("previous_label_count", None)
    if previous_count is not None and entries == log["labels"][:previous_count]:
        database.write_state_bytes("overlay", database.read_state_bytes(_PREVIOUS_OVERLAY))
    else:
        corrections = [(bytes.fromhex(digest), label) for _, digest, label in entries]
        _write_corrections(database, scorer, corrections)
    database.write_state_bytes(_PREVIOUS_OVERLAY, b"")
    database.write_state("pending", len(entries))
    database.write_state("overlay_log", log | {"labels": entries})


def _get_last_run_id(database: TrainingDatabase) -> int:
    return max((run.id for run in database.read_runs()), default=0)


def _write_corrections(
    database: TrainingDatabase, scorer: Scorer, corrections: Iterable[tuple[bytes, str | None]]
) -> None:
    """Store the overlay of `scorer` after the (digest, label) `corrections`, in their order."""
    latest = {}
    for digest, label in corrections:
        scorer = correct_with_excerpt(scorer, database.read_document(digest).fields, str(label))
        latest[digest] = label
    database.write_overlay(add_corrected_overrides(scorer, database, latest))


def _get_fit_parameters(model: str, settings: Settings) -> dict[str, Any]:
    """Return everything that a fit depends on, apart from the documents."""
    parameters = {name: getattr(settings, name) for name in _FIT_SETTINGS}
    return {"model": model, "feature_version": views.FEATURE_VERSION} | parameters


def _report_progress(documents: Iterable[Fields], observer: Observer) -> Iterator[Fields]:
    for document in documents:
        yield document
        observer.advance(1)
