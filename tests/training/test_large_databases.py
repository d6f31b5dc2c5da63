"""`review` and `forget` on databases that are too large for a fit, with lowered size limits."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter import Settings, SpamFilter
from spamfilter.features.extraction import extract_fields
from spamfilter.features.terms import extract_terms
from spamfilter.senders.history import HistoryBuilder
from spamfilter.training import active_learning, examples, fit, fit_record, ingestion, model_update
from spamfilter.training.unlearning import _subtract_senders

SECRET = (
    b"From: Zed Quux <zed@xylophonic.example>\nTo: ann@home.example\nSubject: xylophonic\n\n"
    b"The quetzalcoatl sleeps, and the meeting is on Monday."
)


@pytest.fixture(autouse=True)
def lower_size_limits(monkeypatch):
    monkeypatch.setattr(fit_record, "_MAX_UNRECORDED_DOCUMENTS", 100)
    monkeypatch.setattr(fit_record, "_MAX_UNCOUNTED_DOCUMENTS", 100)
    monkeypatch.setattr(model_update, "_MAX_ALWAYS_REFITTED_DOCUMENTS", 100)


@pytest.fixture
def large_filter(cli, sample):
    """Its ham includes SECRET and one spam."""
    spamfilter = SpamFilter(cli.database, Settings())
    ham = [*sample["Inbox"], SECRET, sample["New"][4]]
    spamfilter.learn([*ham, *sample["Junk"]], ["ham"] * len(ham) + ["spam"] * len(sample["Junk"]))
    return spamfilter


@pytest.fixture
def forbid_fits(large_filter, monkeypatch):
    monkeypatch.delattr(examples, "fit_model")
    monkeypatch.delattr(fit, "fit_model")


def get_scores(spamfilter, messages):
    return [result.score for result in spamfilter.classify_many(messages)]


def read_all_files(cli):
    return b"".join(path.read_bytes() for path in cli.database.parent.iterdir())


@pytest.mark.usefixtures("forbid_fits")
def test_review_finds_wrong_labels_from_before_and_after_the_fit(cli, large_filter, sample):
    large_filter.learn(sample["Junk"][0], "ham")
    large_filter.learn(sample["Junk"][1].replace(b"Subject: ", b"Subject: again "), "ham")
    questions = cli.read_records("review")
    assert [(q["learned_as"], q["label"]) for q in questions[:3]] == [("ham", "spam")] * 3
    assert "Earn 9% a day, guaranteed" in [question["subject"] for question in questions]
    review = large_filter.review()
    review.answer(question := next(iter(review)), "ham")
    review.save()
    assert question.document not in [later.document for later in large_filter.review()]


def test_review_reads_a_large_input_in_parts_and_asks_about_each_message_once(
    large_filter, sample, tmp_path, monkeypatch
):
    monkeypatch.setattr(active_learning, "_MAX_REFITTED_LABELS", 100)
    (directory := tmp_path / "mail").mkdir()
    for index, message in enumerate([*sample["Junk"][:3], *sample["New"], *sample["New"]]):
        (directory / f"{index:03}.eml").write_bytes(message)
    expected = [question.document.digest for question in large_filter.review(directory)]
    monkeypatch.setattr(active_learning, "_PART_BYTES", 1)
    review, digests = large_filter.review(directory), []
    for question in review:
        review.answer(question, question.result.label)
        digests.append(question.document.digest)
    assert sorted(digests) == sorted(expected)
    assert review.save().new == len(sample["New"]) - 1


def test_review_cross_validates_if_the_record_is_corrupt(cli, large_filter):
    with closing(sqlite3.connect(cli.database)) as connection, connection:
        connection.execute(
            "update state set value = substr(value, 1, 99) where name = 'fit_record'"
        )
    assert cli.read_records("review")[0]["subject"] == "Earn 9% a day, guaranteed"


@pytest.mark.usefixtures("forbid_fits")
def test_forgetting_a_correction_restores_the_scores(cli, large_filter, sample):
    large_filter.learn(sample["New"][0], "spam")
    expected = get_scores(large_filter, sample["New"])
    large_filter.learn(sample["New"][1], "spam")
    assert large_filter.unlearn(sample["New"][1]).is_exact
    assert get_scores(large_filter, sample["New"]) == expected
    assert large_filter.status().pending == 1


def test_forget_leaves_the_terms_and_senders_of_a_fit_without_the_message(cli, large_filter):
    assert b"zed@xylophonic" in read_all_files(cli)
    assert "train --refit" in cli("forget", "-", input=SECRET).stdout
    unlearned, content = large_filter.load_scorer(), read_all_files(cli)
    large_filter.train(refit=True)
    refitted = large_filter.load_scorer()
    assert np.array_equal(unlearned.vocabulary.terms, refitted.vocabulary.terms)
    assert all(
        map(np.array_equal, unlearned.label_overrides, refitted.label_overrides, strict=True)
    )
    assert np.array_equal(
        unlearned.sender_history.fitted.hashes, refitted.sender_history.fitted.hashes
    )
    assert unlearned.class_counts == refitted.class_counts
    terms = extract_terms(extract_fields([SECRET]), refitted.feature_config).terms
    own_terms = np.setdiff1d(terms, refitted.vocabulary.terms)
    assert len(own_terms) > 10
    traces = [b"quetzalcoatl", b"xylophonic", b"Quux", *(term.tobytes() for term in own_terms)]
    assert not [trace for trace in traces if trace in content]


@pytest.mark.usefixtures("forbid_fits")
def test_a_forgotten_wrong_label_has_no_effect_on_the_verdict(large_filter, sample):
    large_filter.learn(sample["New"][0], "spam")
    assert large_filter.classify_one(sample["New"][4]).verdict == "ham"
    assert not large_filter.unlearn(sample["New"][4]).is_exact
    assert large_filter.classify_one(sample["New"][4]).label == "spam"
    assert large_filter.classify_one(sample["New"][0]).verdict == "spam"
    assert all(large_filter.status().telling.values())
    assert "Earn 9%" not in str([question.document for question in large_filter.review()])


def test_forget_fits_again_once_many_messages_are_forgotten(large_filter, sample):
    assert [large_filter.unlearn(m).is_exact for m in sample["Inbox"][:2]] == [False, True]


def test_a_run_that_reuses_the_id_of_a_forgotten_one_is_undone_without_a_fit(
    large_filter, sample, monkeypatch
):
    large_filter.learn(sample["New"][0], "ham")
    large_filter.train(refit=True)
    monkeypatch.delattr(fit, "fit_model")
    large_filter.unlearn(sample["New"][0])
    expected = get_scores(large_filter, sample["New"])
    large_filter.learn(sample["New"][1], "spam")
    large_filter.undo()
    assert get_scores(large_filter, sample["New"]) == expected


def build_sender_table(messages):
    builder = HistoryBuilder(())
    contents = [
        b"From: %s <%s@%s>\n\ntext" % (name, user, host) for name, user, host, *_ in messages
    ]
    list(builder.observe(extract_fields(contents), [message[3] for message in messages]))
    return builder.build().fitted


@given(
    st.lists(
        st.tuples(
            st.sampled_from([b"Ann Archer", b"Bob Baker"]),
            st.sampled_from([b"ann", b"bob"]),
            st.sampled_from([b"northwind.example", b"southwind.example"]),
            st.booleans(),  # is spam
            st.booleans(),  # is removed
        )
    )
)
def test_subtracting_senders_gives_the_counts_of_the_rest_and_no_other_address(messages):
    rest = [message for message in messages if not message[4]]
    removed = build_sender_table([message for message in messages if message[4]])
    table, expected = (
        _subtract_senders(build_sender_table(messages), removed),
        build_sender_table(rest),
    )
    for key in {*table.hashes.tolist(), *expected.hashes.tolist()}:
        if not expected.get_owner(key) or table.get_owner(key):
            assert table.get_counts(key)[:2] == expected.get_counts(key)[:2]
    addresses = {b"<%s@%s>" % message[1:3] for message in messages}
    kept_addresses = {b"<%s@%s>" % message[1:3] for message in rest}
    assert not [a for a in addresses - kept_addresses if a in table.owners.tobytes()]


def test_training_again_extracts_only_the_new_messages(large_filter, sample, monkeypatch):
    contents, extract = [], ingestion.extract_learned_fields
    monkeypatch.setattr(
        ingestion, "extract_learned_fields", lambda batch: contents.extend(batch) or extract(batch)
    )
    report = large_filter.learn([*sample["Junk"], sample["New"][0], SECRET], "spam")
    assert (report.new, report.moved, report.known) == (1, 1, len(sample["Junk"]))
    assert contents == [sample["New"][0]]
