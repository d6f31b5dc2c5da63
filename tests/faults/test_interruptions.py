import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from faults.hostile import ORDINARY, SEPARATOR
from faults.trials import (
    read_state,
    run_concurrent_commands,
    start_command,
    wait_for_exit,
    wait_until,
)

from spamfilter import SpamFilter

needs_proc = pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="needs Linux")


def test_a_file_size_limit_changes_nothing_and_is_reported(trained, corpora, tmp_path):
    database = shutil.copy(trained.database, tmp_path)
    state_before, arguments = read_state(database), ["train", "--ham", corpora / "New.mbox"]
    result = wait_for_exit(start_command(database, *arguments, file_size=100_000))
    assert (result.returncode, read_state(database)) == (1, state_before)
    assert result.stderr.endswith("check the disk's free space. Nothing was changed.\n")


def test_mail_is_classified_on_a_disk_too_full_for_the_wal(trained, corpora):
    result = wait_for_exit(
        start_command(trained.database, "classify", corpora / "New.mbox", file_size=0)
    )
    assert result.returncode == 0, result.stderr
    assert "12 messages" in result.stderr


def test_a_commit_that_is_only_in_the_wal_is_read_on_a_full_disk(trained, corpora, tmp_path):
    database = shutil.copy(trained.database, tmp_path)
    with closing(sqlite3.connect(database)) as connection:
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
        connection.execute("select * from runs").fetchall()  # no other connection is now the last
        SpamFilter(database).block_senders(["example.net"])
    assert os.path.getsize(f"{database}-wal")
    result = wait_for_exit(
        start_command(database, "classify", corpora / "New.mbox", "--format=jsonl", file_size=0)
    )
    assert (result.returncode, "you blocked" in result.stdout) == (0, True), result.stderr
    assert wait_for_exit(start_command(database, "status", file_size=0)).returncode == 0


@needs_proc
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(tmp_path, signal_number):
    arguments = ["train", "--jobs", "2", "--ham", "-"]
    process = start_command(tmp_path / "new.db", *arguments, stdin=subprocess.PIPE)
    process.stdin.write((SEPARATOR + ORDINARY + b"word " * 2_000 + b"\n\n").decode() * 1_500)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(children.read_text, process)
    (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
    result = wait_for_exit(process)
    assert result.returncode == (130 if signal_number == signal.SIGINT else -signal_number)
    assert "Traceback" not in result.stderr
    assert SpamFilter(tmp_path / "new.db").status().documents == {}


@needs_proc
def test_ctrl_c_is_handled_while_waiting_for_another_trainer(trained, corpora):
    with closing(sqlite3.connect(trained.database)) as lock_holder:
        lock_holder.execute("begin immediate")
        process = start_command(trained.database, "train", "--ham", corpora / "New.mbox")
        wait_until(lambda: "sleep" in Path(f"/proc/{process.pid}/wchan").read_text(), process)
        process.send_signal(signal.SIGINT)
        assert wait_for_exit(process).returncode == 130


@needs_proc
def test_ctrl_c_during_the_imports_is_quiet(trained):
    process = start_command(trained.database, "classify", "-", stdin=subprocess.PIPE)
    wait_until(lambda: "numpy" in Path(f"/proc/{process.pid}/maps").read_text(), process)
    process.send_signal(signal.SIGINT)
    result = wait_for_exit(process)
    assert (result.returncode, result.stderr.replace("Aborted!", "").strip()) == (130, "")


def test_concurrent_commands_on_a_new_database_lose_no_label(tmp_path):
    trainers, classifiers = run_concurrent_commands(
        database := tmp_path / "new" / "test.db", tmp_path, trainer_count=4
    )
    assert [trainer.stderr for trainer in trainers if trainer.returncode] == []
    assert all(not c.returncode or "Nothing is learned yet" in c.stderr for c in classifiers)
    assert SpamFilter(database).status().documents == {"ham": 4, "spam": 4}
    concurrent_state = read_state(database)
    SpamFilter(database).train(refit=True)
    assert read_state(database) == concurrent_state
