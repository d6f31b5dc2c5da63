"""`sort` without an argument serves every saved account."""

import json
import signal

import pytest
from delivery.sorting.accounts import MaildirMailbox

from spamfilter.accounts.saved import SavedAccount, save_account
from spamfilter.store.journal.queries import read_layouts


@pytest.fixture
def save(cli):
    """A function that saves the account at a location, and returns its name."""
    return lambda location, *fields: save_account(
        str(cli.database), SavedAccount(str(location), *fields)
    )


def test_no_saved_account_is_an_error(cli):
    assert "spamfilter setup" in cli("sort", status=1).stderr


def test_a_failing_account_does_not_stop_the_others(cli, save, maildir, imap, spam, tmp_path):
    save(tmp_path / "unmounted")
    save(imap.location)
    save(maildir.location, "Archive")
    imap.deliver_messages(spam[0])
    maildir.deliver_messages(spam[1])
    result = cli("sort", "--all", "--yes", status=1)
    assert f"These accounts failed: {tmp_path / 'unmounted'}." in result.stderr
    assert "does not exist" in result.stderr
    assert (imap.list_messages("Junk"), maildir.list_messages("Archive")) == ([spam[0]], [spam[1]])
    cli("sort", "--put-back", "--since", "1h", status=1)
    assert (imap.list_messages("INBOX"), maildir.list_messages("INBOX")) == ([spam[0]], [spam[1]])


def test_a_saved_name_selects_one_account(cli, save, maildir, imap, spam):
    name = save(imap.location)
    save(maildir.location)
    for account in (imap, maildir):
        account.deliver_messages(spam[0])
    cli("sort", name, "--all", "--yes")
    assert (imap.list_messages("Junk"), maildir.list_messages("Junk")) == ([spam[0]], [])


def test_watch_serves_each_account_and_retries_a_missing_one(
    cli, save, start_sort, maildir, imap, spam, tmp_path
):
    late = MaildirMailbox(tmp_path / "late")
    for account in (imap, maildir):
        save(account.location)
    cli("sort", imap.location, maildir.location, late.location)
    late.root.rename(tmp_path / "unmounted")
    process = start_sort(None, "--watch", "--format", "jsonl")
    for account, message in zip((imap, maildir), spam, strict=False):
        account.deliver_messages(message)
        assert b'"junk"' in process.stdout.readline()
        assert account.list_messages("Junk") == [message]
    cli("accounts", "remove", maildir.location)  # while the service is running
    save(late.location)
    assert b"Retrying in 1 s" in process.stderr.readline()
    (tmp_path / "unmounted").rename(late.root)
    maildir.deliver_messages(spam[3])
    late.deliver_messages(spam[2])
    assert b'"junk"' in process.stdout.readline()
    assert late.list_messages("Junk") == [spam[2]]
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert maildir.list_messages("INBOX") == [spam[3]]


def test_good_mail_alone_is_enough_to_sort(cli, maildir, corpora, tmp_path):
    cli.database = tmp_path / "ham.db"
    cli("train", "--ham", corpora / "Inbox.mbox")
    assert "train" not in cli("sort", maildir.location).stderr


def test_removing_an_account_deletes_only_its_own_settings(cli, save, imap, tmp_path):
    (tmp_path / "mail").mkdir()
    inbox = str(MaildirMailbox(tmp_path / "mail" / "INBOX").location)
    names = [save(tmp_path / "mail"), save(imap.location)]
    cli("sort", "--unsure-folder", "Unsure", "--save")
    cli("sort")
    folders_path = cli.database.with_name("test.db.folders")
    cli("accounts", "remove", names[1])
    assert list(json.loads(folders_path.read_text())) == [inbox]
    assert list(read_layouts(str(cli.database))) == [inbox]
    cli("accounts", "remove", names[0])
    assert not read_layouts(str(cli.database))
    assert not folders_path.exists()
    assert not folders_path.with_suffix(".accounts").exists()
