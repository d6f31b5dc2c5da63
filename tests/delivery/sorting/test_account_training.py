"""`train imaps://USER@HOST`, which learns a whole account."""

import json
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from delivery.sorting import providers

from spamfilter.store.training_database import open_for_reading

SENT = b"From: ann@example.com\nTo: bob@example.org\nSubject: Lunch\n\nMeet at the quayside?\n"
_DAY = 86_400


@pytest.fixture
def cli(cli):
    """The command line, on an empty database."""
    cli.database = cli.database.with_name("empty.db")
    return cli


@pytest.fixture
def filled(imap, sample):
    """An account with one message a day. The lists of `sample` run from new to old."""
    for folder in ("Sent", "Drafts"):
        imap.client.create_folder(folder)
    contents = {"INBOX": sample["Inbox"][:20], "Archive": sample["Inbox"][20:30], "Sent": [SENT]}
    contents |= {"Junk": sample["Junk"][:15], "Trash": sample["Junk"][15:17], "Drafts": [SENT]}
    for folder, messages in contents.items():
        for age, message in enumerate(messages, 20 * (folder == "Archive")):
            arrival_time = int(time.time()) // _DAY * _DAY - age * _DAY
            imap.deliver_messages(message, folder=folder, flags="S", arrival_time=arrival_time)
    return imap


def train_account(cli, account, *options, status=0):
    return json.loads(
        cli("train", account.location, *options, "--format", "jsonl", status=status).stdout
    )


def get_folder_rows(report):
    return {(row["folder"], row["label"]): row["count"] for row in report["folders"]}


def test_whole_account_is_learned_without_changing_it(cli, filled):
    before = filled.list_all_entries()
    report = train_account(cli, filled)
    assert get_folder_rows(report) == {
        ("INBOX", "ham"): 20,
        ("Archive", "ham"): 10,
        ("Junk", "spam"): 15,
        ("Sent", None): 1,
        ("Drafts", None): 1,
        ("Trash", None): 2,
    }
    with open_for_reading(str(cli.database)) as database:
        assert [m.recipients for m in database.senders.read_sent_messages()] == ["bob@example.org"]
    assert filled.list_all_entries() == before
    assert all(b"quayside" not in file.read_bytes() for file in cli.database.parent.iterdir())


def test_only_new_and_moved_mail_is_downloaded_again(cli, filled, start_provider, sample):
    proxy = start_provider(providers.ProviderProxy)
    filled.deliver_messages(sample["Junk"][20])  # unread, so it is left out
    first_report = train_account(cli, filled)
    proxy.body_count = 0
    report = train_account(cli, filled)
    assert (proxy.body_count, report["new"], report["known"]) == (0, 0, 45)
    assert get_folder_rows(report) == get_folder_rows(first_report)
    filled.deliver_messages(sample["Inbox"][40], flags="S")
    filled.move_message(sample["Inbox"][0], "INBOX", "Junk")
    report = train_account(cli, filled)
    assert (proxy.body_count, report["new"], report["moved"]) == (2, 1, 1)


def test_unread_mail_is_learned_once_it_is_read(cli, filled, sample):
    filled.deliver_messages(sample["Junk"][20])
    assert train_account(cli, filled)["left_out"]["unread and not clearly good"] == 1
    filled.client.select_folder("INBOX")
    filled.client.add_flags([21], [b"\\Seen"])
    assert train_account(cli, filled)["new"] == 1


def test_undone_or_forgotten_mail_is_learned_again(cli, filled, sample, tmp_path):
    train_account(cli, filled)
    cli("undo", "--yes")
    assert train_account(cli, filled)["new"] == 45
    with closing(sqlite3.connect(cli.database)) as connection:
        digests = {digest for (digest,) in connection.execute("select digest from documents")}
        cli("forget", "-", input=sample["Junk"][0])
        (digest,) = digests - {d for (d,) in connection.execute("select digest from documents")}
    assert digest not in Path(f"{cli.database}.downloads").read_bytes()
    assert train_account(cli, filled)["new"] == 1


