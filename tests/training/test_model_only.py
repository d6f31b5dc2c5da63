"""`export --model-only`: a file that classifies like its database, and has none of its text."""

import re
import sqlite3
import stat
from compression import zstd
from contextlib import closing

import pytest
from delivery.processes import SPAMFILTER, Daemon, format_request

from spamfilter import Settings, SpamFilter
from spamfilter.training import model_update


def make_message(sender, subject, body):
    return f"From: {sender}\nTo: owner@homestead.example\nSubject: {subject}\n\n{body}\n".encode()


def read_all_bytes(path):
    """Return the file's bytes, and those of the scorer that is compressed inside it."""
    with closing(sqlite3.connect(path)) as connection:
        (scorer,) = connection.execute("select value from state where name = 'scorer'").fetchone()
    return (path.read_bytes() + zstd.decompress(scorer)).lower()


@pytest.fixture
def model_cli(trained_cli, tmp_path):
    trained_cli("export", "--model-only", tmp_path / "sample.model")
    return type(trained_cli)(tmp_path / "sample.model")


def test_the_file_is_small_and_private(model_cli, trained, tmp_path):
    assert list(tmp_path.iterdir()) == [model_cli.database]
    assert stat.S_IMODE(model_cli.database.stat().st_mode) == 0o600
    assert model_cli.database.stat().st_size < trained.status().size / 2


@pytest.mark.parametrize("command", ["classify", "explain"])
def test_the_results_are_those_of_the_database(model_cli, trained_cli, corpora, command):
    expected = trained_cli.read_records(command, corpora / "New.mbox")
    assert len(expected) > 5
    for _ in range(2):  # the second run reads the cache file
        assert model_cli.read_records(command, corpora / "New.mbox") == expected


def test_the_daemon_serves_it(model_cli, sample):
    daemon = Daemon(SPAMFILTER, "--db", model_cli.database, "serve", "--port", "0")
    try:
        assert b"Spam: True" in daemon.exchange_bytes(format_request("CHECK", sample["Junk"][0]))
        assert b"Spam: False" in daemon.exchange_bytes(format_request("CHECK", sample["Inbox"][0]))
    finally:
        daemon.stop()


def test_no_word_name_or_address_is_in_the_file(cli, corpora, sample, tmp_path, monkeypatch):
    spamfilter = SpamFilter(cli.database, Settings())
    spamfilter.train(spam=corpora / "Junk.mbox", ham=corpora / "Inbox.mbox")
    fitted = "Philippa Quackenbush <philippa@quackenbush-pottery.example>"
    spamfilter.learn([make_message(fitted, f"Glaze {n}", "celadon kilnfire") for n in "ab"], "ham")
    spamfilter.allow_senders("bartholomew@allowlisted.example")
    spamfilter.block_senders("blocklisted.example")
    monkeypatch.setattr(model_update, "_MAX_ALWAYS_REFITTED_DOCUMENTS", 0)
    corrected = "Ignatius Thistlewood <ignatius@thistlewood-farm.example>"
    spamfilter.learn(make_message(corrected, "Marmalade", "rutabaga harvest"), "ham")
    history = spamfilter.load_scorer().sender_history
    assert b"Quackenbush" in history.fitted.owners.tobytes()
    assert b"Thistlewood" in history.corrections.owners.tobytes()

    cli("export", "--model-only", path := tmp_path / "exported.model")
    content = read_all_bytes(path)
    words = (
        b"philippa quackenbush celadon kilnfire homestead bartholomew allowlisted blocklisted"
        b" ignatius thistlewood marmalade rutabaga inbox.mbox"
    ).split()
    messages = b"\n".join(sample["Inbox"] + sample["Junk"]).lower()
    words += re.findall(rb"[\w.]+@[\w.-]+\.\w+|[a-z]{4,} [a-z]{4,} [a-z]{4,}", messages)
    assert len(words) > 100
    assert [word for word in set(words) if word in content] == []

    blocked = make_message("anyone@blocklisted.example", "Glaze", "celadon")
    similar = make_message(corrected, "Marmalade", "rutabaga harvest soon")
    results = list(SpamFilter(path, Settings()).classify_many([blocked, similar]))
    assert results == list(spamfilter.classify_many([blocked, similar]))
    assert results[0].verdict == "spam"


@pytest.mark.parametrize(
    "arguments",
    [
        ("train", "--refit"),
        ("train", "--spam", "-"),
        ("undo",),
        ("redo",),
        ("forget", "--match", "lunch", "--yes"),
        ("senders", "block", "example.org"),
        ("senders", "list"),
        ("review",),
        ("evaluate",),
        ("export",),
    ],
    ids=" ".join,
)
def test_a_command_that_needs_documents_fails_and_changes_nothing(model_cli, sample, arguments):
    content = model_cli.database.read_bytes()
    result = model_cli(*arguments, input=sample["New"][0], status=1)
    assert f"{model_cli.database} is a model-only file" in result.stderr
    assert model_cli.database.read_bytes() == content


def test_status_describes_the_model(model_cli, trained):
    (status,) = model_cli.read_records("status")
    assert (status["documents"], status["model_only"]) == (trained.status().documents, True)
    assert "model only" in model_cli("status").stdout


def test_a_table_is_classified_by_the_columns_that_were_learned(cli, tmp_path):
    rows = [f"{label},note {n},{label} text {n}" for label in ("aa", "bb") for n in range(8)]
    (table := tmp_path / "table.csv").write_text("\n".join(["label,text,other", *rows]))
    cli("train", table, "--text-column", "other")
    cli("export", "--model-only", "-o", path := tmp_path / "table.model")
    assert type(cli)(path).read_records("classify", table) == cli.read_records("classify", table)


def test_only_a_model_only_file_is_replaced(model_cli, trained_cli, cli):
    trained_cli("export", "--model-only", model_cli.database)
    result = trained_cli("export", "--model-only", trained_cli.database, status=1)
    assert "is not a model-only file" in result.stderr
    assert "name a file" in trained_cli("export", "--model-only", status=1).stderr
    assert "does not exist" in cli("export", "--model-only", model_cli.database, status=1).stderr
    assert model_cli.read_records("status")[0]["terms"]


def test_a_corrupt_model_is_reported(model_cli, corpora):
    with closing(sqlite3.connect(model_cli.database)) as connection, connection:
        connection.execute("update state set value = substr(value, 1, 999) where name = 'scorer'")
    assert "export it again" in model_cli("classify", corpora / "New.mbox", status=1).stderr
