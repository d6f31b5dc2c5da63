"""Times `sort` on a large inbox, over IMAP on loopback and in a Maildir: `sorting.py DATA`."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import (
    SPAMFILTER,
    find_mail_corpora,
    measure_medians,
    print_machine,
    print_table,
    time_commands,
)
from imapclient import IMAPClient
from mailboxes import read_corpus, repeat_messages, write_mbox

sys.path.append(str(Path(__file__).parent.parent / "delivery" / "sorting"))
from dovecot import IS_INSTALLED, PASSWORD, run_dovecot

MESSAGE_COUNT = 10_000


def fill_maildir(maildir, messages, owner):
    for subdirectory in ("cur", "new", "tmp"):
        (maildir / subdirectory).mkdir(parents=True, exist_ok=True)
    now = int(time.time())
    for index, message in enumerate(messages):
        (maildir / "cur" / f"{now}.M{index:06}.bench,S={len(message)}:2,").write_bytes(message)
    for path in (maildir.parent, *maildir.parent.rglob("*")):
        os.chown(path, owner.st_uid, owner.st_gid)


def count_hashes(messages):
    return Counter(hashlib.sha256(message).digest() for message in messages)


def read_maildir(directory):
    return (
        file.read_bytes()
        for subdirectory in ("cur", "new")
        for file in (directory / subdirectory).iterdir()
    )


def measure_backend(name, location, maildir, model, messages):
    shutil.copy(model, database := model.with_name(f"{name}.db"))
    sort = [SPAMFILTER, "--db", database, "sort", location]
    first_run = time_commands([*sort, "--all", "--yes"])
    junked = count_hashes(read_maildir(maildir / ".Junk"))
    if junked + count_hashes(read_maildir(maildir)) != count_hashes(messages):
        sys.exit(f"{name}: a message was lost, changed or duplicated.")
    repeat_runs = measure_medians(
        {
            "sort": lambda: time_commands(sort),
            "sort --all": lambda: time_commands([*sort, "--all", "--yes"]),
        },
        3,
    )
    put_back_run = time_commands([*sort, "--put-back", "--since", "1d"])
    if count_hashes(read_maildir(maildir)) != count_hashes(messages) or any(
        read_maildir(maildir / ".Junk")
    ):
        sys.exit(f"{name}: not every message was put back.")
    runs = [
        ("`sort --all`", junked.total(), first_run),
        *((f"`{command}`, nothing new", 0, timing) for command, timing in repeat_runs.items()),
        ("`sort --put-back`", junked.total(), put_back_run),
    ]
    return [
        [
            name,
            run,
            f"{moved:,}",
            f"{timing.wall:.2f}",
            f"{timing.cpu:.2f}",
            f"{timing.megabytes:.0f}",
        ]
        for run, moved, timing in runs
    ]


def main(data_directory):
    if not IS_INSTALLED:
        sys.exit("This benchmark runs dovecot-imapd; install it first.")
    print_machine()
    with (
        tempfile.TemporaryDirectory() as temp_directory,
        run_dovecot(fsync="optimized") as server,
    ):
        corpus = list(
            read_corpus(find_mail_corpora(data_directory, temp_directory)["spamassassin"])
        )
        model = Path(temp_directory, "model.db")
        train = [SPAMFILTER, "--db", model, "train"]
        for label in ("spam", "ham"):
            mbox = Path(temp_directory, f"{label}.mbox")
            write_mbox(
                mbox, (message for true_label, message in corpus[::2] if true_label == label)
            )
            train += [f"--{label}", mbox]
        subprocess.run(train, check=True, capture_output=True)
        messages = [message for _, message in repeat_messages(corpus[1::2], MESSAGE_COUNT)]
        os.environ["SPAMFILTER_IMAP_PASSWORD"] = PASSWORD
        os.environ["SSL_CERT_FILE"] = str(server.certificate)
        local, remote = Path(temp_directory, "local", "Maildir"), server.get_maildir("bench")
        fill_maildir(remote, messages, (server.directory / "mail").stat())
        with IMAPClient("127.0.0.1", server.port, ssl=False) as client:
            client.login("bench", PASSWORD)
            client.select_folder("INBOX")  # a server in use has already assigned the UIDs
        url = f"imaps://bench@127.0.0.1:{server.tls_port}"
        rows = measure_backend("IMAP", url, remote, model, messages)
        fill_maildir(local, messages, Path(temp_directory).stat())
        rows += measure_backend("Maildir", local, local, model, messages)
    megabytes = sum(map(len, messages)) / 1e6
    print_table(
        f"Sorting an inbox of {MESSAGE_COUNT:,} messages ({megabytes:.0f} MB)",
        ["backend", "run", "moved", "wall s", "CPU s", "MB"],
        rows,
    )


if __name__ == "__main__":
    main(sys.argv[1])
