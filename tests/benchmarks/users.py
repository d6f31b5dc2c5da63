"""Measures `serve --user-databases`: each user's catch rate, and memory and latency at scale.

Usage: users.py DATA [USER_COUNT]
"""

import os
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from bursts import read_total_megabytes
from delivery import format_percentiles, send_request, start_daemon
from harness import find_mail_corpora, print_machine, print_table
from mailboxes import read_corpus

from spamfilter import Settings, SpamFilter
from spamfilter.delivery.daemon.job_types import Job, LabelRequest
from spamfilter.delivery.daemon.jobs import refit_database, store_labels
from spamfilter.scoring.classification import classify_documents
from spamfilter.sources.document import Document
from spamfilter.store.model_serialization import load_refinement

SITE_SIZE, TEST_SIZE, LABELS_PER_USER, DISTINCT_USER_COUNT = 2_000, 800, 50, 20
LABEL_COUNTS = (1, 20, 200, 2_000)
REQUEST_COUNT, TEACHING_INTERVAL_SECONDS = 1_500, 0.2


def read_shuffled_corpus(index):
    corpus = list(read_corpus(index))
    random.Random(7).shuffle(corpus)
    return corpus


def train_user(site, path, corpus):
    """Run the daemon's jobs for the labels in `corpus`, and return the user's scorer."""
    job = Job(str(path), site.database, site.settings)
    store_labels(job, [LabelRequest(message, label) for label, message in corpus])
    refit_database(job)
    return site.load_scorer().apply_refinement(load_refinement(str(path))[0])


def format_rates(scorer, corpus):
    results = classify_documents(scorer, Settings(), [Document(message) for _, message in corpus])
    rates = []
    for name in ("spam", "ham"):
        verdicts = [
            r.verdict for r, (label, _) in zip(results, corpus, strict=True) if label == name
        ]
        rates.append(f"{100 * verdicts.count('spam') / len(verdicts):.1f}")
    return " / ".join(rates)


def measure_catch_rates(site, corpora, directory):
    rows = []
    for name, corpus in corpora.items():
        test, pool = corpus[:TEST_SIZE], corpus[TEST_SIZE:]
        site_rates = format_rates(site.load_scorer(), test)
        for classes in (("spam", "ham"), ("spam",), ("ham",)):
            stream = [pair for pair in pool if pair[0] in classes][: LABEL_COUNTS[-1]]
            path, row = directory / f"{name}-{'-'.join(classes)}.db", []
            for start, end in zip((0, *LABEL_COUNTS), LABEL_COUNTS, strict=False):
                row.append(format_rates(train_user(site, path, stream[start:end]), test))
            rows.append([name, " and ".join(classes), site_rates, *row, len(stream)])
    header = ["user's mail", "labels", "site", *LABEL_COUNTS, "labels in the last column"]
    print_table("Spam caught / good mail junked, in percent", header, rows)


def read_cpu_seconds(process_id):
    return sum(psutil.Process(process_id).cpu_times()[:2])


def measure_scale(site, corpus, directory, user_count):
    generator, messages = random.Random(0), [message for _, message in corpus]
    for index in range(user_count):
        path = directory / f"{index}.db"
        if index < DISTINCT_USER_COUNT:
            train_user(site, path, generator.sample(corpus, LABELS_PER_USER))
        else:  # the daemon shares nothing between users, so a copy costs it as much
            (directory / f"{index % DISTINCT_USER_COUNT}.db").copy(path)
    with start_daemon(Path(site.database), "--user-databases", directory) as (socket_path, pid):

        def time_request(verb, user, message, *headers):
            start = time.perf_counter()
            reply = send_request(socket_path, verb, message, f"User: {user}", *headers)
            assert reply.startswith(b"SPAMD/1.1 0 EX_OK"), reply
            return time.perf_counter() - start

        def time_label(_=None):
            (label, message), user = generator.choice(corpus), generator.randrange(user_count)
            return time_request("TELL", user, message, "Set: local", f"Message-class: {label}")

        def send_labels_repeatedly():
            while not stop_requested.wait(TEACHING_INTERVAL_SECONDS):
                time_label()

        rows, stop_requested = [], threading.Event()
        with ThreadPoolExecutor(100) as pool:
            labeling = pool.submit(send_labels_repeatedly)
            try:
                for name, verb in [("first", "CHECK"), ("later", "CHECK"), ("later", "REPORT")]:
                    start = read_cpu_seconds(pid)
                    users = range(user_count)
                    users = users if name == "first" else generator.choices(users, k=REQUEST_COUNT)
                    seconds = [time_request(verb, u, generator.choice(messages)) for u in users]
                    cpu = f"{1000 * (read_cpu_seconds(pid) - start) / len(seconds):.2f}"
                    rows.append([f"a user's {name} {verb}", *format_percentiles(seconds), cpu])
            finally:
                stop_requested.set()
            labeling.result()
            seconds = list(pool.map(time_label, range(100)))
        rows.append(["100 simultaneous TELL", *format_percentiles(seconds), ""])
        megabytes, (load, *_) = (
            read_total_megabytes(psutil.Process().children(True)),
            os.getloadavg(),
        )
    title = f"{user_count:,} users in {megabytes} MB, at a load average of {load:.1f}"
    print_table(title, ["request", "median ms", "99th percentile ms", "mean CPU ms"], rows)


def main(data, user_count=1_000):
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        indexes = find_mail_corpora(data, scratch)
        corpora = {key: read_shuffled_corpus(indexes[key]) for key in ("spamassassin", "nvdimm")}
        site, site_corpus = SpamFilter(scratch / "site.db", Settings()), corpora["spamassassin"]
        for label in ("ham", "spam"):
            site.learn([message for key, message in site_corpus[:SITE_SIZE] if key == label], label)
        del site_corpus[:SITE_SIZE]
        measure_catch_rates(site, corpora, scratch)
        (directory := scratch / "users").mkdir()
        measure_scale(site, site_corpus, directory, int(user_count))


if __name__ == "__main__":
    main(*sys.argv[1:])
