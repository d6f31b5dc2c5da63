"""`sort` learns from the user's moves, and from nothing else."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from spamfilter.store.journal.queries import read_junked_digests

OLD_ARRIVAL_TIME = int(time.time()) - 400 * 86_400


@pytest.fixture
def sorted_account(run_sort, account, spam):
    """An account in which the first two spam messages have been sorted into Junk."""
    account.deliver_messages(*spam[:2], arrival_time=time.time() - 60)
    assert run_sort(account, "--all", "--yes") == ["junk"] * 2
    return account


def test_user_move_to_junk_is_learned_once(run_sort, count_learned, account, ham):
    account.deliver_messages(ham[0])
    account.deliver_messages(ham[1], arrival_time=OLD_ARRIVAL_TIME)
    account.deliver_messages(ham[2], folder="Archive", flags="S", arrival_time=OLD_ARRIVAL_TIME + 1)
    run_sort(account)
    account.deliver_messages(ham[3])
    run_sort(account)
    for message, folder in zip(ham, ["INBOX", "INBOX", "Archive", "INBOX"], strict=False):
        account.move_message(message, folder, "Junk")
    assert run_sort(account) == ["learn spam"] * 4
    assert run_sort(account) == []
    assert count_learned() == {"spam": 4}


def test_rescued_message_is_learned_and_never_junked_again(
    cli, run_sort, count_learned, sorted_account, spam
):
    sorted_account.move_message(spam[0], "Junk", "INBOX")
    assert run_sort(sorted_account) == ["learn ham"]
    assert count_learned() == {"ham": 1}
    cli("train", "--spam", "-", input=spam[0])
    assert cli.read_records("classify", "-", input=spam[0])[0]["verdict"] == "spam"
    sorted_account.reassign_keys("INBOX")
    assert run_sort(sorted_account, "--all", "--yes") == []


def test_rescue_via_trash_is_learned(run_sort, sorted_account, spam):
    sorted_account.move_message(spam[0], "Junk", "Trash")
    assert run_sort(sorted_account) == []
    sorted_account.move_message(spam[0], "Trash", "INBOX")
    assert run_sort(sorted_account) == ["learn ham"]


def test_move_from_junk_to_archive_is_learned_as_ham(run_sort, count_learned, sorted_account, spam):
    sorted_account.move_message(spam[0], "Junk", "Archive")
    assert run_sort(sorted_account) == ["learn ham"]
    assert count_learned() == {"ham": 1}


def test_emptying_junk_adds_no_labels(run_sort, count_learned, account, spam):
    arrival_time = time.time()
    # This copy is in Archive from the start, so it is not evidence of a move.
    account.deliver_messages(spam[1], folder="Archive", arrival_time=arrival_time)
    account.deliver_messages(*spam[:2], arrival_time=arrival_time)
    time.sleep(0.02)  # file timestamps have a resolution of one clock tick
    assert run_sort(account, "--all", "--yes") == ["junk"] * 2
    account.deliver_messages(spam[2], folder="Archive")
    account.move_message(spam[0], "Junk", "Trash")
    account.delete_message(spam[1], "Junk")
    assert (run_sort(account), count_learned()) == ([], {})


def test_bulk_move_out_of_junk_adds_no_labels(cli, count_learned, maildir, spam):
    maildir.deliver_messages(*spam[:21], folder="Junk")
    cli("sort", maildir.location)
    for message in spam[:21]:
        maildir.move_message(message, "Junk", "Archive")
    assert "none is learned" in cli("sort", maildir.location).stderr
    assert count_learned() == {}


def test_renaming_junk_adds_no_labels(run_sort, count_learned, maildir, spam):
    maildir.deliver_messages(*spam[:2])
    assert run_sort(maildir, "--all", "--yes") == ["junk"] * 2
    Path(maildir.location, ".Junk").rename(Path(maildir.location, ".Old"))
    assert (run_sort(maildir), count_learned()) == ([], {})


def test_mail_junked_by_another_filter_is_learned_only_when_rescued(run_sort, account, spam, ham):
    account.deliver_messages(ham[0], folder="Junk", flags="S", arrival_time=OLD_ARRIVAL_TIME)
    assert run_sort(account) == []
    account.deliver_messages(spam[0], ham[1], folder="Junk")
    assert run_sort(account) == []
    account.move_message(ham[0], "Junk", "INBOX")
    account.move_message(ham[1], "Junk", "INBOX")
    assert run_sort(account) == ["learn ham"] * 2


def test_second_delivery_is_not_a_rescue(run_sort, count_learned, sorted_account, spam):
    sorted_account.deliver_messages(spam[0])
    assert run_sort(sorted_account) == []
    for message in spam[:2]:
        sorted_account.delete_message(message, "Junk")
    assert run_sort(sorted_account) == []
    sorted_account.deliver_messages(spam[1])
    assert (run_sort(sorted_account), count_learned()) == ([], {})


def test_train_skips_mail_junked_by_sort(cli, run_sort, count_learned, sorted_account, spam):
    location = sorted_account.location
    junk = f"{location}/Junk" if isinstance(location, str) else location / ".Junk"
    sorted_account.deliver_messages(spam[2], folder="Junk")
    cli("train", "--spam", junk)
    assert count_learned() == {"spam": 1}
    assert len(read_junked_digests(str(cli.database))) == 2
    for source, target in (("Junk", "INBOX"), ("INBOX", "Junk")):
        sorted_account.move_message(spam[0], source, target)
        run_sort(sorted_account)
    assert len(read_junked_digests(str(cli.database))) == 1
    assert count_learned() == {"spam": 2}


def test_shell_glob_does_not_confirm_mail_junked_by_sort(
    cli, run_sort, count_learned, maildir, spam
):
    maildir.deliver_messages(*spam[:2])
    run_sort(maildir, "--all", "--yes")
    files = list(maildir.root.glob(".Junk/new/*"))
    cli("train", "--spam", *files)
    assert count_learned() == {}
    cli("train", "--spam", files[0])
    assert count_learned() == {"spam": 1}


def test_locked_database_defers_labels_but_not_moves(cli, run_sort, account, spam, ham):
    account.deliver_messages(ham[0])
    run_sort(account)
    account.move_message(ham[0], "INBOX", "Junk")
    account.deliver_messages(spam[0])
    with closing(sqlite3.connect(cli.database)) as trainer:
        trainer.execute("begin immediate")
        assert run_sort(account) == ["junk"]
    account.reassign_keys("Junk")
    assert run_sort(account) == ["learn spam"]
