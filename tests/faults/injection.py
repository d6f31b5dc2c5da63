"""Stops a real command at a chosen system call with strace, and compares the resulting files."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

from compatibility.sample_inputs import read_sample_messages
from faults.trials import TIMEOUT_SECONDS

from spamfilter import Settings
from spamfilter.scoring.classification import classify_documents
from spamfilter.sources.document import Document
from spamfilter.store.model_serialization import load_scorer
from spamfilter.store.training_database import open_for_reading

DATABASE_NAME = "mail.db"
# SQLite writes with pwrite64. Every other file is synchronized before it is renamed.
_WRITE_CALLS = ("pwrite64", "fsync", "fdatasync")
_TRACED_CALLS = f"/^({'|'.join(_WRITE_CALLS)}|ftruncate|(rename|unlink|link)(at2?)?)$"
FAULTS = {"SIGKILL": "signal=KILL", "Ctrl-C": "signal=INT", "full disk": "error=ENOSPC"}
_PROBES = [Document(message) for message in read_sample_messages("New")]


class Trial(NamedTuple):
    """`outcome` is before, after, resumed (partial, but a second run completes it) or torn."""

    outcome: str
    is_stopped: bool
    is_misreported: bool  # it has a traceback, or its status or message contradicts `outcome`
    description: str


def read_directory_state(directory):
    """Return all that the user can observe in `directory`, without times and file names."""
    state = {}
    for path in sorted(directory.iterdir()):
        if path.suffix in (".db", ".model"):
            state[path.name] = _read_database(str(path))
        elif path.suffix in (".accounts", ".folders"):
            state[path.name] = path.read_text()
        elif path.suffix in (".journal", ".history"):
            _check_integrity(path)
    messages = [*directory.rglob("new/*"), *directory.rglob("cur/*")]
    state["mail"] = sorted((path.parts[-3], path.read_bytes()) for path in messages)
    return {name: value for name, value in state.items() if value}


def _check_integrity(path):
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("pragma integrity_check").fetchall() == [("ok",)]


def _read_database(path):
    _check_integrity(path)
    with open_for_reading(path) as reader:
        if not reader.read_runs():
            return None
        tables = (
            [] if reader.is_model_only else [reader.read_documents(), reader.read_label_history()]
        )
        tables += [reader.redo_stack.read_digests(), reader.senders.read_sent_messages()]
        rows = [*map(sorted, tables), reader.senders.read_rules()]
    results = classify_documents(load_scorer(path), Settings(), _PROBES)
    return rows, [result.score for result in results]


class Scenario:
    """The command `arguments`, run in `directory` on a new copy of the files that it has now.

    A command that is not `is_atomic` has several steps, and a second run must complete them.
    `is_optional` marks a write whose failure is not the command's, such as an upgrade.
    """

    def __init__(self, directory, *arguments, is_atomic=True, is_optional=False):
        self.directory, self.arguments = directory, arguments
        self._is_atomic, self._is_optional = is_atomic, is_optional
        self._original = shutil.copytree(directory, directory.with_suffix(".original"))
        self.state_before = read_directory_state(directory)
        self.restore_files()
        log = directory.with_suffix(".strace")
        result = self._run_command("-o", log, "-e", f"trace={_TRACED_CALLS}")
        assert result.returncode == 0, result.stderr
        self.state_after = read_directory_state(directory)
        assert self.state_after != self.state_before
        self._calls = re.findall(r"(?m)^(\w+)\((\d*)", log.read_text())

    def list_fault_points(self, fault):
        """Return indices of system calls. A run of writes to one file gives its ends and middle."""
        points = []
        for (name, _), run in groupby(range(len(self._calls)), self._calls.__getitem__):
            if fault != "full disk" or name in _WRITE_CALLS:
                indices = list(run)
                points += sorted({indices[0], indices[len(indices) // 2], indices[-1]})
        return points

    def run_trial(self, fault, index):
        """Inject `fault` at the system call `index`. A full disk fails all later writes too."""
        name, counts = self._calls[index][0], Counter(name for name, _ in self._calls[:index])
        names, repeat = (_WRITE_CALLS, "+") if fault == "full disk" else ([name], "")
        options = [f"-einject={n}:{FAULTS[fault]}:when={counts[n] + 1}{repeat}" for n in names]
        self.restore_files()
        result = self._run_command("-o", os.devnull, "-e", f"trace={_TRACED_CALLS}", *options)
        outcome = self._detect_outcome()
        is_misreported = (
            "Traceback" in result.stderr
            or (result.returncode == 0 and outcome != "after" and not self._is_optional)
            or ("Nothing was changed" in result.stderr and outcome != "before")
            or (fault == "Ctrl-C" and result.returncode not in (0, 130))
            or (self._is_optional and fault == "full disk" and result.returncode != 0)
        )
        description = f"{self.arguments[0]}, {fault} at {name} {index}: {outcome}; {result.stderr}"
        return Trial(outcome, result.returncode != 0, is_misreported, description)

    def start_command(self, *arguments, prefix=()):
        """Start the command, or else `arguments`. It sees none of the user's files."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "SPAMF"))}
        command = [*prefix, sys.executable, "-B", "-m", "spamfilter", "--db", DATABASE_NAME]
        return subprocess.Popen(
            [*command, *(arguments or self.arguments)],
            cwd=self.directory,
            env=environment | {"HOME": str(self.directory.parent)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A background job inherits SIG_IGN.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def restore_files(self):
        shutil.rmtree(self.directory)
        shutil.copytree(self._original, self.directory)

    def _detect_outcome(self):
        if (state := read_directory_state(self.directory)) in (self.state_before, self.state_after):
            return "before" if state == self.state_before else "after"
        if self._is_atomic or self._run_command().returncode:
            return "torn"
        return "resumed" if read_directory_state(self.directory) == self.state_after else "torn"

    def _run_command(self, *strace_options):
        process = self.start_command(prefix=["strace", *strace_options] if strace_options else [])
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
