"""Builds sparse document-term matrices."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamfilter.features.fields import Fields
from spamfilter.features.terms import FeatureConfig, Terms, extract_terms, iter_batches, sort_unique
from spamfilter.features.tokenizer import Hashes, Indices
from spamfilter.features.views import VIEWS
from spamfilter.features.vocabulary import Columns, Vocabulary

# Terms are indexed one chunk at a time, so that only one chunk is held as 64-bit hashes.
_CHUNK_TERMS = 12_000_000


class TermMatrix(NamedTuple):
    columns: Columns  # of each document's known terms, ordered by view
    occurrences: NDArray[np.uint16] | None  # for each of `columns`; None without `use_counts`
    view_edges: NDArray[np.int32]  # into `columns`, with a row for each view of each document
    view_sizes: Indices  # (documents, views): distinct terms, including unknown ones
    vocabulary: Vocabulary
    frequencies: NDArray[np.int32]  # the document frequency of each term
    fingerprints: Hashes  # of each document's terms
    kinds: Indices  # each document's index in KINDS

    @property
    def pattern(self) -> tuple[Columns, NDArray[np.int32], int]:
        """The indices, indptr and column count of `counts`, which suffice for binary models."""
        return self.columns, self.view_edges[:: len(VIEWS)].copy(), self.vocabulary.size

    @property
    def counts(self) -> csr_array:
        """The (documents, vocabulary.size) matrix, which is all ones without `use_counts`."""
        return self.slice_rows(0, len(self.view_sizes))

    @property
    def edges_by_document(self) -> Indices:
        """`view_edges` in the shape of `Terms.edges`."""
        windows = np.lib.stride_tricks.sliding_window_view(self.view_edges, len(VIEWS) + 1)
        return windows[:: len(VIEWS)].astype(np.intp)

    def keep_views(self, keep_mask: NDArray[np.bool_]) -> TermMatrix:
        """Return the matrix with only the terms of `keep_mask`, by view or by document and view."""
        keep_mask = np.broadcast_to(keep_mask, self.view_sizes.shape)
        lengths = np.diff(self.view_edges)
        is_kept = keep_mask.ravel().repeat(lengths)
        edges = np.append(0, (lengths * keep_mask.ravel()).cumsum()).astype(np.int32)
        return self._replace(
            columns=self.columns[is_kept],
            occurrences=None if self.occurrences is None else self.occurrences[is_kept],
            view_edges=edges,
            view_sizes=self.view_sizes * keep_mask,
        )

    def slice_rows(self, start: int, end: int) -> csr_array:
        """Return `counts[start:end]` without copying the indices."""
        indptr = self.view_edges[:: len(VIEWS)][start : end + 1]
        entries, values = slice(indptr[0], indptr[-1]), np.ones(indptr[-1] - indptr[0], np.float32)
        if self.occurrences is not None:
            values[:] = self.occurrences[entries]
        rows = csr_array((len(indptr) - 1, self.vocabulary.size), dtype=np.float32)
        rows.data, rows.indices, rows.indptr = values, self.columns[entries], indptr - indptr[0]
        return rows


class _IndexedBatch(NamedTuple):
    term_indices: Columns  # into the terms of its chunk
    counts: NDArray[np.uint16] | None
    edges: Indices
    fingerprints: Hashes
    kinds: Indices


class _Chunk(NamedTuple):
    terms: Hashes
    frequencies: NDArray[np.int32]
    batches: list[_IndexedBatch]


def build_term_matrix(
    documents: Iterable[Fields],
    config: FeatureConfig,
    max_terms: int,
    min_frequency: int = 1,
    jobs: int = 1,
) -> TermMatrix:
    """Return the matrix of `documents` under `config`, extracted on `jobs` threads.

    Its columns are the `max_terms` most frequent terms in at least `min_frequency` documents.
    """
    # numpy releases the GIL. Stemmers do not, and some keep state between words.
    with ThreadPoolExecutor(jobs if config.stemmer == "none" else 1) as pool:
        extract = partial(extract_terms, config=config)
        batches = pool.map(extract, iter_batches(documents), buffersize=2 * jobs - 1)
        chunks = list(_iter_chunks(batches, pool))
        vocabulary, frequencies = _select_vocabulary(chunks, max_terms, min_frequency)
        return _join_chunks(chunks, vocabulary, frequencies, config.use_counts, pool)


def _join_chunks(
    chunks: list[_Chunk],
    vocabulary: Vocabulary,
    frequencies: NDArray[np.int32],
    use_counts: bool,
    pool: Executor,
) -> TermMatrix:
    """Return the matrix of the terms in `vocabulary`. `chunks` is emptied, to free its memory."""
    entry_count = int(frequencies.sum(dtype=np.int64))
    columns = np.empty(entry_count, np.int32)
    counts = np.empty(entry_count, np.uint16) if use_counts else None
    view_ends, view_sizes, fingerprints, kinds = [np.zeros(1, np.intp)], [], [], []
    start = 0
    while chunks:
        chunk = chunks.pop(0)
        translate = partial(_translate_batch, vocabulary.find_columns(chunk.terms), vocabulary.size)
        translated = pool.map(translate, chunk.batches, buffersize=4)
        for batch, (known, known_columns) in zip(chunk.batches, translated, strict=True):
            end = start + len(known)
            columns[start:end] = known_columns
            if counts is not None and batch.counts is not None:
                counts[start:end] = batch.counts.take(known)
            view_ends.append(start + known.searchsorted(batch.edges[:, 1:].ravel()))
            view_sizes.append(np.diff(batch.edges))
            fingerprints.append(batch.fingerprints)
            kinds.append(batch.kinds)
            start = end
    edges = np.concatenate(view_ends).astype(np.int32)
    sizes = np.concatenate(view_sizes)
    return TermMatrix(
        columns,
        counts,
        edges,
        sizes,
        vocabulary,
        frequencies,
        np.concatenate(fingerprints),
        np.concatenate(kinds),
    )


def _translate_batch(
    chunk_columns: Columns, unknown_column: int, batch: _IndexedBatch
) -> tuple[Indices, Columns]:
    """Return the indices of the known terms of `batch`, and their columns."""
    columns = chunk_columns.take(batch.term_indices)
    known = np.flatnonzero(columns != unknown_column)
    return known, columns.take(known)


def _iter_chunks(batches: Iterable[Terms], pool: Executor) -> Iterator[_Chunk]:
    pending: list[Terms] = []
    for batch in batches:
        pending.append(batch._replace(documents=()))  # frees the text
        if sum(len(item.terms) for item in pending) >= _CHUNK_TERMS:
            yield _build_chunk(pending, pool)
            pending = []
    if pending:
        yield _build_chunk(pending, pool)


def _build_chunk(batches: Sequence[Terms], pool: Executor) -> _Chunk:
    terms, run_edges = sort_unique(np.concatenate([batch.terms for batch in batches]))
    terms, frequencies = _sort_by_frequency(terms, np.diff(run_edges).astype(np.int32))
    vocabulary = Vocabulary.from_terms(terms)

    # Unlike many small arrays, one large array returns to the operating system when it is freed.
    ends = np.cumsum([len(batch.terms) for batch in batches])
    outputs = np.split(np.empty(ends[-1], np.int32), ends[:-1])

    def index_batch(batch: Terms, indices: Columns) -> _IndexedBatch:
        indices[:] = vocabulary.find_columns(batch.terms)
        counts = None if batch.counts is None else batch.counts.astype(np.uint16)
        return _IndexedBatch(
            indices, counts, batch.edges, batch.compute_fingerprints(), batch.find_kinds()
        )

    return _Chunk(terms, frequencies, list(pool.map(index_batch, batches, outputs)))


def _sort_by_frequency(
    terms: Hashes, frequencies: NDArray[np.int32]
) -> tuple[Hashes, NDArray[np.int32]]:
    """Sort the most frequent terms first, for cache locality. 16-bit keys allow a radix sort."""
    order = np.argsort(-frequencies.clip(max=2**15 - 1).astype(np.int16), kind="stable")
    return terms[order], frequencies[order]


def _select_vocabulary(
    chunks: Sequence[_Chunk], max_terms: int, min_frequency: int
) -> tuple[Vocabulary, NDArray[np.int32]]:
    terms, frequencies = chunks[0].terms, chunks[0].frequencies
    if len(chunks) > 1:
        terms, _ = sort_unique(np.concatenate([chunk.terms for chunk in chunks]))
        frequencies = np.zeros(len(terms), np.int32)
        for chunk in chunks:
            order = np.argsort(chunk.terms)
            frequencies[terms.searchsorted(chunk.terms[order])] += chunk.frequencies[order]
        terms, frequencies = _sort_by_frequency(terms, frequencies)
    if len(terms) > max_terms:  # terms of equal frequency are kept or dropped together
        min_frequency = max(min_frequency, frequencies[max_terms] + 1)
    keep_mask = frequencies >= min_frequency
    return Vocabulary.from_terms(terms[keep_mask]), frequencies[keep_mask]
