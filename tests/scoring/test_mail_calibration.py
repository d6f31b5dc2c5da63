import re
import sqlite3
from contextlib import closing

import pytest

from spamfilter import Settings, SpamFilter

RECEIPT = b"""From: Orchard Cycles <orders@orchardcycles.com>
To: you@example.com
Subject: Your receipt for order 58213
Message-ID: <58213@orchardcycles.com>
Content-Type: text/html

<p>Dear customer, we have received your payment of $84.00. Your order will be shipped within two
business days, and you will receive a tracking number. Price includes the delivery fee.
<a href="https://orchardcycles.com/account/orders">View your order</a></p>
"""
SCAM = b"""From: Barrister Cole <cole4471@webmail.example>
Reply-To: claims.office@othermail.example
To: you@example.com
Subject: URGENT: claim your inheritance funds

Dear friend, I am the attorney of a late client who left USD 9.5 million in a bank. You are the
beneficiary. Send your full name, passport and bank details, and pay the transfer fee today.
"""


def train_filter(path, ham, spam=(), **settings):
    spamfilter = SpamFilter(path / "db", Settings(**settings))
    for label, messages in {"ham": ham, "spam": spam}.items():
        if messages:
            spamfilter.learn(messages, label)
    spamfilter.train(refit=True)
    return spamfilter


def count_junked(spamfilter, messages):
    return sum(result.verdict == "spam" for result in spamfilter.classify_many(messages))


def test_ham_alone_gives_verdicts_and_the_starter_corpus_is_not_counted(tmp_path, sample):
    spamfilter = train_filter(tmp_path, sample["Inbox"][:70])
    assert spamfilter.classify_one(SCAM).verdict == "spam"
    assert count_junked(spamfilter, sample["Junk"]) > len(sample["Junk"]) / 4
    assert count_junked(spamfilter, [RECEIPT, *sample["Inbox"][70:]]) == 0
    status = spamfilter.status()
    assert (status.documents, status.hint) == ({"ham": 70}, None)


@pytest.mark.parametrize("label", ["bills", "tickets"])
@pytest.mark.parametrize("has_unlabeled", [False, True])
def test_a_custom_class_beside_ham_keeps_the_starter_corpus(
    tmp_path, sample, corpora, label, has_unlabeled
):
    spamfilter = train_filter(tmp_path, sample["Inbox"][:70])
    spamfilter.learn([RECEIPT.replace(b"58213", b"%d" % n) for n in range(12)], label)
    if has_unlabeled:
        spamfilter.train(unlabeled=corpora / "Junk.mbox")
    receipt = RECEIPT.replace(b"two", b"three")
    assert [r.verdict for r in spamfilter.classify_many([SCAM, receipt])] == ["spam", label]
    assert count_junked(spamfilter, sample["Junk"]) > len(sample["Junk"]) / 4
    assert count_junked(spamfilter, sample["Inbox"][70:]) == 0
    explanation = spamfilter.explain_one(SCAM)
    total = explanation.baseline + sum(c.weight for c in explanation.contributions)
    assert total == pytest.approx(explanation.result.score, abs=0.01)
    assert spamfilter.status().documents == {"ham": 70, label: 12}


def test_ham_alone_gives_no_model_without_the_starter_corpus(tmp_path, sample):
    spamfilter = train_filter(tmp_path, sample["Inbox"], starter_corpus=False)
    assert "needs two classes" in spamfilter.status().hint


def test_ham_alone_gives_no_model_of_plain_text(tmp_path):
    spamfilter = train_filter(tmp_path, [f"note number {index}" for index in range(30)])
    assert "needs two classes" in spamfilter.status().hint


def test_a_receipt_is_not_junked_if_only_correspondence_was_learned(tmp_path, sample):
    correspondence = [message for message in sample["Inbox"] if b"http" not in message]
    uncalibrated = train_filter(
        tmp_path / "off", correspondence, sample["Junk"], starter_corpus=False
    )
    assert uncalibrated.classify_one(RECEIPT).probabilities["spam"] > 0.98
    spamfilter = train_filter(tmp_path / "on", correspondence, sample["Junk"])
    assert spamfilter.classify_one(RECEIPT).probabilities["spam"] < 0.98
    assert spamfilter.classify_one(SCAM).verdict == "spam"
    explanation = spamfilter.explain_one(RECEIPT)
    weights = {item.where: item.weight for item in explanation.contributions}
    assert weights["caution"] < 0
    total = explanation.baseline + sum(item.weight for item in explanation.contributions)
    assert total == pytest.approx(explanation.result.score, abs=1e-3)


