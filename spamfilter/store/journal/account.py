"""Opens the sort journal, and reads and writes the rows of one account."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from spamfilter.fileio.paths import get_side_path
from spamfilter.labels import HAM, SPAM
from spamfilter.store.connection import create_private_file
from spamfilter.store.journal.records import (
    MessageHistory,
    MessageRecord,
    MessageState,
    Move,
    PendingLabel,
)
from spamfilter.store.journal.schema import (
    FORMAT_VERSION,
    IMPORTED_PREFIX,
    TABLES,
    migrate_schema,
    read_version,
)
from spamfilter.store.side_file import open_side_file


class Journal:
    """The rows of `account` in the journal at `path`. It creates or upgrades the schema."""

    def __init__(self, connection: sqlite3.Connection, path: str, account: str) -> None:
        self._connection = connection
        with self.begin_transaction():
            migrate_schema(connection, path)
            connection.execute("insert or ignore into accounts (name) values (?)", [account])
            cursor = connection.execute("select id from accounts where name = ?", [account])
            self.account_id: int = cursor.fetchone()[0]
        self._imported_name = IMPORTED_PREFIX + account

    def begin_transaction(self) -> sqlite3.Connection:
        """Lock for a `with` block at once, since upgrading a read lock fails instead of waiting."""
        return self._connection.execute("begin immediate").connection

    def get_first_scan_time(self, folder: str) -> float | None:
        return next((time for _, time in self._select_rows("surveys", "folder = ?", folder)), None)

    def save_first_scan_time(self, folder: str, time: float) -> None:
        self._upsert_rows("surveys", [(folder, time)])

    def get_records(self, folder: str) -> dict[str, MessageRecord]:
        rows = self._select_rows("sightings", "folder = ?", folder)
        return {row[1]: MessageRecord(*row[2:]) for row in rows}

    def save_records(self, folder: str, records: Mapping[str, MessageRecord]) -> None:
        self._upsert_rows("sightings", ((folder, key, *record) for key, record in records.items()))

    def delete_records(self, folder: str, keys: Iterable[str]) -> None:
        self._delete_rows("sightings", ((folder, key) for key in keys))

    def get_history(self, digest: bytes) -> MessageHistory | None:
        rows = self._select_rows("tracks", "digest = ?", digest)
        return next((MessageHistory(MessageState(state), time) for _, state, time in rows), None)

    def get_state(self, digest: bytes) -> MessageState | None:
        return history.state if (history := self.get_history(digest)) else None

    def save_history(self, digest: bytes, state: MessageState, arrival_time: int) -> None:
        self._upsert_rows("tracks", [(digest, state, arrival_time)])

    def list_moves(self, since: float, until: float) -> list[Move]:
        """Return the completed moves, including imported ones that may be this account's."""
        rows = self._connection.execute(
            f"select {', '.join(TABLES['moves'][0])} from moves"
            f" where account in ({self.account_id}{self._format_imported_ids()})"
            " and is_done and time >= ? and time < ? order by time",
            [since, until],
        )
        return [Move(*row) for row in rows]

    def is_moved_by_sort(self, digest: bytes) -> bool:
        """Return whether `sort` made the last known move of `digest`, which it once moved."""
        if (state := self.get_state(digest)) not in (None, MessageState.JUNKED_BY_OTHER_FILTER):
            return bool(state and state.is_moved_by_sort)
        # This machine only found it in Junk, so its history is the imported one.
        rows = self._connection.execute(
            "select standing from tracks"
            f" where digest = ? and account in (null{self._format_imported_ids()})",
            [digest],
        )
        return {MessageState(state).is_moved_by_sort for (state,) in rows} == {True}

    def list_unfinished_moves(self) -> list[Move]:
        return [Move(*row) for row in self._select_rows("moves", "not is_done")]

    def save_moves(self, moves: Iterable[Move]) -> None:
        self._upsert_rows("moves", moves)

    def complete_move(self, move: Move, arrival_time: int) -> None:
        self.save_moves([move._replace(is_done=True)])
        states = {HAM: MessageState.RESCUED, SPAM: MessageState.JUNKED_BY_SORT}
        state = states.get(move.label, MessageState.FILED_BY_SORT)
        self.save_history(move.digest, state, arrival_time)

    def delete_moves(self, moves: Iterable[Move]) -> None:
        self._delete_rows("moves", ((move.source, move.key) for move in moves))

    def has_move(self, digest: bytes) -> bool:
        """Return whether `digest` was moved in any account, since inboxes may share Junk."""
        return any(self._connection.execute("select 1 from moves where digest = ?", [digest]))

    def is_rescued_in_other_account(self, digest: bytes, arrival_time: int) -> bool:
        """Return whether `digest` left Junk in another account, such as a since renamed Maildir.

        A message last recorded in Junk there is the same copy if it has the same `arrival_time`.
        """
        rows = self._connection.execute(
            "select 1 from tracks where account in (select id from accounts where id != ?)"
            " and digest = ? and (standing = ? or (standing != ? and arrival = ?))",
            [self.account_id, digest, MessageState.RESCUED, MessageState.RECEIVED, arrival_time],
        )
        return any(rows)

    def list_pending_labels(self) -> list[PendingLabel]:
        return [PendingLabel(*row) for row in self._select_rows("lessons")]

    def queue_label(self, pending: PendingLabel, arrival_time: int) -> None:
        """Store `pending` for training, and record the user's move in the message's history."""
        self.save_user_label(pending.digest, pending.label, arrival_time)
        self._upsert_rows("lessons", [pending])

    def save_user_label(self, digest: bytes, label: str, arrival_time: int) -> None:
        state = MessageState.JUNKED_BY_USER if label == SPAM else MessageState.RESCUED
        self.save_history(digest, state, arrival_time)

    def delete_pending_labels(self, labels: Iterable[PendingLabel]) -> None:
        self._delete_rows("lessons", ((pending.digest,) for pending in labels))

    def get_checkpoints(self) -> dict[str, str]:
        return dict(self._select_rows("marks"))

    def save_checkpoints(self, checkpoints: Mapping[str, str]) -> None:
        self._upsert_rows("marks", checkpoints.items())

    def get_cursor(self, folder: str) -> str | None:
        return next((mark for _, mark in self._select_rows("cursors", "folder = ?", folder)), None)

    def save_cursors(self, checkpoints: Mapping[str, str | None]) -> None:
        self._upsert_rows("cursors", checkpoints.items())

    def get_layout(self) -> dict[str, str]:
        return dict(self._select_rows("layouts"))

    def save_layout(self, location: str, folders: Mapping[str, str]) -> None:
        """Record `location`, and `folders` by label. Old labels stay unless a folder is reused."""
        statement = "update accounts set location = ?1 where id = ?2 and location is not ?1"
        self._connection.execute(statement, [location, self.account_id])
        old = self.get_layout()
        if not folders.items() <= old.items():
            self._delete_rows("layouts", ((x,) for x in old if old[x] in folders.values()))
            self._upsert_rows("layouts", folders.items())

    def _format_imported_ids(self) -> str:
        """Return ", ID" for the imported account of this name or, as paths change, for each one."""
        query = "select name, id from accounts where name like ?"
        ids = dict(self._connection.execute(query, [f"{IMPORTED_PREFIX}%"]))
        names = [self._imported_name] if self._imported_name in ids else ids
        return "".join(f", {ids[name]}" for name in names)

    def _select_rows(self, table: str, condition: str = "true", *values: object) -> list[Any]:
        columns = ", ".join(TABLES[table][0])
        query = f"select {columns} from {table} where account = ? and {condition}"
        return self._connection.execute(query, [self.account_id, *values]).fetchall()

    def _upsert_rows(self, table: str, rows: Iterable[tuple[object, ...]]) -> None:
        placeholders = ", ?" * len(TABLES[table][0])
        query = f"insert or replace into {table} values ({self.account_id}{placeholders})"
        self._connection.executemany(query, rows)

    def _delete_rows(self, table: str, keys: Iterable[tuple[object, ...]]) -> None:
        conditions = "".join(f" and {column} = ?" for column in TABLES[table][1])
        query = f"delete from {table} where account = {self.account_id}{conditions}"
        self._connection.executemany(query, keys)


