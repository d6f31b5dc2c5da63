"""Splits a batch of documents into segments and tokenizes them once for all views."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spamfilter.features.compaction import compact_ends
from spamfilter.features.fields import Fields
from spamfilter.features.mail.kinds import describe_origin
from spamfilter.features.mail.received import remove_foreign_received
from spamfilter.features.stemming import hash_stems
from spamfilter.features.symbol_lines import SymbolLines
from spamfilter.features.tokenizer import tokenize

if TYPE_CHECKING:
    from spamfilter.features.terms import FeatureConfig

# The field of each segment of a document. The body has two: its opening and its remainder.
SEGMENT_FIELDS = ("headers", "subject", "body", "body", "markup")
SUBJECT, OPENING, REMAINDER, MARKUP = 1, 2, 3, 4
# With this much header text, body pairs and 4-grams did not improve accuracy.
INFORMATIVE_HEADER_CHARACTERS = 120
# Neither did pairs and 4-grams further into a body, and they cost time.
_OPENING_CHARACTERS = 800
_WHITESPACE = re.compile(r"\s")


class Batch:
    """The input of every extractor. Text `s * len(documents) + d` is segment s of document d."""

    def __init__(self, documents: Sequence[Fields], config: FeatureConfig) -> None:
        self.documents, self.config, self.use_phrases = documents, config, config.use_phrases
        count, stemmer = len(documents), config.stemmer
        headers, subjects, _, markups, *_ = zip(*documents, strict=True)
        if config.version > 1:
            headers = tuple(map(remove_foreign_received, headers))
        bodies = [split_body(fields, config.characters) for fields in documents]
        openings, remainders = zip(*bodies, strict=True)
        texts = [*headers, *subjects, *openings, *remainders, *markups]
        prose = slice(SUBJECT * count, MARKUP * count)
        self.tokens = tokens = tokenize(texts, prose=prose, keep_accents=stemmer != "none")
        self.word_hashes = tokens.hashes if stemmer == "none" else hash_stems(tokens, stemmer)
        self.segment_edges: list[int] = tokens.text_edges[::count].tolist()  # token indices
        self.token_counts = tokens.text_edges[1:] - tokens.text_edges[:-1]
        self.text_documents = (np.arange(len(texts)) % count).astype(np.uint16)
        self.token_documents = self.text_documents.repeat(self.token_counts)
        self.has_successor = np.ones(len(tokens.hashes) + 1, bool)  # in the same text, by token
        self.has_successor[tokens.text_edges - 1] = False

    @cached_property
    def has_structure(self) -> bool:
        """Whether the structural views have any terms. Only the fused model uses them."""
        return self.use_phrases and any(fields.structure for fields in self.documents)

    @cached_property
    def structure_lines(self) -> SymbolLines:
        return SymbolLines([fields.structure for fields in self.documents])

    @cached_property
    def origins(self) -> list[tuple[int, list[str]]]:
        """Each document's kind and authentication results."""
        return [describe_origin(fields, self.config.trusted_servers) for fields in self.documents]

    def get_token_range(self, field: str) -> tuple[int, int]:
        """Return the start and end index of the tokens of `field` in all documents."""
        segment = SEGMENT_FIELDS.index(field)
        end_segment = segment + SEGMENT_FIELDS.count(field)
        return self.segment_edges[segment], self.segment_edges[end_segment]


def split_body(fields: Fields, characters: int) -> tuple[str, str]:
    """Return the opening of the body, which also yields phrases, and the remainder.

    A body longer than `characters` loses its middle, which is less informative than its end. With
    informative headers the opening is empty, except in scripts where a word may be two tokens.
    """
    body, has_headers = fields.body, len(fields.headers) >= INFORMATIVE_HEADER_CHARACTERS
    if len(body) > (characters if has_headers else min(characters, _OPENING_CHARACTERS)):
        body = compact_ends(body, characters * 2 // 3, characters // 3)
    if len(body) > characters:
        head_end = find_word_boundary(body, characters * 2 // 3)
        tail_start = max(head_end, find_word_boundary(body, len(body) - characters // 3))
        body = body[:head_end] + "\n[...]\n" + body[tail_start:]
    is_mostly_ascii = body.isascii() or len(body.encode(errors="replace")) < 1.25 * len(body)
    if is_mostly_ascii and has_headers:
        return "", body
    opening_end = find_word_boundary(body, _OPENING_CHARACTERS)
    return body[:opening_end], body[opening_end:]


def find_word_boundary(text: str, index: int) -> int:
    """Return the index of the first whitespace shortly after `index` in `text`, or `index`."""
    space = _WHITESPACE.search(text, index, index + 40)
    return space.start() if space else index
