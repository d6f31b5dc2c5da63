"""A simulated year in one account, with and without weekly retraining.

Usage: account_year.py DATA [CORPUS...]
"""

import sys
import tempfile
from pathlib import Path

from harness import find_mail_corpora, print_machine, print_table
from mailboxes import read_corpus

sys.path.append(str(Path(__file__).parent.parent / "training"))
from account_simulation import simulate_weeks

MAX_MESSAGE_COUNT = 2_500
DEFAULT_CORPORA = ("spamassassin", "commercial", "enron1", "enron2", "enron4", "nvdimm")


def simulate_year(corpus, delivery, is_retrained):
    with tempfile.TemporaryDirectory() as directory:
        return list(simulate_weeks(corpus, directory, delivery=delivery, is_retrained=is_retrained))


def compare_years(corpus, delivery):
    baseline, retrained = (simulate_year(corpus, delivery, flag) for flag in (False, True))
    weeks = list(zip(baseline, retrained, strict=True))
    catch_changes = [100 * (new.catch_rate - old.catch_rate) for old, new in weeks]
    junked_changes = [new.junked_ham_count - old.junked_ham_count for old, new in weeks]
    return [
        f"{baseline[-1].catch_rate:.1%} → {retrained[-1].catch_rate:.1%}",
        f"{sum(catch_changes) / len(weeks):+.1f}",
        f"{min(catch_changes):+.1f}",
        f"{baseline[-1].junked_ham_count} → {retrained[-1].junked_ham_count}",
        f"{max(junked_changes):+} of {baseline[-1].ham_count}",
    ]


def iter_rows(indexes):
    for name, index in indexes.items():
        corpus = list(read_corpus(index))
        corpus = corpus[:: 1 + (len(corpus) - 1) // MAX_MESSAGE_COUNT]
        for delivery in ("sort", "filter"):
            yield [name, delivery, *compare_years(corpus, delivery)]


def main(data, *names):
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        indexes = find_mail_corpora(data, directory)
        column_names = [
            *("corpus", "delivery", "caught, week 52", "change, mean", "change, worst week"),
            *("ham junked, week 52", "change, worst week"),
        ]
        rows = iter_rows({name: indexes[name] for name in names or DEFAULT_CORPORA})
        print_table("Held-out mail, without → with weekly retraining", column_names, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
