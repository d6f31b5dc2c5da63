"""Uses an installed spamfilter as a new user does: VENV/bin/python tests/check_installation.py

It needs Dovecot but no extra, and so no pytest. `.ci/package` runs it outside the checkout.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from compatibility.sample_inputs import CORPORA, read_sample_messages
from delivery.sorting.accounts import ImapMailbox, MaildirMailbox
from delivery.sorting.dovecot import PASSWORD, run_dovecot


def run_command(*arguments, status=0):
    """Return the standard output and error of `spamfilter`, which must exit with `status`."""
    command = [Path(sys.executable).with_name("spamfilter"), *arguments]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == status, result
    assert "Traceback" not in result.stderr, result
    assert "Warning:" not in result.stderr or status, result
    return result.stdout + result.stderr * bool(status)


def read_records(*arguments):
    return list(map(json.loads, run_command(*arguments, "--format", "jsonl").splitlines()))


def check_account(account, *setup_options):
    """Set up `account`, sort new mail, and learn from the user's move."""
    ham, spam = read_sample_messages("Inbox"), read_sample_messages("Junk")
    account.deliver_messages(*ham[:70], flags="S")
    account.deliver_messages(*spam[:70], folder="Junk", flags="S")
    run_command("setup", account.location, "--yes", "--no-service", *setup_options)
    account.deliver_messages(*ham[70:], *spam[70:])
    run_command("sort")
    junked = set(account.list_messages("Junk")) - set(spam[:70])
    assert junked <= set(spam[70:])
    assert len(junked) > len(spam[70:]) / 2
    account.move_message(min(junked), "Junk", "INBOX")
    assert [record["action"] for record in read_records("sort")] == ["learn ham"]
    (record,) = read_records("accounts")
    run_command("accounts", "remove", record["name"])


def check_classifying():
    records = read_records("classify", CORPORA / "New.mbox")
    assert {"ham", "spam"} <= {record["verdict"] for record in records}
    assert all(r["contributions"] for r in read_records("explain", CORPORA / "New.mbox"))
    run_command("evaluate", "--report", "report.html")
    assert "<svg" in Path("report.html").read_text()


def check_spelling():
    assert " the " in run_command("spell", "thew")
    texts = {"a.py": "# {}\n", "a.md": "*{}*\n", "a.html": "<p>{}", "a.rst": "{}\n", "a.tex": "{}"}
    for name, template in texts.items():
        Path(name).write_text(template.format("We recieve the message."))
        assert "receive" in run_command("spell", "--file", name, status=1)


def check_missing_extras():
    Path("mail.pst").write_bytes(b"!BDN" + bytes(4) + b"SM" + bytes(600))
    assert "outlook" in run_command("classify", "mail.pst", status=1)
    assert "embeddings" in run_command("train", "--embeddings", ".", status=1)


def main():
    with tempfile.TemporaryDirectory() as directory, run_dovecot() as server:
        os.chdir(directory)
        for name in [name for name in os.environ if name.startswith(("XDG_", "SPAMFILTER_"))]:
            del os.environ[name]
        os.environ |= {"HOME": directory, "SSL_CERT_FILE": str(server.certificate)}
        check_account(MaildirMailbox(Path(directory, "Maildir")))
        os.environ["SPAMFILTER_DB"] = os.path.join(directory, "imap.db")
        Path("password").write_text(PASSWORD)
        check_account(ImapMailbox(server), "--password-command", "cat password")
        check_classifying()
        check_spelling()
        check_missing_extras()
    print("The installation works.")


if __name__ == "__main__":
    main()
