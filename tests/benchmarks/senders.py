"""Sender rules and copied Received lines. Usage: senders.py DATA"""

import random
import re
import sys
import tempfile

from harness import find_mail_corpora, print_machine, print_table
from scipy.stats import mannwhitneyu

from spamfilter.features.extraction import extract_fields
from spamfilter.scoring.classification import classify_documents
from spamfilter.settings import Settings
from spamfilter.sources.document import Document
from spamfilter.training.fit import fit_model

CORPORA = ("commercial", "nvdimm", "spamassassin")
RECEIVED_HEADER = re.compile(rb"(?im)^received:.*\n(?:[ \t].*\n)*")
END_OF_HEADERS = re.compile(rb"(?<=\n)(?=\r?\n)|\Z")


def classify_messages(scorer, messages):
    return classify_documents(scorer, Settings(), list(map(Document, messages)))


def summarize_results(ham_results, spam_results):
    scores = [[result.score for result in results] for results in (ham_results, spam_results)]
    error = mannwhitneyu(*scores).statistic / len(ham_results) / len(spam_results)
    junked, caught = (sum(r.verdict == "spam" for r in rs) for rs in (ham_results, spam_results))
    return f"{100 * error:.4f} / {junked} / {caught}"


def copy_received(message, donor):
    """Return `message` with the Received headers of `donor` where a sender can put them."""
    headers, body = END_OF_HEADERS.split(message, maxsplit=1)
    donor_headers = END_OF_HEADERS.split(donor, maxsplit=1)[0]
    return b"".join([headers, *RECEIVED_HEADER.findall(donor_headers), body])


def measure_corpus(index):
    entries = [line.split() for line in index.read_text().splitlines()]
    examples = [((index.parent / path).read_bytes(), label) for label, path in entries]
    training, test = examples[: len(examples) // 2], examples[len(examples) // 2 :]
    generator = random.Random(0)
    generator.shuffle(training)  # as the order of digests does
    messages, labels = zip(*training, strict=True)
    scorer = fit_model(extract_fields(messages), labels, "fused", Settings(), 1).scorer
    ham, spam = ([m for m, label in test if label == name] for name in ("ham", "spam"))
    row = [f"{len(ham)} / {len(spam)}"]
    for variant in (scorer._replace(sender_history=None), scorer):
        spam_results = classify_messages(variant, spam)
        row.append(summarize_results(classify_messages(variant, ham), spam_results))
    donors = [message for message, label in training if label == "ham"]
    caught = [m for m, result in zip(spam, spam_results, strict=True) if result.verdict == "spam"]
    rewritten = classify_messages(
        scorer, [copy_received(m, generator.choice(donors)) for m in caught]
    )
    return [*row, f"{100 * sum(r.verdict != 'spam' for r in rewritten) / len(caught):.1f}"]


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        indexes = find_mail_corpora(sys.argv[1], directory)
        print_table(
            "Sender rules: 1-ROCA% / ham junked / spam caught, after learning the first half",
            ["corpus", "ham / spam", "without", "with", "% freed by copied Received lines"],
            ([name, *measure_corpus(indexes[name])] for name in CORPORA if name in indexes),
        )
