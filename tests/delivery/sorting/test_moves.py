"""Which messages `sort` moves, and its options."""

import os
import signal
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest
from delivery.sorting.accounts import UNSURE_MESSAGE

OLD_ARRIVAL_TIME = int(time.time()) - 400 * 86_400


def test_only_new_unread_unflagged_spam_is_moved(cli, run_sort, account, spam, ham):
    account.deliver_messages(spam[0])
    account.deliver_messages(spam[1], arrival_time=OLD_ARRIVAL_TIME)
    assert "first run" in cli("sort", account.location).stderr
    account.deliver_messages(spam[2], spam[3], ham[0], UNSURE_MESSAGE)
    for message, flag in zip(spam[4:8], "SFRT", strict=True):
        account.deliver_messages(message, flags=flag)
    account.deliver_messages(spam[8], arrival_time=OLD_ARRIVAL_TIME)  # restored from an archive
    assert cli.read_records("classify", "-", input=UNSURE_MESSAGE)[0]["verdict"] == "unsure"
    before = account.list_all_entries()
    assert run_sort(account) == ["junk"] * 2
    assert account.list_messages("Junk") == spam[2:4]
    assert account.list_all_entries() == before
    assert run_sort(account) == []


def test_all_moves_old_and_read_spam_after_confirmation(cli, account, spam, ham):
    account.deliver_messages(spam[0], ham[0], arrival_time=OLD_ARRIVAL_TIME)
    for message, flag in zip(spam[1:4], "SFR", strict=True):
        account.deliver_messages(message, flags=flag)
    before = account.list_all_entries()
    assert "--yes" in cli("sort", account.location, "--all", input="", status=1).stderr
    declined = cli("sort", account.location, "--all", input="n\n")
    assert declined.stdout.count("moved to Junk") == 2
    assert "Move 2 messages" in declined.stderr
    cli("sort", account.location)
    assert account.list_messages("Junk") == []
    assert "2 messages moved" in cli("sort", account.location, "--all", input="y\n").stderr
    assert account.list_messages("Junk") == spam[:2]
    assert account.list_all_entries() == before


def test_all_reclassifies_after_the_model_changes(cli, run_sort, maildir, corpora, ham):
    maildir.deliver_messages(ham[0])
    assert run_sort(maildir, "--all", "--yes") == []
    cli("train", "--spam", corpora / "Inbox.mbox", "--ham", corpora / "Junk.mbox")
    assert run_sort(maildir) == []
    assert run_sort(maildir, "--all", "--yes") == ["junk"]


def test_dry_run_changes_nothing(cli, run_sort, count_learned, account, spam, ham):
    account.deliver_messages(spam[0], ham[0])
    assert run_sort(account, "--all", "--dry-run") == ["junk"]
    assert not list(cli.database.parent.glob("*.journal*"))
    run_sort(account)
    account.deliver_messages(spam[1])
    account.move_message(ham[0], "INBOX", "Junk")
    inbox = account.list_entries("INBOX")
    assert run_sort(account, "--dry-run") == ["learn spam", "junk"]
    assert (account.list_entries("INBOX"), count_learned()) == (inbox, {})
    assert run_sort(account) == ["learn spam", "junk"]


def test_put_back_permanently_undoes_the_moves_of_a_period(
    cli, run_sort, count_learned, account, spam
):
    run_sort(account)
    timestamps = []
    for message in spam[:3]:
        timestamps.append(datetime.now().isoformat())
        account.deliver_messages(message)
        run_sort(account)
    account.deliver_messages(spam[3], folder="Junk")
    before = account.list_all_entries()
    period = ("--since", timestamps[1], "--until", timestamps[2])
    assert run_sort(account, "--journal", *period) == ["junk"]
    assert run_sort(account, "--put-back", *period, "--dry-run") == ["put back"]
    assert account.list_messages("INBOX") == []
    assert run_sort(account, "--put-back", *period) == ["put back"]
    assert account.list_messages("INBOX") == [spam[1]]
    assert run_sort(account, "--put-back", "--since", "1h") == ["put back"] * 2
    assert run_sort(account, "--all", "--yes") == []
    assert account.list_messages("INBOX") == spam[:3]
    assert (account.list_all_entries(), count_learned()) == (before, {})
    assert run_sort(account, "--journal") == ["junk"] * 3 + ["put back"] * 3


def test_watch_sorts_and_learns_until_sigterm(run_sort, start_sort, count_learned, account, spam):
    run_sort(account)
    process = start_sort(account, "--watch")
    for count in (1, 2):
        account.deliver_messages(spam[count - 1])
        assert process.stdout.readline().startswith(b"Moved to Junk")
        assert account.list_messages("Junk") == spam[:count]
    account.move_message(spam[0], "Junk", "INBOX")
    assert process.stdout.readline().startswith(b"Learned as good mail")
    assert run_sort(account, "--put-back", "--since", "1d") == ["put back"]
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert (account.list_messages("INBOX"), count_learned()) == (spam[:2], {"ham": 1})


def test_journal_is_private_and_contains_no_message_text(cli, maildir, spam):
    maildir.deliver_messages(spam[0])
    (moved,) = cli.read_records("sort", maildir.location, "--all", "--yes")
    journal = cli.database.with_name("test.db.journal")
    assert journal.stat().st_mode & 0o777 == 0o600
    assert moved["key"].encode() in journal.read_bytes()
    assert moved["subject"][:12].encode() not in journal.read_bytes()
    assert moved["sender"][:12].encode() not in journal.read_bytes()


def test_newer_or_corrupt_journal_stops_sorting(cli, maildir, spam):
    cli("sort", maildir.location)
    maildir.deliver_messages(spam[0])
    journal = cli.database.with_name("test.db.journal")
    with closing(sqlite3.connect(journal)) as connection:
        connection.execute("pragma user_version = 99")
    assert "newer" in cli("sort", maildir.location, status=1).stderr
    journal.write_bytes(b"not a database, and long enough to show it" * 9)
    assert "corrupt" in cli("sort", maildir.location, status=1).stderr
    assert maildir.list_messages("Junk") == []


def test_control_characters_are_removed_from_output(cli, maildir, spam):
    maildir.deliver_messages(
        spam[0].replace(b"Subject: ", b"Subject: =?utf-8?q?=1B]0;x=07=C2=9B?= ", 1)
    )
    output = cli("sort", maildir.location, "--all", "--yes").output
    assert "]0;x" in output
    assert output.replace("\n", "").isprintable()


def test_missing_model_is_an_error(cli, maildir):
    os.remove(cli.database)
    assert "spamfilter train" in cli("sort", maildir.location, status=1).stderr


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [
        ("--put-back", "--since"),
        ("--since 2d", "--put-back"),
        ("--put-back --since soon", "not a time"),
        ("--put-back --since 2d --all", "cannot be used"),
        ("--watch --dry-run", "cannot be used"),
    ],
)
def test_invalid_option_combinations_are_rejected(cli, maildir, options, expected_error):
    assert expected_error in cli("sort", maildir.location, *options.split(), status=2).stderr
