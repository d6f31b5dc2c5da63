"""Times `setup` on a large account in a Dovecot on loopback: `account_setup.py DATA [COUNT]`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import SPAMFILTER, find_mail_corpora, print_machine, print_table, time_commands
from imapclient import IMAPClient
from mailboxes import read_corpus, repeat_messages
from sorting import IS_INSTALLED, PASSWORD, fill_maildir, run_dovecot

MESSAGE_COUNT = 50_000
FOLDER_FRACTIONS = {"INBOX": 0.4, "Archive": 0.46, "Sent": 0.1, "Junk": 0.04}


def fill_account(server, corpus, message_count):
    """Create the account `bench`, and return its size in bytes."""
    owner, root, byte_count = (server.directory / "mail").stat(), server.get_maildir("bench"), 0
    counts = {name: round(fraction * message_count) for name, fraction in FOLDER_FRACTIONS.items()}
    streams = {
        label: iter(repeat_messages([row for row in corpus if row[0] == label], message_count))
        for label in ("ham", "spam")
    }
    for name, count in counts.items():
        messages = [next(streams["spam" if name == "Junk" else "ham"])[1] for _ in range(count)]
        fill_maildir(maildir := root if name == "INBOX" else root / f".{name}", messages, owner)
        for age, file in enumerate(list((maildir / "cur").iterdir())):  # read, one every 2 hours
            os.utime(file, (arrival_time := time.time() - age * 7200, arrival_time))
            file.rename(f"{file}S")
        byte_count += sum(map(len, messages))
    with IMAPClient("127.0.0.1", server.port, ssl=False) as client:
        client.login("bench", PASSWORD)
        for name in counts:  # a server in use has already indexed its mail
            client.select_folder(name)
            client.search(["LARGER", 1])
    return byte_count


def main(data_directory, message_count=MESSAGE_COUNT):
    if not IS_INSTALLED:
        sys.exit("This benchmark runs dovecot-imapd; install it first.")
    print_machine()
    with tempfile.TemporaryDirectory() as temp_directory, run_dovecot() as server:
        index = find_mail_corpora(data_directory, temp_directory)["spamassassin"]
        byte_count = fill_account(server, list(read_corpus(index)), int(message_count))
        (password_file := Path(temp_directory, "password")).write_text(PASSWORD)
        os.environ.update(HOME=temp_directory, XDG_CONFIG_HOME=temp_directory)
        os.environ["SSL_CERT_FILE"] = str(server.certificate)
        program = [SPAMFILTER, "--db", Path(temp_directory, "model.db")]
        setup = [*program, "setup", f"imaps://bench@127.0.0.1:{server.tls_port}"]
        setup += ["--yes", "--no-service", "--password-command", f"cat {password_file}"]
        rows = []
        for name in ("`setup`", "`setup` again"):
            wall, cpu, megabytes = time_commands(setup)
            status = json.loads(subprocess.check_output([*program, "status", "--format", "jsonl"]))
            learned_count = sum(status["documents"].values())
            rows.append(
                [name, f"{learned_count:,}", f"{wall:.1f}", f"{cpu:.1f}", f"{megabytes:.0f}"]
            )
    print_table(
        f"An IMAP account of {int(message_count):,} messages ({byte_count / 1e6:.0f} MB)",
        ["run", "learned", "wall s", "CPU s", "MB"],
        rows,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
