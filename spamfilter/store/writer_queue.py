"""Lets commands wait for the write lock before they import the libraries that take their memory."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from spamfilter.errors import StoreError
from spamfilter.store.connection import is_locked


@contextmanager
def wait_for_write_turn(database_path: str) -> Iterator[None]:
    """Run the block in one process at a time, and only once `database_path` has no writer.

    This only saves memory. The write lock still serializes writers, and reports every error.
    """
    with ExitStack() as stack:
        with suppress(OSError, StoreError):
            stack.enter_context(_lock_file(f"{os.path.realpath(database_path)}.queue"))
            while os.path.isfile(database_path) and is_locked(database_path):
                time.sleep(0.02)
        yield


@contextmanager
def _lock_file(path: str) -> Iterator[None]:
    """Hold an exclusive lock on a file at `path`, which exists only meanwhile."""
    while True:
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.fstat(descriptor).st_nlink:  # otherwise its previous holder has removed it
                try:
                    yield
                finally:
                    with suppress(OSError):
                        os.remove(path)
                return
        finally:
            os.close(descriptor)
