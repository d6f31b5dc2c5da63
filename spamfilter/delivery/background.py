"""Runs calls that may block indefinitely, such as reads of a locked database."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from spamfilter.errors import SpamfilterError


def run_in_thread[T](function: Callable[[], T]) -> Future[T]:
    """Call `function` in a daemon thread which, unlike an executor's, does not delay exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except BaseException as error:  # a panic in a Rust library is not an Exception
            future.set_exception(SpamfilterError(describe_error(error)))

    threading.Thread(target=resolve_future, daemon=True).start()
    return future


def describe_error(error: BaseException) -> str:
    """Return `error` as a sentence, with its type if spamfilter did not expect it."""
    prefix = "" if isinstance(error, SpamfilterError | OSError) else f"{type(error).__name__}: "
    return f"{prefix}{str(error).rstrip('.')}."
