"""Opens the SQLite files that `sort` and IMAP training keep beside the training database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from spamfilter.errors import StoreError
from spamfilter.store.connection import open_connection


@contextmanager
def open_side_file(path: str) -> Iterator[sqlite3.Connection]:
    """Open `path`, replacing the corruption error, whose advice to retrain does not apply.

    The command may have moved or learned mail before a write to this file fails.
    """
    with open_connection(path, "Running the command again completes it.") as connection:
        try:
            yield connection
        except sqlite3.DatabaseError as error:
            error_name = getattr(error, "sqlite_errorname", "")
            if error_name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise StoreError(f"{path} is corrupt; restore it, or move it away.") from None
            raise
