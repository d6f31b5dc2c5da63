"""Kills, Ctrl-C, full disks, concurrency and hostile mail: python tests/benchmarks/faults.py DATA

It generates its inputs, so DATA is not read, and it needs strace. It fails if a guarantee in
docs/limits.md is violated.
"""

import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, pairwise
from multiprocessing import get_context
from pathlib import Path
from random import Random

from harness import print_machine, print_table

# Replace this directory on the path, where this file would shadow the package `faults`.
sys.path.pop(0)
sys.path.insert(0, str(Path(__file__).parent.parent))

from faults.hostile import MAILBOXES, MESSAGES, REJECTED, TEXTS, make_mbox_writer
from faults.races import kill_daemon_during_labels, race_edits, race_migrations
from faults.scenarios import SCENARIOS, prepare_scenario
from faults.trials import (
    CORPORA,
    MAX_MEGABYTES,
    measure_classify,
    run_concurrent_commands,
)

from spamfilter import Settings, SpamFilter
from spamfilter.sources.document import MAX_MESSAGE_BYTES

TRIAL_COUNTS = {"SIGKILL": 8, "Ctrl-C": 3, "full disk": 6}  # for each command
RACE_COUNT = 3
OUTCOMES = ("before", "after", "resumed", "torn")


def sample_evenly(points, count, random):
    """Return one of `points` from each of `count` equal ranges, or all if there are fewer."""
    bounds = sorted({len(points) * index // count for index in range(count + 1)})
    return [random.choice(points[start:end]) for start, end in pairwise(bounds)]


def check_interruptions(database, directory):
    rows, failures, random = [], [], Random(1)
    for name in SCENARIOS:
        scenario = prepare_scenario(name, tempfile.mkdtemp(dir=directory), database)
        for fault, count in TRIAL_COUNTS.items():
            points = sample_evenly(scenario.list_fault_points(fault), count, random)
            trials = [scenario.run_trial(fault, point) for point in points]
            outcomes = Counter(trial.outcome for trial in trials)
            misreported_count = sum(trial.is_misreported for trial in trials)
            counts = [len(trials), sum(trial.is_stopped for trial in trials)]
            rows.append([name, fault, *counts, *(outcomes[x] for x in OUTCOMES), misreported_count])
            failures += [t.description for t in trials if t.is_misreported or t.outcome == "torn"]
    rows.append(["all", "", *map(sum, list(zip(*rows, strict=True))[2:])])
    print(*failures, sep="\n", end="", file=sys.stderr)
    header = ["command", "fault", "runs", "stopped", *OUTCOMES, "misreported"]
    return ("The files after a fault", header, rows), not failures


def check_races(database, directory):
    random, rows = Random(1), []
    races = {
        "nine commands on format 1": race_migrations,
        "undo, lists, exports and setup": race_edits,
        "daemon killed during users' labels": lambda *paths: kill_daemon_during_labels(
            *paths, random.random()
        ),
    }
    for name, race in races.items():
        runs = [race(tempfile.mkdtemp(dir=directory), database) for _ in range(RACE_COUNT)]
        rows.append([name, len(runs), "; ".join(chain.from_iterable(runs)) or "none"])
    has_passed = all(row[-1] == "none" for row in rows)
    return ("Concurrent changes", ["scenario", "runs", "problems"], rows), has_passed


def check_concurrency(database, directory):
    rows, has_passed = [], True
    trained_path = shutil.copy(database, directory / "known.db")
    for name, path in (("trained", trained_path), ("new", directory / "new" / "new.db")):
        before = Counter(SpamFilter(path, Settings()).status().documents)
        trainers, classifiers = run_concurrent_commands(path, directory)
        label_count = (Counter(SpamFilter(path, Settings()).status().documents) - before).total()
        untrained_count = sum("Nothing is learned yet" in result.stderr for result in classifiers)
        failure_count = (
            sum(result.returncode != 0 for result in trainers + classifiers) - untrained_count
        )
        rows.append([name, f"{label_count} of {2 * len(trainers)}", untrained_count, failure_count])
        has_passed &= (
            label_count == 2 * len(trainers)
            and not failure_count
            and (name == "new" or not untrained_count)
        )
    header = ["database", "labels kept", "classified before any training", "failures"]
    return ("Eight trainers and eight classifiers", header, rows), has_passed


def check_hostile_inputs(database, directory):
    rows, has_passed = [], True
    writers = {name: make_mbox_writer(message) for name, message in MESSAGES.items()}
    for name, write_input in (writers | MAILBOXES | TEXTS | REJECTED).items():
        run = measure_classify(database, write_input(directory / "hostile", MAX_MESSAGE_BYTES))
        shutil.rmtree(directory / "hostile")
        if name in REJECTED:
            is_handled = run.status == 1 and "Traceback" not in run.errors
        else:
            is_handled = run.status == 0 and (name in TEXTS or run.ordinary_count == 2)
        outcome = "FAILED" if not is_handled else "rejected" if name in REJECTED else "verdicts"
        rows.append([name, outcome, f"{run.cpu_seconds:.1f}", f"{run.megabytes:.0f}"])
        has_passed &= is_handled and run.megabytes < MAX_MEGABYTES
    return ("Hostile input", ["input", "outcome", "CPU s", "largest process, MB"], rows), has_passed


def main():
    print_machine()
    fork_context = get_context(
        "fork"
    )  # a fresh worker could not import this file with the changed path
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2, fork_context) as pool:
        spamfilter = SpamFilter(Path(scratch, "sample.db"), Settings())
        spamfilter.train(spam=CORPORA / "Junk.mbox", ham=CORPORA / "Inbox.mbox")
        futures = [
            pool.submit(check, spamfilter.database, Path(tempfile.mkdtemp(dir=scratch)))
            for check in (check_interruptions, check_hostile_inputs, check_concurrency, check_races)
        ]
        for future in futures:
            print_table(*future.result()[0])
    if not all(future.result()[1] for future in futures):
        sys.exit("A guarantee was violated; see the tables.")


if __name__ == "__main__":
    main()
