"""Files written by commit 22b6971 open and work. write_format1.py describes their contents."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from compatibility.sample_inputs import TABLE_MODELS, write_flower_table

from spamfilter import Columns, Settings
from spamfilter.features.extraction import compute_digests
from spamfilter.progress import Observer
from spamfilter.store.training_database import open_for_writing
from spamfilter.training import model_update
from spamfilter.training.context import TrainingContext
from spamfilter.training.label_policy import IngestionResult
from spamfilter.training.runs import apply_labels

FIXTURES = Path(__file__).parent / "format1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.fixture
def released_cli(cli, tmp_path, monkeypatch):
    """The command line on the released database, in a directory with the other released files."""
    with tarfile.open(FIXTURES / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(sqlite3.connect(tmp_path / "mail.db.journal")) as connection, connection:
        connection.execute("update accounts set name = ?", [str((tmp_path / "Maildir").resolve())])
    monkeypatch.chdir(tmp_path)
    cli.database = tmp_path / "mail.db"
    return cli


def read_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_contains_released_export(cli):
    released = read_json_lines(Path("export.jsonl").read_text())[1:]
    current = read_json_lines(cli("export").stdout)[1:]
    current = [record for record in current if record["type"] not in ("move", "message state")]
    assert len(current) == len(released)
    for expected, actual in zip(released, current, strict=True):
        assert {key: actual[key] for key in expected} == expected


def test_database_gives_the_released_scores_with_its_overlay(released_cli, corpora):
    (status,) = released_cli.read_records("status")
    assert {key: status[key] for key in EXPECTED["status"]} == EXPECTED["status"]
    assert status["pending"] == 2
    with closing(sqlite3.connect("mail.db")) as trainer:
        trainer.execute("begin immediate")  # or `classify` would refit the model first
        records = released_cli.read_records("classify", corpora / "New.mbox")
    scores = [record["score"] for record in records]
    # The released version also read the plain alternative of an HTML body.
    messages = (corpora / "New.mbox").read_bytes().split(b"\nFrom ")
    for message, score, expected in zip(messages, scores, EXPECTED["scores"], strict=True):
        tolerance = 0.25 * abs(expected) if b"multipart/alternative" in message else 1e-4
        assert score == pytest.approx(expected, abs=tolerance)


def test_database_is_refitted_with_the_same_verdicts(released_cli, corpora):
    records = released_cli.read_records("classify", corpora / "New.mbox")
    assert [record["label"] == "spam" for record in records] == [s > 0 for s in EXPECTED["scores"]]
    (status,) = released_cli.read_records("status")
    assert (status["changed_settings"], status["pending"]) == ([], 0)
    assert_contains_released_export(released_cli)


def test_database_keeps_every_run_label_and_document(released_cli):
    assert_contains_released_export(released_cli)


def test_database_learns_and_undoes_its_released_runs(released_cli, sample):
    assert (
        released_cli.read_records("train", "--ham", "-", input=sample["Junk"][0])[0]["known"] == 1
    )
    assert (
        released_cli.read_records("train", "--ham", "-", input=sample["Inbox"][80])[0]["new"] == 1
    )
    reports = [released_cli.read_records("undo")[0] for _ in range(3)]
    assert [(report["removed"], report["restored"]) for report in reports] == [
        (1, 0),
        (1, 0),
        (0, 1),
    ]
    assert reports[-1]["documents"] == {"ham": 70, "spam": 70}


def test_export_imports_with_its_history(released_cli, tmp_path):
    released_cli.database = tmp_path / "imported.db"
    (report,) = released_cli.read_records("import", "export.jsonl")
    assert report["documents"] == EXPECTED["status"]["documents"]
    assert_contains_released_export(released_cli)


def test_journal_lists_its_moves_and_puts_them_back(released_cli):
    moves = released_cli.read_records("sort", "Maildir", "--journal")
    assert [move["digest"] for move in moves] == [move["digest"] for move in EXPECTED["moves"]]
    actions = released_cli.read_records("sort", "Maildir", "--put-back", "--since", "2027-01-01")
    assert len(actions) == len(moves) - 1 > 0  # one was already rescued
    assert not list(Path("Maildir/.Junk").glob("*/*"))


def test_journal_excludes_its_junked_mail_from_training(released_cli):
    (report,) = released_cli.read_records("train", "--spam", "Maildir/.Junk")
    assert (report["new"], sum(report["left_out"].values())) == (0, len(EXPECTED["moves"]) - 1)


@pytest.mark.parametrize("model", TABLE_MODELS)
def test_table_model_gives_the_released_probabilities(released_cli, model):
    write_flower_table("flowers.csv")
    records = released_cli.read_records("table", "predict", f"{model}.json", "flowers.csv")
    probabilities = [record["probabilities"]["rose"] for record in records[:6]]
    assert probabilities == pytest.approx(EXPECTED["tables"][model])


def test_lexicon_gives_the_released_suggestion(released_cli):
    (record,) = released_cli.read_records("spell", "--lexicon", "german.lexicon", "Sprahce")
    expected = EXPECTED["spelling"]["suggestions"][0]
    assert record["suggestions"][0]["word"] == expected["word"] == "Sprache"
    assert record["suggestions"][0]["probability"] == pytest.approx(expected["probability"])


def test_a_released_run_of_few_labels_ranks_as_a_correction(released_cli, corpora):
    (report,) = released_cli.read_records("train", "--spam", corpora / "Junk.mbox")
    assert (report["moved"], report["kept"]) == (0, 1)
    assert released_cli.read_records("train", "--spam", corpora / "Inbox.mbox")[0]["moved"] == 70


def relabel_stored_mail(messages, label, is_explicit=False):
    """Record a run on the stored fields, which `train` would replace."""
    with open_for_writing("mail.db") as database:
        labels = dict.fromkeys(compute_digests(messages), label)
        database.record_run(labels, database.read_model_name(), "", labels if is_explicit else ())


def assert_is_overridden(cli, message, label):
    (record,) = cli.read_records("classify", "-", input=message)
    assert (record["verdict"], abs(record["score"]) > 5.99) == (label, True)


@pytest.mark.parametrize("is_explicit", [False, True])
def test_a_label_keeps_its_override_whatever_was_extracted(released_cli, sample, is_explicit):
    messages = sample["Inbox"][:3]
    relabel_stored_mail(messages, "spam", is_explicit)
    with closing(sqlite3.connect("mail.db")) as connection, connection:
        connection.execute("update documents set subject = '[EXT] ' || subject, markup = 'other'")
    for message in messages:
        assert_is_overridden(released_cli, message, "spam")
    assert "labelled it spam" in released_cli("explain", "-", input=messages[0]).stdout
    exported, released_cli.database = released_cli("export").stdout, Path("imported.db")
    released_cli("import", "-", input=exported)
    assert_is_overridden(released_cli, messages[0], "spam")


def test_a_correction_of_stored_mail_outranks_its_fitted_label(released_cli, sample, monkeypatch):
    monkeypatch.setattr(model_update, "_MAX_ALWAYS_REFITTED_DOCUMENTS", 0)
    message = next(m for m in sample["Inbox"] if b"multipart/alternative" in m)
    assert_is_overridden(released_cli, message, "ham")
    context = TrainingContext("mail.db", Settings(), 1, Observer(), None, Columns())
    with open_for_writing("mail.db") as database:  # as `review` does
        labels = dict.fromkeys(compute_digests([message]), "spam")
        result = IngestionResult(labels, explicit_digests=set(labels))
        apply_labels(database, context, database.read_labels(), result)
    assert released_cli.read_records("status")[0]["pending"] == 1
    assert_is_overridden(released_cli, message, "spam")
    released_cli("undo")
    assert_is_overridden(released_cli, message, "ham")
