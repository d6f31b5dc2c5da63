"""Unsure mail and custom classes are filed, put back, reviewed and learned from."""

import shutil
import time

import pytest
from delivery.sorting.accounts import UNSURE_MESSAGE

RECEIPTS = ("--file-into", "receipts=Receipts")
UNSURE = ("--unsure-folder", "Unsure")


def make_receipt(number):
    return (
        f"From: Shop <orders@shop{number % 3}.example>\nMessage-ID: <{number}@shop.example>\n"
        f"Subject: Receipt {number}\n\nThank you for order {number}. The invoice total of "
        f"{number}.99 including VAT was paid by card. Keep this receipt for your records.\n"
    ).encode()


def make_unsure_messages(count):
    return [b"Message-ID: <%d@example.org>\n%b" % (n, UNSURE_MESSAGE) for n in range(count)]


@pytest.fixture
def receipts(cli, tmp_path):
    """New messages of the class receipts, which is learned."""
    (directory := tmp_path / "receipts").mkdir()
    for number in range(20):
        (directory / f"{number}.eml").write_bytes(make_receipt(number))
    cli("train", "--label", "receipts", directory)
    return list(map(make_receipt, range(100, 104)))


def test_filter_writes_a_custom_class_as_its_verdict(cli, receipts):
    assert "verdict=receipts " in cli("filter", input=receipts[0]).stdout


def test_sender_lists_apply_beside_a_custom_class(cli, receipts):
    assert not cli("senders", "block", "shop1.example").stderr
    assert cli.read_records("classify", "-", input=receipts[0])[0]["verdict"] == "spam"


def test_filed_mail_is_journaled_and_put_back(cli, run_sort, account, receipts, spam, ham):
    run_sort(account, *RECEIPTS)
    account.deliver_messages(receipts[0], spam[0], ham[0], UNSURE_MESSAGE)
    account.deliver_messages(receipts[1], flags="F")
    before = account.list_entries("INBOX")
    assert sorted(run_sort(account, *RECEIPTS, *UNSURE)) == ["file", "junk", "unsure"]
    assert account.list_messages("Receipts") == [receipts[0]]
    assert account.list_messages("Unsure") == [UNSURE_MESSAGE]
    assert run_sort(account, *RECEIPTS, *UNSURE) == []
    exported = cli("export").stdout
    cli.database = cli.database.with_name("imported.db")
    cli("import", "-", input=exported)
    assert sorted(run_sort(account, "--journal")) == ["file", "junk", "unsure"]
    assert run_sort(account, "--put-back", "--since", "1h") == ["put back"] * 3
    assert account.list_entries("INBOX") == before
    assert run_sort(account, *RECEIPTS, *UNSURE, "--all", "--yes") == []


def test_moves_between_folders_are_learned(run_sort, account, receipts, spam, ham):
    options = (*RECEIPTS, "--file-into", "news=Archive")
    account.deliver_messages(*receipts[:3], spam[0], *ham[:2])
    assert sorted(run_sort(account, *options, "--all", "--yes")) == ["file"] * 3 + ["junk"]
    moves = [
        (receipts[0], "Receipts", "INBOX", ["learn ham"]),
        (receipts[1], "Receipts", "Junk", ["learn spam"]),
        (receipts[2], "Receipts", "Archive", ["learn news"]),
        (spam[0], "Junk", "Receipts", ["learn receipts"]),
        (ham[0], "INBOX", "Receipts", ["learn receipts"]),
        (ham[0], "Receipts", "Trash", []),
    ]
    for message, source, target, expected_actions in moves:
        account.move_message(message, source, target)
        assert run_sort(account, *options) == expected_actions
    account.deliver_messages(ham[1], folder="Receipts")  # a copy
    account.deliver_messages(ham[2], folder="Receipts")  # by a server's rule
    assert run_sort(account, *options, "--all", "--yes") == []


def test_old_mail_that_was_never_downloaded_is_learned_when_moved(run_sort, account, ham):
    options = ("--file-into", "news=Archive")
    account.deliver_messages(ham[0], arrival_time=time.time() - 9**7)
    account.deliver_messages(ham[1], folder="Archive", arrival_time=time.time() - 8**7)
    assert run_sort(account, *options) == []
    account.move_message(ham[0], "INBOX", "Archive")
    account.move_message(ham[1], "Archive", "INBOX")
    assert run_sort(account, *options) == ["learn ham", "learn news"]


def test_a_class_does_not_displace_the_starter_corpus(cli, run_sort, maildir, corpora, ham, spam):
    cli.database = cli.database.with_name("ham.db")
    cli("train", "--ham", corpora / "Inbox.mbox")
    options = ("--file-into", "news=Archive")
    maildir.deliver_messages(ham[0], spam[0])
    assert "news needs 10 more" in cli("sort", maildir.location, *options).stderr
    maildir.move_message(ham[0], "INBOX", "Archive")
    assert run_sort(maildir, *options) == ["learn news"]
    maildir.move_message(spam[0], "INBOX", "Junk")
    assert run_sort(maildir, *options) == ["learn spam"]


