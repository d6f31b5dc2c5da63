"""`history` says what `sort` did. What it stores is private, expires, and can be erased."""

import email.utils
import time
from datetime import datetime

import pytest
from delivery.sorting.accounts import UNSURE_MESSAGE


@pytest.fixture
def history_file(cli):
    return cli.database.with_name("test.db.history")


@pytest.fixture
def junked(cli, maildir, spam):
    """The records of two messages that `sort` has junked."""
    maildir.deliver_messages(*spam[:2])
    return cli.read_records("sort", maildir.location, "--all", "--yes")


def test_history_lists_moves_unsure_mail_and_labels(cli, run_sort, account, spam, ham):
    run_sort(account)
    account.deliver_messages(spam[0], ham[0], UNSURE_MESSAGE)
    summary = cli("sort", account.location).stderr
    assert "1 message left as unsure, 1 message moved to Junk." in summary
    midpoint = datetime.now().isoformat()
    account.move_message(spam[0], "Junk", "INBOX")
    run_sort(account)
    run_sort(account, "--all", "--yes")
    unsure, junk, learned = cli.read_records("history")
    assert [r["action"] for r in (unsure, junk, learned)] == ["unsure", "junk", "learn ham"]
    assert (unsure["subject"], unsure["target"]) == ("Καλημέρα", None)
    assert unsure["reason"]
    assert junk["probability"] > 0.9
    assert (junk["sender"], junk["subject"]) == (learned["sender"], learned["subject"])
    assert junk["account"].startswith(str(account.location))
    assert cli.read_records("history", "--since", midpoint) == [learned]
    table = cli("history").stdout
    assert "you moved it to INBOX" in table
    assert "1 message moved to Junk, 1 message learned as good mail." in table


def test_journal_table_names_the_message(cli, maildir, junked):
    table = cli("sort", maildir.location, "--journal").stdout
    assert table.count("Moved to Junk") == 2
    assert junked[0]["subject"] in table
    assert junked[0]["key"] not in table


def test_dry_run_leaves_no_history(cli, maildir, spam, history_file):
    maildir.deliver_messages(spam[0])
    assert "Would be moved to Junk" in cli("sort", maildir.location, "--all", "-n").stdout
    assert "Nothing was moved" in cli("history").stdout
    assert not history_file.exists()


def test_history_is_private_and_expires(cli, maildir, junked, history_file, monkeypatch):
    assert history_file.stat().st_mode & 0o777 == 0o600
    assert junked[0]["subject"].encode() in history_file.read_bytes()
    later = time.time() + 91 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    cli("sort", maildir.location)
    assert junked[0]["subject"].encode() not in history_file.read_bytes()
    assert cli.read_records("history") == []


@pytest.mark.parametrize("is_matched", [False, True])
def test_forget_erases_mail_that_is_only_in_the_history(cli, maildir, history_file, is_matched):
    maildir.deliver_messages(UNSURE_MESSAGE, UNSURE_MESSAGE.replace("Καλημέρα".encode(), b"kept"))
    cli("sort", maildir.location, "--all", "--yes")
    arguments = ("--match", "καλημέρα", "--yes") if is_matched else ("-",)
    (report,) = cli.read_records("forget", *arguments, input=UNSURE_MESSAGE)
    assert (report["forgotten"], report["unknown"]) == (1, 0)
    assert [record["subject"] for record in cli.read_records("history")] == ["kept"]
    assert "Καλημέρα".encode() not in history_file.read_bytes()


def test_corrupt_history_does_not_stop_sorting(cli, maildir, spam, history_file):
    history_file.write_bytes(b"not a database, and long enough to show it" * 9)
    maildir.deliver_messages(spam[0])
    assert "is corrupt" in cli("sort", maildir.location, "--all", "--yes").stderr
    assert maildir.list_messages("Junk") == [spam[0]]
    assert "is corrupt" in cli("history", status=1).stderr


def test_history_never_claims_certainty(cli, maildir, spam):
    maildir.deliver_messages(spam[0])
    cli("senders", "block", email.utils.parseaddr(email.message_from_bytes(spam[0])["From"])[1])
    cli("sort", maildir.location, "--all", "--yes")
    assert "over 99.9% likely to be spam" in cli("history").stdout
