"""Applies a function to batches of documents, in worker processes where that is faster."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import chain
from typing import Any

from spamfilter.errors import SourceError, SpamfilterError
from spamfilter.sources.document import MAX_CHUNK_DOCUMENTS, Document, DocumentChunk

type Batch = list[DocumentChunk]
type BatchFunction[Output] = Callable[[list[Document]], list[Output]]
type Executor = tuple[Callable[[Any], Any], int]  # a submit function, and the number of workers

_BATCH_BYTES = 1_900_000
_MAX_BATCH_CHUNKS = 500
# Starting workers takes as long as processing a few batches.
_MIN_PARALLEL_BATCHES = 4
_worker_function: Callable[[Any], Any]


def run_batches[Output](
    function: BatchFunction[Output],
    chunks: Iterable[DocumentChunk],
    jobs: int,
    advance: Callable[[int], None],
    scheduler: str | None = None,
) -> Iterator[list[Output]]:
    """Yield `function(documents)` for each batch of `chunks`, in order.

    It uses up to `jobs` processes, or the Dask cluster at `scheduler`. `advance` receives each
    batch's size in bytes. A SourceError is raised only after all earlier batches are yielded.
    """
    errors: list[SourceError] = []
    remaining = _group_into_batches(chunks, errors)
    prefetched: list[Batch] = []
    while jobs > 1 and not _should_parallelize(prefetched) and (batch := next(remaining, [])):
        prefetched.append(batch)
    batches = chain(prefetched, remaining)
    if scheduler:
        from spamfilter.parallel.dask_backend import open_cluster

        outputs = _map_in_order(open_cluster(scheduler, _process_batch, function), batches)
    elif _should_parallelize(prefetched):
        outputs = _map_in_order(open_process_pool(partial(_process_batch, function), jobs), batches)
    else:
        outputs = ((batch, _process_batch(function, batch)) for batch in batches)
    with closing(outputs):
        for batch, output in outputs:
            yield output
            advance(_count_bytes([batch]))
    if errors:
        raise errors[0]


def exit_with_parent() -> None:
    """Make this worker process exit when its parent does, and not on Ctrl-C."""
    import multiprocessing
    import threading

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()


def _count_bytes(batches: Iterable[Batch]) -> int:
    return sum(chunk.size for batch in batches for chunk in batch)


def _should_parallelize(batches: list[Batch]) -> bool:
    """Fewer batches suffice if they are huge, since every forked worker inherits them."""
    return len(batches) == _MIN_PARALLEL_BATCHES or _count_bytes(batches) > 10 * _BATCH_BYTES


def _group_into_batches(
    chunks: Iterable[DocumentChunk], errors: list[SourceError]
) -> Iterator[Batch]:
    batch: Batch = []
    byte_count = document_count = 0
    try:
        for chunk in chunks:
            batch.append(chunk)
            byte_count += chunk.size
            document_count += chunk.max_documents
            is_full = byte_count >= _BATCH_BYTES or document_count >= MAX_CHUNK_DOCUMENTS
            if is_full or len(batch) >= _MAX_BATCH_CHUNKS:
                yield batch
                batch, byte_count, document_count = [], 0, 0
    except SourceError as error:
        errors.append(error)
    if batch:
        yield batch


def _process_batch[Output](function: BatchFunction[Output], batch: Batch) -> list[Output]:
    outputs: list[Output] = []
    documents: list[Document] = []
    byte_count = 0
    for chunk in batch:
        documents += (chunk_documents := list(chunk.read()))
        byte_count += sum(len(document.content) for document in chunk_documents)
        if byte_count > 4 * _BATCH_BYTES:  # compressed files grow as they are read
            outputs += function(documents)
            documents, byte_count = [], 0
    return outputs + function(documents) if documents else outputs


def _map_in_order(
    executor: AbstractContextManager[Executor], batches: Iterable[Batch]
) -> Generator[tuple[Batch, list[Any]]]:
    pending: deque[tuple[Batch, Any]] = deque()
    with executor as (submit, worker_count):
        max_bytes = 2**24 + 2**22 * worker_count
        for batch in batches:
            pending.append((batch, submit(batch)))
            # Limiting the read-ahead keeps memory use constant.
            while (
                len(pending) > 3 * worker_count or _count_bytes(b for b, _ in pending) > max_bytes
            ):
                batch, future = pending.popleft()
                yield batch, future.result()
        for batch, future in pending:
            yield batch, future.result()


@contextmanager
def open_process_pool(function: Callable[[Any], Any], jobs: int) -> Iterator[Executor]:
    """Yield an executor of `function`, which is sent only once to each of `jobs` processes."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # A forked worker starts at once and shares the model's memory.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(jobs, context, _initialize_worker, (function,))
    try:
        yield lambda argument: pool.submit(_call_in_worker, argument), jobs
    except BrokenExecutor:
        raise SpamfilterError("A worker process was killed; try again with --jobs 1.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    exit_with_parent()


def _call_in_worker(argument: Any) -> Any:
    return _worker_function(argument)
