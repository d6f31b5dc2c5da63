"""The spamd replies to the real spamc, and to requests that spamc would not send."""

import asyncio
import os
import re
import zlib

import pytest
from delivery.processes import (
    find_program,
    format_request,
    read_all,
    run_command,
    strip_spam_headers,
)

from spamfilter import Settings, SpamfilterError
from spamfilter.delivery.daemon.batcher import Batcher
from spamfilter.delivery.spam_headers import compute_spam_status
from spamfilter.delivery.spamd.report import format_report
from spamfilter.scoring.explanation import Contribution


def test_spamc_pings(daemon):
    completed = daemon.run_spamc("-K")
    assert (completed.returncode, completed.stdout.strip()) == (0, b"SPAMD/1.5 0")


def test_spamc_checks(daemon, spam, ham):
    for message, status in [(spam, 1), (ham, 0)]:
        completed = daemon.run_spamc("-c", input=message)
        score, required_score = map(float, completed.stdout.split(b"/"))
        assert (completed.returncode, score >= required_score) == (status, status)


@pytest.mark.parametrize("options", [[], ["--headers"]])
def test_spamc_gets_what_filter_writes(daemon, trained_cli, spam, ham, options):
    for message in [
        b"From a@example.com Mon Jan  5 10:00:00 2026\nX-Spam-Flag: NO\n" + spam,
        ham.replace(b"\n", b"\r\n"),
        ham.replace(b"\n\n", b"\n\r\n", 1),
        b"\n" + ham,
        spam + b"large enough for a thread of its own\n" * 5_000,
    ]:
        completed = daemon.run_spamc(*options, input=message)
        assert completed.returncode == 0
        assert completed.stdout == trained_cli("filter", input=message).stdout_bytes


def test_spamc_gets_symbols(daemon, spam, ham):
    assert daemon.run_spamc("-y", input=spam).stdout == b"SPAMFILTER_SPAM"
    assert daemon.run_spamc("-y", input=ham).stdout == b"SPAMFILTER_HAM"


def test_spamc_gets_the_contributions_of_explain(daemon, trained, spam, ham):
    field, text, weight = trained.explain_one(spam).contributions[0]
    for option in ("-R", "-r"):
        report = daemon.run_spamc(option, input=spam).stdout.decode()
        assert f"{weight:+.2f} {field}: {text}\n" in report
    assert b" verdict=ham " in daemon.run_spamc("-R", input=ham).stdout
    completed = daemon.run_spamc("-r", input=ham)
    assert (completed.returncode, completed.stdout) == (0, b"")


def test_a_report_is_printable_ascii(trained, spam):
    explanation = trained.explain_one(spam)
    unprintable = Contribution("body\r\nBcc", "a\x1b[2J\u202e\x00\x85\n", 1.0)
    report = format_report(
        compute_spam_status(explanation.result), explanation._replace(contributions=[unprintable])
    )
    assert re.fullmatch(rb"([ -~]+\n){3}", report)


def test_old_versions_get_the_replies_that_they_parse(daemon, spam):
    reply_head = rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \d+\.\d / 5\.0\r\n\r\n"
    assert re.match(
        reply_head + b"spamfilter: Yes", daemon.send_request("REPORT", spam, version="1.2")
    )
    assert re.fullmatch(
        reply_head + b"SPAMFILTER_SPAM\r\n", daemon.send_request("SYMBOLS", spam, version="1.2")
    )
    head, _, body = daemon.send_request("PROCESS", spam, version="1.2").partition(b"\r\n\r\n")
    assert head == b"SPAMD/1.1 0 EX_OK\r\nContent-length: %d" % len(body)
    assert strip_spam_headers(body) == spam


def test_request_variants_are_accepted(daemon, spam):
    expected = daemon.send_request("CHECK", spam)
    assert b"Spam: True" in expected
    assert daemon.exchange_bytes(b"CHECK SPAMC/1.5\nUnknown: header\n\n" + spam) == expected
    assert daemon.exchange_bytes(format_request("CHECK", spam) + b"\r\n") == expected
    assert daemon.send_request("CHECK", zlib.compress(spam), "Compress: zlib") == expected
    connection = daemon.connect()
    for byte in format_request("CHECK", spam):
        connection.sendall(bytes([byte]))
    assert read_all(connection) == expected
    assert daemon.exchange_bytes(b"SKIP SPAMC/1.5\r\n\r\n") == daemon.exchange_bytes(b"") == b""


INVALID_REQUESTS = {
    "another protocol": (b"GET / HTTP/1.1\r\n\r\n", 76),
    "unknown verb": (format_request("DANCE", b"x"), 76),
    "no colon": (format_request("CHECK", b"x", "nonsense"), 76),
    "long line": (format_request("CHECK", b"x", "User: " + "a" * 5000), 76),
    "many headers": (format_request("CHECK", b"x", *["A: b"] * 100), 76),
    "negative length": (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\nx", 76),
    "truncated": (format_request("PROCESS", b"To: a\n\nbody")[:-1], 76),
    "too long": (format_request("PROCESS", b"To: a\n\nbody") + b"more", 76),
    "oversized": (format_request("PROCESS", bytes(400_001)), 65),
    "oversized, no length": (b"PROCESS SPAMC/1.5\r\n\r\n" + bytes(900_000), 65),
    "oversized after decompression": (
        format_request("CHECK", zlib.compress(bytes(10**6)), "Compress: zlib"),
        65,
    ),
    "not zlib": (format_request("CHECK", b"plain", "Compress: zlib"), 65),
    "truncated zlib": (format_request("CHECK", zlib.compress(b"To: a")[:-3], "Compress: zlib"), 65),
    "unknown compression": (format_request("CHECK", b"x", "Compress: gzip"), 76),
    "unknown class": (format_request("TELL", b"x", "Set: local", "Message-class: eggs"), 76),
}


@pytest.mark.parametrize("case", INVALID_REQUESTS)
def test_an_invalid_request_gets_a_one_line_error(daemon, case):
    content, status = INVALID_REQUESTS[case]
    assert re.fullmatch(rb"SPAMD/1.0 %d [ -~]+\r\n" % status, daemon.exchange_bytes(content))


def test_oversized_mail_is_still_delivered(daemon, spam):
    large_message = spam.ljust(450_000, b"\n")
    assert b"0 EX_OK\r\nSpam: False ; 0.0 / 5.0" in daemon.send_request(
        "REPORT", large_message, version="1.2"
    )
    completed = run_command(
        find_program("spamc"), "-F", os.devnull, "-U", daemon.address, input=large_message
    )
    assert (completed.returncode, completed.stdout) == (0, large_message)


def test_concurrent_clients_get_the_same_replies_as_sequential_clients(daemon, sample):
    sequential_replies = [daemon.send_request("PROCESS", message) for message in sample["New"]]
    connections = [
        daemon.send_bytes(format_request("PROCESS", message)) for message in sample["New"]
    ]
    assert list(map(read_all, connections)) == sequential_replies


def test_a_message_that_fails_scoring_does_not_fail_its_batch():
    def parse_integers(scorer, settings, documents):
        return [int(document.content) for document in documents]

    async def score_messages():
        batcher = Batcher(parse_integers, Settings())
        futures = [batcher.submit_message(None, message) for message in (b"1", b"two", b"3")]
        return await asyncio.gather(*futures, return_exceptions=True)

    first, failure, last = asyncio.run(score_messages())
    assert (first, type(failure), last) == (1, SpamfilterError, 3)
