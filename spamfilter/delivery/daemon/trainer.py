"""Trains in worker processes, so that a fit neither blocks the daemon nor uses its memory."""

import asyncio
import multiprocessing
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pkgutil import resolve_name
from typing import Any

from spamfilter.delivery.background import describe_error
from spamfilter.delivery.daemon.allocator import limit_retained_memory
from spamfilter.delivery.daemon.job_types import Job, LabelRequest, Outcome
from spamfilter.errors import SpamfilterError
from spamfilter.parallel.batches import exit_with_parent
from spamfilter.process_setup import configure_process
from spamfilter.progress import Warn
from spamfilter.settings import Settings

_FOREGROUND_WORKER_COUNT = 2  # so that one locked database does not block the others
# A fit waits for a pause in the labels, so that a burst causes one fit, and does not overlap it.
_FIT_DELAY_SECONDS, _MAX_FIT_DELAY_SECONDS = 2, 30
_FIT_TIMEOUT_SECONDS = 4  # for a label that has no effect before a fit; Sieve allows 10 in all


class _WorkerPool:
    """Runs functions of the module `jobs` in `worker_count` processes, started on demand."""

    def __init__(self, worker_count: int) -> None:
        self._worker_count = worker_count
        self._executor: ProcessPoolExecutor | None = None

    async def run_job(self, function_name: str, *arguments: object) -> Any:
        # A forked worker would keep the clients' connections open.
        executor = self._executor = self._executor or ProcessPoolExecutor(
            self._worker_count, multiprocessing.get_context("spawn"), _initialize_worker
        )
        try:
            return await asyncio.wrap_future(executor.submit(_call_job, function_name, *arguments))
        except BrokenExecutor:
            if self._executor is executor:
                self._executor = None
            raise SpamfilterError("The training process was killed.") from None

    def close(self) -> None:
        if self._executor:
            self._executor.terminate_workers()

    def release_workers(self) -> None:
        """Let the workers exit after their jobs. The next job starts new ones."""
        if self._executor:
            self._executor.shutdown(wait=False)
            self._executor = None


class Trainer:
    """Stores labels in `site_database` or in a user's. At most `max_pending` of them may wait."""

    def __init__(self, site_database: str, settings: Settings, max_pending: int, log: Warn) -> None:
        self._site_database, self._settings, self._log = site_database, settings, log
        self._pending_slots = asyncio.Semaphore(max_pending)
        self._foreground, self._background = _WorkerPool(_FOREGROUND_WORKER_COUNT), _WorkerPool(1)
        self._background_slot = asyncio.Lock()  # a fit that waits for it can still be shared
        self._queues: dict[str, list[tuple[LabelRequest, asyncio.Future[Outcome]]]] = {}
        self._waiting_fits: dict[str, asyncio.Task[None]] = {}
        self._fit_times: dict[str, tuple[float, float]] = {}  # the planned and the latest start
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit_label(self, database: str, message: bytes, label: str | None) -> bool:
        """Commit `label` for `message`, or forget it if None. Return whether `database` changed."""
        if self._pending_slots.locked():
            raise SpamfilterError("The training queue, half of --max-connections, is full.")
        async with self._pending_slots:
            if database not in self._queues:
                self._queues[database] = []
                self._track_task(asyncio.create_task(self._store_queued_labels(database)))
            future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
            self._queues[database].append((LabelRequest(message, label), future))
            outcome = await asyncio.shield(future)
            if outcome.error:
                raise SpamfilterError(outcome.error)
            if outcome.needs_fit:
                fit = self.schedule_fit(database, _FIT_DELAY_SECONDS if outcome.is_effective else 0)
                if not outcome.is_effective:
                    await asyncio.wait([fit], timeout=_FIT_TIMEOUT_SECONDS)
            return outcome.is_changed

    def schedule_fit(self, database: str, delay_seconds: float = 0) -> asyncio.Task[None]:
        """Fit `database` in the background. A fit that is waiting to start is rescheduled."""
        now = time.monotonic()
        _, latest = self._fit_times.get(database, (now, now + _MAX_FIT_DELAY_SECONDS))
        latest = latest if delay_seconds else now
        self._fit_times[database] = min(now + delay_seconds, latest), latest
        if database not in self._waiting_fits:
            task = asyncio.create_task(self._fit_in_background(database))
            self._waiting_fits[database] = self._track_task(task)
        return self._waiting_fits[database]

    async def fit_now(self, database: str) -> None:
        """Fit `database` ahead of the background fits, because a verdict waits for it."""
        await self._run_fit(self._foreground, database)

    def close(self) -> None:
        """Terminate the workers. Each update is one transaction, so none is partially applied."""
        self._foreground.close()
        self._background.close()

    async def _store_queued_labels(self, database: str) -> None:
        """The labels that arrive during one commit share the next."""
        while batch := self._queues[database]:
            self._queues[database] = []
            job, requests = self._make_job(database), [request for request, _ in batch]
            try:
                outcomes = await self._foreground.run_job("store_labels", job, requests)
            except Exception as error:
                outcomes = [Outcome(error=describe_error(error))] * len(batch)
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                future.set_result(outcome)
        del self._queues[database]

    async def _fit_in_background(self, database: str) -> None:
        while (delay_seconds := self._fit_times[database][0] - time.monotonic()) > 0:
            await asyncio.sleep(delay_seconds)
        async with self._background_slot:
            del self._waiting_fits[database], self._fit_times[database]
            await self._run_fit(self._background, database)
            if not self._waiting_fits:  # a process keeps much of the memory that a fit took
                self._background.release_workers()

    async def _run_fit(self, pool: _WorkerPool, database: str) -> None:
        try:
            await pool.run_job("refit_database", self._make_job(database))
        except Exception as error:
            self._log(f"{database} cannot be fitted. {describe_error(error)}")

    def _make_job(self, database: str) -> Job:
        return Job(database, self._site_database, self._settings)

    def _track_task(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        """The event loop holds only weak references to tasks."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _initialize_worker() -> None:
    exit_with_parent()
    configure_process()
    limit_retained_memory()


def _call_job(function_name: str, *arguments: object) -> Any:
    return resolve_name(f"{__package__}.jobs:{function_name}")(*arguments)
