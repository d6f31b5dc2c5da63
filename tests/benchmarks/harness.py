"""Helpers for the benchmarks: finding corpora, timing commands and printing tables."""

import os
import platform
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))


class Timing(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process


def find_mail_corpora(data, temporary_directory):
    """Return {NAME: index path} for each mail/NAME/index and mail/NAME.tar.xz in `data`."""
    for archive in Path(data, "mail").glob("*.tar.xz"):
        with tarfile.open(archive) as tar_file:
            tar_file.extractall(Path(temporary_directory, "mail"), filter="data")
    indexes = [
        path for root in (data, temporary_directory) for path in Path(root, "mail").glob("*/index")
    ]
    return dict(sorted({index.parent.name: index for index in indexes}.items()))


def require_program(program):
    if not shutil.which(program):
        sys.exit(f"This benchmark runs {program} as a peer; install it first.")


def time_commands(*commands):
    """Return the total Timing of `commands`. A small parent process keeps their peak RSS exact."""
    runner = (
        "import os, sys, time\n"
        "start = time.perf_counter()\n"
        "quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]\n"
        "child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)\n"
        "_, status, usage = os.wait4(child, 0)\n"
        "print(os.waitstatus_to_exitcode(status), time.perf_counter() - start,"
        " usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)"
    )
    timings = []
    for command in commands:
        report = subprocess.check_output([sys.executable, "-Sc", runner, *map(str, command)])
        status, *measurements = report.split()
        # bogofilter's exit status is its last verdict.
        if int(status) not in ((0, 1, 2) if command[0] == "bogofilter" else (0,)):
            sys.exit(f"Exit status {int(status)} from: {' '.join(map(str, command))}")
        timings.append(Timing(*map(float, measurements)))
    wall_times, cpu_times, peak_sizes = zip(*timings, strict=True)
    return Timing(sum(wall_times), sum(cpu_times), max(peak_sizes))


def measure_medians(benchmarks, rounds):
    """Return {name: median Timing} over `rounds`, interleaving `benchmarks` to equalize noise."""
    runs = [{name: run() for name, run in benchmarks.items()} for _ in range(rounds)]
    columns = {name: zip(*(run[name] for run in runs), strict=True) for name in benchmarks}
    return {name: Timing(*map(median_high, values)) for name, values in columns.items()}


def print_table(title, column_names, rows):
    print(f"\n### {title}\n")
    for row in [column_names, ["---"] * len(column_names), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def print_machine():
    today = time.strftime("%Y-%m-%d")
    print(
        f"{today}, {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    )
