"""Converts documents to terms. A term is `view_index << 48 | hash`.

A sort key is a term with the index of its document in the bits above the view's, so that one sort
groups a batch by document and view and makes duplicates adjacent.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import batched
from typing import NamedTuple

import numpy as np

from spamfilter.features.batch import Batch
from spamfilter.features.extractors import Spans, Symbols
from spamfilter.features.fields import Fields
from spamfilter.features.mail.kinds import KINDS, NO_SENDER
from spamfilter.features.tokenizer import Hashes, Indices, hash_strings, mix_bits
from spamfilter.features.views import FEATURE_VERSION, VIEWS, get_view_indices

HASH_BITS = 48
# Smaller batches pay more overhead per numpy call, and larger ones are no faster.
BATCH_DOCUMENTS = 512
_CONTENT_VIEWS = get_view_indices("subject", "body", "markup", "subject pairs")
_VERSION_1_VIEWS = [index for index, view in enumerate(VIEWS) if view.version == 1]
_MIN_CONTENT_TERMS = 20
(_KIND_VIEW,) = get_view_indices("kind")


class FeatureConfig(NamedTuple):
    """The parameters that determine a document's terms. Each model stores those of its fit."""

    characters: int
    stemmer: str = "none"
    # Without phrases there are no 4-grams, and pairs only in scripts written without spaces.
    use_phrases: bool = False
    use_counts: bool = False
    version: int = FEATURE_VERSION  # views of a later version have no terms
    trusted_servers: tuple[str, ...] = ()  # the authserv-ids of the user's mail servers
    max_4_grams: int | None = None  # from the start of a subject or body


class Terms(NamedTuple):
    """The distinct terms of document d in view v are `terms[edges[d, v]:edges[d, v + 1]]`."""

    terms: Hashes
    counts: Indices | None
    edges: Indices  # (documents, len(VIEWS) + 1)
    version: int
    documents: Sequence[Fields] = ()  # for embeddings, which have their own tokenizer

    def select(self, views: Sequence[int], rows: Indices | slice = slice(None)) -> Terms:
        """Return the terms in `views` of the documents at `rows`."""
        starts = self.edges[rows, :-1]
        sizes = np.zeros_like(starts)
        sizes[:, views] = np.diff(self.edges[rows])[:, views]
        ends = sizes.cumsum().reshape(sizes.shape)
        indices = (starts - ends + sizes).ravel().repeat(sizes.ravel())
        indices += np.arange(len(indices))
        counts = None if self.counts is None else self.counts.take(indices)
        edges = np.column_stack([ends - sizes, ends[:, -1]])
        return Terms(self.terms.take(indices), counts, edges, self.version)

    def compute_fingerprints(self) -> Hashes:
        """Return a hash that all copies of a document share, which is 0 if it has no terms.

        It covers the content alone, since a copy may arrive by another route. A document with
        little content, or a model of feature version 1, takes the headers too.
        """
        terms = self.terms if self.counts is None else self.terms * self.counts.view(np.uint64)
        sizes = np.diff(self.edges)
        sums = np.zeros(sizes.shape, np.uint64)
        sums[sizes > 0] = np.add.reduceat(terms, self.edges[:, :-1][sizes > 0])
        has_content = (sizes[:, _CONTENT_VIEWS].sum(axis=1) >= _MIN_CONTENT_TERMS) & (
            self.version > 1
        )
        content, everything = (sums[:, v].sum(axis=1) for v in (_CONTENT_VIEWS, _VERSION_1_VIEWS))
        return np.where(has_content, content, everything)

    def find_kinds(self) -> Indices:
        """Return each document's index in KINDS."""
        starts, ends = self.edges[:, _KIND_VIEW], self.edges[:, _KIND_VIEW + 1]
        kinds, has_kind = np.full(len(starts), NO_SENDER), ends > starts
        kinds[has_kind] = (self.terms[starts[has_kind], None] == _hash_kinds()).argmax(axis=1)
        return kinds


def iter_batches(documents: Iterable[Fields]) -> Iterator[Sequence[Fields]]:
    """Yield `documents` in batches of the size that suits `extract_terms`."""
    return batched(documents, BATCH_DOCUMENTS, strict=False)


def extract_terms(documents: Sequence[Fields], config: FeatureConfig) -> Terms:
    """Return the terms of one batch of `documents` under `config`."""
    term_bits = HASH_BITS + (len(VIEWS) - 1).bit_length()
    if len(documents) >= (limit := 2 ** (64 - term_bits)):
        raise ValueError(f"len(documents) must be less than {limit}; got {len(documents)}.")
    key_groups = [
        np.bitwise_or(terms, group.document_indices * np.uint64(2**term_bits), out=terms)
        for terms, group in extract_occurrences(documents, config)[1]
    ]
    keys = np.concatenate(key_groups)
    del key_groups  # the sort reuses their memory, which avoids page faults
    keys, run_edges = sort_unique(keys)
    document_keys = np.arange(len(documents), dtype=np.uint64) << term_bits
    view_keys = np.arange(len(VIEWS) + 1, dtype=np.uint64) << HASH_BITS
    edges = keys.searchsorted(document_keys[:, None] + view_keys)
    keys &= 2**term_bits - 1
    counts = np.diff(run_edges) if config.use_counts else None
    return Terms(keys, counts, edges, config.version, documents)


def extract_occurrences(
    documents: Sequence[Fields], config: FeatureConfig
) -> tuple[Batch, Iterator[tuple[Hashes, Spans | Symbols]]]:
    """Return the tokenized `documents`, and each view's terms with their occurrences."""
    batch = Batch(documents, config)
    return batch, (
        (group.hashes >> (64 - HASH_BITS) ^ _compute_view_mask(view_index), group)
        for view_index, view in enumerate(VIEWS)
        if view.version <= config.version
        for group in view.extractor(batch)
    )


@cache
def _compute_view_mask(view_index: int) -> np.uint64:
    """Return `view_index` above a salt, which gives a word a different hash in each view."""
    salt = int(mix_bits(np.array([view_index + 1], np.uint64))[0]) >> (64 - HASH_BITS)
    return np.uint64(view_index << HASH_BITS | salt)


@cache
def _hash_kinds() -> Hashes:
    return hash_strings(KINDS) >> (64 - HASH_BITS) ^ _compute_view_mask(_KIND_VIEW)


def sort_unique(values: Hashes) -> tuple[Hashes, Indices]:
    """Sort `values` in place, unlike np.unique. Return the unique ones and their runs' edges."""
    values.sort()
    is_edge = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    return values.take(edges[:-1]), edges


def find_term_spellings(
    documents: Sequence[Fields], config: FeatureConfig, query_terms: Hashes
) -> dict[int, str]:
    """Return a spelling for each of `query_terms` that occurs in `documents` under `config`."""
    batch, groups = extract_occurrences(documents, config)
    spellings: dict[int, str] = {}
    for terms, group in groups:
        unique_terms, indices = np.unique(terms, return_index=True)
        indices = indices[np.isin(unique_terms, query_terms)]
        if isinstance(group, Symbols):
            names = [group.names[index] for index in indices.tolist()]
        else:
            spans = batch.tokens.locate_spans(*(bounds[indices] for bounds in group.get_bounds()))
            names = [batch.tokens.get_spelling(*span) for span in spans]
        spellings.update(zip(terms[indices].tolist(), names, strict=True))
    return spellings
