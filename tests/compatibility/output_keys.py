"""Runs every command that has --format, and collects the keys of its JSON Lines and CSV output."""

import csv
import io
import json
import shutil
from pathlib import Path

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

# In order of execution: later commands read what earlier ones wrote.
COMMANDS = [
    "train --spam Junk.mbox --ham Inbox.mbox --unlabeled New.mbox",
    "train Maildir",
    "status",
    "classify New.mbox",
    "explain New.mbox --position 2",
    "review New.mbox --limit 2",
    "evaluate noisy.csv --folds 2",
    "evaluate --spam Junk.mbox --ham Inbox.mbox --folds 2",
    "sort Maildir --all --yes",
    "sort Maildir --journal",
    "sort Maildir --put-back --since 1d",
    "train --ham new.eml",
    "forget new.eml",
    "train --spam new.eml",
    "undo",
    "spell --lexicon words.lexicon Sprahce Sprache",
    "spell --lexicon words.lexicon --explain Sprahce",
    "spell --lexicon words.lexicon --file typos.txt",
    *(
        command
        for model in TABLE_MODELS
        for command in (
            f"table train flowers.csv --target species --model {model} -o {model}.json",
            f"table show {model}.json",
        )
    ),
    "table predict tan.json flowers.csv",
    "table evaluate flowers.csv --target species --model tan --folds 2",
    "network learn flowers.csv --ignore length --ignore width -o flowers.bif",
    "network query flowers.bif species --given colour=red",
    "network query flowers.bif species --method gibbs --seed 1",
    "network independent flowers.bif species colour",
    "network sample flowers.bif -n 2 --seed 1",
    "estimate proportion 7 10",
    "estimate gaussian flowers.csv --column width --by species",
    "import export.jsonl",
]


def iter_key_paths(value, prefix=""):
    """Yield the dotted path of every key in a JSON value, with `[]` for a list."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}{key}"
            yield from iter_key_paths(item, f"{prefix}{key}.")
    elif isinstance(value, list):
        for item in value:
            yield from iter_key_paths(item, f"{prefix}[].")


def write_inputs(run_command):
    for name in ("Inbox", "Junk", "New"):
        shutil.copy(CORPORA / f"{name}.mbox", ".")
    maildir = create_maildir(Path("Maildir"))
    deliver_messages(maildir, read_sample_messages("Inbox")[:3])
    deliver_messages(maildir / ".Junk", read_sample_messages("Junk")[:3])
    Path("new.eml").write_bytes(b"From: a@example.org\nSubject: Plums\n\nThe plums are ripe.\n")
    rows = [["ab"[index % 2], f"word{index % 2} row{index}"] for index in range(40)]
    write_csv("noisy.csv", ["label", "text"], [*rows, ["a", "word1 mislabeled"]])
    write_flower_table("flowers.csv")
    Path("words.txt").write_text(LEXICON_TEXT)
    Path("typos.txt").write_text("Die Sprahce ist alt.\n")
    run_command("lexicon", "words.txt", "-o", "words.lexicon")


def collect_output_keys(run_command):
    """Return each command line's keys, in output order.

    `run_command(*arguments)` runs spamfilter on the database mail.db in the working directory, and
    returns its standard output.
    """
    write_inputs(run_command)
    keys = {}
    for output_format in ("jsonl", "csv"):
        for path in Path().glob("mail.db*"):
            path.unlink()
        for command in COMMANDS:
            if command.startswith("import"):
                run_command("export", "export.jsonl")
            if command == "sort Maildir --all --yes":
                spam = read_sample_messages("New")[4]
                Path("Maildir/new", f"1799000000.{output_format}.example").write_bytes(spam)
            output = run_command(*command.split(), "--format", output_format)
            if output_format == "csv":
                names = next(csv.reader(io.StringIO(output)))
            else:
                names = iter_key_paths([json.loads(line) for line in output.splitlines()])
                names = [name.removeprefix("[].") for name in names]
            keys[f"{command} --format {output_format}"] = list(dict.fromkeys(names))
        for path in Path("Maildir").glob("*/*spamfilter*"):
            path.unlink()
    return keys
