"""Learns whom the user writes to from an account's Sent folders. No text is stored."""

import time

from spamfilter.delivery.sorting.account import Account
from spamfilter.features.extraction import extract_digests_and_fields
from spamfilter.senders.address_book import SentMessage
from spamfilter.store.connection import is_locked
from spamfilter.store.journal.account import Journal
from spamfilter.store.training_database import open_for_writing

# `train` reads older mail. These limit the download when a folder has no checkpoint.
_MAX_AGE_SECONDS = 30 * 86_400
_MAX_MESSAGES = 500


def learn_sent_mail(
    database: str, account: Account, journal: Journal, dry_run: bool
) -> list[SentMessage]:
    """Store the mail sent since the last call, and return what could not be stored yet."""
    messages, checkpoints = [], {}
    for folder in account.list_sent_folders():
        old_checkpoint, checkpoint = journal.get_cursor(folder), account.get_checkpoint(folder)
        if checkpoint and checkpoint != old_checkpoint:
            checkpoints[folder] = checkpoint
            messages += _read_sent_messages(account, folder, old_checkpoint)
    if messages:
        if dry_run or is_locked(database):
            return messages
        with open_for_writing(database) as training_database:
            training_database.senders.add_sent_messages(messages, is_undoable=False)
    with journal.begin_transaction():
        journal.save_cursors(checkpoints)
    return []


def _read_sent_messages(account: Account, folder: str, checkpoint: str | None) -> list[SentMessage]:
    envelopes = account.list_added_since(folder, checkpoint)
    if checkpoint is None:
        recent = [e for e in envelopes if e.arrival_time > time.time() - _MAX_AGE_SECONDS]
        envelopes = recent[-_MAX_MESSAGES:]
    messages = []
    for chunk in account.read_messages(folder, [e for e in envelopes if "\\draft" not in e.flags]):
        contents = [d.content for d in chunk.read() if isinstance(d.content, bytes)]
        extracted = extract_digests_and_fields(contents)
        for content, (digest, fields) in zip(contents, extracted, strict=True):
            if fields.envelope:
                messages.append(SentMessage.from_content(digest, content, fields))
    return messages