@contextmanager
def open_journal(database: str, account: str) -> Iterator[Journal]:
    """Yield the journal of `account` beside `database`, after waiting for its exclusive lock."""
    import fcntl  # POSIX only, and training imports this module too

    path = get_journal_path(database)
    create_private_file(path)
    with open_side_file(path) as connection:
        journal = Journal(connection, path, account)
        create_private_file(lock_path := f"{path}.lock{journal.account_id}")
        # Unlike a POSIX record lock, this excludes threads too. It ends with the process.
        with open(lock_path, "r+b") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            yield journal


@contextmanager
def open_journal_copy(database: str, account: str) -> Iterator[Journal]:
    """Yield an in-memory copy of the journal of `account`, whose changes are discarded."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        if os.path.exists(path := get_journal_path(database)):
            with open_side_file(path) as connection:
                if read_version(connection, path):
                    connection.backup(copy)
        yield Journal(copy, path, account)


def query_journal(database: str, query: str, *values: object) -> list[Any]:
    """Return the rows of `query`. A journal that does not exist has none."""
    if not os.path.exists(path := get_journal_path(database)):
        return []
    with open_side_file(path) as connection:
        if read_version(connection, path) == FORMAT_VERSION:
            return connection.execute(query, values).fetchall()
    with open_journal_copy(database, "") as journal:  # a reader does not upgrade the file
        return journal._connection.execute(query, values).fetchall()


def get_journal_path(database: str) -> str:
    return get_side_path(database, "journal")
