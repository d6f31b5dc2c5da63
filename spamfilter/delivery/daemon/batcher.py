"""Scores concurrent requests as one batch, which is faster than scoring each separately."""

import asyncio
from collections.abc import Callable

from spamfilter.delivery.background import describe_error, run_in_thread
from spamfilter.errors import SpamfilterError
from spamfilter.scoring.scorer import Scorer
from spamfilter.settings import Settings
from spamfilter.sources.document import Document

_MAX_BATCHED_BYTES = 2**17  # a larger message could block the event loop, so it runs in a thread

type _Batch[T] = dict[asyncio.Future[T], Document]


class Batcher[T]:
    """Calls `job` with `settings` on batches of documents that share a scorer."""

    def __init__(
        self, job: Callable[[Scorer, Settings, list[Document]], list[T]], settings: Settings
    ) -> None:
        self._job = job
        self._settings = settings
        self._batches: dict[int, _Batch[T]] = {}  # by the scorer's id

    def submit_message(self, scorer: Scorer, message: bytes) -> asyncio.Future[T]:
        """Queue `message` for `scorer`. The batch runs in the next loop iteration, full or not."""
        document = Document(message)
        if len(message) > _MAX_BATCHED_BYTES:
            result = run_in_thread(lambda: self._job(scorer, self._settings, [document])[0])
            return asyncio.wrap_future(result)
        loop = asyncio.get_running_loop()
        if id(scorer) not in self._batches:
            loop.call_soon(lambda: self._run_batch(scorer, self._batches.pop(id(scorer))))
        future: asyncio.Future[T] = loop.create_future()
        self._batches.setdefault(id(scorer), {})[future] = document
        return future

    def _run_batch(self, scorer: Scorer, batch: _Batch[T]) -> None:
        batch = {future: document for future, document in batch.items() if not future.cancelled()}
        try:
            results = self._job(scorer, self._settings, list(batch.values()))
        except BaseException as error:  # a panic in a Rust library is not an Exception
            for future, document in batch.items():
                if len(batch) == 1:
                    future.set_exception(SpamfilterError(describe_error(error)))
                else:  # retry separately, so that only the faulty message fails
                    self._run_batch(scorer, {future: document})
        else:
            for future, result in zip(batch, results, strict=True):
                future.set_result(result)
