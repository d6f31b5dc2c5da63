"""What happens between two runs: rescues from Junk, and mail that the user sends."""

import re
import sqlite3
import time
from contextlib import closing, nullcontext

import pytest

SENT = b"From: me@example.org\nTo: ann@example.net\nMessage-ID: <sent@example.org>\n\nSecret.\n"


@pytest.mark.parametrize("age", [0, 600])
def test_mail_rescued_between_runs_is_not_junked(cli, run_sort, count_learned, account, spam, age):
    run_sort(account)
    account.deliver_messages(spam[0], folder="Junk", arrival_time=time.time() - age)
    account.move_message(spam[0], "Junk", "INBOX")
    assert run_sort(account) == run_sort(account, "--all", "--yes") == []
    assert "out of Junk" in cli.read_records("history")[0]["reason"]
    account.deliver_messages(spam[1])
    assert run_sort(account) == ["junk"]
    assert (account.list_messages("INBOX"), count_learned()) == ([spam[0]], {})


def test_new_spam_beside_a_rescue_is_junked(run_sort, account, spam):
    run_sort(account)
    account.deliver_messages(spam[0], folder="Junk", arrival_time=time.time() - 600)
    account.deliver_messages(spam[1])
    account.move_message(spam[0], "Junk", "INBOX")
    assert run_sort(account) == ["junk"]
    assert account.list_messages("Junk") == [spam[1]]


def test_a_delivery_to_junk_is_no_sign_of_a_rescue(run_sort, account, spam):
    run_sort(account)
    account.deliver_messages(spam[0])
    account.deliver_messages(spam[1], folder="Junk")
    assert run_sort(account) == ["junk"]


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_reply_to_new_sent_mail_is_not_junked(cli, run_sort, account, spam, ham, is_locked):
    reply = re.sub(rb"(?mi)^(From|Authentication-Results):", rb"X-Old-\1:", spam[0])
    reply = reply.replace(b"Subject: ", b"Subject: Re: your note, ", 1)
    reply = b"In-Reply-To: <sent@example.org>\nFrom: ann@example.net\n" + reply
    assert cli.read_records("classify", "-", input=reply)[0]["verdict"] == "spam"
    account.create_folder("Sent")
    run_sort(account)
    cli("train", "--ham", "-", input=ham[0])
    account.deliver_messages(SENT, folder="Sent", flags="S")
    account.deliver_messages(reply)
    with closing(sqlite3.connect(cli.database)) if is_locked else nullcontext() as trainer:
        if trainer:
            trainer.execute("begin immediate")
        assert run_sort(account) == []
    run_sort(account)
    cli("undo")
    assert cli.read_records("classify", "-", input=reply)[0]["verdict"] != "spam"
    assert "Secret." not in cli("export").stdout
