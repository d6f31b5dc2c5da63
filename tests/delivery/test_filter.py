import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from click.testing import CliRunner
from delivery.processes import SPAMFILTER, TIMEOUT_SECONDS, run_command, strip_spam_headers

from spamfilter.cli.group import commands


def test_every_message_is_output_with_the_verdict_of_classify(trained, trained_cli, sample):
    for message in sample["New"]:
        result = trained_cli("filter", input=message)
        verdict = trained.classify_one(message).verdict
        assert strip_spam_headers(result.stdout_bytes) == message
        assert result.stdout.startswith(
            "X-Spam-Flag: YES\n" if verdict == "spam" else "X-Spam-Status: No, "
        )
        assert result.stdout.count("X-Spam-Flag") == (verdict == "spam")
        assert f" verdict={verdict} " in result.stdout
        assert not result.stderr


def test_filter_needs_no_path_or_locale_and_keeps_every_byte(trained, home, spam):
    message = spam.replace(b"\n", b"\r\n") + bytes(range(256))
    completed = run_command(
        SPAMFILTER, "--db", trained.database, "filter", input=message, env={"HOME": home}
    )
    assert (completed.returncode, completed.stderr, strip_spam_headers(completed.stdout)) == (
        0,
        b"",
        message,
    )


def test_the_verdict_can_be_the_exit_status(cli, trained_cli, spam, ham):
    for message, status in [(spam, 0), (ham, 1), (b"\n\n", 2)]:
        result = trained_cli("filter", "--exit-status", input=message, status=status)
        assert result.stdout_bytes == message
    cli("filter", "--exit-status", input=spam, status=3)


def assert_unchanged(result, message, reason):
    assert result.stdout_bytes == message
    assert reason in result.stderr
    assert result.stderr.count("\n") == 1


def test_mail_passes_with_no_model(cli, spam):
    assert_unchanged(cli("filter", input=spam), spam, "Nothing is learned")
    assert not cli.database.exists()


def test_mail_passes_with_a_corrupt_database(cli, database, spam):
    cli.database.write_bytes(database.read_bytes()[:5000])
    assert_unchanged(cli("filter", input=spam), spam, "corrupt")


def test_mail_passes_with_bad_settings(trained_cli, tmp_path, spam):
    (settings := tmp_path / "config.toml").write_text("[verdicts]\nunsure_cots = 1\n")
    assert_unchanged(trained_cli("--config", settings, "filter", input=spam), spam, "unsure_cots")


def test_oversized_mail_passes_untruncated(trained_cli, spam):
    large_message = spam + b"padding\n" * 50_000
    assert_unchanged(
        trained_cli("filter", "--max-size", 100_000, input=large_message),
        large_message,
        "--max-size",
    )
    assert strip_spam_headers(
        trained_cli("filter", "--max-size", len(large_message), input=large_message).stdout_bytes
    )


def test_empty_input_stays_empty(trained_cli):
    assert_unchanged(trained_cli("filter", input=b""), b"", "empty")


def test_mail_does_not_wait_for_a_locked_database(database, spam):
    with closing(sqlite3.connect(database)) as lock_holder:
        lock_holder.executescript("pragma locking_mode = exclusive; begin exclusive")
        completed = run_command(
            SPAMFILTER, "--db", database, "filter", "--timeout", 0.5, input=spam
        )
    assert (completed.returncode, completed.stdout) == (0, spam)
    assert b"--timeout" in completed.stderr


def test_mail_passes_with_a_broken_installation(trained, tmp_path, spam):
    (tmp_path / "numpy.py").write_text("raise ImportError('half upgraded')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    completed = run_command(
        SPAMFILTER, "--db", trained.database, "filter", input=spam, env=environment
    )
    assert (completed.returncode, completed.stdout) == (0, spam)
    assert b"half upgraded" in completed.stderr


@pytest.mark.parametrize(
    "command_line",
    [
        "filter --nonsense",
        "filter message.eml",
        "filter --max-size big",
        "filter --db late.db",
        "--nonsense filter",
        "--db filter",  # `--db $UNSET filter`
        "--db my mail.db filter",
    ],
)
def test_a_usage_error_defers_the_mail(command_line, spam):
    result = CliRunner().invoke(commands, command_line.split(), spam)
    assert result.exit_code == 75
    assert_unchanged(result, spam, "--help")


def test_other_commands_keep_their_usage_status(cli):
    cli("status", "filter", status=2)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_defers_the_mail_but_a_full_log_does_not(cli, spam):
    command = [SPAMFILTER, "--db", cli.database, "filter"]
    with open("/dev/full", "wb") as full_device:
        assert run_command(*command, input=spam, stdout=full_device).returncode == 75
        completed = run_command(*command, input=spam, stderr=full_device)
    assert (completed.returncode, completed.stdout) == (0, spam)


def test_a_closed_output_pipe_defers_the_mail(cli, spam):
    command = [SPAMFILTER, "--db", cli.database, "filter"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(spam)
        process.stdin.close()
        assert process.wait(TIMEOUT_SECONDS) == 75
