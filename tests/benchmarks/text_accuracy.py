"""Accuracy and time on labeled text, against tf-idf + LinearSVC.

Usage: text_accuracy.py DATA [--sets NAME...] [--rounds N]
"""

import argparse
import codecs
import csv
import gzip
import random
import re
import sys
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

from harness import SPAMFILTER, Timing, measure_medians, print_machine, print_table, time_commands

ROWS_PER_PAIR = {"train": 100, "test": 30}


def read_dataset(path):
    csv.field_size_limit(2**30)
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return list(
            zip(*((row["label"], row["text"]) for row in csv.DictReader(file)), strict=True)
        )


def build_bilingual_rows(directory, split):
    """154 classes: banking77, and its copy in ROT13 as a second language."""
    rows = list(zip(*read_dataset(directory / f"banking77.{split}.csv.gz"), strict=True))
    return rows + [(f"{label} 2", codecs.encode(text, "rot13")) for label, text in rows]


def build_pair_rows(directory, split):
    """160 classes that overlap: a subject line of 20news, then the first words of an r8 story."""
    subjects, leads, rng = defaultdict(list), defaultdict(list), random.Random(0)
    for label, text in zip(*read_dataset(directory / f"20news.{split}.csv.gz"), strict=True):
        subjects[label] += re.findall(r"^Subject: (.+)", text, re.MULTILINE)[:1]
    for label, text in zip(*read_dataset(directory / f"r8.{split}.csv.gz"), strict=True):
        leads[label].append(" ".join(text.split()[:6]))
    return [
        (f"{group} {topic}", f"{rng.choice(subjects[group])} {rng.choice(leads[topic])}")
        for group, topic in product(subjects, leads)
        for _ in range(ROWS_PER_PAIR[split])
    ]


DERIVED_SETS = {"bilingual154": build_bilingual_rows, "pairs160": build_pair_rows}


def prepare_split(name, split, directory, output_directory):
    """Return the path of a public set's `split`, or write a derived set's to `output_directory`."""
    if name not in DERIVED_SETS:
        return directory / f"{name}.{split}.csv.gz"
    path = output_directory / f"{name}.{split}.csv.gz"
    with gzip.open(path, "wt", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *DERIVED_SETS[name](directory, split)])
    return path


def create_peer(texts):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    is_chinese = sum("\u4e00" <= c <= "\u9fff" for c in texts[0]) > len(texts[0]) / 3
    options = {"analyzer": "char", "ngram_range": (1, 2)} if is_chinese else {}
    return make_pipeline(TfidfVectorizer(sublinear_tf=True, **options), LinearSVC(random_state=0))


def measure_peer_accuracy(train, test):
    (labels, texts), (true_labels, test_texts) = read_dataset(train), read_dataset(test)
    return 100 * create_peer(texts).fit(texts, labels).score(test_texts, true_labels)


def compare_with_peer(train, test, database, rounds):
    """Return a row of each of the three tables."""
    from spamfilter import Settings, SpamFilter, TextClassifier

    (labels, texts), (true_labels, test_texts) = read_dataset(train), read_dataset(test)
    peer, base_command = create_peer(texts), [SPAMFILTER, "--db", database]

    def time_spamfilter():
        database.unlink(missing_ok=True)
        return time_commands(
            [*base_command, "train", train], [*base_command, "classify", test, "--format", "jsonl"]
        )

    def time_estimator(estimator):
        wall, cpu = time.perf_counter(), time.process_time()
        estimator.fit(texts, labels).predict(test_texts)
        return Timing(time.perf_counter() - wall, time.process_time() - cpu, 0)

    benchmarks = {
        "peer": lambda: time_commands([sys.executable, __file__, "--peer", train, test]),
        "commands": time_spamfilter,
        "peer API": lambda: time_estimator(peer),
        "API": lambda: time_estimator(TextClassifier()),
    }
    peer_time, own_time, peer_api_time, api_time = measure_medians(benchmarks, rounds).values()
    results = SpamFilter(database, Settings()).classify(test)
    correct_count = sum(r.label == label for r, label in zip(results, true_labels, strict=True))
    accuracies = [peer.score(test_texts, true_labels), correct_count / len(true_labels)]
    sizes = [path.stat().st_size / 1e6 for path in (Path(f"{database}.scorer"), database)]
    return (
        [*(100 * accuracy for accuracy in accuracies), *sizes, own_time.megabytes],
        [
            peer_time.wall,
            own_time.wall,
            peer_time.wall / own_time.wall,
            peer_time.cpu,
            own_time.cpu,
        ],
        [peer_api_time.cpu, api_time.cpu, peer_api_time.cpu / api_time.cpu],
    )


TABLES = {
    "Text": ["LinearSVC %", "spamfilter %", "model MB", "database MB", "memory MB"],
    "Text, as commands": [
        "LinearSVC wall s",
        "spamfilter wall s",
        "speedup",
        "LinearSVC CPU s",
        "spamfilter CPU s",
    ],
    "Text, as estimators": ["LinearSVC CPU s", "TextClassifier CPU s", "speedup"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    directory, rows = options.data / "text", {}
    names = [p.name.removesuffix(".train.csv.gz") for p in sorted(directory.glob("*.train.csv.gz"))]
    print_machine()
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.sets or [*names, *DERIVED_SETS]:
            paths = [prepare_split(name, s, directory, Path(temporary)) for s in ("train", "test")]
            rows[name] = compare_with_peer(*paths, Path(temporary, name), options.rounds)
    for index, (title, column_names) in enumerate(TABLES.items()):
        table = [[name, *(f"{x:.2f}" for x in row[index])] for name, row in rows.items()]
        print_table(title, ["set", *column_names], table)


if __name__ == "__main__":
    # With --peer, the script runs only the peer, so that it can be timed.
    measure_peer_accuracy(*sys.argv[2:]) if sys.argv[1:2] == ["--peer"] else main()
