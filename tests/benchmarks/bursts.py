"""Peak memory and latency under bursts of large messages and of labels.  Usage: bursts.py DATA

Memory is the highest sampled sum of the proportional set sizes of all processes, workers included.
"""

import base64
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from delivery import send_request, start_daemon
from harness import SPAMFILTER, find_mail_corpora, print_machine, print_table
from mailboxes import read_corpus
from sorting import IS_INSTALLED, PASSWORD, fill_maildir, run_dovecot

from spamfilter import Settings, SpamFilter

LEARNED_COUNT, COMMAND_COUNT, REQUEST_COUNT, SORTED_COUNT = 3_000, 100, 32, 40
LARGE_MESSAGE_BYTES = 15_000_000
TELL_HEADERS = ("Set: local", "Message-class: spam")


def read_total_megabytes(processes):
    byte_count = 0
    for process in processes:
        with suppress(psutil.Error):  # it has exited
            byte_count += process.memory_full_info().pss
    return byte_count // 10**6


def measure_burst(name, tasks):
    """Run `tasks` at once, and return a row with their duration and this process's descendants."""
    peak_megabytes, start = 0, time.perf_counter()
    with ThreadPoolExecutor(len(tasks)) as pool:
        futures = list(map(pool.submit, tasks))
        while not all(future.done() for future in futures):
            processes = psutil.Process().children(recursive=True)
            ours = [process for process in processes if not is_mail_server(process)]
            peak_megabytes = max(peak_megabytes, read_total_megabytes(ours))
            time.sleep(0.01 * len(ours))
        for future in futures:
            future.result()
    return [name, f"{time.perf_counter() - start:.1f}", peak_megabytes]


def is_mail_server(process):
    with suppress(psutil.Error):
        return any(ancestor.name() == "dovecot" for ancestor in (process, *process.parents()))
    return True


def build_large_messages(messages, count):
    """Return `count` messages with the texts of `messages` and an attachment."""
    attachment = base64.encodebytes(random.Random(0).randbytes(LARGE_MESSAGE_BYTES * 57 // 77))
    template = (
        b"From: sender%d@example.com\nSubject: offer\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\n\n%s\n--b\nContent-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n"
        b"%s--b--\n"
    )
    return [template % (i, messages[i].partition(b"\n\n")[2], attachment) for i in range(count)]


def run_spamfilter(database, *arguments, **options):
    command = [SPAMFILTER, "--db", database, *arguments]
    subprocess.run(command, check=True, capture_output=True, **options)


def measure_daemon(database, small_messages, large_messages):
    def make_requests(verb, messages, *headers):
        def send_checked(message):
            assert send_request(path, verb, message, *headers).startswith(b"SPAMD/1.1 0 EX_OK")

        return [partial(send_checked, message) for message in messages]

    with start_daemon(database) as (path, _):
        tasks = make_requests("TELL", small_messages, *TELL_HEADERS)
        yield measure_burst(f"`serve`, {len(tasks)} TELL, no worker started", tasks)
        for verb, *headers in (["CHECK"], ["PROCESS"], ["REPORT"], ["TELL", *TELL_HEADERS]):
            tasks = make_requests(verb, large_messages, *headers)
            yield measure_burst(f"`serve`, {len(tasks)} {verb} of 15 MB", tasks)


def measure_sort(name, database, location, maildir, owner, messages):
    """Deliver `messages`, and then move them between the folders as a user would."""
    sort = partial(run_spamfilter, database, "sort", location)
    inbox, junk = maildir / "cur", maildir / ".Junk" / "cur"
    sort()
    fill_maildir(maildir, messages, owner)
    yield measure_burst(f"`sort`, {name}, {len(messages)} new of 15 MB", [sort])
    moves = [(file, junk) for file in inbox.iterdir()] + [(file, inbox) for file in junk.iterdir()]
    for file, directory in moves:
        file.rename(directory / file.name)
    spamfilter = SpamFilter(database, Settings())
    previous_count = sum(spamfilter.status().documents.values())
    yield measure_burst(f"`sort`, {name}, {len(messages)} moves of 15 MB to learn", [sort])
    assert sum(spamfilter.status().documents.values()) == previous_count + len(messages)


def measure_sort_backends(copy_database, directory, messages):
    with run_dovecot() as server:
        os.environ["SPAMFILTER_IMAP_PASSWORD"] = PASSWORD
        os.environ["SSL_CERT_FILE"] = str(server.certificate)
        local, remote = directory / "local" / "Maildir", server.get_maildir("bench")
        owner = (server.directory / "mail").stat()
        for maildir in (local, local / ".Junk", remote, remote / ".Junk"):
            fill_maildir(maildir, [], owner)
        url = f"imaps://bench@127.0.0.1:{server.tls_port}"
        yield from measure_sort("Maildir", copy_database("local"), local, local, owner, messages)
        yield from measure_sort("IMAP", copy_database("remote"), url, remote, owner, messages)


def main(data, *parts):
    if not IS_INSTALLED:
        sys.exit("This benchmark runs dovecot-imapd; install it first.")
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        directory, rows = Path(name), []
        corpus = list(read_corpus(find_mail_corpora(data, directory)["spamassassin"]))
        random.Random(0).shuffle(corpus)
        labels, messages = zip(*corpus[:LEARNED_COUNT], strict=True)
        SpamFilter(model := directory / "model.db", Settings()).learn(messages, labels)
        spam = [message for label, message in corpus[LEARNED_COUNT:] if label == "spam"]
        large_messages = build_large_messages(spam[COMMAND_COUNT:], SORTED_COUNT)

        def copy_database(name):
            return model.copy(directory / f"{name}.db")

        if not parts or "serve" in parts:
            small_messages, database = spam[:COMMAND_COUNT], copy_database("serve")
            rows += measure_daemon(database, small_messages, large_messages[:REQUEST_COUNT])
        if not parts or "sort" in parts:
            rows += measure_sort_backends(copy_database, directory, large_messages)
        if not parts or "train" in parts:
            train = partial(run_spamfilter, copy_database("train"), "train", "--spam", "-")
            tasks = [partial(train, input=message) for message in spam[:COMMAND_COUNT]]
            rows.append(measure_burst(f"{len(tasks)} `train` commands of one message", tasks))
    print_table(f"Bursts, with {LEARNED_COUNT:,} messages learned", ["burst", "wall s", "MB"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
