"""Maps each known term to a column."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.fields import Fields
from spamfilter.features.terms import HASH_BITS, FeatureConfig, find_term_spellings, iter_batches
from spamfilter.features.tokenizer import Hashes
from spamfilter.features.views import VIEWS

type Columns = NDArray[np.int32]


class Vocabulary(NamedTuple):
    """A linear-probing hash table in two arrays, usable directly from a memory-mapped file."""

    terms: Hashes  # (size + 1,); column `size` represents every unknown term
    slots: Columns  # (a power of two,); an empty slot holds `size`

    @classmethod
    def from_terms(cls, terms: Hashes) -> Vocabulary:
        """Return a vocabulary whose column i is `terms[i]`. The lowest column wins a collision."""
        size = len(terms)
        slots = np.full(2 ** (3 * size + 1).bit_length(), size, np.int32)
        columns, probes = np.arange(size, dtype=np.int32), terms.astype(np.intp)
        while len(columns):
            probes &= len(slots) - 1
            is_empty = slots.take(probes) == size
            np.minimum.at(slots, probes[is_empty], columns[is_empty])
            is_pending = slots.take(probes) != columns
            columns, probes = columns[is_pending], probes[is_pending] + 1
        return cls(np.append(terms, np.uint64(2**64 - 1)), slots)

    @property
    def size(self) -> int:
        return len(self.terms) - 1

    @property
    def views(self) -> NDArray[np.intp]:
        """The view index of each column."""
        return (self.terms[:-1] >> np.uint64(HASH_BITS)).astype(np.intp)

    def find_columns(self, terms: Hashes) -> Columns:
        """Return the column of each of `terms`, or `size` for an unknown term."""
        mask, size = len(self.slots) - 1, self.size
        probes = terms.view(np.int64) & mask
        columns = self.slots.take(probes)
        pending = np.flatnonzero((self.terms.take(columns) != terms) & (columns != size))
        step = 0
        while len(pending):
            step += 1
            columns[pending] = probed = self.slots.take((probes.take(pending) + step) & mask)
            pending = pending[(self.terms.take(probed) != terms.take(pending)) & (probed != size)]
        return columns

    def find_spellings(
        self, columns: Sequence[int], documents: Iterable[Fields], config: FeatureConfig
    ) -> list[tuple[str, str]]:
        """Return the view name and spelling of each of `columns`, from the training `documents`.

        Spellings are extracted with `config` on demand, so that a model contains no mail text.
        """
        terms = self.terms[list(columns)].tolist()
        spellings: dict[int, str] = {}
        for batch in iter_batches(documents):
            if not (missing := set(terms) - spellings.keys()):
                break
            spellings |= find_term_spellings(batch, config, np.fromiter(missing, np.uint64))
        return [(VIEWS[term >> HASH_BITS].name, spellings.get(term, "")) for term in terms]
