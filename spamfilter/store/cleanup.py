"""Removes what deleted rows and failed commands would leave on the disk."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamfilter.errors import StoreError
from spamfilter.store.connection import execute_with_retry, open_connection, read_format_version
from spamfilter.store.model_serialization import read_state_bytes
from spamfilter.store.scorer_cache import remove_caches

_WIPE_STATE = "pending_wipe"


def request_wipe(connection: sqlite3.Connection) -> None:
    """Record in the current transaction that a wipe is due, so that a crash cannot skip it."""
    connection.execute("insert or replace into state values (?, randomblob(16))", [_WIPE_STATE])


def run_pending_wipe(connection: sqlite3.Connection, path: str) -> None:
    """If a wipe is due, erase the fragments of deleted rows from the log and from free space."""
    if not (request_id := read_state_bytes(connection, _WIPE_STATE)):
        return
    remove_caches(path, include_scorer=True)
    try:
        execute_with_retry(connection, "vacuum")
        execute_with_retry(connection, "pragma wal_checkpoint(truncate)")
        execute_with_retry(connection, "begin immediate")
        with connection:  # a request that another process has made meanwhile stays
            connection.execute(
                "delete from state where name = ? and value = ?", [_WIPE_STATE, request_id]
            )
    except sqlite3.OperationalError as error:
        raise StoreError(
            f"The messages are forgotten, but traces of them are still in {path} ({error}); "
            "free some space on the disk, and the next command that writes will erase them."
        ) from None


@contextmanager
def remove_new_database_on_error(path: str) -> Iterator[None]:
    """If the block creates the file at `path` and then raises, delete the file."""
    is_new = not os.path.exists(path)
    try:
        yield
    except BaseException:
        if is_new:
            with suppress(StoreError, OSError):
                _remove_unused_database(path)
        raise


def _remove_unused_database(path: str) -> None:
    """Delete the database unless another process has it open or has committed to it."""
    with open_connection(path) as connection:
        connection.execute("pragma busy_timeout = 0")
        if read_format_version(connection, path):
            return
        # Leaving WAL mode deletes the log files, and fails if there is another connection.
        connection.execute("pragma journal_mode = memory")
        connection.execute("begin exclusive")
        if not read_format_version(connection, path):
            os.remove(os.path.realpath(path))
