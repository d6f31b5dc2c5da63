"""A model that was fitted with older features keeps working, and is refitted when possible."""

import sqlite3
from contextlib import closing

import pytest

from spamfilter import Settings, SpamFilter
from spamfilter.features import views


@pytest.fixture
def outdated_filter(cli, corpora, monkeypatch):
    spamfilter = SpamFilter(cli.database, Settings(characters=500))
    spamfilter.train(spam=corpora / "Junk.mbox", ham=corpora / "Inbox.mbox")
    monkeypatch.setattr(views, "FEATURE_VERSION", views.FEATURE_VERSION + 1)
    return spamfilter


def is_outdated(spamfilter):
    return spamfilter.status().changed_settings == ["feature_version"]


def test_classify_refits_it_with_the_settings_of_its_last_fit(cli, outdated_filter, corpora):
    assert is_outdated(outdated_filter)
    assert len(cli.read_records("classify", corpora / "New.mbox")) == 12
    assert outdated_filter.status().changed_settings == []


def test_training_refits_it_even_without_new_labels(outdated_filter, corpora):
    assert outdated_filter.train(spam=corpora / "Junk.mbox").new == 0
    assert not is_outdated(outdated_filter)


def test_the_delivery_filter_never_waits_for_a_refit(cli, outdated_filter, sample):
    assert "X-Spam-Flag: YES" in cli("filter", input=sample["Junk"][0]).stdout
    assert is_outdated(outdated_filter)


def test_a_locked_database_gives_verdicts_from_the_stored_model(cli, outdated_filter, corpora):
    with closing(sqlite3.connect(cli.database)) as trainer:
        trainer.execute("begin immediate")
        assert len(cli.read_records("classify", corpora / "New.mbox")) == 12
    assert is_outdated(outdated_filter)


def test_a_read_only_database_gives_verdicts_from_the_stored_model(
    cli, outdated_filter, corpora, monkeypatch
):
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind the root user
    assert len(cli.read_records("classify", corpora / "New.mbox")) == 12
    assert is_outdated(outdated_filter)
