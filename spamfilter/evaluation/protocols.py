"""Selects how a corpus is split, and rejects splits on which nothing could be measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.errors import SettingsError, SourceError
from spamfilter.evaluation.splits import Split, make_blocks, make_holdout, make_stratified_folds
from spamfilter.models.probability import IndexArray

BLOCKS, FOLDS, TEST = "blocks", "folds", "test"
_BLOCK_COUNT = _FOLD_COUNT = 10
# Each split costs a fit. In a larger corpus, two splits already have ample training data.
_MAX_SIZE_FOR_TEN_PARTS, _LARGE_CORPUS_SPLIT_COUNT = 20_000, 2
# In a smaller corpus, the errors after training on only the first blocks dominate the result.
_MIN_SIZE_FOR_BLOCKS = 200
# Mail arrives in bursts, so the class changes less often than it would in a shuffled corpus.
_MIN_MIXING_RATIO = 0.1
_CURVE_PART_COUNT = 4


class Plan(NamedTuple):
    protocol: str
    splits: list[Split]
    curve: Split  # the split for the learning curve


def validate_split_options(protocol: str | None, folds: int | None, has_test: bool) -> None:
    """Raise SettingsError if `protocol`, `folds` and `has_test` are invalid or conflict."""
    if protocol not in (None, BLOCKS, FOLDS):
        raise SettingsError(f"protocol must be {BLOCKS} or {FOLDS}; got {protocol!r}.")
    if has_test and (protocol or folds is not None):
        raise SettingsError("--test defines the split; omit --protocol and --folds.")
    if folds is not None and protocol == BLOCKS:
        raise SettingsError(f"--folds {folds} conflicts with --protocol blocks; omit one.")
    if folds is not None and folds < 2:
        raise SettingsError(f"folds must be at least 2; got {folds}.")


def plan_corpus(
    classes: Sequence[str],
    labels: IndexArray,
    groups: IndexArray,
    protocol: str | None,
    folds: int | None,
) -> Plan:
    """Split a corpus by `protocol`, which by default depends on `folds` and the label order."""
    _require_two_classes(classes, labels, "The corpus", "add another class")
    block_count, fold_count = _BLOCK_COUNT, _FOLD_COUNT
    if protocol is None and len(labels) > _MAX_SIZE_FOR_TEN_PARTS:
        block_count, fold_count = _LARGE_CORPUS_SPLIT_COUNT + 1, _LARGE_CORPUS_SPLIT_COUNT
    if protocol == BLOCKS or (protocol is None and folds is None and is_interleaved(labels)):
        hint = "use --protocol folds"
        if len(labels) < 2 * _BLOCK_COUNT:
            raise SourceError(f"{len(labels)} documents are too few for ten blocks; {hint}.")
        splits = make_blocks(groups, block_count)
        _require_two_classes(classes, labels[splits[0].train], "The first block", hint)
        return _require_test_rows(Plan(BLOCKS, splits, make_blocks(groups, _CURVE_PART_COUNT)[-1]))
    sizes = np.bincount(labels[np.unique_all(groups).indices], minlength=len(classes))
    if (sizes >= 2).sum() < 2:  # two such classes leave two classes in every training set
        name = classes[int(sizes.argmin())]
        raise SourceError(f"Too few documents to evaluate; class {name} needs 2 distinct ones.")
    if folds and folds > sizes.sum():
        raise SourceError(f"--folds {folds} exceeds the {sizes.sum()} distinct documents.")
    # With folds of one document, its class would always be the rarer one in the training set.
    splits = make_stratified_folds(labels, folds or min(fold_count, int(sizes.max())), groups)
    return Plan(FOLDS, splits, make_stratified_folds(labels, _CURVE_PART_COUNT, groups)[0])


def plan_test(classes: Sequence[str], labels: IndexArray, groups: IndexArray, start: int) -> Plan:
    """Return one split, whose test set is the rows of `labels` from index `start` on."""
    train, test = np.split(np.arange(len(labels)), [start])
    _require_two_classes(classes, labels[train], "The training set", "add another class")
    if not np.isin(labels[test], labels[train]).any():
        raise SourceError("The test set has none of the training set's classes; check its labels.")
    split = make_holdout(train, test, groups)
    return _require_test_rows(Plan(TEST, [split], split))


def is_interleaved(labels: IndexArray) -> bool:
    """Return whether `labels` could be in arrival order, and are enough for the blocks protocol."""
    if len(labels) < _MIN_SIZE_FOR_BLOCKS or np.ptp(labels[: len(labels) // _BLOCK_COUNT]) == 0:
        return False
    sizes = np.unique_counts(labels).counts
    # Even a corpus sorted by class has one change for each class.
    change_count = np.count_nonzero(np.diff(labels)) - len(sizes)
    shuffled_change_count = len(labels) * (1 - np.square(sizes / len(labels)).sum())
    return bool(change_count >= max(_MIN_MIXING_RATIO * shuffled_change_count, _BLOCK_COUNT))


def _require_two_classes(classes: Sequence[str], labels: IndexArray, part: str, hint: str) -> None:
    if np.ptp(labels) == 0:
        name = classes[labels[0]]
        raise SourceError(f"{part} is all {name}, and a model needs two classes; {hint}.")


def _require_test_rows(plan: Plan) -> Plan:
    if not any(len(split.test) for split in plan.splits):
        raise SourceError("Every test document is a copy of a training document; add new ones.")
    return plan
