"""Accuracy on text with few labels, against tf-idf + LinearSVC.

Usage: text_labels.py DATA [--labels N|all] [--draws N] [--embeddings MODEL] [--sets NAME...]

Labels are drawn at random from the training split, N from each class, and no text is unlabeled.
Each value is a mean over the draws, on up to 3,000 documents of the test split.
"""

import argparse
import csv
import gzip
import random
import tempfile
from pathlib import Path

import numpy as np
from few_labels import group_by_class
from harness import print_machine, print_table
from text_accuracy import measure_peer_accuracy, read_dataset

from spamfilter import Settings, SpamFilter

MAX_TEST_SIZE = 3_000


def read_rows(path):
    return list(zip(*read_dataset(path), strict=True))


def write_rows(path, rows):
    with gzip.open(path, "wt", compresslevel=1, encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *rows])
    return path


def draw_labels(rows, per_class, seed):
    classes = group_by_class(random.Random(seed).sample(rows, len(rows)))
    return [(label, text) for label, texts in classes.items() for text in texts[:per_class]]


def measure_accuracy(train_path, test_rows, **options):
    with tempfile.TemporaryDirectory() as directory:
        spamfilter = SpamFilter(Path(directory, "db"), Settings())
        spamfilter.train(train_path, **options)
        labels, texts = zip(*test_rows, strict=True)
        return 100 * np.mean(np.equal([r.label for r in spamfilter.classify_many(texts)], labels))


def compare_on_set(data, name, per_class, draw_count, embeddings):
    """Return the mean accuracy of the peer, of spamfilter, and of spamfilter with `embeddings`."""
    pool, test = (read_rows(Path(data, "text", f"{name}.{p}.csv.gz")) for p in ("train", "test"))
    if per_class:
        test = random.Random(0).sample(test, min(len(test), MAX_TEST_SIZE))
    accuracies = []
    with tempfile.TemporaryDirectory() as directory:
        test_path = write_rows(Path(directory, "test.csv.gz"), test)
        for seed in range(draw_count if per_class else 1):
            path = write_rows(Path(directory, "train.csv.gz"), draw_labels(pool, per_class, seed))
            row = [measure_peer_accuracy(path, test_path), measure_accuracy(path, test)]
            if embeddings:
                row.append(measure_accuracy(path, test, embeddings=embeddings))
            accuracies.append(row)
    return np.mean(accuracies, axis=0)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("--labels", default=5, type=lambda n: None if n == "all" else int(n))
    parser.add_argument("--draws", default=10, type=int)
    parser.add_argument("--embeddings")
    parser.add_argument("--sets", nargs="+")
    arguments = parser.parse_args()
    print_machine()
    paths = Path(arguments.data, "text").glob("*.train.csv.gz")
    names = arguments.sets or sorted(path.name.removesuffix(".train.csv.gz") for path in paths)
    options = arguments.labels, arguments.draws, arguments.embeddings
    accuracies = {name: compare_on_set(arguments.data, name, *options) for name in names}
    accuracies["mean"] = np.mean(list(accuracies.values()), axis=0)
    column_names = ["set", "LinearSVC", "spamfilter", "with embeddings"]
    print_table(
        f"Text with {arguments.labels or 'all'} labels a class, accuracy %",
        column_names[: 1 + len(accuracies["mean"])],
        [[name, *(f"{x:.2f}" for x in row)] for name, row in accuracies.items()],
    )


if __name__ == "__main__":
    main()
