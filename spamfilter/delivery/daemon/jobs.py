"""What the daemon's worker processes do: store labels at once, and fit without the write lock."""

import os
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from spamfilter.delivery.daemon.job_types import Job, LabelRequest, Outcome
from spamfilter.errors import SpamfilterError
from spamfilter.labels import ClassNameNormalizer
from spamfilter.progress import Observer
from spamfilter.scoring.decision_rule import MIN_CLASS_SIZE
from spamfilter.scoring.refinement import Refinement
from spamfilter.scoring.site_model import SiteModel
from spamfilter.sources.document import Columns, Document, make_chunk
from spamfilter.store.connection import is_locked
from spamfilter.store.model_serialization import CHECKSUM_BYTES, load_scorer, read_model_checksum
from spamfilter.store.training_database import TrainingDatabase, open_for_reading, open_for_writing
from spamfilter.training.context import TrainingContext
from spamfilter.training.ingestion import ingest
from spamfilter.training.inputs import LabelSource, TrainingInput
from spamfilter.training.label_policy import IngestionResult, find_label_changes
from spamfilter.training.model_update import refit_model, update_model
from spamfilter.training.refinement import extend_refinement, fit_refinement
from spamfilter.training.removal import forget_documents
from spamfilter.training.runs import apply_labels


class _Target(NamedTuple):
    context: TrainingContext
    site: SiteModel | None  # the model that the database refines; None if it stands alone


def store_labels(job: Job, requests: list[LabelRequest]) -> list[Outcome]:
    """Commit `requests` in order. Consecutive labels share a transaction and a run."""
    target = _open_target(job)
    outcomes: list[Outcome] = []
    for is_removal, group in groupby(requests, lambda request: request.label is None):
        if is_removal:
            outcomes += [_forget_message(target, request.message) for request in group]
        else:
            outcomes += _learn_messages(target, list(group))
    return outcomes


def refit_database(job: Job) -> None:
    """Fit on a snapshot of the database, so that labels can be stored meanwhile."""
    context, site = _open_target(job)
    if not os.path.exists(job.database):
        return
    if site:
        _refit_refinement(job.database, site)
    else:
        _refit_own_model(context)


def _learn_messages(target: _Target, requests: list[LabelRequest]) -> list[Outcome]:
    context, site = target
    with open_for_writing(context.database_path) as database:
        stored_labels, merged = database.read_labels(), IngestionResult()
        normalize_label = ClassNameNormalizer(set(stored_labels.values()))
        outcomes = []
        for message, label in requests:
            try:
                inputs = [_make_input(message, label)]
                result = ingest(inputs, database.add_documents, normalize_label, context)
                if not result.labels:
                    raise SpamfilterError("The message has no content to train on.")
            except SpamfilterError as error:
                outcomes.append(Outcome(error=str(error)))
                continue
            previous = {d: merged.labels.get(d, stored_labels.get(d)) for d in result.labels}
            outcomes.append(Outcome(is_changed=previous != result.labels))
            merged.labels |= result.labels
            merged.explicit_digests |= result.explicit_digests
        apply_labels(database, context, stored_labels, merged)
        if site:
            needs_fit = _update_refinement(database, site, merged.labels, stored_labels)
            is_effective = True
        else:
            needs_fit, scorer = database.has_deferred_fit(), database.read_scorer()
            # The overlay gives a label its effect before the fit, unless its class is too small.
            sizes = Counter(scorer.class_counts if scorer else ())
            is_effective = all(
                sizes[str(name)] >= MIN_CLASS_SIZE for name in merged.labels.values()
            )
    return [o._replace(needs_fit=needs_fit, is_effective=is_effective) for o in outcomes]


def _update_refinement(
    database: TrainingDatabase,
    site: SiteModel,
    labels: dict[bytes, str | None],
    stored_labels: dict[bytes, str | None],
) -> bool:
    """Make `labels` take effect. Return whether the weights have yet to be fitted."""
    changes = {d: str(label) for d, label in find_label_changes(labels, stored_labels).items()}
    previous = database.read_refinement() if stored_labels else Refinement(site.checksum)
    # A replaced label must be removed from its sender's counts, and from the weights.
    if not previous or any(map(stored_labels.get, changes)):
        database.write_refinement(fit_refinement(database, site))
        return False
    if database.is_modified:
        database.write_refinement(extend_refinement(previous, database, site, changes))
    return bool(changes)


def _forget_message(target: _Target, message: bytes) -> Outcome:
    context, site = target
    if not os.path.exists(context.database_path):
        return Outcome()
    is_changed = forget_documents(context, [_make_input(message, None)]).forgotten > 0
    if site:
        with open_for_writing(context.database_path) as database:
            if is_changed and database.read_scorer():  # it is unused, and is not fitted again
                database.write_scorer(None)
            database.write_refinement(fit_refinement(database, site))
    return Outcome(is_changed, needs_fit=is_changed and not site, is_effective=bool(site))


def _refit_refinement(path: str, site: SiteModel) -> None:
    with open_for_reading(path) as snapshot:
        fitted_labels, refinement = snapshot.read_labels(), fit_refinement(snapshot, site)
    if is_locked(path):  # the writer's commit causes another fit
        return
    with open_for_writing(path) as database:
        if database.read_labels() == fitted_labels:
            database.write_refinement(refinement)


def _refit_own_model(context: TrainingContext) -> None:
    with open_for_reading(context.database_path) as snapshot:
        if not snapshot.has_deferred_fit():
            return
        fitted_labels, snapshot.staged_state = snapshot.read_labels(), {}
        refit_model(snapshot, context._replace(defers_fits=False))
    with open_for_writing(context.database_path) as database:
        labels = database.read_labels()
        if not database.has_deferred_fit() or fitted_labels.keys() - labels.keys():
            return  # a command has fitted it, or a removal has requested another fit
        database.write_staged_state(snapshot)
        if changes := find_label_changes(labels, fitted_labels):
            database.defer_fit()
            update_model(database, changes, Counter(labels.values()), context)


def _open_target(job: Job) -> _Target:
    context = TrainingContext(job.database, job.settings, 1, Observer(), None, Columns())
    site = None
    if job.database != job.site_database:
        with suppress(SpamfilterError):  # the daemon logs why the site's model is unusable
            site = _load_site_model(job.site_database, read_model_checksum(job.site_database))
    return _Target(context._replace(defers_fits=True), site)


@lru_cache(maxsize=1)
def _load_site_model(path: str, checksum: str | None) -> SiteModel | None:
    return SiteModel.from_scorer(load_scorer(path), (checksum or "")[:CHECKSUM_BYTES])


def _make_input(message: bytes, label: str | None) -> TrainingInput:
    return TrainingInput("", [make_chunk(Document(message))], label or LabelSource.NONE)
