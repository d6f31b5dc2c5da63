"""Runs commands and daemon requests concurrently, and returns the guarantees that they violated."""

import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from compatibility.sample_inputs import CORPORA, read_sample_messages
from delivery.processes import SPAMFILTER, Daemon, wait_until
from faults.hostile import ORDINARY
from faults.injection import DATABASE_NAME, read_directory_state
from faults.scenarios import prepare_scenario
from faults.trials import TIMEOUT_SECONDS, write_mbox

from spamfilter import Settings, SpamFilter
from spamfilter.accounts.saved import load_accounts
from spamfilter.store.connection import FORMAT_VERSION

_USERS = ("ann", "bob", "eve")


def _run_together(scenario, commands):
    """Return the error output of each of `commands` that fails."""
    scenario.restore_files()
    processes = [scenario.start_command(*command) for command in commands]
    errors = [process.communicate(timeout=TIMEOUT_SECONDS)[1] for process in processes]
    return [text for text, process in zip(errors, processes, strict=True) if process.returncode]


def _read_version(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("pragma user_version").fetchone()[0]


def race_migrations(directory, trained_path):
    """Several processes open the same database and journal of format 1."""
    scenario = prepare_scenario("sort on format 1", directory, trained_path)
    database, labels = scenario.directory / DATABASE_NAME, ("ham", "spam")
    count_before = sum(SpamFilter(database, Settings()).status().documents.values())
    paths = [write_mbox(Path(directory, x), [ORDINARY + x.encode() + b"\n"]) for x in labels]
    commands = [("train", f"--{label}", path) for label, path in zip(labels, paths, strict=True)]
    commands += [scenario.arguments, ("classify", CORPORA / "New.mbox")] * 2
    commands += [("senders", "block", "a.example"), ("export", "export.jsonl"), ("status",)]
    problems = _run_together(scenario, commands)
    spamfilter, state = SpamFilter(database, Settings()), read_directory_state(scenario.directory)
    checks = {
        "a label was lost": sum(spamfilter.status().documents.values()) == count_before + 2,
        "a sender rule was lost": len(spamfilter.list_senders()) == 1,
        "mail is misplaced": state["mail"] == scenario.state_after["mail"],
        "the database is not migrated": _read_version(database) == FORMAT_VERSION,
        "the journal is not migrated": _read_version(f"{database}.journal") == 2,
    }
    return problems + [problem for problem, holds in checks.items() if not holds]


def race_edits(directory, trained_path):
    """`undo`, sender rules, exports and the saved accounts change at the same time."""
    scenario = prepare_scenario("undo", directory, trained_path)
    database, patterns = scenario.directory / DATABASE_NAME, ["a.example", "b.example", "c.example"]
    commands = [scenario.arguments, *(("senders", "block", pattern) for pattern in patterns)]
    problems = _run_together(scenario, commands + [("export", "--model-only", "mail.model")] * 2)
    spamfilter = SpamFilter(database, Settings())
    checks = {"a rule was lost": [rule.pattern for rule in spamfilter.list_senders()] == patterns}
    spamfilter.remove_senders(patterns)
    state = read_directory_state(scenario.directory)
    checks["undo is incomplete"] = state[DATABASE_NAME] == scenario.state_after[DATABASE_NAME]
    checks["the model-only file is unusable"] = "mail.model" in state

    folders = ("Maildir", "Maildir/.Sent")
    problems += _run_together(scenario, [("setup", f, "--yes", "--no-service") for f in folders])
    checks["an account was lost"] = len(load_accounts(str(database))) == len(folders)
    return problems + [problem for problem, holds in checks.items() if not holds]


def kill_daemon_during_labels(directory, trained_path, delay_seconds):
    """Users label mail until `serve` is killed. The next daemon applies each confirmed label."""
    (user_directory := Path(directory, "users")).mkdir()
    options = ["--socket", Path(directory, "socket"), "--user-databases", user_directory]
    command, confirmed = [SPAMFILTER, "--db", trained_path, "serve", *options], []
    daemon = Daemon(*command)

    def send_labels(user):
        with suppress(OSError, AssertionError):  # the connection ends without a reply
            for message in read_sample_messages("Junk"):
                daemon.send_label(message, "ham", user)
                confirmed.append((message, user))

    with ThreadPoolExecutor(len(_USERS)) as pool:
        try:
            pool.map(send_labels, _USERS)
            wait_until(lambda: confirmed)
            time.sleep(delay_seconds)
        finally:
            daemon.process.kill()
    daemon.stop()  # times out if a worker survives
    daemon = Daemon(*command)
    try:
        lost = [user for message, user in confirmed if daemon.get_score(message, user) >= 0]
        daemon.send_label(ORDINARY, "ham", _USERS[0])
    finally:
        daemon.stop()
    exposed = [path for path in user_directory.iterdir() if os.stat(path).st_mode & 0o077]
    return [f"a label of {user} was lost" for user in lost] + [
        f"{p} is not private" for p in exposed
    ]
