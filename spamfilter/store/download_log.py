"""Records which IMAP messages `train` has downloaded, in the file `DATABASE.downloads`.

It is only a cache: without it, everything is downloaded again. What was extracted from a message
is staged here until it is learned, so an interruption loses nothing, and a long download does not
hold the training database's write lock.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from spamfilter.fileio.paths import get_side_path
from spamfilter.store.connection import create_private_file, read_format_version
from spamfilter.store.side_file import open_side_file

_APPLICATION_ID, _FORMAT_VERSION = 0x494D4150, 1  # "IMAP"
_SCHEMA = f"""
begin immediate;
create table if not exists messages (
    account text, folder text, uid_validity integer, uid integer,
    role text, is_read integer, digest blob,
    primary key (account, folder, uid_validity, uid)
) without rowid;
create table if not exists staged (
    account text, folder text, uid_validity integer, uid integer, version text, content blob,
    primary key (account, folder, uid_validity, uid)
);
create table if not exists transfers (account text, time real, size integer);
pragma application_id = {_APPLICATION_ID};
pragma user_version = {_FORMAT_VERSION};
commit;
"""
_SECONDS_PER_DAY = 86_400

type MessageKey = tuple[str, int, int]  # folder, UIDVALIDITY, UID


class Outcome(NamedTuple):
    """The state of a message when it was last trained on."""

    role: str
    is_read: bool
    digest: bytes | None  # None if it was left out


class DownloadLog:
    """The rows of `account`. Each method that writes is one transaction."""

    def __init__(self, connection: sqlite3.Connection, account: str) -> None:
        self._connection, self._account = connection, account

    def read_outcomes(self) -> dict[MessageKey, Outcome]:
        query = "select * from messages where account = ?"
        rows = self._connection.execute(query, [self._account])
        return {row[1:4]: Outcome(*row[4:]) for row in rows}

    def read_staged_versions(self) -> dict[MessageKey, str]:
        query = "select folder, uid_validity, uid, version from staged where account = ?"
        return {row[:3]: row[3] for row in self._connection.execute(query, [self._account])}

    def read_staged_content(self, key: MessageKey) -> bytes | None:
        """Return None if a concurrent `train` or `forget` has removed it."""
        query = "select content from staged where (account, folder, uid_validity, uid) = (?,?,?,?)"
        row = self._connection.execute(query, (self._account, *key)).fetchone()
        return row[0] if row else None

    def stage_messages(self, messages: Iterable[tuple[MessageKey, str, bytes]], size: int) -> None:
        """Store (key, version, content) for `messages`, which took `size` bytes to download."""
        with self._connection.execute("begin immediate").connection as connection:
            connection.executemany(
                "insert or replace into staged values (?, ?, ?, ?, ?, ?)",
                ((self._account, *key, version, content) for key, version, content in messages),
            )
            row = (self._account, time.time(), size)
            connection.execute("insert into transfers values (?, ?, ?)", row)

    def count_recent_bytes(self) -> int:
        """Return the number of bytes that were downloaded in the last 24 hours."""
        query = "select total(size) from transfers where account = ? and time > ?"
        parameters = (self._account, time.time() - _SECONDS_PER_DAY)
        return int(self._connection.execute(query, parameters).fetchone()[0])

    def replace_outcomes(self, outcomes: Mapping[MessageKey, Outcome]) -> None:
        """Replace all outcomes with `outcomes`, and erase what was staged."""
        with self._connection.execute("begin immediate").connection as connection:
            for table in ("messages", "staged"):
                connection.execute(f"delete from {table} where account = ?", [self._account])
            connection.executemany(
                "insert into messages values (?, ?, ?, ?, ?, ?, ?)",
                ((self._account, *key, *outcome) for key, outcome in outcomes.items()),
            )
            expiry_time = time.time() - _SECONDS_PER_DAY
            connection.execute("delete from transfers where time < ?", [expiry_time])
        self._connection.execute("vacuum")


@contextmanager
def open_download_log(database: str, account: str) -> Iterator[DownloadLog]:
    create_private_file(_get_path(database))
    with _open_file(_get_path(database)) as connection:
        yield DownloadLog(connection, account)


def erase_downloads(database: str, digests: Iterable[bytes]) -> None:
    """Erase `digests` from the log of `database`, and all staged text, which is not searched."""
    if os.path.exists(path := _get_path(database)):
        with _open_file(path) as connection:
            connection.create_function("is_erased", 1, frozenset(digests).__contains__)
            # An empty digest is never a stored one, so the message counts as unlearned.
            connection.execute("update messages set digest = x'' where is_erased(digest)")
            connection.execute("delete from staged")
            connection.execute("vacuum")


@contextmanager
def _open_file(path: str) -> Iterator[sqlite3.Connection]:
    with open_side_file(path) as connection:
        connection.execute("pragma secure_delete = on")
        limits = (_APPLICATION_ID, _FORMAT_VERSION)
        if not read_format_version(connection, path, *limits, "a spamfilter download log"):
            connection.executescript(_SCHEMA)
        yield connection


def _get_path(database: str) -> str:
    return get_side_path(database, "downloads")
