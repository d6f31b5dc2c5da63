"""Distinguishes the user's moves from deliveries, copies and other filters' moves.

A wrong label does more harm than a missing one, so an ambiguous change yields no label.
"""

from collections.abc import Collection, Iterator

from spamfilter.delivery.sorting.account import Envelope
from spamfilter.delivery.sorting.folder_diff import FolderDiff
from spamfilter.delivery.sorting.message_info import MessageReader
from spamfilter.labels import HAM, SPAM
from spamfilter.progress import Warn
from spamfilter.store.journal.account import Journal
from spamfilter.store.journal.records import MessageHistory, MessageState, PendingLabel

# More moves than this from Junk to one folder, other than the inbox, are a bulk cleanup.
_MAX_FILED_MESSAGES = 20


def record_inbox_additions(
    journal: Journal, inbox: FolderDiff, junk: FolderDiff, filed: Collection[FolderDiff]
) -> None:
    """Mark new mail in `inbox` for a verdict, and label mail from `junk` or `filed` as ham."""
    junk_digests = junk.get_digests() if inbox.added_by_digest else set()
    for digest, envelope, history in _iter_additions(journal, inbox):
        key, arrival_time = envelope.key, envelope.arrival_time
        state = history.state if history else None
        # A move preserves the arrival time. A second delivery of the message has a new one.
        is_same_copy = history is not None and history.arrival_time == arrival_time
        is_rescue = (state and state.is_junked) and (
            junk.removed_by_digest.get(digest) or (is_same_copy and digest not in junk_digests)
        )
        if is_rescue or any(diff.has_lost(digest, arrival_time) for diff in filed):
            journal.queue_label(PendingLabel(digest, HAM, inbox.folder, key), arrival_time)
        elif state is MessageState.FILED_BY_SORT and is_same_copy:
            journal.save_history(digest, MessageState.RESCUED, arrival_time)
        elif state in (None, MessageState.RECEIVED, MessageState.FILED_BY_SORT):
            if state is not MessageState.FILED_BY_SORT:
                journal.save_history(digest, MessageState.RECEIVED, arrival_time)
            if not (inbox.is_first_scan or is_same_copy or arrival_time < inbox.cutoff_time):
                inbox.records[key] = inbox.records[key]._replace(needs_verdict=True)


def record_junk_additions(
    journal: Journal, inbox: FolderDiff, junk: FolderDiff, filed: Collection[FolderDiff]
) -> None:
    """Label as spam each message that the user moved to `junk`, from whichever folder."""
    for digest, envelope, history, is_moved in _iter_arrivals(journal, junk, [inbox, *filed]):
        is_user_move = is_moved and not (history and history.state.is_junked)
        # A mail client's rule acts on the header that `filter` wrote, before the user reads it.
        is_rule_move = (
            junk.infos[envelope.key].has_spam_verdict
            and not envelope.is_read
            and not (history and history.state is MessageState.RESCUED)
        )
        arrival_time = envelope.arrival_time
        if is_user_move and not (junk.is_first_scan or is_rule_move):
            journal.queue_label(PendingLabel(digest, SPAM, junk.folder, envelope.key), arrival_time)
        elif not history or (is_user_move and is_rule_move):
            journal.save_history(digest, MessageState.JUNKED_BY_OTHER_FILTER, arrival_time)


def record_class_additions(
    journal: Journal,
    target: FolderDiff,
    label: str,
    sources: Collection[FolderDiff],
    warn: Warn,
) -> None:
    """Give `label` to each message that the user moved to `target`, the folder of that class."""
    moves, from_junk = list[tuple[bytes, Envelope]](), list[tuple[bytes, Envelope]]()
    for digest, envelope, history, is_moved in _iter_arrivals(journal, target, sources):
        if is_moved and (not target.is_first_scan or _has_left(sources, digest, envelope)):
            is_junked = history and history.state.is_junked
            (from_junk if is_junked else moves).append((digest, envelope))
    if _is_bulk_cleanup(len(from_junk), "Junk", target.folder, warn):
        from_junk.clear()
    for digest, envelope in moves + from_junk:
        pending = PendingLabel(digest, label, target.folder, envelope.key)
        journal.queue_label(pending, envelope.arrival_time)


def find_archived_messages(
    reader: MessageReader,
    journal: Journal,
    source: FolderDiff,
    tracked: Collection[FolderDiff],
    checkpoints: dict[str, str],
) -> list[tuple[PendingLabel, int]]:
    """Return (ham label, arrival time) for each move from `source` to a folder of `checkpoints`.

    Moves to the `tracked` folders are detected from their own diffs.
    """
    removed = {
        digest: records
        for digest, records in source.removed_by_digest.items()
        if digest and records and not any(diff.added_by_digest.get(digest) for diff in tracked)
    }
    removed_times = {record.arrival_time for records in removed.values() for record in records}
    was_emptied = source.records.keys() <= source.added.keys()
    old_checkpoints, warn = journal.get_checkpoints(), reader.spamfilter.observer.warn
    tracked_folders = {diff.folder for diff in tracked}
    archived = []
    for folder, checkpoint in checkpoints.items() if removed else ():
        old_checkpoint = old_checkpoints.get(folder)
        may_be_renamed_source = was_emptied and old_checkpoint is None
        if folder in tracked_folders or may_be_renamed_source or checkpoint == old_checkpoint:
            continue
        added = reader.account.list_added_since(folder, old_checkpoint)
        candidates = {e.key: e for e in added if e.arrival_time in removed_times}
        matches = [
            (PendingLabel(info.digest, HAM, folder, key), candidates[key].arrival_time)
            for key, info in reader.read_infos(folder, list(candidates.values())).items()
            if info.digest in removed
        ]
        if not _is_bulk_cleanup(len(matches), source.folder.lstrip("."), folder, warn):
            archived += matches
    return archived


def _is_bulk_cleanup(move_count: int, source: str, target: str, warn: Warn) -> bool:
    if is_bulk := move_count > _MAX_FILED_MESSAGES:
        warn(f"{move_count} messages were moved from {source} to {target}; none is learned.")
    return is_bulk


def _has_left(sources: Collection[FolderDiff], digest: bytes, envelope: Envelope) -> bool:
    return any(source.has_lost(digest, envelope.arrival_time) for source in sources)


def _iter_arrivals(
    journal: Journal, target: FolderDiff, sources: Collection[FolderDiff]
) -> Iterator[tuple[bytes, Envelope, MessageHistory | None, bool]]:
    """Yield each addition to `target`, and whether it was moved there, not delivered or copied."""
    remaining = {d for s in sources for d in s.get_digests()} if target.added_by_digest else set()
    for digest, envelope, history in _iter_additions(journal, target):
        has_left = _has_left(sources, digest, envelope)
        if history:
            left_earlier = history.arrival_time == envelope.arrival_time and digest not in remaining
            is_moved = has_left or left_earlier
        else:
            # A filter moves mail on delivery, so old mail must have come from another folder.
            is_old = envelope.arrival_time < target.cutoff_time
            is_moved = (has_left or (is_old and envelope.is_read)) and not journal.has_move(digest)
        yield digest, envelope, history, is_moved


def _iter_additions(
    journal: Journal, diff: FolderDiff
) -> Iterator[tuple[bytes, Envelope, MessageHistory | None]]:
    for digest, keys in diff.added_by_digest.items():
        history = journal.get_history(digest)
        yield from ((digest, diff.added[key], history) for key in keys if key in diff.added)
