"""P(D|h), after Brill and Moore: the most probable sequence of n-gram edits from h to D."""

from typing import NamedTuple

import numpy as np

from spamfilter.spelling.alphabet import MAX_NGRAM_LENGTH, compute_ngram_keys
from spamfilter.spelling.word_arrays import Array, rank_within_runs, resize_rows

STEPS_PER_NAT = 8  # costs are integers in this unit
MAX_COST = 255
EMPTY_NGRAM_ID = 1  # id 0 represents every n-gram that occurs in no edit
# The numbers of intended and typed letters in one edit.
SHAPES = ((0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2), (2, 3), (3, 2), (3, 3), (1, 3), (3, 1))
_CONTEXT_LENGTH = MAX_NGRAM_LENGTH - 1  # letters beside a difference that an edit can include
_LENGTH_BUCKET_SIZE = 2
_BATCH_SIZE = 2048  # word pairs whose alignment table fits in the CPU cache


class Channel(NamedTuple):
    ngram_ids: Array  # by n-gram key
    costs: Array  # (intended n-gram id, typed n-gram id): -log P(typed | intended)

    def compute_log_likelihoods(self, intended: Array, typed: Array) -> Array:
        """Return log P(`typed` | `intended`, a typo occurs) for each pair of rows of codes."""
        starts, intended_lengths, typed_lengths = _find_differing_spans(intended, typed)
        # Pairs of similar length are aligned together, to minimize padding.
        buckets = -(-np.maximum(intended_lengths, typed_lengths) // _LENGTH_BUCKET_SIZE)
        order = np.argsort(buckets.astype(np.uint8), kind="stable")
        costs = np.zeros(len(intended), np.float32)
        batch_starts = np.flatnonzero(rank_within_runs(buckets[order]) % _BATCH_SIZE == 0)
        for batch in np.split(order, batch_starts)[1:]:
            rows, columns = intended_lengths[batch], typed_lengths[batch]
            sources = _extract_windows(intended[batch], starts[batch], rows.max())
            targets = _extract_windows(typed[batch], starts[batch], columns.max())
            costs[batch] = self._align_words(sources, targets)[rows, columns, np.arange(len(batch))]
        return costs / -STEPS_PER_NAT

    def _align_words(self, intended: Array, typed: Array) -> Array:
        """Return, at (i, j, pair), the lowest cost of `intended[:i, pair]` → `typed[:j, pair]`."""
        sources = [np.full_like(intended, EMPTY_NGRAM_ID, np.intp), *self._get_ngram_ids(intended)]
        sources = [ids * len(self.costs) for ids in sources]
        targets = [np.full((1, 1), EMPTY_NGRAM_ID), *self._get_ngram_ids(typed)]
        get_costs = self.costs.reshape(-1).take
        insertion_costs = get_costs(EMPTY_NGRAM_ID * len(self.costs) + targets[1])
        table = np.full((len(intended) + 1, len(typed) + 1, typed.shape[1]), 2**14, np.int16)
        table[0, 0] = 0
        np.cumsum(insertion_costs, axis=0, out=table[0, 1:])
        for i, row in enumerate(table[1:], 1):
            for down, across in SHAPES:
                if 0 < down <= i and across <= len(typed):
                    edit_costs = get_costs(sources[down][i - down] + targets[across], mode="clip")
                    previous = table[i - down, : len(row) - across]
                    np.minimum(row[across:], previous + edit_costs, out=row[across:])
            for j, insertion_cost in enumerate(insertion_costs):
                np.minimum(row[j + 1], row[j] + insertion_cost, out=row[j + 1])
        return table

    def _get_ngram_ids(self, codes: Array) -> list[Array]:
        return [self.ngram_ids.take(keys).astype(np.intp) for keys in compute_ngram_keys(codes)]


def _find_differing_spans(intended: Array, typed: Array) -> tuple[Array, Array, Array]:
    """Return the start and both lengths of the spans to align. Common affixes have no cost."""
    width = max(intended.shape[1], typed.shape[1]) + 1
    intended, typed = resize_rows(intended, width), resize_rows(typed, width)
    intended_lengths, typed_lengths = np.count_nonzero(intended, 1), np.count_nonzero(typed, 1)
    prefix = (intended == typed).argmin(axis=1)
    reversed_intended = _extract_windows(intended[:, ::-1], width - intended_lengths, width)
    reversed_typed = _extract_windows(typed[:, ::-1], width - typed_lengths, width)
    suffix = (reversed_intended == reversed_typed).argmin(axis=0)
    # In "ll" for "l" the prefix and suffix overlap, and the edit may be anywhere in the overlap.
    shorter = np.minimum(intended_lengths, typed_lengths)
    prefix, suffix = np.minimum(prefix, shorter - suffix), np.minimum(suffix, shorter - prefix)
    prefix, suffix = (np.maximum(length - _CONTEXT_LENGTH, 0) for length in (prefix, suffix))
    return prefix, intended_lengths - prefix - suffix, typed_lengths - prefix - suffix


def _extract_windows(codes: Array, starts: Array, size: int) -> Array:
    """Return `codes[row, starts[row] : starts[row] + size]`, zero-padded, as column `row`."""
    padded = resize_rows(codes, codes.shape[1] + size)
    windows = np.lib.stride_tricks.sliding_window_view(padded, size, axis=1)
    return np.ascontiguousarray(windows[np.arange(len(codes)), starts].T)
