"""Wrong labels in an account, on its first run and after unread spam.

Usage: account_labels.py DATA [CORPUS...]
"""

import random
import sys
import tempfile
from pathlib import Path

from harness import find_mail_corpora, print_machine, print_table
from mailboxes import read_corpus

from spamfilter import Settings, SpamFilter

DEFAULT_CORPORA = ("enron2", "enron3", "nvdimm")
ACCOUNT_SIZE = TEST_SIZE = 1_000
UNREAD_SPAM_COUNT = 60


def write_messages(directory, messages, flags=":2,S"):
    directory.mkdir(parents=True, exist_ok=True)
    for index, message in enumerate(messages):
        (directory / f"1700000000.{index}.host{flags}").write_bytes(message)


def format_verdicts(spamfilter, test):
    results = spamfilter.classify_many(message for _, message in test)
    labels = [label for label, _ in test]
    junked = [label for label, r in zip(labels, results, strict=True) if r.verdict == "spam"]
    return f"{junked.count('spam') / labels.count('spam'):.1%}, {junked.count('ham')}"


def measure_account(corpus, noise, directory):
    """Misfile the fraction `noise` of the account's messages, and compare with learning as told."""
    account, test = corpus[:ACCOUNT_SIZE], corpus[ACCOUNT_SIZE : ACCOUNT_SIZE + TEST_SIZE]
    generator, folders, misfiled = random.Random(0), {"ham": [], "spam": []}, 0
    for label, message in account:
        misfiled += (is_misfiled := generator.random() < noise)
        folders["spam" if (label == "spam") != is_misfiled else "ham"].append(message)
    as_told, checked = (SpamFilter(directory / name, Settings()) for name in ("a.db", "b.db"))
    for label, folder in (("ham", "cur"), ("spam", ".Junk/cur")):
        as_told.learn(folders[label], label)
        write_messages(directory / "Maildir" / folder, folders[label])
    suspect_count = len(checked.train(directory / "Maildir").suspects)
    row = [misfiled, suspect_count, *(format_verdicts(f, test) for f in (as_told, checked))]
    later_spam = [m for label, m in corpus[ACCOUNT_SIZE + TEST_SIZE :] if label == "spam"]
    write_messages(directory / "Maildir" / "new", later_spam[:UNREAD_SPAM_COUNT], flags="")
    checked.train(directory / "Maildir")
    return [*row, format_verdicts(checked, test)]


def iter_rows(indexes):
    for name, index in indexes.items():
        random.Random(0).shuffle(corpus := list(read_corpus(index)))
        for noise in (0, 0.05):
            with tempfile.TemporaryDirectory() as directory:
                yield [name, *measure_account(corpus, noise, Path(directory))]


def main(data, *names):
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        indexes = find_mail_corpora(data, directory)
        column_names = ["corpus", "misfiled", "left out", "as told", "as an account"]
        column_names.append(f"again, with {UNREAD_SPAM_COUNT} unread spams")
        rows = iter_rows({name: indexes[name] for name in names or DEFAULT_CORPORA})
        print_table("Spam caught, and ham junked, in held-out mail", column_names, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
