"""Learning from few labels, with unlabeled documents and with review.  Usage: few_labels.py DATA

Labels are drawn at random, equally from each class. Each value is a mean over five seeds.
"""

import random
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from harness import find_mail_corpora, print_machine, print_table
from mailboxes import read_corpus, write_mbox
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score
from text_accuracy import read_dataset

from spamfilter import Settings, SpamFilter

SEEDS = range(5)
MIN_CLASS_SIZE = 1_400  # leaves 1,000 labels of each class beside the test set
# (label count, spam fraction of the unlabeled mail or None to keep that of the corpus)
MAIL_CASES = [(20, None), (200, None), (2000, None), (20, 0.02), (20, 0.9)]


def split_corpus(corpus, seed):
    """Return a training pool and a test set of one quarter of `corpus`."""
    shuffled = random.Random(seed).sample(corpus, len(corpus))
    return shuffled[len(corpus) // 4 :], shuffled[: len(corpus) // 4]


def group_by_class(pool):
    classes = defaultdict(list)
    for label, content in pool:
        classes[label].append(content)
    return classes


def train_filter(directory, classes, model="fused"):
    spamfilter = SpamFilter(Path(tempfile.mkdtemp(dir=directory), "db"), Settings())
    spamfilter.train(model=model)
    for label, contents in classes.items():
        spamfilter.learn(contents, label)
    return spamfilter


def evaluate_filter(spamfilter, test):
    """Return 1-ROCA% on `test` if it contains spam, and otherwise the accuracy in %."""
    true_labels, contents = zip(*test, strict=True)
    results = list(spamfilter.classify_many(contents))
    if "spam" in true_labels:
        return 100 - 100 * roc_auc_score(true_labels, [result.score for result in results])
    return 100 * np.mean([r.label == label for r, label in zip(results, true_labels, strict=True)])


def compare_unlabeled(pool, test, label_count, spam_fraction=None, model="fused"):
    classes = group_by_class(pool)
    per_class = label_count // len(classes)
    unlabeled = {label: contents[per_class:] for label, contents in classes.items()}
    if spam_fraction:
        odds = spam_fraction / (1 - spam_fraction)
        spam, ham = unlabeled["spam"], unlabeled["ham"]
        unlabeled = {"spam": spam[: round(len(ham) * odds)], "ham": ham[: round(len(spam) / odds)]}
    with tempfile.TemporaryDirectory() as directory:
        spamfilter = train_filter(
            directory, {k: contents[:per_class] for k, contents in classes.items()}, model
        )
        supervised_metric = evaluate_filter(spamfilter, test)
        spamfilter.learn([content for contents in unlabeled.values() for content in contents], None)
        return supervised_metric, evaluate_filter(spamfilter, test)


def compare_review(pool, test):
    """Return the metric after 100 labels chosen by review, and after 300 random labels."""
    with tempfile.TemporaryDirectory() as directory:
        write_mbox(mbox := Path(directory, "pool.mbox"), (message for _, message in pool))
        spamfilter = train_filter(directory, {})
        review = spamfilter.review(mbox)
        for question in islice(review, 100):
            review.answer(question, pool[question.document.position - 1][0])
        review.save()
        return evaluate_filter(spamfilter, test), evaluate_filter(
            train_filter(directory, group_by_class(pool[:300])), test
        )


def run_mail_trial(index, seed):
    pool, test = split_corpus(list(read_corpus(index)), seed)
    return [
        *(compare_unlabeled(pool, test, *case) for case in MAIL_CASES),
        compare_review(pool, test)[::-1],
    ]


def run_news_trial(data, seed):
    train, test = (
        list(zip(*read_dataset(Path(data, "text", f"20news.{part}.csv.gz")), strict=True))
        for part in ("train", "test")
    )
    pool = random.Random(seed).sample(train, len(train))
    return [compare_unlabeled(pool, test, labels) for labels in (20, 100, 300)]


def has_enough_labels(index):
    counts = Counter(line.partition(" ")[0] for line in Path(index).read_text().splitlines())
    return min(counts["spam"], counts["ham"]) >= MIN_CLASS_SIZE


def main(data):
    print_machine()
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor() as workers:
        indexes = find_mail_corpora(data, directory).items()
        corpora = {name: index for name, index in indexes if has_enough_labels(index)}
        trials = [
            [workers.submit(run_mail_trial, index, seed) for seed in SEEDS]
            for index in corpora.values()
        ]
        # (cases, corpora, before and after)
        means = np.mean([[trial.result() for trial in row] for row in trials], axis=1).swapaxes(
            0, 1
        )
        names = [
            f"{labels} labels" + (f", unlabeled {fraction:.0%} spam" if fraction else "")
            for labels, fraction in MAIL_CASES
        ]
        rows = [
            [
                name,
                *(f"{a:.3f} → {b:.3f}" for a, b in case),
                f"{gmean(case[:, 1] / case[:, 0]):.2f}",
            ]
            for name, case in zip([*names, "300 random → 100 by review"], means, strict=True)
        ]
        print_table("Mail, 1−ROCA% without → with unlabeled mail", ["", *corpora, "ratio"], rows)
        news = np.mean(list(workers.map(run_news_trial, [data] * len(SEEDS), SEEDS)), axis=0)
    rows = [
        [name, *(f"{x:.1f}" for x in row)]
        for name, row in zip(("without", "with"), news.T, strict=True)
    ]
    print_table("20news, accuracy %", ["unlabeled text", "20 labels", "100", "300"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
