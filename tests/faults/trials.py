"""Injects faults into real processes. The tests run a few trials, and the benchmark many."""

import hashlib
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from faults.hostile import ORDINARY, SEPARATOR

from spamfilter import Settings, SpamFilter
from spamfilter.store import training_database

CORPORA = Path(__file__).parents[2] / "corpora"
TIMEOUT_SECONDS = 120  # only a process that hangs takes this long
MAX_MEGABYTES = 300


class DatabaseState(NamedTuple):
    """A digest of the documents and labels, and the scores that `classify` would give."""

    content_digest: str
    scores: list[float]


class ClassifyRun(NamedTuple):
    status: int
    cpu_seconds: float
    megabytes: float  # of the largest process
    ordinary_count: int
    errors: str


def read_state(database):
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("pragma integrity_check").fetchall() == [("ok",)]
    with training_database.open_for_reading(str(database)) as reader:
        content = repr((sorted(reader.read_documents()), sorted(reader.read_label_history())))
        has_scorer = reader.read_scorer() is not None
    results = SpamFilter(database, Settings()).classify(CORPORA / "New.mbox") if has_scorer else []
    return DatabaseState(
        hashlib.sha256(content.encode()).hexdigest(), [result.score for result in results]
    )


def start_command(database, *arguments, file_size=None, **options):
    """Start spamfilter in a new process group, as a shell would, with files up to `file_size`."""

    def prepare_process():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if file_size is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    return subprocess.Popen(
        [sys.executable, "-B", "-m", "spamfilter", "--db", database, *arguments],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        process_group=0,
        preexec_fn=prepare_process,
    )


def wait_for_exit(process):
    """Return the CompletedProcess. An orphaned worker keeps the pipes open, causing a timeout."""
    try:
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def wait_until(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.0005)


def write_mbox(path, messages):
    path.write_bytes(b"".join(SEPARATOR + message + b"\n" for message in messages))
    return path


def run_concurrent_commands(database, directory, trainer_count=8):
    """Run trainers and classifiers concurrently. Each trainer adds one spam and one ham."""
    commands = []
    for number in range(trainer_count):
        spam, ham = (
            write_mbox(
                Path(directory, f"{label}{number}"), [ORDINARY + f"{label} {number}\n".encode()]
            )
            for label in ("spam", "ham")
        )
        commands += [("train", "--spam", spam, "--ham", ham), ("classify", CORPORA / "New.mbox")]
    results = list(map(wait_for_exit, [start_command(database, *command) for command in commands]))
    return results[0::2], results[1::2]


def measure_classify(database, path, cpu_seconds=60):
    """Classify `path` under generous resource limits, and count the ORDINARY messages."""
    runner = (
        "import os, resource, sys\n"
        f"resource.setrlimit(resource.RLIMIT_CPU, ({cpu_seconds},) * 2)\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**31,) * 2)\n"
        "_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)\n"
        "print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime,"
        " used.ru_maxrss / 1000, file=sys.stderr)"
    )
    command = [sys.executable, "-m", "spamfilter", "--db", database, "classify", "--jobs=2", path]
    with tempfile.TemporaryFile() as output:
        run = subprocess.run(
            [sys.executable, "-Sc", runner, *command], stdout=output, stderr=subprocess.PIPE
        )
        output.seek(0)
        ordinary_count = sum(line.endswith(b" ordinary\n") for line in output)
    errors, _, measurements = run.stderr.decode().rstrip().rpartition("\n")
    status, seconds, megabytes = measurements.split()
    return ClassifyRun(int(status), float(seconds), float(megabytes), ordinary_count, errors)
