"""Times `serve` beside bogofilter, and checks that `filter` changes no mail.

Usage: delivery.py DATA
"""

import io
import os
import re
import socket
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from harness import SPAMFILTER, find_mail_corpora, print_machine, print_table, require_program
from mailboxes import read_corpus, write_mbox

from spamfilter import Settings
from spamfilter.delivery.pipe import filter_message
from spamfilter.delivery.spam_headers import compute_spam_status
from spamfilter.scoring.classification import classify_documents
from spamfilter.sources.document import MAX_MESSAGE_BYTES, Document
from spamfilter.store.model_serialization import load_scorer

CLIENT_COUNT, REQUEST_COUNT, STAGE_COUNT = 32, 15_000, 3
LATENCY_SAMPLE_SIZE, INTEGRITY_SAMPLE_SIZE = 500, 500
SPAM_HEADERS = re.compile(rb"(?:X-Spam-Flag: YES\r?\n)?X-Spam-Status: [ -~]+\r?\n")
RENAMED_HEADER = re.compile(rb"(?im)^(X-Spam-)Prev-(?=(?:Flag|Status)\s*:)")


def run_spamfilter(database, *arguments, **options):
    command = [SPAMFILTER, "--db", database, *arguments]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def train_both_filters(corpus, database):
    training_options = []
    for label, flag in (("spam", "-s"), ("ham", "-n")):
        mbox_path = database.with_name(f"{label}.mbox")
        write_mbox(mbox_path, (message for true_label, message in corpus if true_label == label))
        subprocess.run(
            ["bogofilter", "-d", mbox_path.parent, "-M", flag, "-I", mbox_path], check=True
        )
        training_options += [f"--{label}", mbox_path]
    run_spamfilter(database, "train", *training_options)


@contextmanager
def start_daemon(database, *options):
    """Run `serve` on `database`, and yield its socket path and process ID."""
    path = str(database.with_name("socket"))
    command = [SPAMFILTER, "--db", database, "serve", "--socket", path, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as daemon:
        try:
            assert b"Listening" in (line := daemon.stderr.readline()), line
            errors = (line for line in daemon.stderr if b" message_id=" not in line)
            threading.Thread(target=sys.stderr.buffer.writelines, args=[errors]).start()
            yield path, daemon.pid
        finally:
            daemon.terminate()
            daemon.wait()


def send_request(path, verb, message, *headers):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        lines = [f"{verb} SPAMC/1.5", *headers, f"Content-length: {len(message)}", "", ""]
        connection.sendall("\r\n".join(lines).encode() + message)
        connection.shutdown(socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(2**16), b""))


