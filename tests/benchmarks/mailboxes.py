"""Builds the mailboxes that the benchmarks time, from a corpus in TREC's layout."""

import re
from pathlib import Path


def read_corpus(index):
    """Yield each (label, message) that the file `index` lists, without a leading From line."""
    index = Path(index)
    for line in index.read_text().splitlines():
        label, path = line.split(" ", 1)
        yield label, re.sub(rb"\AFrom .*\n", b"", (index.parent / path).read_bytes())


def write_mbox(path, messages):
    with open(path, "wb") as mbox:
        for message in messages:
            mbox.write(b"From sender@example.com Thu Jan  1 00:00:00 2026\n")
            mbox.write(re.sub(rb"(?m)^(>*From )", rb">\1", message).rstrip(b"\n") + b"\n\n")


def repeat_messages(corpus, count):
    """Yield `count` messages from `corpus`, with unique subjects so that none is a duplicate."""
    for number in range(count):
        label, message = corpus[number % len(corpus)]
        subject = b"Subject: copy%d " % (number // len(corpus))
        yield label, re.sub(rb"(?m)^Subject: ?", subject, message, count=1)
