"""Brings the journal up to date with the folders, and derives labels from their changes."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from spamfilter.delivery.sorting import user_moves
from spamfilter.delivery.sorting.account import JunkActivity
from spamfilter.delivery.sorting.folder_diff import FolderDiff, compute_diffs
from spamfilter.delivery.sorting.message_info import MessageInfo, MessageReader
from spamfilter.delivery.sorting.move_recovery import MoveRecovery
from spamfilter.labels import HAM, SPAM, UNSURE
from spamfilter.store.journal.account import Journal
from spamfilter.store.journal.records import MessageState, Move


class FolderScan(NamedTuple):
    diffs: dict[str, FolderDiff]  # by folder
    recovered_moves: list[tuple[Move, MessageInfo]]


def scan_folders(
    reader: MessageReader,
    journal: Journal,
    folders: Mapping[str, str],
    extra_folders: Collection[str],
    dry_run: bool,
) -> FolderScan:
    """Update `journal` in one transaction from `folders`, by label, and from `extra_folders`."""
    account, warn = reader.account, reader.spamfilter.observer.warn
    routes = sorted({(move.source, move.target) for move in journal.list_unfinished_moves()})
    names = [*folders.values(), *extra_folders, *(folder for route in routes for folder in route)]
    diffs = {
        name: FolderDiff(journal, name, skips_old_mail=name != folders[SPAM])
        for name in dict.fromkeys(names)
    }
    inbox, junk, *others = diffs.values()
    filed = {label: diffs[name] for label, name in folders.items() if label not in (HAM, SPAM)}
    junk_checkpoint = account.get_checkpoint(junk.folder)
    compute_diffs(reader, inbox, [junk, *others])
    recoveries = []
    for source, target in routes:
        recoveries.append(MoveRecovery(journal, diffs[source], diffs[target]))
        recoveries[-1].remove_originals(account, dry_run)
    rescued_keys = _find_possible_rescues(reader, journal, inbox, junk, junk_checkpoint)

    # Other folders matter only for messages that enter these and later leave them.
    suspect = [junk, filed[UNSURE]] if UNSURE in filed else [junk]
    is_changed = any(diff.added or diff.removed_keys for diff in suspect)
    checkpoints = account.get_checkpoints() if is_changed else {}
    archived = [
        entry
        for diff in suspect
        for entry in user_moves.find_archived_messages(
            reader, journal, diff, diffs.values(), checkpoints
        )
    ]
    with journal.begin_transaction():
        for recovery in recoveries:
            recovery.save_outcomes()
        for pending, arrival_time in archived:
            journal.queue_label(pending, arrival_time)
        user_moves.record_inbox_additions(journal, inbox, junk, filed.values())
        user_moves.record_junk_additions(journal, inbox, junk, filed.values())
        for label, target_diff in filed.items():
            if label != UNSURE:
                sources = [diff for diff in diffs.values() if diff is not target_diff]
                user_moves.record_class_additions(journal, target_diff, label, sources, warn)
        for digest, arrival_time, *_ in map(inbox.records.__getitem__, rescued_keys):
            if digest and journal.get_state(digest) is MessageState.RECEIVED:
                journal.save_history(digest, MessageState.POSSIBLY_RESCUED, arrival_time)
        journal.save_checkpoints(checkpoints)
        journal.save_cursors({junk.folder: junk_checkpoint})
        for diff in diffs.values():
            diff.save_changes()
    return FolderScan(diffs, [entry for r in recoveries for entry in r.list_moved_messages()])


def _find_possible_rescues(
    reader: MessageReader,
    journal: Journal,
    inbox: FolderDiff,
    junk: FolderDiff,
    checkpoint: str | None,
) -> set[str]:
    """Return the keys of new mail that may have entered and left Junk since the last scan."""
    old_checkpoint = journal.get_cursor(junk.folder)
    if not (checkpoint and old_checkpoint) or checkpoint == old_checkpoint:
        return set()
    new_keys = {
        key
        for digest, keys in inbox.added_by_digest.items()
        if not journal.get_state(digest)
        for key in keys
        if key in inbox.records
    }
    activity = JunkActivity(
        junk.folder,
        old_checkpoint,
        checkpoint,
        junk_keys={*junk.records, *junk.removed_keys},
        has_known_change=bool(junk.added or junk.removed_keys),
        arrival_times={key: record.arrival_time for key, record in inbox.records.items()},
        new_keys=new_keys,
    )
    return reader.account.find_possible_rescues(activity)