def test_new_uidvalidity_adds_nothing(cli, filled):
    train_account(cli, filled)
    filled.reassign_keys("INBOX")
    report = train_account(cli, filled)
    assert (report["new"], report["known"]) == (0, 45)


def test_interrupted_download_resumes(cli, filled, start_provider, monkeypatch):
    monkeypatch.setattr("spamfilter.sources.imap.session._RETRY_DELAYS_SECONDS", ())
    proxy = start_provider(
        providers.RefusingProxy, pattern=rb"BODY\.PEEK", response=b"* BYE", allowed_count=3
    )
    assert "run this again" in cli("train", filled.location, status=1).stderr
    assert 0 < proxy.body_count < 46
    assert all(b"quayside" not in file.read_bytes() for file in cli.database.parent.iterdir())
    proxy.refusal_count = 0
    assert (train_account(cli, filled)["new"], proxy.body_count) == (45, 46)


def test_recent_mail_is_learned_within_the_daily_limit(
    cli, filled, start_provider, sample, monkeypatch
):
    recent = [*sample["Inbox"][:25], *sample["Junk"][:15], SENT]
    limit = sum(len(message) + message.count(b"\n") for message in recent)
    monkeypatch.setattr("spamfilter.sources.imap.account.GMAIL_DAILY_BYTES", limit)
    start_provider(providers.GmailProxy)
    report = train_account(cli, filled, status=1)
    assert (report["documents"], report["remaining"]) == ({"ham": 25, "spam": 15}, 5)
    assert cli.read_records("train", "--ham", "-", input=sample["Inbox"][24])[0]["known"] == 1
    assert "5 older messages" in cli("train", filled.location, status=1).stderr
    tomorrow = time.time() + _DAY + 1
    monkeypatch.setattr("spamfilter.store.download_log.time.time", lambda: tomorrow)
    assert train_account(cli, filled)["new"] == 5


def test_mail_before_an_exceeded_quota_is_learned(cli, filled, start_provider):
    proxy = start_provider(providers.GmailProxy, max_body_bytes=1)
    report = train_account(cli, filled, status=1)
    assert report["remaining"] == 46 - proxy.body_count > 0
    proxy.max_body_bytes = float("inf")
    assert train_account(cli, filled)["documents"] == {"ham": 30, "spam": 15}
    assert proxy.body_count == 46


def test_copies_in_all_mail_are_neither_downloaded_nor_learned(cli, filled, start_provider, sample):
    for folder in ("Everything", "Starred"):
        filled.client.create_folder(folder)
    for folder in ("INBOX", "Junk", "Trash", "Sent"):
        filled.client.select_folder(folder)
        filled.client.copy(filled.client.search(), "Everything")
    filled.deliver_messages(sample["Inbox"][40], folder="Everything", flags="S")
    filled.deliver_messages(sample["Junk"][0], folder="Starred", flags="S")
    attributes = {b"Everything": b"\\All", b"Starred": b"\\Flagged"}
    proxy = start_provider(providers.GmailProxy, attributes=attributes)
    assert train_account(cli, filled)["documents"] == {"ham": 31, "spam": 15}
    assert proxy.body_count == 47


def test_unrecognized_junk_folder_is_not_learned_as_ham(cli, filled):
    filled.client.rename_folder("Junk", "Rubbish")
    result = cli("train", filled.location)
    assert "--junk-folder" in result.stderr
    assert re.search(r"15 +left out +Rubbish", result.stdout)
    assert (
        "called Rubish" in cli("train", filled.location, "--junk-folder", "Rubish", status=1).stderr
    )
    for options in (["--junk-folder", "Rubbish"], []):
        assert train_account(cli, filled, *options)["documents"] == {"ham": 30, "spam": 15}


def test_account_can_be_evaluated(cli, filled):
    assert "45" in cli("evaluate", filled.location).stdout


def test_corrupt_download_log_is_not_blamed_on_the_database(cli, filled):
    Path(f"{cli.database}.downloads").write_bytes(b"not SQLite" * 100)
    error = cli("train", filled.location, status=1).stderr
    assert ".downloads is corrupt" in error
    assert "--db" not in error
