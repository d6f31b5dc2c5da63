"""Collects what calibration needs from the training documents, as they stream into the fit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from spamfilter.features.extraction import get_sender
from spamfilter.features.fields import Fields
from spamfilter.features.mail.domains import find_registrable_domain
from spamfilter.features.mail.envelope import parse_address
from spamfilter.labels import SPAM

# The starter model takes this many of the user's documents. More real spam beside written ham
# would teach it that whatever looks real is spam.
_MAX_HAM_SAMPLE, _MAX_SPAM_SAMPLE = 1_000, 60


class MailSample:
    """Rows are in digest order, so the first of each class are a random sample."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.is_spam = np.array([label == SPAM for label in labels])
        self.documents: dict[int, Fields] = {}  # by row
        self.senders: list[str] = []  # each row's address, or ""
        self.lacks_envelope: list[bool] = []
        self.bulk_domains: set[str] = set()  # of the ham that is automated HTML mail
        self.senderless_ham_count = self.list_ham_count = 0

    def observe(self, documents: Iterable[Fields]) -> Iterator[Fields]:
        """Yield `documents` unchanged. Only format 1 fields are read, which every message has."""
        capacities = [_MAX_HAM_SAMPLE, _MAX_SPAM_SAMPLE]
        for row, (fields, is_spam) in enumerate(zip(documents, self.is_spam.tolist(), strict=True)):
            if capacities[is_spam]:
                capacities[is_spam] -= 1
                self.documents[row] = fields
            self.senders.append(parse_address(get_sender(fields)))
            self.lacks_envelope.append(not fields.envelope)
            if not is_spam:
                self._count_ham(fields, self.senders[-1])
            yield fields

    def find_first_time_rows(self) -> list[int]:
        """Return the rows of ham whose sender wrote once: held out, such a sender is unknown."""
        counts = Counter(self.senders)
        rows = np.flatnonzero(~self.is_spam).tolist()
        return [row for row in rows if self.senders[row] and counts[self.senders[row]] == 1]

    def _count_ham(self, fields: Fields, sender: str) -> None:
        self.senderless_ham_count += not sender
        self.list_ham_count += "header:list-post" in fields.structure or (
            ("\nprecedence: list" in fields.headers or "\nlist-id:" in fields.headers)
            and "\nin-reply-to:" in fields.headers
        )
        has_links = "://" in fields.markup and "<" in fields.markup
        if sender and has_links and "\nin-reply-to:" not in fields.headers:
            self.bulk_domains.add(find_registrable_domain(sender.rpartition("@")[2]))
