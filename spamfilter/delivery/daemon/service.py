"""The operations that the daemon offers to every protocol."""

import asyncio
import os

from spamfilter.delivery.background import run_in_thread
from spamfilter.delivery.daemon.batcher import Batcher
from spamfilter.delivery.daemon.request_log import format_event
from spamfilter.delivery.daemon.trainer import Trainer
from spamfilter.delivery.daemon.user_databases import UserDatabases
from spamfilter.errors import SpamfilterError
from spamfilter.filter import SpamFilter
from spamfilter.progress import Warn
from spamfilter.scoring.classification import Result, classify_documents
from spamfilter.scoring.explanation import Explanation, explain_documents
from spamfilter.store.verdict_log import log_spam_verdict

_WARM_UP = b"Subject: Ready\nContent-Type: text/html\n\n<p>Ready when you are \xe2\x80\x94</p>\n"


class TrainingDisabledError(SpamfilterError):
    """The daemon does not accept training requests."""


class InvalidUserError(SpamfilterError):
    """The user name cannot be mapped to a database."""


class Service:
    """Serves the database of `spamfilter`, and the per-user databases in `user_directory`.

    At most `max_pending` training requests may wait; 0 disables training.
    """

    def __init__(
        self, spamfilter: SpamFilter, user_directory: str | None, max_pending: int, log: Warn
    ) -> None:
        self.log = log
        self._trainer = Trainer(spamfilter.database, spamfilter.settings, max_pending, log)
        self._databases = UserDatabases(spamfilter.database, user_directory, self._trainer, log)
        self._classifier = Batcher(classify_documents, spamfilter.settings)
        self._explainer = Batcher(explain_documents, spamfilter.settings)
        self._is_training_enabled = max_pending > 0

    async def warm_up(self) -> None:
        """Load the model and the lazily imported code, so that no client waits for them."""
        try:
            scorer = await self._databases.select_scorer(None)
            await self._explainer.submit_message(scorer, _WARM_UP)
        except SpamfilterError as error:
            self.log(f"No verdict. {error}")

    async def resume_fit(self) -> None:
        await self._databases.resume_site_fit()

    async def classify(self, message: bytes, user: str | None = None) -> Result:
        """Classify `message` with the model of `user`. Raise SpamfilterError on failure."""
        scorer = await self._databases.select_scorer(user)
        result = await self._classifier.submit_message(scorer, message)
        self.log(format_event(message, user, verdict=result.verdict, score=f"{result.score:.1f}"))
        return result

    async def explain(self, message: bytes, user: str | None = None) -> Explanation:
        """Explain the verdict on `message` for `user`, at about four times the cost."""
        scorer = await self._databases.select_scorer(user)
        return await self._explainer.submit_message(scorer, message)

    async def log_spam_verdict(self, message: bytes, user: str | None = None) -> None:
        """Record that `message` gets a spam header, which `train` then takes as genuine."""
        if path := self._databases.get_training_path(user):
            await asyncio.wrap_future(run_in_thread(lambda: log_spam_verdict(path, message)))

    async def learn(self, message: bytes, label: str | None, user: str | None = None) -> bool:
        """Label `message` for `user`, or forget it if `label` is None. Return True on a change."""
        path = self.authorize_training(user)
        is_changed = await self._trainer.submit_label(path, message, label)
        self._databases.invalidate_caches(path)
        changed = "yes" if is_changed else "no"
        self.log(format_event(message, user, label=label or "forget", changed=changed))
        return is_changed

    def uses_database(self, path: str, user: str | None) -> bool:
        """Return whether the requests of `user` go to the database at the real path `path`."""
        own_path = self._databases.get_training_path(user)
        return own_path is not None and os.path.realpath(own_path) == path

    def authorize_training(self, user: str | None) -> str:
        """Return the path of the database that `user` may train, or raise if there is none."""
        if not self._is_training_enabled:
            raise TrainingDisabledError("Training over TCP requires --learn-over-tcp.")
        if path := self._databases.get_training_path(user):
            return path
        raise InvalidUserError(f"User must be a login name or an address; got {user!r:.60}.")

    def close(self) -> None:
        self._trainer.close()
