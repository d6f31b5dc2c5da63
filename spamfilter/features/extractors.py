"""The extractors of the views. Each yields the occurrences of its terms in a batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.batch import INFORMATIVE_HEADER_CHARACTERS, REMAINDER, SUBJECT, Batch
from spamfilter.features.deobfuscation import SPACE
from spamfilter.features.fields import Fields
from spamfilter.features.symbol_lines import Names
from spamfilter.features.tokenizer import Hashes, Indices, hash_strings, mix_bits

type Extractor = Callable[[Batch], Iterable[Spans | Symbols]]


class Spans(NamedTuple):
    """Occurrences of terms in the tokenized text."""

    hashes: Hashes
    document_indices: NDArray[np.uint16]
    get_bounds: Callable[[], tuple[Indices, Indices]]  # in the buffer; lazy, as scoring needs none
    is_subword: bool = False  # if so, explanations attribute each occurrence to a single word


class Symbols(NamedTuple):
    """Occurrences of terms that are computed from the fields, like `link-domain:example.org`."""

    hashes: Hashes
    document_indices: NDArray[np.uint16]
    names: Sequence[str] | Names


def extract_symbols(list_names: Callable[[Fields], Iterable[str]], batch: Batch) -> list[Symbols]:
    """Return a term for each string that `list_names` returns for a document of `batch`."""
    return make_symbols([list(list_names(fields)) for fields in batch.documents])


def make_symbols(name_lists: Sequence[Sequence[str]]) -> list[Symbols]:
    """Return a term for each string in `name_lists`, which has a list for each document."""
    if not (names := list(chain.from_iterable(name_lists))):
        return []
    indices = np.arange(len(name_lists), dtype=np.uint16).repeat(list(map(len, name_lists)))
    return [Symbols(hash_strings(names), indices, names)]


def extract_words(field: str, batch: Batch) -> Iterator[Spans]:
    """Yield the words of `field` in `batch`."""
    words = slice(*batch.get_token_range(field))
    starts, ends = batch.tokens.starts[words], batch.tokens.ends[words]
    yield Spans(batch.word_hashes[words], batch.token_documents[words], lambda: (starts, ends))


def extract_pairs(field: str, batch: Batch) -> Iterator[Spans]:
    """Yield the pairs of adjacent words of `field` in `batch`.

    With `use_phrases` these are all pairs before the body's remainder, and otherwise only pairs of
    characters in scripts that are written without spaces.
    """
    tokens, (start, end) = batch.tokens, batch.get_token_range(field)
    if batch.use_phrases:
        left = batch.has_successor[start : min(end, batch.segment_edges[REMAINDER])].nonzero()[0]
    else:  # a token of such a script is one character of three or four bytes
        starts, ends = tokens.starts[start:end], tokens.ends[start:end]
        unspaced = (tokens.buffer.take(starts) >= 0xE0) & (ends - starts <= 4)
        left = (unspaced[:-1] & unspaced[1:] & batch.has_successor[start:end][:-1]).nonzero()[0]
    if len(left):
        left, right = left + start, left + (start + 1)
        hashes = batch.word_hashes.take(left) * np.uint64(3) + batch.word_hashes.take(right)
        documents = batch.token_documents.take(left)
        yield Spans(hashes, documents, lambda: (tokens.starts[left], tokens.ends[right]))


def extract_markup_terms(batch: Batch) -> list[Spans]:
    """Return the words and pairs of the markup in `batch`, which share one view."""
    return [*extract_words("markup", batch), *extract_pairs("markup", batch)]


def extract_4_grams(batch: Batch) -> Iterator[Spans]:
    """Yield every four bytes of the subjects and openings in `batch`, with single spaces.

    Documents with informative headers are skipped, since 4-grams outnumber all other terms.
    """
    tokens, buffer, count = batch.tokens, batch.tokens.buffer, len(batch.documents)
    # Each length includes the two separator bytes before the text.
    text_lengths = tokens.text_offsets[1:] - tokens.text_offsets[:-1]
    has_short_headers = text_lengths[:count] < INFORMATIVE_HEADER_CHARACTERS + 2
    if not (batch.use_phrases and has_short_headers.any()):
        return
    is_selected = np.zeros(len(text_lengths), bool)
    is_selected.reshape(-1, count)[SUBJECT:REMAINDER] = has_short_headers
    is_selected &= batch.token_counts > 0
    keep_mask = is_selected.repeat(text_lengths)
    # Of a run of spaces only the last is kept, which precedes a word.
    keep_mask &= (buffer[: len(keep_mask)] != SPACE) | (buffer[1 : len(keep_mask) + 1] != SPACE)
    offsets = np.flatnonzero(keep_mask)
    text = np.append(buffer.take(offsets), np.full(4, SPACE, np.uint8))
    edges = offsets.searchsorted(tokens.text_offsets - 2)
    # The last two 4-grams of a text would extend into the next text.
    gram_counts = (np.diff(edges) - 2 * is_selected).clip(0, batch.config.max_4_grams)
    run_lengths = np.column_stack([gram_counts, np.diff(edges) - gram_counts]).ravel()
    is_valid = np.tile([True, False], len(gram_counts)).repeat(run_lengths)
    grams = np.ndarray((len(offsets),), "<u4", text, strides=(1,))[is_valid].astype(np.uint64)
    documents = batch.text_documents.repeat(gram_counts)

    def get_bounds() -> tuple[Indices, Indices]:
        return offsets[is_valid], offsets.take(np.flatnonzero(is_valid) + 3, mode="clip") + 1

    yield Spans(mix_bits(grams), documents, get_bounds, is_subword=True)
