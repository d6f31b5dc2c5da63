"""One user's corrections to the scores of a site's model. docs/delivery.md gives the reasons."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.fields import Fields
from spamfilter.features.terms import HASH_BITS, Terms
from spamfilter.features.tokenizer import Hashes
from spamfilter.features.views import VIEWS, get_view_indices
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.scoring.overlay import LabelOverrides
from spamfilter.senders.address_book import AddressBook
from spamfilter.senders.table import CountTable

type Keys = NDArray[np.uint32]  # the low bits of terms, which halve the memory of each user

SKETCH_SIZE = 64
# Neither has the headers, since all mail of one user shares its recipient and its route.
_IS_WEIGHTED_VIEW, _IS_SKETCHED_VIEW = (
    np.isin(range(len(VIEWS)), get_view_indices(*names))
    for names in (
        ("subject", "body", "markup", "sender name", "domains"),
        ("subject", "body", "subject pairs", "body pairs"),
    )
)
_COMMON_TERM_RANK = 0.02  # the site's most frequent terms make unrelated messages look similar
_MIN_RARE_TERMS = 16  # a shorter text is less similar to anything
# Between these similarities, a message moves from its own score to that of its neighbor's label.
_MIN_SIMILARITY, _FULL_SIMILARITY = 0.2, 0.5
_NEIGHBOR_LOG_ODDS = 6.0


class Sketches(NamedTuple):
    """A bottom-k sketch of the rare terms of each labeled message, oldest first."""

    keys: Keys = np.zeros(0, np.uint32)  # sorted
    rows: NDArray[np.int32] = np.zeros(0, np.int32)  # the message of each key
    term_counts: NDArray[np.int32] = np.zeros(0, np.int32)  # (messages,)
    is_spam: NDArray[np.bool_] = np.zeros(0, np.bool_)  # (messages,)

    def compute_shift(
        self, terms: Hashes, vocabulary: Vocabulary, log_odds: float
    ) -> tuple[IndexArray, float] | None:
        """Return the indices of the `terms` that the nearest labeled message shares, and the
        change that its label makes to `log_odds`. Return None if no message is similar."""
        keys = terms.astype(np.uint32)
        starts = self.keys.searchsorted(keys)
        indices = np.flatnonzero(self.keys.take(starts, mode="clip") == keys)
        if len(indices) <= _MIN_SIMILARITY * _MIN_RARE_TERMS:
            return None
        starts = starts[indices]
        lengths = self.keys.searchsorted(keys[indices], "right") - starts
        offsets = (starts - lengths.cumsum() + lengths).repeat(lengths)
        rows = self.rows[offsets + np.arange(len(offsets))]
        sizes = self.term_counts.clip(min=_MIN_RARE_TERMS)
        containment = np.bincount(rows, minlength=len(sizes)) / sizes.clip(max=SKETCH_SIZE)
        if containment.max() <= _MIN_SIMILARITY:
            return None
        # This is the cosine if the message is longer than its neighbor.
        own_size = max(len(select_rare_keys(terms, vocabulary)), 1)
        similarities = containment * np.sqrt(sizes / own_size).clip(max=1)
        row = len(sizes) - 1 - int(similarities[::-1].argmax())  # the latest label wins a tie
        fraction = (similarities[row] - _MIN_SIMILARITY) / (_FULL_SIMILARITY - _MIN_SIMILARITY)
        sign = 1 if self.is_spam[row] else -1
        shift = sign * min(max(fraction, 0), 1) * max(_NEIGHBOR_LOG_ODDS - sign * log_odds, 0)
        return indices.repeat(lengths)[rows == row], shift


class Refinement(NamedTuple):
    site_checksum: str = ""  # of the site's fit that the weights were fitted against
    keys: Keys = np.zeros(0, np.uint32)  # sorted
    weights: FloatArray = np.zeros(0, np.float32)  # toward spam, for each of `keys`
    sketches: Sketches = Sketches()
    label_overrides: LabelOverrides = LabelOverrides.empty()  # 1 is spam, and 0 is ham
    sender_counts: CountTable = CountTable.from_counts({}, {})  # added to the site's
    address_book: AddressBook = AddressBook()

    def compute_evidence(
        self, batch: Terms, vocabulary: Vocabulary, log_odds: FloatArray
    ) -> FloatArray:
        """Return what each term of `batch` adds to the site's `log_odds` of spam."""
        evidence = np.zeros(len(batch.terms))
        for (start, end), site_log_odds in zip(batch.edges[:, (0, -1)], log_odds, strict=True):
            terms, term_evidence = batch.terms[start:end], evidence[start:end]
            if len(self.keys) and len(indices := find_weighted_indices(terms)):
                keys = terms[indices].astype(np.uint32)
                columns = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
                weights = self.weights[columns] * (self.keys[columns] == keys)
                term_evidence[indices] = weights / len(indices) ** 0.5
            if not len(self.sketches.keys):
                continue
            indices = find_sketched_indices(terms)
            total = site_log_odds + term_evidence.sum()
            if neighbor := self.sketches.compute_shift(terms[indices], vocabulary, total):
                shared, shift = neighbor
                np.add.at(term_evidence, indices[shared], shift / len(shared))
        return evidence


class LayeredAddressBook(AddressBook):
    """A user's address book, which falls back on that of the `site`."""

    site: AddressBook

    @classmethod
    def from_layers(cls, user: AddressBook, site: AddressBook) -> AddressBook:
        if not len(user.hashes):
            return site
        address_book = cls(user.hashes)
        address_book.site = site
        return address_book

    def find_rule(self, address: str) -> tuple[str, str] | None:
        return super().find_rule(address) or self.site.find_rule(address)

    def has_recipient(self, address: str) -> bool:
        return super().has_recipient(address) or self.site.has_recipient(address)

    def has_sender(self, address: str) -> bool:
        return super().has_sender(address) or self.site.has_sender(address)

    def is_replied_to(self, fields: Fields) -> bool:
        return super().is_replied_to(fields) or self.site.is_replied_to(fields)


def find_weighted_indices(terms: Hashes) -> IndexArray:
    return np.flatnonzero(_IS_WEIGHTED_VIEW.take(terms.view(np.int64) >> HASH_BITS))


def find_sketched_indices(terms: Hashes) -> IndexArray:
    return np.flatnonzero(_IS_SKETCHED_VIEW.take(terms.view(np.int64) >> HASH_BITS))


def select_rare_keys(terms: Hashes, vocabulary: Vocabulary) -> Keys:
    """Return the keys of the `terms` that are rare in `vocabulary`, or unknown to it."""
    is_rare = vocabulary.find_columns(terms) >= _COMMON_TERM_RANK * vocabulary.size
    return terms[is_rare].astype(np.uint32)
