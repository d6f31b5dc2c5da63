"""Reads and restores the part of the sort journal that an export includes."""

from typing import Any, NamedTuple

from spamfilter.store.connection import create_private_file
from spamfilter.store.journal.account import Journal, get_journal_path, query_journal
from spamfilter.store.journal.records import MessageHistory, MessageState, Move
from spamfilter.store.journal.schema import IMPORTED_PREFIX, TABLES
from spamfilter.store.side_file import open_side_file


class JournalBackup(NamedTuple):
    """The part of a journal that is valid on any machine. Each row starts with its account."""

    moves: list[tuple[str, Move]]
    histories: list[tuple[str, bytes, MessageHistory]]


def read_journal_backup(database: str) -> JournalBackup:
    """Return the moves in the journal of `database`, and the states that moves have caused."""

    def select_rows(table: str, condition: str = "true", *values: object) -> list[Any]:
        columns = ", ".join(TABLES[table][0])
        query = f"select name, {columns} from {table} join accounts on id = account"
        rows = query_journal(database, f"{query} where {condition}", *values)
        # An account's own row is newer than the one imported for it, so it comes last.
        rows.sort(key=lambda row: not row[0].startswith(IMPORTED_PREFIX))
        return [(name.removeprefix(IMPORTED_PREFIX), *row) for name, *row in rows]

    unmoved_states = MessageState.RECEIVED, MessageState.JUNKED_BY_OTHER_FILTER
    tracks = select_rows("tracks", "standing not in (?, ?)", *unmoved_states)
    return JournalBackup(
        [(account, Move(*row)) for account, *row in select_rows("moves")],
        [(name, d, MessageHistory(MessageState(state), time)) for name, d, state, time in tracks],
    )


def import_journal(database: str, backup: JournalBackup) -> None:
    """Add the rows of `backup` that the journal of `database` lacks."""
    stored = read_journal_backup(database) if any(backup) else backup
    stored_moves = {(move.digest, move.time) for _, move in stored.moves}
    stored_digests = {(account, digest) for account, digest, _ in stored.histories}
    for account in sorted({row[0] for rows in backup for row in rows}):
        create_private_file(path := get_journal_path(database))
        with open_side_file(path) as connection:
            journal = Journal(connection, path, IMPORTED_PREFIX + account)
            with journal.begin_transaction():
                moves = (move for name, move in backup.moves if name == account)
                journal.save_moves(m for m in moves if (m.digest, m.time) not in stored_moves)
                for name, digest, history in backup.histories:
                    if name == account and (account, digest) not in stored_digests:
                        journal.save_history(digest, *history)
