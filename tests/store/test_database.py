import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from spamfilter import Settings, SpamFilter
from spamfilter.store.connection import FORMAT_VERSION
from spamfilter.store.schema import MIGRATIONS


@pytest.fixture
def train(cli, corpora):
    return lambda *more, **options: cli(
        "train", "--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox", *more, **options
    )


def get_cache_path(cli):
    return Path(f"{cli.database}.scorer")


def test_each_format_version_has_its_migration():
    assert len(MIGRATIONS) == FORMAT_VERSION


def test_the_default_database_and_its_files_are_private(home):
    before = os.umask(0)
    try:
        spamfilter = SpamFilter()
        spamfilter.learn("cheap pills", "spam")
        spamfilter.learn("lunch today", "ham")
    finally:
        os.umask(before)
    directory = Path(spamfilter.database).parent
    assert home in directory.parents
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()}
    assert modes == {"spamfilter.db": 0o600, "spamfilter.db.scorer": 0o600}


def test_training_again_changes_no_byte(cli, train):
    train()
    before = cli.database.read_bytes()
    assert "0 new, 0 moved, 175 known" in train().stdout
    assert cli.database.read_bytes() == before


@pytest.mark.parametrize("model", ["fused", "bernoulli"])
def test_the_fit_does_not_depend_on_the_order_of_training(cli, train, sample, tmp_path, model):
    train("--model", model)
    other = SpamFilter(tmp_path / "other.db", Settings(), jobs=2)
    other.train(model=model)
    other.learn(sample["Inbox"][::-1], "ham")
    other.learn(sample["Junk"][::-1], "spam")
    assert (tmp_path / "other.db.scorer").read_bytes() == get_cache_path(cli).read_bytes()


def test_a_run_that_fails_midway_leaves_nothing(cli, train, sample):
    train()
    before = cli.database.read_bytes()

    def iter_until_interrupt():
        yield from sample["New"] * 200
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        SpamFilter(cli.database).learn(iter_until_interrupt(), "spam")
    assert cli.database.read_bytes() == before


@pytest.mark.parametrize("byte_count", [0, 40, 5000])
def test_a_truncated_scorer_cache_is_written_again(cli, train, corpora, byte_count):
    train()
    content, expected = (
        get_cache_path(cli).read_bytes(),
        cli.read_records("classify", corpora / "New.mbox"),
    )
    get_cache_path(cli).write_bytes(content[:byte_count])
    assert cli.read_records("classify", corpora / "New.mbox") == expected
    assert get_cache_path(cli).read_bytes() == content


def test_a_stale_scorer_file_is_not_used(cli, train, corpora):
    train()
    stale = get_cache_path(cli).read_bytes()
    cli("train", "--model", "bernoulli")
    expected = cli.read_records("classify", corpora / "New.mbox")
    get_cache_path(cli).write_bytes(stale)
    assert cli.read_records("classify", corpora / "New.mbox") == expected


def test_mail_is_classified_while_another_process_trains(cli, train, corpora):
    train()
    with closing(sqlite3.connect(cli.database)) as trainer:
        trainer.execute("begin exclusive")
        trainer.execute("delete from state")
        assert len(cli.read_records("classify", corpora / "New.mbox")) == 12


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("pragma user_version = 99", "newer spamfilter"),
        ("pragma application_id = 7", "another program"),
    ],
)
def test_a_newer_or_foreign_database_is_not_modified(cli, train, statement, message):
    train()
    with closing(sqlite3.connect(cli.database)) as connection:
        connection.execute(statement)
    before = cli.database.read_bytes()
    assert message in train(status=1).stderr
    assert message in cli("status", status=1).stderr
    assert cli.database.read_bytes() == before


def test_a_file_that_is_no_database_is_not_modified(cli, train):
    cli.database.write_text("my notes\n" * 100)
    assert "is not a spamfilter database" in train(status=1).stderr
    assert cli.database.read_text() == "my notes\n" * 100
