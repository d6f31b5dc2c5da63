"""Classifies and learns through the daemon if one serves the database, and otherwise directly."""

import os
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING

from spamfilter.delivery.bogofilter.output import Bogosity
from spamfilter.delivery.spamd.client import send_request
from spamfilter.errors import NotTrainedError
from spamfilter.fileio.paths import resolve_database_path
from spamfilter.labels import SPAM, UNSURE
from spamfilter.sources.document import MAX_MESSAGE_BYTES, Document

if TYPE_CHECKING:  # with a daemon, numpy is never imported
    from spamfilter.filter import SpamFilter
    from spamfilter.scoring.scorer import Scorer

NO_VERDICT = Bogosity.from_verdict(UNSURE, 0.5)


class Backend:
    """Uses spamfilter.db in `directory`, or by default the database of the other commands."""

    def __init__(self, directory: str | None) -> None:
        path = directory and os.path.join(os.path.expanduser(directory), "spamfilter.db")
        self._database = resolve_database_path(path)

    def require_database(self) -> None:
        if not os.path.exists(self._database):
            raise NotTrainedError(
                f"Nothing is learned yet in {self._database}; register mail with -s and -n, "
                "or run `spamfilter train`."
            )

    def classify_message(self, message: bytes) -> Bogosity:
        """A database without a model gives Unsure: Evolution retries after one registration."""
        self.require_database()
        message = message[:MAX_MESSAGE_BYTES]
        reply = send_request(self._database, "CHECK", message) or {}
        verdict, _, probability = reply.get("Verdict", "").partition(" ")
        if probability and verdict != "unjudged":
            return Bogosity.from_verdict(verdict, float(probability))
        if not self._scorer:
            return NO_VERDICT
        from spamfilter.scoring.classification import classify_documents

        (result,) = classify_documents(self._scorer, self._filter.settings, [Document(message)])
        return Bogosity.from_verdict(result.verdict, result.probabilities.get(SPAM, 0))

    def log_spam_verdict(self, message: bytes) -> None:
        from spamfilter.store.verdict_log import log_spam_verdict

        log_spam_verdict(self._database, message[:MAX_MESSAGE_BYTES])

    def learn_messages(self, messages: Iterable[bytes], label: str) -> None:
        """Give `messages` the `label`, in place of any other. Several of them make one run."""
        iterator = (message[:MAX_MESSAGE_BYTES] for message in messages)
        head, headers = list(islice(iterator, 2)), ("Set: local", f"Message-class: {label}")
        is_learned = len(head) == 1 and send_request(self._database, "TELL", head[0], *headers)
        if head and not is_learned:
            self._filter.learn(chain(head, iterator), label)

    def unlearn_messages(self, messages: Iterable[bytes], label: str) -> None:
        """Erase those of `messages` that have the `label`."""
        from spamfilter.features.extraction import compute_digests
        from spamfilter.store.training_database import open_for_reading

        with open_for_reading(self._database) as database:
            labels = database.read_labels()
        truncated = (message[:MAX_MESSAGE_BYTES] for message in messages)
        if matches := [m for m in truncated if labels.get(compute_digests([m])[0]) == label]:
            self._filter.unlearn(matches)

    @cached_property
    def _filter(self) -> SpamFilter:
        from spamfilter.filter import SpamFilter

        return SpamFilter(self._database)

    @cached_property
    def _scorer(self) -> Scorer | None:
        from spamfilter.store.model_serialization import load_scorer

        return load_scorer(self._database, memory_map=True)
