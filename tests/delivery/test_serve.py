"""The daemon's sockets, training, limits and shutdown, and the protocol registry."""

import os
import re
import select
import signal
import sqlite3
import stat
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from delivery.processes import TIMEOUT_SECONDS, Daemon, format_request, read_all, wait_until

from spamfilter import Settings, SpamFilter
from spamfilter.delivery.daemon import jobs
from spamfilter.delivery.daemon.job_types import Job, LabelRequest
from spamfilter.store.training_database import open_for_reading, open_for_writing

PING = b"PING SPAMC/1.5\r\n\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"
SPAM_TELL_HEADERS = ("Set: local", "Message-class: spam")


def read_class_counts(database):
    return SpamFilter(database, Settings()).status().documents


def has_deferred_fit(database):
    with open_for_reading(str(database)) as snapshot:
        return snapshot.has_deferred_fit()


def make_message(index):
    return b"Subject: offer %d\n\nThe code is word%d.\n" % (index, index)


def has_reply(connection, timeout=0):
    return bool(select.select([connection], [], [], timeout)[0])


def test_the_socket_is_private_and_shutdown_completes_requests_in_progress(
    start_daemon, short_tmp_path, spam
):
    daemon = start_daemon()
    assert daemon.address == str(short_tmp_path / "spamd.sock")
    assert stat.S_IMODE(os.stat(daemon.address).st_mode) == 0o600
    content = format_request("CHECK", spam)
    in_progress = daemon.connect()
    in_progress.sendall(content[:50])
    assert daemon.exchange_bytes(PING) == PONG  # so the earlier client has been accepted
    daemon.process.terminate()
    while os.path.exists(daemon.address):
        assert not has_reply(in_progress, 0.01)
    in_progress.sendall(content[50:])
    assert b"Spam: True" in read_all(in_progress)
    assert daemon.process.wait(TIMEOUT_SECONDS) == 0


def test_only_a_stale_socket_is_replaced(start_daemon, cli, database):
    first = start_daemon()
    assert "Another daemon" in cli("serve", "--socket", first.address, status=1).stderr
    assert "not a socket" in cli("serve", "--socket", database, status=1).stderr
    assert first.exchange_bytes(PING) == PONG
    first.process.kill()
    first.process.wait()
    assert start_daemon().exchange_bytes(PING) == PONG


@pytest.mark.parametrize(
    ("options", "status", "error_text"),
    [
        ("--socket s --port 0", 2, "not both"),
        ("--host 127.0.0.1", 2, "--host needs --port"),
        ("--learn-over-tcp", 2, "needs --port"),
        ("--group mail", 2, "needs --socket"),
        ("--socket s --group no-such-group", 1, "no group named"),
        ("--socket " + "s" * 200, 1, "too long"),
    ],
)
def test_invalid_options_are_reported(cli, options, status, error_text):
    assert error_text in cli("serve", *options.split(), status=status).stderr


def test_tcp_is_on_loopback_and_learns_only_when_allowed(start_daemon, database, spam):
    initial_counts = read_class_counts(database)
    daemon = start_daemon("--port", 0)
    assert daemon.address[0] == "127.0.0.1"
    assert daemon.run_spamc("-c", input=spam).returncode == 1
    assert daemon.run_spamc("-L", "spam", input=spam).returncode != 0
    assert read_class_counts(database) == initial_counts
    assert b"DidSet: local" in start_daemon("--port", 0, "--learn-over-tcp").send_request(
        "TELL", spam, *SPAM_TELL_HEADERS
    )


def test_training_through_spamc_affects_the_next_verdict(start_daemon, database, ham):
    daemon, initial_counts = start_daemon(), read_class_counts(database)
    score = daemon.run_spamc("-c", input=ham).stdout
    assert b"successfully" in daemon.run_spamc("-L", "spam", input=ham).stdout
    assert read_class_counts(database) == initial_counts | {"spam": initial_counts["spam"] + 1}
    assert daemon.run_spamc("-c", input=ham).stdout != score
    assert b"already" in daemon.run_spamc("-L", "spam", input=ham).stdout
    assert b"successfully" in daemon.run_spamc("-L", "forget", input=ham).stdout
    assert b"already" in daemon.run_spamc("-L", "forget", input=ham).stdout
    assert b"Did" not in daemon.send_request("TELL", ham, "Set: remote", "Message-class: spam")
    assert read_class_counts(database) == initial_counts
    wait_until(lambda: daemon.run_spamc("-c", input=ham).stdout == score)


