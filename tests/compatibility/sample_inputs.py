"""Deterministic inputs shared by the format 1 fixtures and the tests that open them."""

import csv
import mailbox
import random
from pathlib import Path

CORPORA = Path(__file__).parents[2] / "corpora"
TABLE_MODELS = ("naive-bayes", "spode", "tan", "aode", "mixture", "auto")
LEXICON_TEXT = "Die Rechtschreibung der Sprache ist schwer und die Sprache ist alt.\n" * 20
ARRIVAL_TIME = 1_790_000_000


def read_sample_messages(name):
    source = mailbox.mbox(CORPORA / f"{name}.mbox")
    return [source.get_bytes(key) for key in source.iterkeys()]


def write_csv(path, header, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def write_flower_table(path):
    """Write 60 rows with two numeric columns, a categorical column and two classes."""
    generator = random.Random(1)
    rows = [
        [
            round(generator.random() * 3 + 2 * class_index, 2),
            round(generator.random() * 2 + class_index, 2),
            ["red", "pink", "white"][int(generator.random() * 2) + class_index],
            ["rose", "lily"][class_index],
        ]
        for class_index in [0, 1] * 30
    ]
    write_csv(path, ["length", "width", "colour", "species"], rows)


def create_maildir(path):
    for folder in ("", ".Junk"):
        for subdirectory in ("cur", "new", "tmp"):
            (path / folder / subdirectory).mkdir(parents=True)
    return path


def deliver_messages(directory, messages):
    """Write `messages` into the `new` subdirectory of the Maildir folder `directory`."""
    for index, message in enumerate(messages):
        (directory / "new" / f"{ARRIVAL_TIME + index}.M{index}.example").write_bytes(message)
