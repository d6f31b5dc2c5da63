"""Moves mail so that the next run can recover from a crash at any point.

Each move is journaled before it starts. An unconfirmed one is later reconciled with the folders'
contents, so it is never mistaken for a user's move.
"""

from collections import defaultdict
from time import sleep, time

from spamfilter.delivery.sorting.account import Account, parse_uid_validity
from spamfilter.delivery.sorting.folder_diff import FolderDiff
from spamfilter.delivery.sorting.message_info import MessageInfo
from spamfilter.errors import SourceError
from spamfilter.labels import SPAM
from spamfilter.store.journal.account import Journal
from spamfilter.store.journal.records import MessageRecord, MessageState, Move

# A server may still be executing the last command of a disconnected client. The move is retried
# after a short delay, and dropped from the journal only after a long one.
_RETRY_DELAY_SECONDS = 5
_MOVE_TIMEOUT_SECONDS = 600


def move_with_journal(
    account: Account,
    journal: Journal,
    source: str,
    records: dict[str, MessageRecord],
    target: str,
    label: str,
) -> list[str]:
    """Move `records` from `source` to `target`, the folder for `label`. Return confirmed keys."""
    is_undo, now = target == account.inbox, time()
    moves = {
        key: Move(now, record.digest, source, key, target, is_undo, label=label)
        for key, record in records.items()
        if record.digest
    }
    if not moves:
        return []
    with journal.begin_transaction():
        journal.save_moves(moves.values())
    new_keys = account.move_messages(source, list(moves), target)
    with journal.begin_transaction():
        journal.delete_records(source, new_keys)
        for key, new_key in new_keys.items():
            record = MessageRecord(records[key].digest, records[key].arrival_time)
            journal.save_records(target, {new_key: record})
            journal.complete_move(moves[key], record.arrival_time)
    return list(new_keys)


def wait_for_unfinished_moves(journal: Journal) -> None:
    """Delay a retry, since repeating a copy that is still in progress duplicates the message."""
    if start_times := [move.time for move in journal.list_unfinished_moves()]:
        sleep(min(max(max(start_times) + _RETRY_DELAY_SECONDS - time(), 0), _RETRY_DELAY_SECONDS))


class MoveRecovery:
    """Reconciles unfinished moves from `source` to `target`, and excludes them from both diffs."""

    def __init__(self, journal: Journal, source: FolderDiff, target: FolderDiff) -> None:
        self._journal, self._source, self._target = journal, source, target
        self._completed: list[tuple[Move, int]] = []  # with arrival times
        self._reverted_by_user: list[tuple[Move, int]] = []
        self._abandoned: list[Move] = []
        self._copy_keys: dict[str, str] = {}  # key of an original that may remain -> key of copy
        self._move_by_key: dict[str, Move] = {}  # by the key of the original
        self._new_source_keys = defaultdict(list)  # by digest
        for key in source.added:
            self._new_source_keys[source.records[key].digest].append(key)
        folders = source.folder, target.folder
        moves = [m for m in journal.list_unfinished_moves() if (m.source, m.target) == folders]
        if moves and target.unreadable_keys:  # it may be a copy, which a retry would duplicate
            raise SourceError(
                "An interrupted move cannot be recovered while message "
                f"{target.unreadable_keys[0]} in {target.folder} is unreadable."
            )
        # Of two identical messages, the one missing from the source is the one that moved.
        for move in sorted(moves, key=lambda move: move.key in source.records):
            self._reconcile_move(move)

    def remove_originals(self, account: Account, dry_run: bool) -> None:
        """Remove copied messages from the source diff and, unless `dry_run`, from `account`."""
        if self._copy_keys and not dry_run:
            account.remove_originals(self._source.folder, self._copy_keys, self._target.folder)
        for key in self._copy_keys:
            self._source.remove_key(key)

    def list_moved_messages(self) -> list[tuple[Move, MessageInfo]]:
        """Return the messages that reached the target, with their keys in the source."""
        return [
            (self._move_by_key[key], self._target.infos[copy_key]._replace(key=key))
            for key, copy_key in self._copy_keys.items()
        ]

    def save_outcomes(self) -> None:
        for move, arrival_time in self._completed + self._reverted_by_user:
            self._journal.complete_move(move, arrival_time)
        for move, arrival_time in self._reverted_by_user:
            is_from_junk = move.source == self._journal.get_layout().get(SPAM)
            state = MessageState.JUNKED_BY_USER if is_from_junk else MessageState.RESCUED
            self._journal.save_history(move.digest, state, arrival_time)
        self._journal.delete_moves(self._abandoned)

    def _reconcile_move(self, move: Move) -> None:
        source, target = self._source, self._target
        removed = source.removed_by_digest[move.digest]
        new_keys = self._new_source_keys[move.digest]
        if copy_keys := target.added_by_digest.get(move.digest):
            original_key, copy_key = move.key, copy_keys.pop()
            self._completed.append((move, target.records[copy_key].arrival_time))
            if original_key not in source.records and removed:
                removed.pop()
            elif original_key not in source.records and new_keys:
                original_key = new_keys.pop()
            self._copy_keys[original_key], self._move_by_key[original_key] = copy_key, move
        elif move.key in source.records:
            if time() - move.time > _MOVE_TIMEOUT_SECONDS:
                self._abandoned.append(move)
        elif removed:  # it may still appear in the target
            self._completed.append((move, removed.pop().arrival_time))
        elif new_keys and parse_uid_validity(new_keys[-1]) == parse_uid_validity(move.key):
            self._reverted_by_user.append((move, source.records[new_keys.pop()].arrival_time))
        else:
            self._abandoned.append(move)