def test_moves_out_of_the_unsure_folder_are_learned(run_sort, account):
    account.deliver_messages(*(messages := make_unsure_messages(4)))
    assert run_sort(account, *UNSURE, "--all", "--yes") == ["unsure"] * 4
    for message, target in zip(messages, ("INBOX", "Archive", "Junk", "Trash"), strict=True):
        account.move_message(message, "Unsure", target)
    assert run_sort(account, *UNSURE) == ["learn ham", "learn ham", "learn spam"]


def test_train_does_not_take_filed_mail_for_ham(cli, run_sort, maildir, receipts):
    maildir.deliver_messages(receipts[0], UNSURE_MESSAGE, flags="S")
    run_sort(maildir, *RECEIPTS, *UNSURE, "--all", "--yes")
    (report,) = cli.read_records("train", "--ham", maildir.location)
    assert (report["new"], report["left_out"]) == (0, {"filed by spamfilter sort": 2})


def test_interrupted_filing_is_not_a_user_move(run_sort, imap, proxy, receipts, monkeypatch):
    monkeypatch.setattr("spamfilter.delivery.sorting.move_recovery.sleep", lambda _: None)
    imap.deliver_messages(receipts[0])
    proxy.disconnect_at(b"UID MOVE", after_execution=True)
    assert run_sort(imap, *RECEIPTS, "--all", "--yes") == ["file"]
    assert run_sort(imap, *RECEIPTS) == []
    assert (imap.list_messages("INBOX"), imap.list_messages("Receipts")) == ([], [receipts[0]])


def test_saved_folders_are_the_default(cli, run_sort, maildir):
    first, second = make_unsure_messages(2)
    cli("sort", maildir.location, *UNSURE, "--save")
    maildir.deliver_messages(first)
    assert run_sort(maildir, "--all", "--yes") == ["unsure"]
    cli("sort", maildir.location, "--save")
    maildir.deliver_messages(second)
    assert run_sort(maildir) == []


@pytest.mark.parametrize("options", [(), UNSURE])
def test_review_asks_about_unsure_mail_and_moves_it(
    cli, run_sort, count_learned, account, ham, options
):
    run_sort(account, *options)
    skipped, good, bad = make_unsure_messages(3)
    for message in (ham[0], skipped, good, bad):
        account.deliver_messages(message)
        run_sort(account, *options)
    assert [r["subject"] for r in cli.read_records("review", "-n", "3")] == ["Καλημέρα"] * 3
    assert "Moved to Junk" in cli("review", input="sh q").stdout
    assert account.list_messages("Junk") == [bad]
    assert set(account.list_messages("INBOX")) - {skipped} == {good, ham[0]}
    assert run_sort(account, *options) == []
    assert run_sort(account, "--put-back", "--since", "1h") == ["put back"] * bool(options)
    assert count_learned() == {"ham": 1, "spam": 1}


def test_review_of_a_path_starts_with_its_unsure_mail(cli, run_sort, maildir, ham):
    shutil.rmtree(maildir.root / ".Junk")  # the answer creates it
    maildir.deliver_messages(UNSURE_MESSAGE, *ham[:5])
    run_sort(maildir, "--all", "--yes")
    assert len(cli.read_records("review", maildir.location)) == 6
    cli("review", maildir.location, input="sq")
    assert maildir.list_messages("Junk") == [UNSURE_MESSAGE]


def test_review_reports_an_unavailable_account(cli, run_sort, maildir, tmp_path):
    maildir.deliver_messages(UNSURE_MESSAGE)
    run_sort(maildir, "--all", "--yes")
    maildir.root.rename(tmp_path / "unmounted")
    assert "does not exist" in cli("review").stderr


@pytest.mark.parametrize(
    ("options", "status", "expected_error"),
    [
        ("--file-into receipts", 2, "CLASS=FOLDER"),
        ("--file-into Spam=X", 2, "class of your own"),
        ("--file-into a=X --file-into A=Y", 2, "two folders"),
        ("--file-into a=X --file-into b=X", 1, "already holds"),
        ("--unsure-folder junk", 1, "already holds"),
        ("--unsure-folder inbox", 1, "already holds"),
        ("--unsure-folder Trash", 1, "reserved"),
        ("--unsure-folder ../outside", 1, "not a valid"),
    ],
)
def test_invalid_folders_are_rejected(cli, account, options, status, expected_error):
    assert expected_error in cli("sort", account.location, *options.split(), status=status).stderr
