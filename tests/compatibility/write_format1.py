"""Write the fixtures in format1/. Run it with commit 22b6971 installed, from the tests directory:

python -m compatibility.write_format1
"""

import json
import lzma
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from itertools import islice, product
from pathlib import Path

from compatibility.output_keys import collect_output_keys
from compatibility.sample_inputs import (
    CORPORA,
    LEXICON_TEXT,
    TABLE_MODELS,
    create_maildir,
    deliver_messages,
    read_sample_messages,
    write_csv,
    write_flower_table,
)

OUTPUT_DIRECTORY = Path(__file__).parent / "format1"


def run_command(*arguments):
    command = [sys.executable, "-m", "spamfilter", "--db", "mail.db", *map(str, arguments)]
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    assert process.returncode in (0, 1), command
    return process.stdout


def read_records(*arguments):
    return [json.loads(line) for line in run_command(*arguments, "--format", "jsonl").splitlines()]


def write_database():
    """Train three runs. An overlay needs over 2,000 documents, so most are unlabeled texts."""
    combinations = product(["free", "cash", "prize", "lunch", "notes", "river", "plan"], repeat=4)
    write_csv("texts.csv", ["text"], [[" ".join(words)] for words in islice(combinations, 2_000)])
    account = create_maildir(Path("account"))
    (account / ".Junk").rename(account / ".Rubbish")
    deliver_messages(account, read_sample_messages("Inbox")[:70])
    deliver_messages(account / ".Rubbish", read_sample_messages("Junk")[:70])
    run_command("train", account, "--junk-folder", "Rubbish")
    run_command("train", "--unlabeled", "texts.csv")
    Path("correction.eml").write_bytes(read_sample_messages("Junk")[0])
    run_command("train", "--ham", "correction.eml")


def write_journal():
    """Junk the new spam, then rescue one message, which becomes the database's last run."""
    maildir = create_maildir(Path("Maildir"))
    run_command("sort", maildir)
    deliver_messages(maildir, read_sample_messages("Junk")[70:] + read_sample_messages("New"))
    run_command("sort", maildir)
    rescued = min((maildir / ".Junk" / "new").iterdir())
    rescued.rename(maildir / "new" / rescued.name)
    run_command("sort", maildir)
    moves = read_records("sort", maildir, "--journal")
    with closing(sqlite3.connect("mail.db.journal")) as connection:
        # The account's name is its absolute path, which the tests replace with their own.
        connection.execute("update accounts set name = 'MAILDIR'")
        connection.commit()
        connection.execute("vacuum")
    return moves


def main():
    os.chdir(tempfile.mkdtemp())
    os.environ["XDG_CONFIG_HOME"] = os.getcwd()
    write_database()
    expected = {"moves": write_journal()}
    Path("New.mbox").write_bytes((CORPORA / "New.mbox").read_bytes())
    expected["scores"] = [record["score"] for record in read_records("classify", "New.mbox")]
    (status,) = read_records("status")
    expected["status"] = {key: status[key] for key in ("documents", "unlabeled", "pending")}
    run_command("export", "export.jsonl")
    write_flower_table("flowers.csv")
    expected["tables"] = {}
    for model in TABLE_MODELS:
        options = ["--target", "species", "--model", model, "-o", f"{model}.json"]
        run_command("table", "train", "flowers.csv", *options)
        records = read_records("table", "predict", f"{model}.json", "flowers.csv")
        expected["tables"][model] = [record["probabilities"]["rose"] for record in records[:6]]
    Path("words.txt").write_text(LEXICON_TEXT)
    run_command("lexicon", "words.txt", "-o", "german.lexicon")
    (expected["spelling"],) = read_records("spell", "--lexicon", "german.lexicon", "Sprahce")

    names = ["mail.db", "mail.db.journal", "Maildir", "export.jsonl", "german.lexicon"]
    with (
        lzma.open(OUTPUT_DIRECTORY / "files.tar.xz", "wb", preset=9) as file,
        tarfile.open(fileobj=file, mode="w") as archive,
    ):
        for name in [*names, *(f"{model}.json" for model in TABLE_MODELS)]:
            archive.add(name)
    (OUTPUT_DIRECTORY / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")

    os.chdir(tempfile.mkdtemp())
    lines = [
        f" {json.dumps(name)}: {json.dumps(keys)}"
        for name, keys in collect_output_keys(run_command).items()
    ]
    (OUTPUT_DIRECTORY / "output_keys.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
