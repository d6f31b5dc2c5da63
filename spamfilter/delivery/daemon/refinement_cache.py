"""Keeps the refinements of recently active users in memory, and reloads those that change."""

import asyncio
import time
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from spamfilter.delivery.background import run_in_thread
from spamfilter.delivery.daemon.model_cache import FileStats, stat_database
from spamfilter.delivery.daemon.trainer import Trainer
from spamfilter.errors import SpamfilterError
from spamfilter.progress import Warn
from spamfilter.scoring.refinement import Refinement
from spamfilter.store.model_serialization import load_refinement

_MAX_CACHED_BYTES = 160 * 2**20
_ENTRY_OVERHEAD_BYTES = 2**12
_LOAD_TIMEOUT_SECONDS = 4  # after it, the cached refinement or the site's model alone is used
_RETRY_SECONDS = 10  # after a failed load or fit


class _Entry(NamedTuple):
    refinement: Refinement | None
    size: int
    file_stats: FileStats
    load_time: float
    requested_checksum: str = ""  # of the site's fit for which a new fit has been scheduled


class RefinementCache:
    def __init__(self, trainer: Trainer, log: Warn) -> None:
        self._trainer, self._log = trainer, log
        self._entries: OrderedDict[str, _Entry] = OrderedDict()  # least recently used first
        self._total_size = 0
        self._loads: dict[str, asyncio.Task[None]] = {}

    async def get_refinement(self, database: str, site_checksum: str) -> Refinement | None:
        """Return the refinement in `database`, and renew it if it predates `site_checksum`."""
        if not (file_stats := stat_database(database)):
            return None
        if not self._is_current(database, file_stats):
            request_time = time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOAD_TIMEOUT_SECONDS):
                    while not self._is_loaded_since(database, request_time):
                        if database not in self._loads:
                            self._loads[database] = asyncio.create_task(self._load_entry(database))
                        await asyncio.shield(self._loads[database])
        if not (entry := self._entries.get(database)) or not entry.refinement:
            return None
        self._entries.move_to_end(database)
        if site_checksum not in (entry.refinement.site_checksum, entry.requested_checksum):
            self._entries[database] = entry._replace(requested_checksum=site_checksum)
            self._trainer.schedule_fit(database)
        return entry.refinement

    def invalidate_entry(self, database: str) -> None:
        """Force a reload, since two commits may fall within one tick of the file timestamps."""
        if entry := self._entries.get(database):
            self._entries[database] = entry._replace(file_stats=[])

    def _is_current(self, database: str, file_stats: FileStats) -> bool:
        if not (entry := self._entries.get(database)) or entry.file_stats != file_stats:
            return False
        return bool(entry.refinement) or time.monotonic() < entry.load_time + _RETRY_SECONDS

    def _is_loaded_since(self, database: str, start_time: float) -> bool:
        return database in self._entries and self._entries[database].load_time >= start_time

    async def _load_entry(self, database: str) -> None:
        entry = _Entry(None, _ENTRY_OVERHEAD_BYTES, stat_database(database), time.monotonic())
        try:
            entry = await asyncio.wrap_future(run_in_thread(lambda: _read_entry(database)))
            if not entry.refinement:  # a command has changed the database
                await self._trainer.fit_now(database)
                entry = await asyncio.wrap_future(run_in_thread(lambda: _read_entry(database)))
        except SpamfilterError as error:
            self._log(f"A user's labels cannot be loaded. {error}")
        finally:
            del self._loads[database]
        replaced = self._entries.pop(database, None)
        self._entries[database] = entry
        self._total_size += entry.size - (replaced.size if replaced else 0)
        while self._total_size > _MAX_CACHED_BYTES and len(self._entries) > 1:
            self._total_size -= self._entries.popitem(last=False)[1].size


def _read_entry(database: str) -> _Entry:
    load_time, file_stats = time.monotonic(), stat_database(database)
    refinement, size = load_refinement(database)
    return _Entry(refinement, size + _ENTRY_OVERHEAD_BYTES, file_stats, load_time)
