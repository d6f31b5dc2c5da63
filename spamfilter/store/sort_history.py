"""What `sort` did, with senders and subjects, in the private file `DATABASE.history`.

It is apart from the journal, which holds no text and whose rows never expire.
"""

import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spamfilter.fileio.paths import get_side_path
from spamfilter.store.connection import create_private_file, read_format_version
from spamfilter.store.side_file import open_side_file
from spamfilter.text import replace_surrogates

RETENTION_DAYS = 90
_FORMAT_VERSION = 1
_APPLICATION_ID = 0x48495354  # "HIST"
_MAX_TEXT_CHARACTERS = 1_000


class Event(NamedTuple):
    """A row of `events`. The field names are output keys."""

    time: float
    account: str
    action: str
    sender: str
    subject: str
    probability: float | None
    reason: str
    folder: str
    target: str | None
    digest: str  # hexadecimal


def add_events(database: str, events: Iterable[Event]) -> None:
    create_private_file(path := _get_history_path(database))
    with _open_history(path) as connection:
        placeholders = ", ".join("?" * len(Event._fields))
        rows = (
            event._replace(sender=_limit_text(event.sender), subject=_limit_text(event.subject))
            for event in events
        )
        connection.executemany(f"insert into events values ({placeholders})", rows)


def read_events(database: str, since: float = -math.inf, until: float = math.inf) -> list[Event]:
    """Return the events between the Unix times `since` and `until` (exclusive), oldest first."""
    if not os.path.exists(path := _get_history_path(database)):
        return []
    with _open_history(path) as connection:
        query = "select * from events where time >= ? and time < ? order by time, rowid"
        return list(map(Event._make, connection.execute(query, [since, until])))


def expire_events(database: str) -> None:
    """Erase the events older than RETENTION_DAYS, as every other access also does."""
    erase_events(database, ())


def erase_events(database: str, digests: Iterable[bytes]) -> set[bytes]:
    """Erase every event of the messages `digests`, and return those digests that had any."""
    if not os.path.exists(path := _get_history_path(database)):
        return set()
    with _open_history(path) as connection:
        statement = "delete from events where digest = ?"
        erased = {d for d in digests if connection.execute(statement, [d.hex()]).rowcount}
        if erased:  # a page split can leave copies of rows, which secure_delete misses
            connection.commit()
            connection.execute("vacuum")
        return erased


def _get_history_path(database: str) -> str:
    return get_side_path(database, "history")


def _limit_text(text: str) -> str:
    return replace_surrogates(text[:_MAX_TEXT_CHARACTERS])


@contextmanager
def _open_history(path: str) -> Iterator[sqlite3.Connection]:
    """Yield a write transaction in which the schema exists and no event has expired."""
    with open_side_file(path) as connection, connection:
        connection.execute("pragma secure_delete = on")
        connection.execute("begin immediate")
        if not read_format_version(connection, path, _APPLICATION_ID, _FORMAT_VERSION, "a history"):
            connection.execute(f"pragma application_id = {_APPLICATION_ID}")
            connection.execute(f"pragma user_version = {_FORMAT_VERSION}")
            connection.execute(f"create table events ({', '.join(Event._fields)})")
            for column in ("time", "digest"):
                connection.execute(f"create index events_{column} on events ({column})")
        expiry_time = time.time() - RETENTION_DAYS * 86_400
        connection.execute("delete from events where time < ?", [expiry_time])
        yield connection
