"""Runs batches on a Dask cluster. Its workers must see the mail files under the same paths."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from spamfilter.errors import SpamfilterError
from spamfilter.text import describe_extra

_CONNECT_TIMEOUT_SECONDS = 10


@contextmanager
def open_cluster(
    address: str, run: Callable[..., Any], function: object
) -> Iterator[tuple[Callable[[Any], Any], int]]:
    """Yield a function that submits `run(function, batch)`, and the cluster's thread count."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SpamfilterError(f"--scheduler needs {describe_extra('cluster')}.") from None
    try:
        client: Any = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise SpamfilterError(f"No Dask scheduler answers at {address}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise SpamfilterError(f"The Dask scheduler at {address} has no workers.") from None
        # As a task, unlike scattered data, the model is sent again if its worker dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            remote_function = client.submit(pickle.loads, pickle.dumps(function), pure=False)

        def submit(batch: Any) -> Any:
            # Bytes keep Dask from searching the batch for tasks of its own.
            return client.submit(
                _run_pickled_batch, run, remote_function, pickle.dumps(batch), pure=False
            )

        try:
            yield submit, sum(client.nthreads().values())
        except KilledWorker:
            raise SpamfilterError("Dask's workers keep dying; give them more memory.") from None


def _run_pickled_batch(run: Callable[..., Any], function: object, batch: bytes) -> Any:
    return run(function, pickle.loads(batch))
