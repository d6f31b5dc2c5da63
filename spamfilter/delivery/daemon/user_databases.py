"""Selects the model and the database for a request's user."""

import asyncio
import os
import re
from contextlib import suppress
from functools import lru_cache

from spamfilter.delivery.background import run_in_thread
from spamfilter.delivery.daemon.model_cache import ModelCache
from spamfilter.delivery.daemon.refinement_cache import RefinementCache
from spamfilter.delivery.daemon.trainer import Trainer
from spamfilter.errors import NotTrainedError, SpamfilterError
from spamfilter.progress import Warn
from spamfilter.scoring.scorer import Scorer
from spamfilter.store.connection import open_snapshot
from spamfilter.store.model_serialization import has_deferred_fit

# A login name or an address. Without a slash or a leading dot it cannot leave the directory, and
# with ".db" appended it cannot name an auxiliary file of another user's database.
_USER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+=-]{0,199}")
_MAX_CACHED_MODELS = 128  # each is held in memory


class UserDatabases:
    def __init__(
        self, site_path: str, user_directory: str | None, trainer: Trainer, log: Warn
    ) -> None:
        self._site_path, self._user_directory = site_path, user_directory
        self._trainer, self._log = trainer, log
        self._site_cache = ModelCache(site_path, log)
        self._refinements = RefinementCache(trainer, log)
        self._get_own_cache = lru_cache(_MAX_CACHED_MODELS)(self._open_own_cache)

    async def select_scorer(self, user: str | None) -> Scorer:
        """Return the site's scorer, refined for `user`. Without one, return the user's own."""
        scorer = await self._site_cache.get_scorer()
        if path := self._user_directory and self.get_training_path(user):
            if site := self._site_cache.site_model:
                refinement = await self._refinements.get_refinement(path, site.checksum)
                return site.scorer.apply_refinement(refinement) if refinement else site.scorer
            if os.path.exists(path):
                scorer = await self._get_own_cache(path).get_scorer() or scorer
        if not scorer:
            raise NotTrainedError("There is no usable model; run `spamfilter status`.")
        return scorer

    async def resume_site_fit(self) -> None:
        """Schedule the fit that an earlier daemon deferred and did not finish, if there is one."""
        with suppress(SpamfilterError):  # the model cache logs it
            if await asyncio.wrap_future(run_in_thread(self._has_deferred_site_fit)):
                self._trainer.schedule_fit(self._site_path)

    def invalidate_caches(self, path: str) -> None:
        if path == self._site_path:
            self._site_cache.invalidate()
        self._refinements.invalidate_entry(path)

    def _has_deferred_site_fit(self) -> bool:
        with open_snapshot(self._site_path) as connection:
            return bool(connection and has_deferred_fit(connection))

    def _open_own_cache(self, path: str) -> ModelCache:
        self._trainer.schedule_fit(path)  # in case its labels only refined a site's model so far
        return ModelCache(path, self._log)

    def get_training_path(self, user: str | None) -> str | None:
        """Return the only database that `user` may train, or None if the name is invalid."""
        if not self._user_directory:
            return self._site_path
        is_valid = user and _USER_NAME.fullmatch(user)
        return os.path.join(self._user_directory, f"{user}.db") if is_valid else None