def test_simultaneous_labels_are_all_stored(start_daemon, database):
    daemon, initial_counts = start_daemon(), read_class_counts(database)
    messages = [*map(make_message, range(200)), make_message(0), b""]
    requests = [format_request("TELL", message, *SPAM_TELL_HEADERS) for message in messages]
    *replies, repeated, empty = map(read_all, list(map(daemon.send_bytes, requests)))
    assert all(b"DidSet: local" in reply for reply in replies)
    assert repeated == b"SPAMD/1.1 0 EX_OK\r\n\r\n"
    assert b"no content" in empty
    assert read_class_counts(database)["spam"] == initial_counts["spam"] + 200


def test_a_label_survives_a_kill_and_the_next_daemon_fits_it(start_daemon, database, ham):
    daemon, initial_counts = start_daemon(), read_class_counts(database)
    assert daemon.send_label(ham, "spam")
    daemon.process.kill()
    daemon.stop()
    assert has_deferred_fit(database)
    assert start_daemon().get_score(ham) >= 5
    wait_until(lambda: not has_deferred_fit(database))
    class_counts = SpamFilter(database, Settings()).load_scorer().class_counts
    assert class_counts["spam"] == initial_counts["spam"] + 1


@pytest.mark.parametrize(("label", "expected_verdict"), [("ham", "ham"), (None, None)])
def test_a_request_during_a_fit_is_not_lost(
    database, monkeypatch, ham, spam, label, expected_verdict
):
    job = Job(str(database), str(database), Settings())
    spamfilter = SpamFilter(database, Settings())
    initial_counts = spamfilter.load_scorer().class_counts
    jobs.store_labels(job, [LabelRequest(ham, "spam")])

    def store_label_and_open(path):
        monkeypatch.setattr(jobs, "open_for_writing", open_for_writing)
        (outcome,) = jobs.store_labels(job, [LabelRequest(spam if label else ham, label)])
        assert outcome.is_changed and outcome.needs_fit
        return open_for_writing(path)

    monkeypatch.setattr(jobs, "open_for_writing", store_label_and_open)
    jobs.refit_database(job)
    assert has_deferred_fit(database)
    # A fit that includes a forgotten message is discarded.
    assert spamfilter.load_scorer().class_counts["spam"] == initial_counts["spam"] + bool(label)
    if expected_verdict:
        assert spamfilter.classify_one(spam).verdict == expected_verdict


def test_each_verdict_and_label_is_logged_without_text(start_daemon):
    daemon = start_daemon()
    message = b"Message-Id:\n <1\x1b@example.org>\nSubject: confidential\n\nconfidential\n"
    daemon.send_label(message, "spam", "ann x=y")
    daemon.send_request("REPORT", message, "User: bob")
    daemon.send_request("CHECK", b"To: a\n\nMessage-ID: <confidential>\n")
    daemon.stop()
    _, label_line, verdict_line, last_line = daemon.log.splitlines()
    identity = f"bytes={len(message)} message_id=<1%1B@example.org>"
    assert label_line == f"spamfilter: label=spam changed=yes user=ann%20x%3Dy {identity}"
    assert re.fullmatch(rf"spamfilter: verdict=spam score=\S+ user=bob {identity}", verdict_line)
    assert last_line.endswith("message_id=-")
    assert "confidential" not in daemon.log


def test_an_unread_log_blocks_no_verdict(start_daemon):
    daemon = start_daemon()
    for _ in range(400):  # their lines exceed a pipe's capacity
        assert b"EX_OK" in daemon.send_request("CHECK", b"To: a\n\n", "User: " + "a" * 200)
    daemon.stop()
    assert daemon.log.count("verdict=") == 400


@pytest.mark.parametrize("options", [(), ("--max-connections", 16)])
@pytest.mark.parametrize("prefix", [b"", b"CHECK SPAMC/1.5\r\nUs", PING])
def test_idle_connections_leave_other_clients_a_verdict(start_daemon, spam, options, prefix):
    daemon = start_daemon("--timeout", 10 * TIMEOUT_SECONDS, *options)
    with ExitStack() as stack:
        for _ in range(20 if options else 200):
            stack.enter_context(daemon.connect()).sendall(prefix)
        assert daemon.get_score(spam) >= 5


def test_mail_passes_until_training_and_after_corruption(
    start_daemon, cli, short_tmp_path, corpora, spam
):
    daemon = start_daemon("--socket", short_tmp_path / "socket", database=cli.database)

    def assert_mail_passes():
        completed = daemon.run_spamc(input=spam)
        assert (completed.returncode, completed.stdout) == (0, spam)
        assert b"0 EX_OK\r\nSpam: False" in daemon.send_request("REPORT", spam, version="1.2")

    assert_mail_passes()
    cli("train", "--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox")
    assert daemon.run_spamc(input=spam).stdout.startswith(b"X-Spam-Flag: YES")
    cli.database.write_bytes(b"not a database" * 100)
    assert_mail_passes()
    assert daemon.stop() == 0
    assert "not a spamfilter database" in daemon.log


