"""Verdicts in the situations of a real inbox, against bogofilter.  Usage: inbox.py DATA

It needs the corpora `commercial` and `correspondence`, and uses every other in DATA too.
"""

import re
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from harness import find_mail_corpora, print_machine, print_table, require_program
from mail_accuracy import Bogofilter
from mailboxes import read_corpus

from spamfilter import Settings, SpamFilter

JUNK_SIZES = (0, 15, 50, 150)
FIRST_CONTACT_SIZES = (50, 150, 700)
RECENT_CORPORA = ("commercial", "nvdimm")
NEXT_COPY_COUNT = 30


class Contest:
    """Trains each filter in a new directory."""

    def __init__(self, directory):
        self._directories = (Path(directory, str(number)) for number in count())

    def train_spamfilter(self, ham, spam, settings=None):
        spamfilter = SpamFilter(next(self._directories) / "db", settings or Settings(), jobs=2)
        spamfilter.learn(ham, "ham")
        spamfilter.learn(spam, "spam")
        spamfilter.train(refit=True)
        return spamfilter

    def run(self, ham, spam, test_set):
        """Return each filter's (% of spam caught, ham junked, ham in `test_set`)."""
        labels, messages = zip(*test_set, strict=True)
        results = self.train_spamfilter(ham, spam).classify_many(messages)
        verdicts = {"spamfilter": [result.verdict for result in results]}
        (directory := next(self._directories)).mkdir()
        bogofilter = Bogofilter(directory)
        bogofilter.learn(ham, "ham")
        bogofilter.learn(spam, "spam")
        verdicts["bogofilter"] = bogofilter.classify(messages)[1]
        is_spam = np.array(labels) == "spam"
        return {
            name: (100 * is_junked[is_spam].mean(), is_junked[~is_spam].sum(), (~is_spam).sum())
            for name, column in verdicts.items()
            for is_junked in [np.array(column) == "spam"]
        }


def select_messages(corpus, label):
    return [message for message_label, message in corpus if message_label == label]


def format_outcomes(outcomes):
    caught, junked, _ = zip(*outcomes, strict=True)
    return f"{np.mean(caught):.0f} / {sum(junked)}"


def measure_small_junk(contest, corpora):
    outcomes = {}
    for name, corpus in corpora.items():
        split = len(corpus) * 4 // 5
        ham, spam = (select_messages(corpus[:split], label) for label in ("ham", "spam"))
        for size in JUNK_SIZES:
            outcomes[name, size] = contest.run(ham, spam[len(spam) - size :], corpus[split:])
    groups = {name: [name] for name in corpora} | {"recent": RECENT_CORPORA, "all": list(corpora)}
    rows = [
        [group, peer, *(format_outcomes([outcomes[n, s][peer] for n in names]) for s in JUNK_SIZES)]
        for group, names in groups.items()
        for peer in ("spamfilter", "bogofilter")[: 1 + (len(names) > 1)]
    ]
    ham_count = sum(outcomes[name, 0]["spamfilter"][2] for name in corpora)
    title = f"Small Junk folder: % of spam caught / ham junked, of {ham_count:,}"
    print_table(title, ["corpora", "filter", *JUNK_SIZES], rows)


def measure_first_contact(contest, commercial, correspondence):
    ham, spam = select_messages(correspondence, "ham"), select_messages(commercial, "spam")
    test_set = [("spam", message) for message in spam[-300:]]
    test_set += [("ham", message) for message in select_messages(commercial, "ham")]
    outcomes = [contest.run(ham, spam[:size], test_set) for size in FIRST_CONTACT_SIZES]
    rows = [[peer, *(format_outcomes([o[peer]]) for o in outcomes)] for peer in outcomes[0]]
    title = f"First contact: % of spam caught / ham junked, of {len(test_set) - 300}"
    print_table(title, ["filter", *FIRST_CONTACT_SIZES], rows)


def resend_message(message, number):
    """Return `message` as another relay would deliver it, with a new Message-ID."""
    head, separator, body = re.split(rb"(\n\r?\n|\Z)", message, maxsplit=1)
    head = re.sub(rb"(?im)^(?:received|message-id|return-path):.*\n?(?:[ \t].*\n?)*", b"", head)
    host = b"relay%d.example" % number
    route = b"Received: from %s (%s [192.0.2.%d]) by mx.example\n" % (host, host, number)
    route += b"Return-Path: <bounce@%s>\nMessage-ID: <copy@%s>\n" % (host, host)
    return route + head.rstrip(b"\r\n") + separator + body


def measure_next_copy(contest, corpora):
    rows = []
    for name, corpus in corpora.items():
        split = len(corpus) * 2 // 3
        ham, spam = (select_messages(corpus[:split], label) for label in ("ham", "spam"))
        spamfilter = contest.train_spamfilter(ham, spam[-50:])
        later_spam = select_messages(corpus[split:], "spam")
        results = zip(later_spam, spamfilter.classify_many(later_spam), strict=True)
        missed = [message for message, result in results if result.verdict != "spam"]
        verdicts = []
        for number, message in enumerate(missed[:NEXT_COPY_COUNT]):
            spamfilter.learn(message, "spam")
            verdicts.append(spamfilter.classify_one(resend_message(message, number)).verdict)
        rows.append([name, len(verdicts), verdicts.count("spam")])
    print_table("The next copy of a corrected spam", ["corpus", "corrected", "caught"], rows)


def main(data):
    require_program("bogofilter")
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        indexes = find_mail_corpora(data, directory)
        corpora = {name: list(read_corpus(index)) for name, index in indexes.items()}
        correspondence, contest = corpora.pop("correspondence"), Contest(directory)
        measure_small_junk(contest, corpora)
        measure_first_contact(contest, corpora["commercial"], correspondence)
        measure_next_copy(
            contest, {name: corpora[name] for name in (*RECENT_CORPORA, "spamassassin")}
        )


if __name__ == "__main__":
    main(sys.argv[1])