def spawn_process(command, message_file):
    """Run `command` with posix_spawn, so that its time excludes Python's subprocess overhead."""
    files = [
        (os.POSIX_SPAWN_OPEN, 0, message_file, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
    ]
    _, status = os.waitpid(os.posix_spawnp(command[0], command, {}, file_actions=files), 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1, 2), command


def measure_latency(name, messages, path, scratch):
    files = [scratch / f"{index}.eml" for index in range(len(messages))]
    for file, message in zip(files, messages, strict=True):
        file.write_bytes(message)

    def assert_success(verb, index):
        assert send_request(path, verb, messages[index]).startswith(b"SPAMD/1.1 0 EX_OK")

    spamc = ["spamc", "-F", os.devnull, "-x", "-c", "-U", path]
    candidates = {
        "bogofilter, started for each": lambda n: spawn_process(
            ["bogofilter", "-d", scratch], files[n]
        ),
        "serve, CHECK": lambda n: assert_success("CHECK", n),
        "serve, PROCESS": lambda n: assert_success("PROCESS", n),
        "serve, REPORT": lambda n: assert_success("REPORT", n),
        "serve, spamc started for each": lambda n: spawn_process(spamc, files[n]),
    }
    seconds = {candidate: [] for candidate in candidates}
    for offset in range(0, len(messages), 100):  # interleaved, so that noise affects all equally
        for candidate, run in candidates.items():
            for index in range(len(messages))[offset : offset + 100]:
                start = time.perf_counter()
                run(index)
                seconds[candidate].append(time.perf_counter() - start)
    baseline_seconds = sum(next(iter(seconds.values())))
    rows = [
        [
            candidate,
            *format_percentiles(times),
            round(len(times) / sum(times)),
            f"{baseline_seconds / sum(times):.2f}",
        ]
        for candidate, times in seconds.items()
    ]
    header = ["one client", "median ms", "99th percentile ms", "messages/s", "ratio"]
    print_table(f"{name}: {len(messages):,} messages not trained on", header, rows)


def format_percentiles(seconds):
    quantiles = statistics.quantiles(seconds, n=100)
    return f"{quantiles[49] * 1000:.2f}", f"{quantiles[98] * 1000:.2f}"


def read_memory_megabytes(process_id):
    """Return the allocated memory and the resident memory, which includes the mapped model."""
    status = Path(f"/proc/{process_id}/status").read_text()
    return [int(re.search(rf"{key}:\s*(\d+)", status)[1]) // 1000 for key in ("RssAnon", "VmRSS")]


def measure_under_load(messages, database, path, process_id):
    """Time concurrent clients during training. A reply fails unless its message is intact."""
    stop_requested, runs = threading.Event(), []

    def train_repeatedly():
        for index in count():
            if stop_requested.is_set():
                return
            message = b"Subject: example %d\n\nOne more to learn.\n" % index
            refit = ["--refit"] * (index % 2)
            runs.append(run_spamfilter(database, "train", "--spam", "-", *refit, input=message))

    def run_client(indices):
        outcomes = []
        for index in indices:
            message, start = messages[index % len(messages)], time.perf_counter()
            try:
                reply = send_request(path, "PROCESS", message).partition(b"\r\n\r\n")[2]
            except OSError:
                reply = b""
            outcomes.append((time.perf_counter() - start, is_intact(message, reply)))
        return outcomes

    rows, stage_size = [], REQUEST_COUNT // STAGE_COUNT
    with ThreadPoolExecutor(CLIENT_COUNT + 1) as pool:
        training = pool.submit(train_repeatedly)
        try:
            for request_count in range(stage_size, REQUEST_COUNT + 1, stage_size):
                start = time.perf_counter()
                index_ranges = [
                    range(request_count - stage_size + offset, request_count, CLIENT_COUNT)
                    for offset in range(CLIENT_COUNT)
                ]
                outcomes = [
                    outcome
                    for client_outcomes in pool.map(run_client, index_ranges)
                    for outcome in client_outcomes
                ]
                seconds, successes = zip(*outcomes, strict=True)
                throughput = [
                    round(stage_size / (time.perf_counter() - start)),
                    *format_percentiles(seconds),
                ]
                rows.append(
                    [
                        request_count,
                        len(runs),
                        successes.count(False),
                        *throughput,
                        *read_memory_megabytes(process_id),
                    ]
                )
        finally:
            stop_requested.set()
        training.result()
    header = ["requests", "training runs", "failures", "messages/s", "median ms"]
    header += ["99th percentile ms", "allocated MB", "resident MB"]
    print_table(f"{CLIENT_COUNT} clients while training runs", header, rows)


def is_intact(message, output):
    """Return whether `output` is `message` with spam headers added and existing ones renamed."""
    remainder, header_count = SPAM_HEADERS.subn(b"", output, count=1)
    if not header_count or remainder == message:
        return bool(header_count)
    return RENAMED_HEADER.sub(rb"\1", remainder) == RENAMED_HEADER.sub(rb"\1", message)


def check_message_integrity(collections, database):
    """Filter every file in this process, except a sample, which goes through the command."""
    scorer, settings = load_scorer(str(database)), Settings()

    def filter_in_process(message):
        filter_message(
            io.BytesIO(message),
            sink := io.BytesIO(),
            lambda content: compute_spam_status(
                classify_documents(scorer, settings, [Document(content)])[0]
            ),
            max_size=MAX_MESSAGE_BYTES,
            timeout=60,
            add_headers=True,
            warn=lambda _: None,
        )
        return sink.getvalue()

    rows = []
    for name, files in collections.items():
        classified_count = unclassified_count = 0
        for index, message in enumerate(map(Path.read_bytes, files)):
            is_sampled = index % 2000 == 0
            output = (
                run_spamfilter(database, "filter", input=message)
                if is_sampled
                else filter_in_process(message)
            )
            unclassified_count += output == message
            classified_count += output != message and is_intact(message, output)
        rows.append(
            [
                name,
                len(files),
                classified_count,
                unclassified_count,
                len(files) - classified_count - unclassified_count,
            ]
        )
    header = ["corpus", "files", "intact, with a verdict", "intact, without", "changed"]
    print_table("Messages through `filter`", header, rows)


def list_message_files(data, indexes, scratch):
    """Return a sample of each corpus, and the malformed messages in fixtures/, by name."""
    collections = {}
    for name, index in indexes.items():
        paths = [index.parent / line.split(" ", 1)[1] for line in index.read_text().splitlines()]
        collections[name] = paths[:: 1 + len(paths) // INTEGRITY_SAMPLE_SIZE]
    for archive in Path(data, "fixtures").glob("*.tar.xz"):
        with tarfile.open(archive) as tar_file:
            tar_file.extractall(scratch / "fixtures", filter="data")
    fixtures = [path for path in (scratch / "fixtures").rglob("*") if path.is_file()]
    return collections | ({"fixtures": sorted(fixtures)} if fixtures else {})


def main(data):
    require_program("bogofilter")
    require_program("spamc")
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        indexes, database = find_mail_corpora(data, scratch), scratch / "mail.db"
        corpus = list(read_corpus(indexes["spamassassin"]))
        train_both_filters([pair for index, pair in enumerate(corpus) if index % 4], database)
        held_out = [message for _, message in corpus[::4]]
        with start_daemon(database) as (path, process_id):
            measure_latency("SpamAssassin", held_out[::3], path, scratch)
            recent = [message for _, message in read_corpus(indexes["commercial"])]
            measure_latency("Recent", recent[-LATENCY_SAMPLE_SIZE:], path, scratch)
            measure_under_load(held_out, database, path, process_id)
        check_message_integrity(list_message_files(data, indexes, scratch), database)


if __name__ == "__main__":
    main(sys.argv[1])
