"""Compares a folder's current messages with those recorded in the journal."""

import time
from collections import defaultdict
from collections.abc import Sequence

from spamfilter.delivery.sorting.account import Envelope
from spamfilter.delivery.sorting.message_info import MessageInfo, MessageReader
from spamfilter.store.journal.account import Journal
from spamfilter.store.journal.records import MessageRecord

# The server's clock may differ from the local one, and may even use the wrong time zone.
_MAX_CLOCK_SKEW_SECONDS = 24 * 3600


class FolderDiff:
    """The changes to `folder` since `journal` last recorded it.

    A UIDVALIDITY change replaces every key, but adds and removes nothing by digest. With
    `skips_old_mail`, the first scan does not download the old mail, which may span years.
    """

    def __init__(self, journal: Journal, folder: str, skips_old_mail: bool) -> None:
        self._skips_old_mail = skips_old_mail
        self.folder, self._journal, self._scan_time = folder, journal, time.time()
        first_scan_time = journal.get_first_scan_time(folder)
        self.is_first_scan = first_scan_time is None
        # Mail that arrived before this time is old, even if its key is new.
        self.cutoff_time = (first_scan_time or self._scan_time) - _MAX_CLOCK_SKEW_SECONDS
        self.records = journal.get_records(folder)
        self.added: dict[str, Envelope] = {}
        self.removed_keys: list[str] = []
        self.added_by_digest: dict[bytes, list[str]] = defaultdict(list)
        self.removed_by_digest: dict[bytes | None, list[MessageRecord]] = defaultdict(list)
        self._removed_old_times: set[int] = set()
        self.infos: dict[str, MessageInfo] = {}
        self.unreadable_keys: list[str] = []

    def compare_keys(self, keys: Sequence[str], reader: MessageReader) -> None:
        """Compute the diff against the current `keys`, reading new messages with `reader`."""
        account, current_keys = reader.account, set(keys)
        for key in [key for key in self.records if key not in current_keys]:
            self.removed_by_digest[self.records[key].digest].append(self.records[key])
            self.remove_key(key)
        self._removed_old_times = {record.arrival_time for record in self.removed_by_digest[None]}
        envelopes = account.fetch_envelopes(self.folder, [k for k in keys if k not in self.records])
        skip_old = self.is_first_scan and self._skips_old_mail
        skipped = {e.key for e in envelopes if skip_old and e.arrival_time < self.cutoff_time}
        self.infos = reader.read_infos(self.folder, [e for e in envelopes if e.key not in skipped])
        for envelope in envelopes:
            if (info := self.infos.get(envelope.key)) or envelope.key in skipped:
                self._add_message(envelope, info.digest if info else None)
        self.unreadable_keys = [key for key in keys if key not in self.records]
        if self.is_first_scan:  # once readable, old mail must not look as if it was just moved here
            by_key = {envelope.key: envelope for envelope in envelopes}
            for key in self.unreadable_keys:
                self._add_message(by_key.get(key) or Envelope(key, 0, 0, frozenset()), None)

    def remove_key(self, key: str) -> None:
        if self.records.pop(key, None):
            self.removed_keys.append(key)
            self.added.pop(key, None)

    def has_lost(self, digest: bytes, arrival_time: int) -> bool:
        """Return whether a message left. One that was never downloaded matches by arrival time."""
        is_old = arrival_time < self.cutoff_time and arrival_time in self._removed_old_times
        return is_old or bool(self.removed_by_digest.get(digest))

    def get_digests(self) -> set[bytes | None]:
        return {record.digest for record in self.records.values()}

    def save_changes(self) -> None:
        self._journal.delete_records(self.folder, self.removed_keys)
        self._journal.save_records(self.folder, {key: self.records[key] for key in self.added})
        if self.is_first_scan:
            self._journal.save_first_scan_time(self.folder, self._scan_time)

    def _add_message(self, envelope: Envelope, digest: bytes | None) -> None:
        record = MessageRecord(digest, envelope.arrival_time)
        if digest and (removed := self.removed_by_digest.get(digest)):  # only its key changed
            record = removed.pop()._replace(arrival_time=envelope.arrival_time)
        elif digest:
            self.added_by_digest[digest].append(envelope.key)
        self.added[envelope.key], self.records[envelope.key] = envelope, record


def compute_diffs(reader: MessageReader, inbox: FolderDiff, others: Sequence[FolderDiff]) -> None:
    """Fill in the new diffs `inbox` and `others` from consistent listings of `reader.account`."""
    account = reader.account
    inbox_keys = account.list_keys(inbox.folder)
    listings = [(diff, account.list_keys(diff.folder)) for diff in others]
    if any(key not in diff.records for diff, keys in listings for key in keys):
        # List the inbox again, so that a message moved concurrently is not in two listings.
        earlier_keys, later_keys = set(inbox_keys), account.list_keys(inbox.folder)
        # Disjoint listings mean that UIDVALIDITY changed, not that messages were removed.
        inbox_keys = [key for key in later_keys if key in earlier_keys] or later_keys
    for diff, keys in [(inbox, inbox_keys), *listings]:
        diff.compare_keys(keys, reader)
