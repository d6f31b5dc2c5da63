"""Removes a few documents from a large model without a fit.

Whatever identifies them is removed exactly: their label overrides, their counts in the sender
history, and the terms that no other document has. A term that loses a large share of its documents
gets new weights. Their share in the other weights and in the calibration lasts until the next fit.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.fields import Fields
from spamfilter.features.terms import extract_terms, iter_batches
from spamfilter.features.tokenizer import Hashes
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.labels import SPAM
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.scoring.calibration import StarterModel
from spamfilter.scoring.overlay import LabelOverrides
from spamfilter.scoring.scorer import Scorer
from spamfilter.senders.history import HistoryBuilder, Key, SenderHistory
from spamfilter.senders.table import CountTable
from spamfilter.training.fit_record import FitRecord

_MAX_IGNORED_SHARE = 0.05  # of a term's documents in one class
_BUCKETS_PER_DOUBLING = 4  # so each count up to 6 has a bucket of its own


def unlearn_documents(
    scorer: Scorer, record: FitRecord, rows: IndexArray, documents: Sequence[Fields]
) -> tuple[Scorer, FitRecord]:
    """Return `scorer` and its `record` without `rows`, whose fields are `documents`."""
    targets = record.targets[rows]
    batches = [extract_terms(batch, scorer.feature_config) for batch in iter_batches(documents)]
    terms = np.concatenate([batch.terms for batch in batches])
    sizes = np.concatenate([batch.edges[:, -1] - batch.edges[:, 0] for batch in batches])
    removed_counts = np.zeros((scorer.vocabulary.size + 1, len(scorer.classes)), np.int32)
    np.add.at(removed_counts, (scorer.vocabulary.find_columns(terms), targets.repeat(sizes)), 1)
    scorer, term_counts = _subtract_terms(scorer, record.term_counts, removed_counts[:-1])
    record = record.remove_rows(rows, term_counts)

    class_sizes = np.bincount(record.targets, minlength=len(scorer.classes)).tolist()
    overrides = LabelOverrides.from_labels(
        record.fingerprints, record.targets, record.priorities.tolist()
    )
    scorer = scorer._replace(
        statistics=scorer.statistics._replace(class_sizes=class_sizes), label_overrides=overrides
    )
    if starter := scorer.starter_model:  # it was fitted on a sample that may include `documents`
        is_unknown = scorer.vocabulary.find_columns(terms) == scorer.vocabulary.size
        scorer = scorer._replace(starter_model=_remove_starter_terms(starter, terms[is_unknown]))
    if history := scorer.sender_history:
        builder = HistoryBuilder(scorer.feature_config.trusted_servers)
        list(builder.observe(documents, (scorer.classes[target] == SPAM for target in targets)))
        table = _subtract_senders(history.fitted, builder.build().fitted)
        scorer = scorer._replace(sender_history=SenderHistory(table))
    return scorer, record


def _subtract_terms(
    scorer: Scorer, term_counts: NDArray[np.int32], removed_counts: NDArray[np.int32]
) -> tuple[Scorer, NDArray[np.int32]]:
    """Return `scorer` and its `term_counts` without `removed_counts` of each term."""
    is_affected = (removed_counts > _MAX_IGNORED_SHARE * term_counts).any(axis=1)
    term_counts = (term_counts - removed_counts).clip(min=0)
    frequencies, terms = term_counts.sum(axis=1), scorer.vocabulary.terms[:-1]
    model = scorer.model.densify()
    table = model.table.copy()
    groups = _group_by_counts(scorer.vocabulary.views, term_counts)
    has_weights = _impute_rows(table[:-1], groups, is_affected)
    # A term's column would otherwise reveal its former frequency.
    columns = np.lexsort((terms, -frequencies))
    columns = columns[(has_weights & (frequencies > 0))[columns]]
    vocabulary = Vocabulary.from_terms(terms[columns])
    top_columns = [
        [column for column in vocabulary.find_columns(terms[top]).tolist() if column < len(columns)]
        for top in scorer.statistics.top_term_columns
    ]
    return scorer._replace(
        vocabulary=vocabulary,
        model=model._replace(table=table[np.append(columns, -1)]),
        statistics=scorer.statistics._replace(top_term_columns=top_columns),
    ), term_counts[columns]


def _group_by_counts(views: IndexArray, term_counts: NDArray[np.int32]) -> IndexArray:
    """Return a group index for each term. A group has one view, and similar `term_counts`."""
    groups = views
    for buckets in np.rint(_BUCKETS_PER_DOUBLING * np.log2(1 + term_counts.T)).astype(np.intp):
        keys = groups * (buckets.max() + 1) + buckets
        groups = (np.bincount(keys) > 0).cumsum()[keys]
    return groups


def _impute_rows(
    table: FloatArray, groups: IndexArray, is_missing: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Set each missing row of `table` to the mean of the others in its group, if there are any.

    Return which rows are now valid. Naive Bayes weights depend only on a term's view and counts, so
    for them this is the weight that a fit would give.
    """
    sizes = np.bincount(groups, ~is_missing)
    for column in table.T:
        means = np.bincount(groups, column * ~is_missing) / sizes.clip(min=1)
        column[is_missing] = means[groups[is_missing]]
    return sizes[groups] > 0


def _remove_starter_terms(starter: StarterModel, terms: Hashes) -> StarterModel:
    is_kept = ~np.isin(starter.vocabulary.terms, terms)
    vocabulary = Vocabulary.from_terms(starter.vocabulary.terms[is_kept][:-1])
    return StarterModel(vocabulary, starter.model._replace(table=starter.model.table[is_kept]))


def _subtract_senders(table: CountTable, removed: CountTable) -> CountTable:
    """Return `table` without the counts in `removed`, and without the owners that have no ham."""
    rows = table.rows.copy()
    _, indices, removed_indices = np.intersect1d(
        table.hashes, removed.hashes, assume_unique=True, return_indices=True
    )
    rows[indices, :2] = (rows[indices, :2] - removed.rows[removed_indices, :2]).clip(min=0)
    ham, spam, recent_spam = rows[:, :3].T
    rows[:, 2] = np.where(ham, np.minimum(recent_spam, spam), spam)
    history = SenderHistory(table._replace(rows=rows))
    is_kept = ham + spam > 0
    for index in indices[rows[indices, 4] > rows[indices, 3]]:
        owner = table.get_owner(table.hashes.item(index))  # "Name <address>", or a domain
        address = owner.rpartition("<")[2].removesuffix(">")
        is_known = history.count_ham(address) or history.get_counts(Key.DOMAIN + owner).ham
        is_kept[index] &= bool(is_known)
    rows = rows[is_kept]
    # The text that no remaining row refers to is cut out, and the spans are shifted.
    depth_changes = np.zeros(len(table.owners) + 1, np.intp)
    np.add.at(depth_changes, rows[:, 3:], np.broadcast_to([1, -1], (len(rows), 2)))
    is_used = depth_changes.cumsum()[:-1] > 0
    rows[:, 3:] = np.append(0, is_used.cumsum())[rows[:, 3:]]
    return CountTable(table.hashes[is_kept], rows, table.owners[is_used])
