"""An explicit label outranks one that is inferred from a folder."""

import json

import pytest

from spamfilter import SpamFilter


@pytest.fixture
def train_folders(cli, corpora):
    """Return a function that trains on the sample's folders, which are already learned once."""

    def train_folders():
        folders = ("--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox")
        return cli.read_records("train", *folders)[0]

    train_folders()
    return train_folders


def test_training_a_folder_again_keeps_and_counts_corrections(cli, train_folders, corpora, sample):
    cli("train", "--ham", "-", input=sample["Junk"][0])
    SpamFilter(cli.database).learn(sample["Inbox"][0], "spam")
    report = train_folders()
    assert (report["moved"], report["known"], report["kept"]) == (0, 173, 2)
    results = SpamFilter(cli.database).classify_many([sample["Junk"][0], sample["Inbox"][0]])
    assert [result.verdict for result in results] == ["ham", "spam"]
    assert "Kept 1 correction" in cli("train", "--spam", corpora / "Junk.mbox").stdout


def test_the_latest_label_of_one_rank_wins(cli, train_folders, corpora, sample):
    for label in ("--ham", "--spam", "--ham"):
        assert cli.read_records("train", label, "-", input=sample["Junk"][0])[0]["moved"] == 1
    assert cli.read_records("train", "--spam", corpora / "Inbox.mbox")[0]["moved"] == 88


def test_a_confirmed_label_becomes_explicit_until_it_is_undone(cli, train_folders, corpora, sample):
    assert cli.read_records("train", "--ham", "-", input=sample["Inbox"][0])[0]["known"] == 1
    assert cli.read_records("train", "--spam", corpora / "Inbox.mbox")[0]["kept"] == 1
    for _ in range(2):
        SpamFilter(cli.database).undo()
    assert cli.read_records("train", "--spam", corpora / "Inbox.mbox")[0]["kept"] == 0


def test_a_message_named_alone_outranks_its_folder_in_the_same_run(cli, corpora, sample):
    arguments = ("train", "--spam", corpora / "Junk.mbox", "--ham", "-")
    (report,) = cli.read_records(*arguments, input=sample["Junk"][0])
    assert (report["documents"], report["conflicts"]) == ({"ham": 1, "spam": 86}, [])


def test_a_review_answer_is_explicit(cli, train_folders, corpora):
    review = SpamFilter(cli.database).review(corpora / "New.mbox")
    review.answer(next(iter(review)), "ham")
    review.save()
    assert cli.read_records("train", "--spam", corpora / "New.mbox")[0]["kept"] == 1


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("is_target_empty", [False, True])
def test_a_correction_stays_explicit_through_export_and_import(
    cli, train_folders, sample, tmp_path, is_format_1, is_target_empty
):
    cli("train", "--ham", "-", input=sample["Junk"][0])
    records = list(map(json.loads, cli("export").stdout.splitlines()))
    for record in records if is_format_1 else ():
        record.pop("explicit_runs", None)
    cli.database = tmp_path / "imported.db"
    if not is_target_empty:
        train_folders()
    cli("import", "-", input="\n".join(map(json.dumps, records)))
    report = train_folders()
    assert (report["moved"], report["kept"]) == (0, 1)
