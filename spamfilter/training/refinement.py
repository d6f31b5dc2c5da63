"""Derives a user's `Refinement` of a site's model from the user's labels."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.fields import Fields
from spamfilter.features.terms import Terms, extract_terms, iter_batches
from spamfilter.features.tokenizer import Hashes
from spamfilter.labels import SPAM
from spamfilter.models.probability import FloatArray, compute_log_odds
from spamfilter.scoring.overlay import LabelOverrides
from spamfilter.scoring.refinement import (
    SKETCH_SIZE,
    Keys,
    Refinement,
    Sketches,
    find_sketched_indices,
    find_weighted_indices,
    select_rare_keys,
)
from spamfilter.scoring.scorer import Scorer
from spamfilter.scoring.site_model import SiteModel
from spamfilter.senders.history import HistoryBuilder
from spamfilter.senders.table import CountTable
from spamfilter.store.training_database import TrainingDatabase

_MAX_CLASS_SIZE = 2_500  # older labels of a class are ignored, which bounds time and memory
_MARGIN = 4.0
_LOSS_WEIGHT = 1_000  # relative to the L2 penalty
_HALF_STRENGTH_COUNT = 30  # with this many labels in the smaller class, weights count half
_WEIGHTS_PER_LABEL, _MAX_WEIGHTS = 200, 2**16


def fit_refinement(database: TrainingDatabase, site: SiteModel) -> Refinement:
    """Return the refinement of `site` by the labels in `database`. Any class but spam is ham."""
    priorities = database.read_label_priorities()
    is_spam = {digest: name == SPAM for digest, name in database.read_labels().items() if name}
    ordered = sorted(is_spam, key=priorities.__getitem__)
    latest = {
        digest
        for flag in (False, True)
        for digest in [d for d in ordered if is_spam[d] == flag][-_MAX_CLASS_SIZE:]
    }
    labels = {digest: is_spam[digest] for digest in ordered if digest in latest}
    documents, flags = list(database.read_fields(labels)), np.array([*labels.values()], np.bool_)
    batches = _extract_batches(documents, site.scorer)
    refinement = Refinement(site.checksum, sender_counts=_count_senders(documents, flags, site))
    refinement = _add_examples(refinement, site.scorer, batches, flags)
    if flags.all() or not flags.any():
        return refinement
    logits = site.scorer.score_terms(batches).model_logits
    log_odds = compute_log_odds(logits, np.full(len(logits), site.scorer.classes.index(SPAM)))
    rows = [t[find_weighted_indices(t)].astype(np.uint32) for t in _split_documents(batches)]
    keys, weights = _fit_weights(rows, log_odds, flags)
    return refinement._replace(keys=keys, weights=weights)


def extend_refinement(
    refinement: Refinement, database: TrainingDatabase, site: SiteModel, labels: Mapping[bytes, str]
) -> Refinement:
    """Add the new `labels`, by digest, in milliseconds. Only `fit_refinement` changes weights."""
    documents = list(database.read_fields(labels))
    flags = np.array([label == SPAM for label in labels.values()], np.bool_)
    if history := site.scorer.apply_refinement(refinement).sender_history:
        servers = site.scorer.feature_config.trusted_servers
        for fields, is_spam in zip(documents, flags.tolist(), strict=True):
            history = history.add_label(fields, servers, is_spam, is_relabeled=False)
        assert history.corrections
        refinement = refinement._replace(sender_counts=history.corrections)
    return _add_examples(refinement, site.scorer, _extract_batches(documents, site.scorer), flags)


def _count_senders(
    documents: Sequence[Fields], is_spam: NDArray[np.bool_], site: SiteModel
) -> CountTable:
    builder = HistoryBuilder(site.scorer.feature_config.trusted_servers)
    deque(builder.observe(documents, is_spam.tolist()), maxlen=0)
    counts = builder.build().fitted
    if history := site.scorer.sender_history:
        # The user's ham from a sender cancels the site's recent spam from that sender.
        ham_counts, _, recent_spam_counts, *_ = counts.rows.T
        for row in np.flatnonzero(ham_counts):
            recent_spam_counts[row] -= history.fitted.get_counts(counts.hashes[row]).recent_spam
    return counts


def _extract_batches(documents: Sequence[Fields], scorer: Scorer) -> list[Terms]:
    return [extract_terms(batch, scorer.feature_config) for batch in iter_batches(documents)]


def _split_documents(batches: list[Terms]) -> Iterator[Hashes]:
    return (batch.terms[edges[0] : edges[-1]] for batch in batches for edges in batch.edges)


def _add_examples(
    refinement: Refinement, scorer: Scorer, batches: list[Terms], is_spam: NDArray[np.bool_]
) -> Refinement:
    """Return `refinement` with a sketch and a label override for each document of `batches`."""
    old = refinement.sketches
    rare_keys = [
        select_rare_keys(terms[find_sketched_indices(terms)], scorer.vocabulary)
        for terms in _split_documents(batches)
    ]
    samples = [np.sort(keys)[:SKETCH_SIZE] for keys in rare_keys]
    keys = np.concatenate([old.keys, *samples])
    new_rows = [np.full(len(s), row, np.int32) for row, s in enumerate(samples, len(old.is_spam))]
    order = keys.argsort(kind="stable")
    sketches = Sketches(
        keys[order],
        np.concatenate([old.rows, *new_rows])[order],
        np.append(old.term_counts, np.fromiter(map(len, rare_keys), np.int32)),
        np.append(old.is_spam, is_spam),
    )
    old_fingerprints, old_labels = refinement.label_overrides
    fingerprints = np.concatenate([old_fingerprints, *map(Terms.compute_fingerprints, batches)])
    labels = np.append(old_labels, is_spam)
    overrides = LabelOverrides.from_labels(fingerprints, labels, range(len(labels)))
    return refinement._replace(sketches=sketches, label_overrides=overrides)


def _fit_weights(
    rows: list[Keys], offsets: FloatArray, is_spam: NDArray[np.bool_]
) -> tuple[Keys, FloatArray]:
    """Fit class-balanced logistic regression on the keys in `rows`, on top of the site's `offsets`.

    Labels of one class cannot tell its terms from those that all the user's mail has, so the
    weights grow smoothly from zero with the size of the smaller class.
    """
    from scipy.optimize import minimize
    from scipy.sparse import csr_array
    from scipy.special import expit

    sizes = np.fromiter(map(len, rows), np.intp)
    keys, columns = np.unique(np.concatenate(rows), return_inverse=True)
    if not len(keys):
        return keys, np.zeros(0, np.float32)
    values = sizes.repeat(sizes) ** -0.5
    matrix = csr_array((values, columns, np.append(0, sizes.cumsum())), (len(rows), len(keys)))
    transposed, signs = matrix.T, np.where(is_spam, 1, -1)
    class_sizes = np.bincount(is_spam)
    costs = _LOSS_WEIGHT * class_sizes.min() / class_sizes[is_spam.astype(np.intp)]

    def compute_loss_and_gradient(weights: FloatArray) -> tuple[float, FloatArray]:
        deficits = _MARGIN - signs * (matrix @ weights + offsets)
        loss = costs @ np.logaddexp(0, deficits) + weights @ weights / 2
        return loss, weights - transposed @ (costs * signs * expit(deficits))

    options = {"maxiter": 40, "maxcor": 5, "ftol": 1e-4}
    start = np.zeros(len(keys))
    fit = minimize(compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    strength = 1 / (1 + (_HALF_STRENGTH_COUNT / class_sizes.min()) ** 2)
    kept = np.sort(np.argsort(-abs(fit.x))[: min(_WEIGHTS_PER_LABEL * len(rows), _MAX_WEIGHTS)])
    return keys[kept], (strength * fit.x[kept]).astype(np.float32)
