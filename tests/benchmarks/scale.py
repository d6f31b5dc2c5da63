"""Times every command on a large database.  Usage: scale.py DATA [commands] [growth]

`commands` runs on 50,000 messages, and `growth` on up to 250,000. The default is both.
"""

import sys
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

from harness import SPAMFILTER, find_mail_corpora, print_machine, print_table, time_commands
from mailboxes import read_corpus, repeat_messages, write_mbox

from spamfilter import Settings, SpamFilter

MESSAGE_COUNT, MAX_MESSAGE_COUNT, UNLABELED_COUNT = 50_000, 250_000, 25_000
UNSEEN_STEP, OVERLAY_SIZE = 6, 400
COLUMN_NAMES = ["command", "wall s", "CPU s", "MB, largest process"]
# Eight substitution ciphers. Copies under different ciphers have few words in common.
_CIPHERS = [
    bytes.maketrans(b"cdghlmpw", b"cdghlmpw"[shift:] + b"cdghlmpw"[:shift]) for shift in range(8)
]


def generate_distinct_messages(corpus, count):
    """Yield `count` copies from `corpus` whose vocabulary keeps growing, as in real mail."""
    for index, (label, message) in enumerate(repeat_messages(corpus, count)):
        headers, separator, body = message.partition(b"\n\n")
        if b"multipart" not in headers.lower() and b"html" not in headers.lower():
            body = body.translate(_CIPHERS[index // len(corpus) % len(_CIPHERS)])
        yield label, headers + separator + body + b"\nn%dx\n" % index


def write_mailboxes(corpus, count, directory):
    """Write `count` distinct messages, and return the options of `train` that name them."""
    options, copy_count = [], count / len(corpus)
    for name, size in Counter(label for label, _ in corpus).items():
        members = [(label, message) for label, message in corpus if label == name]
        copies = generate_distinct_messages(members, round(size * copy_count))
        write_mbox(directory / name, (message for _, message in copies))
        options += [f"--{name}", directory / name]
    return options


def time_command(name, database, *arguments):
    wall, cpu, megabytes = time_commands([SPAMFILTER, "--db", database, *arguments])
    return [name, f"{wall:.2f}", f"{cpu:.2f}", round(megabytes)]


def measure_commands(corpus, unseen, directory):
    database, one, new = (directory / name for name in ("large.db", "one.eml", "new.mbox"))
    spamfilter, export = SpamFilter(database, Settings()), directory / "export.jsonl"
    mailboxes = write_mailboxes(corpus, MESSAGE_COUNT, directory)
    write_mbox(new, (message for _, message in unseen))
    corrections = (message for label, message in unseen if label == "ham")

    def time_row(name, *arguments):
        return time_command(name, database, *arguments)

    def time_forget(name, *arguments):
        previous_count = sum(spamfilter.status().documents.values())
        _, *timing = time_row(name, "forget", *arguments)
        count = previous_count - sum(spamfilter.status().documents.values())
        assert count, f"{name} erased nothing."
        return [f"{name} ({count} erased)", *timing]

    yield time_row("`train`", "train", *mailboxes)
    yield time_row("`train` again, nothing new", "train", *mailboxes)
    one.write_bytes(next(corrections))
    for arguments in (["status"], ["history"], ["senders", "list"], ["export", export]):
        yield time_row(f"`{arguments[0]}`", *arguments)
    yield time_row("`senders allow`", "senders", "allow", "ann@example.com")
    yield time_row("`explain`, one message", "explain", one)
    yield time_command("`import`", directory / "imported.db", "import", export)
    yield time_row("`evaluate`", "evaluate")
    first_question = ["--limit", 1, "--format", "jsonl"]
    yield time_row("`review`, first question", "review", *first_question)
    yield time_row(f"the same, of {len(unseen):,} new messages", "review", new, *first_question)
    for pending_count in (0, OVERLAY_SIZE):
        while spamfilter.status().pending < pending_count:
            spamfilter.learn(islice(corrections, 40), "ham")
        one.write_bytes(next(corrections))
        suffix = f"one label, {spamfilter.status().pending} others since the fit"
        yield time_row(f"`train`, {suffix}", "train", "--spam", one)
        assert spamfilter.classify_one(one.read_bytes()).verdict == "spam"
        yield time_row(f"`undo`, {suffix}", "undo")
        yield time_row(f"`redo`, {suffix}", "redo")
    yield time_forget("`forget`, a correction", one)
    write_mbox(one, [next(generate_distinct_messages(corpus, 1))[1]])
    yield time_forget("`forget`, a fitted message", one)
    yield time_forget("`forget --match`", "--match", "New Sequences Window", "--yes")


def measure_growth(corpus, directory):
    database = directory / "largest.db"
    mailboxes = write_mailboxes(corpus, MAX_MESSAGE_COUNT, directory)
    yield time_command(f"`train`, {MAX_MESSAGE_COUNT:,}", database, "train", *mailboxes)
    mbox = directory / "spam"
    count = SpamFilter(database, Settings()).status().documents["spam"]
    name = f"`classify`, {count:,}, with that model"
    yield time_command(name, database, "classify", mbox, "--format", "jsonl")
    labels, messages = zip(*corpus[:: len(corpus) // 200][:200], strict=True)
    SpamFilter(database := directory / "unlabeled.db", Settings()).learn(messages, labels)
    write_mbox(mbox, (message for _, message in repeat_messages(corpus, UNLABELED_COUNT)))
    name = f"`train --unlabeled`, {UNLABELED_COUNT:,}, with 200 labels"
    yield time_command(name, database, "train", "--unlabeled", mbox)


def main(data, *parts):
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        corpus = list(read_corpus(find_mail_corpora(data, directory)["spamassassin"]))
        unseen = corpus[::UNSEEN_STEP]
        del corpus[::UNSEEN_STEP]
        if not parts or "commands" in parts:
            rows = list(measure_commands(corpus, unseen, directory))
            print_table(f"Commands at {MESSAGE_COUNT:,} messages", COLUMN_NAMES, rows)
        if not parts or "growth" in parts:
            print_table("Larger inputs", COLUMN_NAMES, list(measure_growth(corpus, directory)))


if __name__ == "__main__":
    main(*sys.argv[1:])
