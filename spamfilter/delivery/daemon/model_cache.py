"""Caches a database's scorer, and reloads it when training replaces it."""

import asyncio
import math
import os
import time
from contextlib import suppress

from spamfilter.delivery.background import describe_error, run_in_thread
from spamfilter.progress import Warn
from spamfilter.scoring.scorer import Scorer
from spamfilter.scoring.site_model import SiteModel
from spamfilter.store.model_serialization import CHECKSUM_BYTES, load_scorer, read_model_checksum

type FileStats = list[tuple[int, int, int]]

_MAX_AGE_SECONDS = 3  # file timestamps are coarse, so reload this often even if they are unchanged
_RELOAD_TIMEOUT_SECONDS = 2  # on timeout, as with a locked database, the cached scorer is used
_FIRST_LOAD_TIMEOUT_SECONDS = 30  # without a cached scorer, a timeout lets spam pass unjudged


class ModelCache:
    def __init__(self, database: str, log: Warn) -> None:
        self._database = database
        self._log = log
        self._scorer: Scorer | None = None
        self.site_model: SiteModel | None = None  # the scorer, if users can refine it
        self._checksum: str | None = None
        self._last_error: str | None = None
        self._real_path = database
        self._file_stats: FileStats = []
        self._load_time = -math.inf  # when the last completed reload started
        self._reload: asyncio.Future[None] | None = None  # shared by concurrent callers

    def invalidate(self) -> None:
        """Force a reload, since two commits may fall within one tick of the file timestamps."""
        self._file_stats = []

    async def get_scorer(self) -> Scorer | None:
        """Return a scorer that includes all earlier training, or None if no model is usable."""
        now = time.monotonic()
        is_modified = stat_database(self._real_path) != self._file_stats
        if is_modified or now - self._load_time >= _MAX_AGE_SECONDS:
            is_first = self._load_time == -math.inf
            timeout = _FIRST_LOAD_TIMEOUT_SECONDS if is_first else _RELOAD_TIMEOUT_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while self._load_time < now:
                        if self._reload is None or self._reload.done():
                            self._reload = asyncio.wrap_future(run_in_thread(self._reload_scorer))
                        await asyncio.shield(self._reload)
        return self._scorer

    def _reload_scorer(self) -> None:
        start_time = time.monotonic()
        self._real_path = os.path.realpath(self._database)
        file_stats = stat_database(self._real_path)
        try:
            if (checksum := read_model_checksum(self._database)) != self._checksum:
                self._scorer = load_scorer(self._database)
                fit_checksum = (checksum or "")[:CHECKSUM_BYTES]
                self.site_model = SiteModel.from_scorer(self._scorer, fit_checksum)
            self._checksum, self._last_error = checksum, None
        except Exception as error:
            if (reason := describe_error(error)) != self._last_error:
                self._log(f"The model cannot be loaded. {reason}")
            self._scorer = self.site_model = self._checksum = None
            self._last_error = reason
        # Set last: the event loop's thread treats the scorer as current once these match.
        self._file_stats, self._load_time = file_stats, start_time


def stat_database(path: str) -> FileStats:
    """Return values that change with every commit, at 1% of the cost of opening the file."""
    file_stats = []
    for name in (path, f"{path}-wal"):
        with suppress(OSError):
            if (stat := os.stat(name)).st_size:  # a reader also creates an empty WAL file
                file_stats.append((stat.st_ino, stat.st_size, stat.st_mtime_ns))
    return file_stats
