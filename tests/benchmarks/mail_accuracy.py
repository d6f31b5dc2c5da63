"""Accuracy on mail, against bogofilter and tf-idf + LinearSVC.  Usage: mail_accuracy.py DATA

The blocks protocol: each of blocks 2-10 of a corpus is scored by a filter trained on all before it.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import disguise
import numpy as np
from harness import find_mail_corpora, print_machine, print_table, require_program
from mailboxes import read_corpus, write_mbox
from scipy.stats import gmean
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from spamfilter import Settings, SpamFilter

OBFUSCATIONS = {
    "digits and symbols for letters": disguise.substitute_leet,
    "homoglyphs": disguise.substitute_homoglyphs,
    "spaced, wider gaps between words": disguise.space_letters,
    "spaced, no wider gaps": disguise.space_letters_evenly,
    "ham words hidden in HTML": disguise.keep_word,
}
BOGOFILTER_VERDICTS = {"S": "spam", "H": "ham", "U": "unsure"}


class Bogofilter:
    def __init__(self, directory):
        self.command = ["bogofilter", "-d", directory, "-M", "-I", directory / "mail.mbox"]

    def run_command(self, messages, *flags):
        write_mbox(self.command[-1], messages)
        return subprocess.run([*self.command, *flags], capture_output=True, text=True).stdout

    def learn(self, messages, label):
        self.run_command(messages, "-s" if label == "spam" else "-n")

    def classify(self, messages):
        scores = [float(line) for line in self.run_command(messages, "-TT").splitlines()]
        verdicts = [
            BOGOFILTER_VERDICTS[line[0]] for line in self.run_command(messages, "-T").splitlines()
        ]
        assert len(scores) == len(verdicts) == len(messages)
        return scores, verdicts


def compute_svc_scores(training_set, messages):
    vectorizer = TfidfVectorizer(sublinear_tf=True, encoding="latin-1")
    matrix = vectorizer.fit_transform([message for _, message in training_set])
    classifier = LinearSVC(random_state=0).fit(matrix, [label for label, _ in training_set])
    return classifier.decision_function(vectorizer.transform(messages))


def run_blocks(corpus, directory, detection_counts):
    """Return arrays of scores and verdicts by name, and add to `detection_counts`."""
    spamfilter, bogofilter = SpamFilter(directory / "db", Settings(), jobs=2), Bogofilter(directory)
    blocks = np.array_split(np.arange(len(corpus)), 10)
    columns, rng = defaultdict(list), random.Random(0)
    for number, (previous_block, block) in enumerate(pairwise(blocks), 2):
        for label in ("spam", "ham"):
            if new_messages := [corpus[i][1] for i in previous_block if corpus[i][0] == label]:
                spamfilter.learn(new_messages, label)
                bogofilter.learn(new_messages, label)
        spamfilter.train(refit=True)
        training_set, messages = corpus[: block[0]], [corpus[i][1] for i in block]
        results = list(spamfilter.classify_many(messages))
        scores, verdicts = bogofilter.classify(messages)
        columns["true_labels"] += [corpus[i][0] for i in block]
        columns["block"] += [number] * len(block)
        columns["bogofilter"] += scores
        columns["LinearSVC"] += list(compute_svc_scores(training_set, messages))
        columns["spamfilter"] += [result.score for result in results]
        columns["bogofilter verdicts"] += verdicts
        columns["spamfilter verdicts"] += [result.verdict for result in results]
        detected = [
            corpus[i][1]
            for i, r in zip(block, results, strict=True)
            if corpus[i][0] == r.verdict == "spam"
        ]
        ham_text = b" ".join(
            m.partition(b"\n\n")[2] for label, m in training_set[-300:] if label == "ham"
        )
        words = re.findall("[a-z]{3,}", ham_text.decode("latin-1"))
        detection_counts["detected"] += len(detected)
        for name, rewrite in OBFUSCATIONS.items():
            hidden = words if rewrite is disguise.keep_word else ()
            rewritten = [
                disguise.obfuscate_message(message, rewrite, rng, hidden) for message in detected
            ]
            detection_counts[name] += sum(
                r.verdict == "spam" for r in spamfilter.classify_many(rewritten)
            )
    return {name: np.array(values) for name, values in columns.items()}


def print_errors(title, runs, first_block):
    errors = {
        name: [
            100
            - 100 * roc_auc_score(run["true_labels"][is_included] == "spam", run[name][is_included])
            for run in runs.values()
            for is_included in [run["block"] >= first_block]
        ]
        for name in ("bogofilter", "LinearSVC", "spamfilter")
    }
    errors["ratio to the better peer"] = errors["spamfilter"] / np.minimum(
        errors["bogofilter"], errors["LinearSVC"]
    )
    rows = [
        [name, *(f"{value:.3f}" for value in [*row, gmean(row)])] for name, row in errors.items()
    ]
    print_table(title, ["filter", *runs, "geometric mean"], rows)


def print_verdicts(pooled):
    is_spam = pooled["true_labels"] == "spam"
    rows = [
        [
            name,
            sum((verdicts == "spam") & ~is_spam),
            sum((verdicts == "ham") & is_spam),
            sum(verdicts == "unsure"),
        ]
        for name in ("bogofilter", "spamfilter")
        for verdicts in [pooled[f"{name} verdicts"]]
    ]
    column_names = ["filter", "false positives", "false negatives", "unsure"]
    print_table(f"Default verdicts on {len(is_spam):,} messages", column_names, rows)
    probabilities = 1 / (1 + np.exp(-pooled["spamfilter"]))
    bin_errors = np.bincount((probabilities * 10).astype(int).clip(max=9), probabilities - is_spam)
    calibration_error = np.abs(bin_errors).sum() / len(probabilities)
    print(f"\nExpected calibration error, ten bins: {calibration_error:.4f}")


def main(data):
    require_program("bogofilter")
    print_machine()
    runs, detection_counts = {}, defaultdict(Counter)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, index in find_mail_corpora(data, temporary_directory).items():
            corpus = list(read_corpus(index))
            if len({label for label, _ in corpus}) > 1:
                (directory := Path(temporary_directory, name)).mkdir()
                runs[name] = run_blocks(corpus, directory, detection_counts[name])
    print_errors("1−ROCA%, blocks 2-10", runs, 2)
    print_errors("1−ROCA%, blocks 6-10 alone", runs, 6)
    keys = next(iter(runs.values()))
    print_verdicts({key: np.concatenate([run[key] for run in runs.values()]) for key in keys})
    counts = [*detection_counts.values(), sum(detection_counts.values(), Counter())]
    rows = [
        [name, *(f"{100 * c[name] / c['detected']:.1f}" for c in counts)] for name in OBFUSCATIONS
    ]
    print_table(
        "Detected spam still detected after obfuscation, %", ["obfuscation", *runs, "pooled"], rows
    )


if __name__ == "__main__":
    main(sys.argv[1])