def test_missing_authentication_alone_is_not_spam(tmp_path, sample):
    def add_results(message, outcome):
        domain = re.search(rb"(?ms)^From:.*?@([\w.-]+)", message)[1]
        results = b"spf=R smtp.mailfrom=D; dkim=R header.d=D; dmarc=R header.from=D"
        results = results.replace(b"R", outcome).replace(b"D", domain)
        return b"Authentication-Results: mx.example.com; " + results + b"\n" + message

    ham = [add_results(message, b"pass") for message in sample["Inbox"]]
    spamfilter = train_filter(tmp_path, ham, [add_results(m, b"none") for m in sample["Junk"][:15]])
    reminder = b"From: Elm Dental <desk@elmdental.example>\nSubject: Appointment reminder\n\n"
    reminder += b"This is a reminder of your appointment on 12 January. Reply YES to confirm."
    explanation = spamfilter.explain_one(add_results(reminder, b"none"))
    symbols = [item.text for item in explanation.contributions if item.where == "authentication"]
    assert symbols == ["unaligned"]
    assert explanation.result.verdict != "spam"


def test_the_probability_agrees_with_the_verdict(tmp_path, sample):
    spamfilter = train_filter(tmp_path, sample["Inbox"][:60], sample["Junk"][:15])
    results = list(spamfilter.classify_many(sample["Inbox"][60:] + sample["Junk"][15:]))
    assert {result.verdict for result in results} == {"ham", "spam", "unsure"}
    for result in results:
        probability = result.probabilities["spam"]
        assert (result.verdict == "spam") == (probability > 0.98)
        assert (result.verdict == "ham") == (probability < 1 / 3)
        assert result.verdict != "unsure" or result.reason


def test_a_correction_applies_to_a_copy_from_another_relay(tmp_path, sample):
    spamfilter = train_filter(tmp_path, sample["Inbox"], sample["Junk"])
    spamfilter.learn([b"Received: from a.example by mx.example.com\n" + SCAM], "ham")
    copy = b"Received: from b.example by mx.example.com\nMessage-ID: <2@b.example>\n" + SCAM
    assert spamfilter.classify_one(copy).verdict == "ham"
    spamfilter.train(refit=True)
    assert spamfilter.classify_one(copy).verdict == "ham"


def test_views_that_only_new_spam_has_are_no_evidence(tmp_path, sample):
    spamfilter = train_filter(tmp_path, sample["Inbox"][:70])
    with closing(sqlite3.connect(spamfilter.database)) as connection, connection:
        connection.execute("update documents set structure = '', envelope = ''")  # as in format 1
    spamfilter.learn(sample["Junk"], "spam")
    spamfilter.train(refit=True)
    assert count_junked(spamfilter, sample["Inbox"][70:]) == 0
    contributions = spamfilter.explain_one(sample["Inbox"][-1]).contributions
    assert not any(item.weight for item in contributions if item.where in ("form", "header names"))


def test_train_and_evaluate_begin_with_the_expected_rates(cli, corpora):
    inputs = ("--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox")
    pattern = r"Catches about \d\d% of spam; junks about \d+ in 1,000 good messages \(\d+ in 1,000"
    assert re.match(pattern, cli("train", *inputs).stdout)
    assert re.match(pattern, cli("evaluate", "--folds", 3).stdout)
    (record,) = cli.read_records("evaluate", "--folds", 3)
    estimate, support = record["estimate"], record["support"]
    assert estimate["junked"] == (record["good_called_spam"] + 0.5) / (support["ham"] + 1)
    missed_count = support["spam"] * (1 - estimate["caught"]) - record["spam_called_good"]
    assert 0 <= round(missed_count) <= record["unsure"]


def test_every_unsure_row_shows_its_reason(cli, corpora):
    cli("train", "--ham", corpora / "Inbox.mbox")
    records = cli.read_records("classify", corpora / "Junk.mbox")
    rows = cli("classify", corpora / "Junk.mbox").stdout.splitlines()[1:]
    unsure = [pair for pair in zip(records, rows, strict=True) if pair[0]["verdict"] == "unsure"]
    assert unsure
    assert all(row.endswith(f"  [{record['reason']}]") for record, row in unsure)


def test_top_words_are_words(trained):
    for words in trained.status().telling.values():
        assert len(words) == 10
        assert all(word.isalpha() and len(word) > 2 for word in words)
