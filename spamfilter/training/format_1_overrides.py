"""Stores the overrides of mail from format 1 by digest, as `scoring.digest_overrides` describes."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from spamfilter.scoring.digest_overrides import add_overlay_overrides, convert_digests
from spamfilter.scoring.overlay import NO_OVERRIDE, LabelOverrides
from spamfilter.scoring.scorer import Scorer
from spamfilter.store.training_database import TrainingDatabase
from spamfilter.training.fit_record import NOT_FITTED, FitRecord
from spamfilter.training.text_models import load_text_model


def add_fitted_overrides(
    scorer: Scorer, database: TrainingDatabase, record: FitRecord | None
) -> Scorer:
    """Add the labels of the fit that gave `scorer`: those in `record`, or else the current ones."""
    digests = sorted(database.read_format_1_digests())
    statistics = scorer.statistics._replace(has_format_1_mail=bool(digests))
    if not digests:
        return scorer._replace(statistics=statistics)
    if record:
        rows = record.find_rows(digests)
        pairs = zip(digests, record.targets[rows], strict=True)
        labels = {d: scorer.classes[target] for d, target in compress(pairs, rows != NOT_FITTED)}
    else:
        stored_labels = database.read_labels()
        labels = {digest: label for digest in digests if (label := stored_labels.get(digest))}
    if not load_text_model(database.read_model_name()).overrides_every_label:
        overrides = scorer.score_documents(database.read_fields(labels)).override_labels
        kept = database.read_explicit_digests().union(compress(labels, overrides != NO_OVERRIDE))
        labels = {digest: label for digest, label in labels.items() if digest in kept}
    arrays = zip(scorer.label_overrides, _build_overrides(scorer, labels), strict=True)
    keys, targets = map(np.concatenate, arrays)
    merged = LabelOverrides.from_labels(keys, targets)
    return scorer._replace(statistics=statistics, label_overrides=merged)


def add_corrected_overrides(
    scorer: Scorer, database: TrainingDatabase, corrections: Mapping[bytes, str | None]
) -> Scorer:
    """Add those of `corrections` that are for mail from format 1 to the overlay of `scorer`."""
    digests = database.read_format_1_digests() if scorer.statistics.has_format_1_mail else set()
    labels = {digest: str(corrections[digest]) for digest in digests & corrections.keys()}
    return add_overlay_overrides(scorer, _build_overrides(scorer, labels)) if labels else scorer


def _build_overrides(scorer: Scorer, labels: Mapping[bytes, str]) -> LabelOverrides:
    targets = np.fromiter(map(scorer.classes.index, labels.values()), np.intp)
    return LabelOverrides.from_labels(convert_digests(labels), targets)