def test_pending_training_blocks_neither_classification_nor_shutdown(start_daemon, database, spam):
    daemon, initial_counts = start_daemon("--max-connections", 3), read_class_counts(database)
    with closing(sqlite3.connect(database)) as trainer:
        trainer.execute("begin immediate")
        pending_tell = daemon.send_bytes(format_request("TELL", spam, *SPAM_TELL_HEADERS))
        assert daemon.send_request("TELL", spam, *SPAM_TELL_HEADERS).startswith(b"SPAMD/1.0 75 ")
        assert b"Spam: True" in daemon.send_request("CHECK", spam)
        assert not has_reply(pending_tell)
        assert daemon.stop() == 0
    assert read_all(pending_tell) == b""
    assert read_class_counts(database) == initial_counts
    assert "Traceback" not in daemon.log


def test_slow_clients_time_out_and_further_clients_are_queued(start_daemon):
    daemon = start_daemon("--max-connections", 2, "--timeout", 0.3)
    daemon.process.send_signal(
        signal.SIGSTOP
    )  # so that no timeout starts before all three have sent
    try:
        silent, slow, third = daemon.connect(), daemon.connect(), daemon.send_bytes(PING)
        slow.sendall(b"CHECK SPAMC/1.5\r\nContent-length: 100\r\n\r\nTo")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert read_all(third) == PONG
    assert has_reply(silent)  # the third client was accepted only after the first had timed out
    assert read_all(silent).startswith(b"SPAMD/1.0 79 ")
    assert read_all(slow).startswith(b"SPAMD/1.0 79 ")


def test_each_user_has_a_database_and_no_name_reaches_another(
    start_daemon, database, short_tmp_path, sample, spam
):
    (user_directory := short_tmp_path / "users").mkdir()
    inverted_filter = SpamFilter(user_directory / "ann@example.com.db", Settings())
    inverted_filter.learn(sample["Inbox"], "spam")
    inverted_filter.learn(sample["Junk"], "ham")
    daemon, initial_counts = (
        start_daemon("--user-databases", user_directory),
        read_class_counts(database),
    )
    # The site's verdict applies until a worker has derived her refinement. No verdict scores 0.
    wait_until(lambda: daemon.get_score(spam, "ann@example.com") < 0)
    assert daemon.run_spamc("-c", "-u", "bob", input=spam).returncode == 1
    assert b"successfully" in daemon.run_spamc("-L", "ham", "-u", "bob", input=spam).stdout
    assert read_class_counts(user_directory / "bob.db") == {"ham": 1}
    assert daemon.run_spamc("-c", "-u", "bob", input=spam).returncode == 0
    for name in [
        "../own",
        str(short_tmp_path / "own"),
        "a/b",
        "..",
        ".hidden",
        "a\0b",
        "é",
        "a" * 300,
        "",
    ]:
        assert daemon.send_request("TELL", spam, f"User: {name}", *SPAM_TELL_HEADERS).startswith(
            b"SPAMD/1.0 67 "
        )
    assert b"Spam: True" in daemon.send_request("CHECK", spam, "User: ../users/ann@example.com")
    assert daemon.send_request("TELL", spam, *SPAM_TELL_HEADERS).startswith(b"SPAMD/1.0 67 ")
    assert read_class_counts(database) == initial_counts
    assert {path.name for path in user_directory.glob("*.db")} == {"ann@example.com.db", "bob.db"}


def test_a_registered_protocol_gets_the_service_and_the_timeout(database, trained):
    script = Path(__file__).with_name("line_protocol.py")
    options = ["--protocol", "line", "--timeout", 1]
    daemon = Daemon(sys.executable, script, "--db", database, "serve", *options)
    text = b"Subject: minutes of the budget meeting"
    try:
        commands = [b"classify", b"explain", b"spam", b"spam", b"classify"]
        replies = daemon.exchange_bytes(b"".join(b"%s %s\n" % (verb, text) for verb in commands))
        explanation = trained.explain_one(text)
        expected = [explanation.result.label, explanation.contributions[0].text]
        assert replies.decode().splitlines() == [*expected, "True", "False", "spam"]
        assert read_all(daemon.connect()) == b""  # an idle client is disconnected
    finally:
        assert daemon.stop() == 0
    assert "Traceback" not in daemon.log
