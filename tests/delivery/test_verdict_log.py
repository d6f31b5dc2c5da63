"""A header with a spam verdict keeps mail from being learned only if this filter wrote it."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from delivery.processes import SPAMFILTER, run_command
from delivery.sorting.accounts import MaildirMailbox

from spamfilter import Settings, SpamFilter
from spamfilter.store import verdict_log

JUNKED = {"junked by spamfilter filter or serve": 1}
STATUS = b"Yes, score=9.0 required=5.0 verdict=spam probability=0.9999\n"
FORGED_HEADERS = [
    b"X-Spam-Status: " + STATUS,
    b"X-Spam-Report: spamfilter: " + STATUS,
    b"X-Bogosity: Spam, tests=bogofilter, spamicity=1.000000, version=1.2.5.0\n",
]


@pytest.fixture
def cli(cli, database):
    cli.database = database.rename(database.with_name("spamfilter.db"))
    return cli


@pytest.fixture
def maildir(tmp_path):
    return MaildirMailbox(tmp_path / "Maildir")


def train_on_junk(cli, maildir):
    (report,) = cli.read_records("train", "--spam", maildir.root / ".Junk")
    return report["new"], report["left_out"]


def rescue_similar_message(cli, message):
    """Change the model, so that it no longer repeats its spam verdict on `message`."""
    spamfilter = SpamFilter(cli.database, Settings())
    spamfilter.learn(re.sub(rb"(?im)^(message-id: *<)", rb"\1other.", message), "ham")
    assert spamfilter.classify_one(message).verdict == "ham"


@pytest.mark.parametrize("header", FORGED_HEADERS)
def test_train_learns_a_message_with_a_forged_verdict(cli, maildir, ham, header):
    maildir.deliver_messages(header + ham, folder="Junk")
    assert train_on_junk(cli, maildir) == (1, {})


@pytest.mark.parametrize("header", FORGED_HEADERS)
def test_sort_learns_the_move_of_a_message_with_a_forged_verdict(cli, maildir, ham, header):
    maildir.deliver_messages(header + ham)
    cli("sort", maildir.location)
    maildir.move_message(header + ham, "INBOX", "Junk")
    assert [r["action"] for r in cli.read_records("sort", maildir.location)] == ["learn spam"]


@pytest.mark.parametrize("route", ["filter", "PROCESS", "REPORT", "bogofilter", "older version"])
def test_a_genuine_verdict_counts_after_a_correction_and_an_import(
    cli, start_daemon, maildir, spam, tmp_path, route
):
    if route == "filter":
        marked = run_command(SPAMFILTER, "--db", cli.database, "filter", input=spam).stdout
    elif route == "bogofilter":
        program = Path(sys.executable).with_name("spamfilter-bogofilter")
        marked = run_command(program, "-d", cli.database.parent, "-p", input=spam).stdout
    elif route == "older version":
        marked = FORGED_HEADERS[0] + spam
    else:
        reply = start_daemon(database=cli.database).send_request(route, spam)
        marked = reply.partition(b"\r\n\r\n")[2]
        if route == "REPORT":
            marked = b"X-Spam-Report: " + marked.splitlines(keepends=True)[0] + spam
    maildir.deliver_messages(marked, folder="Junk")
    if route == "older version":
        assert train_on_junk(cli, maildir) == (0, JUNKED)
    assert Path(f"{cli.database}.verdicts").stat().st_mode & 0o777 == 0o600
    rescue_similar_message(cli, spam)
    assert train_on_junk(cli, maildir) == (0, JUNKED)
    exported, cli.database = cli("export").stdout, tmp_path / "imported.db"
    cli("import", "-", input=exported)
    assert train_on_junk(cli, maildir) == (0, JUNKED)


def test_an_unwritable_log_does_not_stop_delivery(cli, spam):
    Path(f"{cli.database}.verdicts").mkdir()
    assert cli("filter", input=spam).stdout_bytes.startswith(b"X-Spam-Flag: YES")


def test_the_log_is_bounded_and_survives_a_partial_line(trained, tmp_path, monkeypatch):
    database, digests = shutil.copy(trained.database, tmp_path), [bytes([n] * 16) for n in range(6)]
    monkeypatch.setattr(verdict_log, "_MAX_FILE_BYTES", 60)
    for digest in digests:
        verdict_log.append_verdict_digests(database, [digest])
        with open(f"{database}.verdicts", "a") as file:
            file.write("abc")
    assert verdict_log.read_verdict_digests(database) == set(digests[2:])
