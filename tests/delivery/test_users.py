"""Each user's labels and senders refine the site's model."""

import re
import sqlite3
from contextlib import closing

import pytest
from delivery.processes import wait_until

from spamfilter import Settings, SpamFilter
from spamfilter.delivery.daemon import jobs
from spamfilter.delivery.daemon.job_types import Job, LabelRequest
from spamfilter.scoring.classification import classify_documents
from spamfilter.scoring.explanation import explain_documents
from spamfilter.sources.document import Document
from spamfilter.store.model_serialization import load_refinement


@pytest.fixture
def user_directory(short_tmp_path):
    (path := short_tmp_path / "users").mkdir()
    return path


@pytest.fixture
def site_daemon(start_daemon, user_directory):
    return start_daemon("--user-databases", user_directory)


def make_variant(message):
    """Return `message` with another sender, subject and first word."""
    message = re.sub(rb"(?m)^From: .*", b"From: other@elsewhere.example", message, count=1)
    return message.replace(b"Subject: ", b"Subject: again ", 1).replace(b"\n\n", b"\n\nHowdy ", 1)


def refine_scorer(trained, path, requests):
    job = Job(str(path), trained.database, Settings())
    jobs.store_labels(job, [LabelRequest(*request) for request in requests])
    jobs.refit_database(job)
    return trained.load_scorer().apply_refinement(load_refinement(str(path))[0])


def test_the_first_label_affects_similar_mail_of_that_user_only(site_daemon, spam, ham):
    variant = make_variant(ham)
    site_scores = [site_daemon.get_score(message) for message in (ham, variant, spam)]
    assert site_daemon.send_label(ham, "spam", "ann")
    assert site_daemon.get_score(ham, "ann") >= 5
    assert site_daemon.get_score(variant, "ann") >= 5 > site_scores[1]
    assert site_daemon.get_score(spam, "ann") == site_scores[2]
    assert [site_daemon.get_score(m, "bob") for m in (ham, variant, spam)] == site_scores
    assert site_daemon.send_label(ham, "ham", "ann")
    assert site_daemon.get_score(variant, "ann") < 0
    assert site_daemon.send_label(ham, "forget", "ann")
    assert [site_daemon.get_score(m, "ann") for m in (ham, variant, spam)] == site_scores


@pytest.mark.parametrize("mailboxes", [["Inbox"], ["Junk"], ["Inbox", "Junk"]])
def test_no_label_count_loses_the_verdicts_of_the_site(trained, sample, tmp_path, mailboxes):
    documents = list(map(Document, sample["New"]))

    def find_spam(scorer):
        results = classify_documents(scorer, Settings(), documents)
        return [result.verdict == "spam" for result in results]

    expected = find_spam(trained.load_scorer())
    assert any(expected)
    labels = {"Inbox": "ham", "Junk": "spam"}
    for count in (1, 9, 10, 11, 40):
        requests = [(m, labels[name]) for name in mailboxes for m in sample[name][:count]]
        assert find_spam(refine_scorer(trained, tmp_path / "ann.db", requests)) == expected


def test_labels_of_both_classes_generalize_and_are_explained(trained, sample, tmp_path, spam):
    requests = [(m, "ham") for m in sample["Junk"]] + [(m, "spam") for m in sample["Inbox"]]
    scorer = refine_scorer(trained, tmp_path / "ann.db", requests)
    documents = [Document(spam), Document(make_variant(sample["Junk"][0]))]
    site_explanations = explain_documents(trained.load_scorer(), Settings(), documents)
    explanations = explain_documents(scorer, Settings(), documents)
    for explanation, site_explanation in zip(explanations, site_explanations, strict=True):
        assert explanation.result.score < site_explanation.result.score - 5
        assert explanation.baseline == pytest.approx(site_explanation.baseline, abs=1e-3)


def test_labels_survive_a_restart_and_the_retraining_of_the_site(
    site_daemon, start_daemon, user_directory, database, ham
):
    site_daemon.send_label(ham, "spam", "ann")
    site_daemon.stop()
    path = str(user_directory / "ann.db")
    old_checksum = load_refinement(path)[0].site_checksum
    daemon = start_daemon("--user-databases", user_directory)
    SpamFilter(database, Settings()).learn(ham, "ham")
    assert daemon.get_score(ham, "ann") >= 5 > daemon.get_score(ham, "bob")
    wait_until(lambda: load_refinement(path)[0].site_checksum != old_checksum)
    assert daemon.get_score(make_variant(ham), "ann") >= 5


def test_commands_on_a_user_database_take_effect(site_daemon, cli, database, user_directory, ham):
    address = re.search(rb"(?m)^From: .*?([\w.-]+@[\w.-]+)", ham)[1].decode()
    site_daemon.send_label(ham, "spam", "ann")
    cli.database = user_directory / "ann.db"
    cli("undo")
    wait_until(lambda: site_daemon.get_score(ham, "ann") < 0)
    cli("senders", "block", address)
    wait_until(lambda: site_daemon.get_score(ham, "ann") >= 5)
    assert site_daemon.get_score(ham, "bob") < 0
    cli("senders", "allow", address)
    cli.database = database
    cli("senders", "block", address)
    wait_until(lambda: site_daemon.get_score(ham, "ann") < 0)
    assert site_daemon.get_score(ham, "bob") >= 5


def test_a_sender_that_one_user_keeps_junking_is_spam_for_that_user(site_daemon, sample):
    *junked, later = (
        re.sub(rb"(?m)^From: .*", b"From: news@shop.example", b"\n" + message, count=1)[1:]
        + b"\nIssue %d\n" % index
        for index, message in enumerate(sample["Inbox"][:4])
    )
    for message in junked:
        site_daemon.send_label(message, "spam", "ann")
    assert site_daemon.get_score(later, "ann") >= 5 > site_daemon.get_score(later, "bob")


def test_a_corrupt_user_database_costs_no_verdict(site_daemon, user_directory, spam, ham):
    (user_directory / "bob.db").write_bytes(b"not a database" * 100)
    assert site_daemon.get_score(spam, "bob") >= 5
    site_daemon.send_label(ham, "spam", "ann")
    with closing(sqlite3.connect(user_directory / "ann.db")) as connection, connection:
        connection.execute("update state set value = zeroblob(99) where name = 'refinement'")
    wait_until(lambda: site_daemon.get_score(ham, "ann") >= 5)
    site_daemon.stop()
    assert "bob.db is not a spamfilter database" in site_daemon.log


def test_without_a_site_model_each_user_has_an_own(start_daemon, user_directory, sample, spam):
    daemon = start_daemon("--user-databases", user_directory, database=user_directory / "none")
    SpamFilter(user_directory / "ann.db", Settings()).learn(sample["Inbox"], "ham")
    assert daemon.send_label(spam, "spam", "ann")
    wait_until(lambda: daemon.get_score(spam, "ann") >= 5)
    assert daemon.get_score(spam, "bob") == 0
