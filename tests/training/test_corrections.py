import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from spamfilter import Settings, SpamFilter

SECRET = (
    b"From: zed@example.com\nSubject: xylophonic\n\nThe quetzalcoatl sleeps. " + b"quux " * 4000
)


def get_spam_probabilities(spamfilter, messages):
    return [result.probabilities["spam"] for result in spamfilter.classify_many(messages)]


@pytest.fixture
def sample_filter(cli, corpora):
    cli("train", "--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox")
    return SpamFilter(cli.database)


@pytest.fixture
def large_filter(tmp_path):
    """A model past the size at which single labels go to the overlay."""
    generator = random.Random(0)
    spamfilter = SpamFilter(tmp_path / "large.db", Settings())
    words = ["".join(generator.choices("abcdefghij", k=7)) for _ in range(3000)]
    weights = [1 / rank for rank in range(1, 2001)]

    def make_texts(label, count):
        vocabulary = words[:2000] if label == "spam" else words[:999:-1]
        return [" ".join(generator.choices(vocabulary, weights, k=40)) for _ in range(count)]

    for label in ("spam", "ham"):
        spamfilter.learn(make_texts(label, 1100), label)
    return spamfilter, make_texts


def test_a_correction_applies_immediately_and_spreads_only_to_near_copies(large_filter):
    spamfilter, make_texts = large_filter
    (mislabeled,), others = make_texts("spam", 1), make_texts("spam", 200)
    mislabeled += " our garden club newsletter lists tulips roses daisies and weekly meetings"
    near_copy = mislabeled.replace("weekly", "monthly")
    cache_content = Path(f"{spamfilter.database}.scorer").read_bytes()
    before = spamfilter.classify_one(near_copy)
    spamfilter.learn(mislabeled, "ham")
    assert spamfilter.status().pending == 1
    assert Path(f"{spamfilter.database}.scorer").read_bytes() == cache_content
    assert spamfilter.classify_one(mislabeled).verdict == "ham"
    assert (before.verdict, spamfilter.classify_one(near_copy).label) == ("spam", "ham")
    assert sum(result.verdict == "spam" for result in spamfilter.classify_many(others)) >= 198
    for text in (mislabeled, near_copy):
        explanation = spamfilter.explain_one(text)
        total = explanation.baseline + sum(term.weight for term in explanation.contributions)
        assert total == pytest.approx(explanation.result.score, abs=1e-3)
    spamfilter.learn(mislabeled, "spam")
    assert spamfilter.classify_one(mislabeled).verdict == "spam"


def test_a_fit_replaces_the_overlay_and_keeps_the_correction(large_filter):
    spamfilter, make_texts = large_filter
    (mislabeled,) = make_texts("spam", 1)
    spamfilter.learn(mislabeled, "ham")
    spamfilter.learn(make_texts("ham", 51), "ham")
    assert spamfilter.status().pending == 0
    assert spamfilter.classify_one(mislabeled).verdict == "ham"


def test_a_class_that_is_emptied_leaves_the_model(large_filter):
    spamfilter, make_texts = large_filter
    spamfilter.learn(mistyped := make_texts("spam", 12), "spma")
    spamfilter.learn(mistyped, "spam")
    assert list(spamfilter.classify_one("x").probabilities) == ["ham", "spam"]


@pytest.mark.parametrize("model", ["fused", "multinomial", "bernoulli", "complement"])
def test_a_correction_survives_a_fit_under_every_model(sample_filter, sample, model):
    sample_filter.train(model=model)
    sample_filter.learn(sample["New"][2], "spam")
    assert sample_filter.classify_one(sample["New"][2]).label == "spam"


def make_same_term_messages(message):
    """Return two documents with the same terms, as a recurring notice gives."""
    return [b"Message-ID: <%d@example.com>\n" % number + message for number in (1, 2)]


NOTICE = make_same_term_messages(
    b"From: club@example.com\nSubject: Reminder\n\nThe weekly meeting is on.\n"
)


@pytest.mark.parametrize("model", ["fused", "multinomial", "bernoulli", "complement"])
def test_of_documents_with_the_same_terms_the_last_labeled_wins(sample_filter, model, tmp_path):
    def get_verdicts(spamfilter):
        return {result.verdict for result in spamfilter.classify_many(NOTICE)}

    first, second = NOTICE
    sample_filter.train(model=model)
    sample_filter.learn(first, "spam")
    before = get_spam_probabilities(sample_filter, NOTICE)
    assert sample_filter.learn(second, "ham").new == 1
    assert get_verdicts(sample_filter) == {"ham"}
    assert sample_filter.learn(first, "spam").known == 1
    assert get_verdicts(sample_filter) == {"spam"}
    sample_filter.export(tmp_path / "all.jsonl")
    copy = SpamFilter(tmp_path / "copy.db")
    copy.import_(tmp_path / "all.jsonl")
    assert get_verdicts(copy) == {"spam"}
    copy.undo()
    assert get_verdicts(copy) == {"ham"}
    sample_filter.unlearn(second)
    assert get_spam_probabilities(sample_filter, NOTICE) == before


def test_a_correction_against_a_same_term_document_survives_the_overlay(large_filter):
    spamfilter, _ = large_filter
    spamfilter.learn(NOTICE[0], "spam")
    for message, label in zip(NOTICE[::-1], ("ham", "spam"), strict=True):
        spamfilter.learn(message, label)
        assert spamfilter.status().pending
        assert spamfilter.classify_one(message).verdict == label
        spamfilter.train(refit=True)
        assert spamfilter.classify_one(message).verdict == label


def test_a_folder_does_not_reverse_a_correction_through_a_same_term_document(
    large_filter, tmp_path
):
    spamfilter, _ = large_filter
    (junk := tmp_path / "Junk").mkdir()
    (junk / "1.eml").write_bytes(NOTICE[1])
    spamfilter.learn(NOTICE[0], "ham")
    assert spamfilter.train(spam=junk).new == 1
    assert spamfilter.classify_one(NOTICE[0]).verdict == "ham"


def test_same_term_documents_with_conflicting_labels_follow_the_one_named_again(
    cli, sample_filter, tmp_path
):
    spam, ham = tmp_path / "a.eml", tmp_path / "b.eml"
    spam.write_bytes(NOTICE[0])
    ham.write_bytes(NOTICE[1])
    sample_filter.train(spam=spam, ham=ham)
    exported = cli("export").stdout
    sample_filter.train(spam=spam, ham=ham)
    assert cli("export").stdout == exported
    for label, path in [("ham", ham), ("spam", spam)]:
        sample_filter.train(labelled={label: path})
        assert sample_filter.classify_one(NOTICE[0]).verdict == label
    exported = cli("export").stdout
    sample_filter.train(spam=spam)
    assert cli("export").stdout == exported


@pytest.mark.parametrize(("older", "newer"), [("spam", "ham"), ("ham", "spam")])
def test_evaluate_overrides_labels_as_the_database_does(sample_filter, tmp_path, older, newer):
    sample_filter.learn(NOTICE[0], older)
    sample_filter.learn(NOTICE[1], newer)
    for label, message in zip((older, newer), NOTICE, strict=True):
        (tmp_path / "test" / label).mkdir(parents=True)
        (tmp_path / "test" / label / "1.eml").write_bytes(message)
    (metrics,) = sample_filter.evaluate(test=tmp_path / "test", score_copies=True).models
    (mistake,) = metrics.mistakes
    assert (mistake.truth, mistake.verdict) == (older, newer)
    assert mistake.probability == pytest.approx(
        sample_filter.classify_one(NOTICE[0]).probabilities[newer]
    )


def test_a_run_that_forget_empties_is_gone_and_the_user_is_told(cli, sample_filter, sample):
    before = cli("export").stdout
    sample_filter.learn(SECRET, "ham")
    assert "(175 messages)" in cli("forget", "-", input=SECRET).stdout
    assert cli("export").stdout == before
    assert sample_filter.undo().removed == 175


def test_an_emptied_run_leaves_no_gap_among_the_others(cli, sample_filter, sample):
    sample_filter.learn(SECRET, "ham")
    sample_filter.learn(sample["New"][0], "ham")
    assert "undo" not in cli("forget", "-", input=SECRET).stdout
    lines = map(json.loads, cli("export").stdout.splitlines())
    assert [line["id"] for line in lines if line["type"] == "run"] == [1, 2]
    assert [sample_filter.undo().removed, sample_filter.undo().removed] == [1, 175]


def test_an_emptied_run_keeps_its_change_of_model(cli, sample_filter):
    cli("train", "--ham", "-", "--model", "bernoulli", input=SECRET)
    sample_filter.unlearn(SECRET)
    assert sample_filter.status().model == "bernoulli"
    assert (sample_filter.undo().model, sample_filter.status().documents) == (
        "fused",
        {"ham": 88, "spam": 87},
    )


def test_undo_goes_back_run_by_run(cli, sample_filter, trained, sample):
    sample_filter.learn(sample["Junk"][:30] + sample["New"], "ham")
    sample_filter.train(model="bernoulli")
    assert cli.read_records("undo")[0]["model"] == "fused"
    (report,) = cli.read_records("undo")
    assert (report["removed"], report["restored"]) == (12, 30)
    assert get_spam_probabilities(sample_filter, sample["New"]) == get_spam_probabilities(
        trained, sample["New"]
    )
    assert "has learned nothing" in cli("undo").stdout
    assert "no training to undo" in cli("undo", status=1).stderr


@pytest.mark.parametrize("undone_first", [False, True])
def test_forget_leaves_no_trace_even_with_a_reader_connected(
    cli, sample_filter, trained, sample, undone_first
):
    def read_all_files():
        return b"".join(path.read_bytes() for path in cli.database.parent.iterdir())

    with closing(sqlite3.connect(cli.database)) as reader:
        reader.execute("select count(*) from runs").fetchall()
        sample_filter.learn(SECRET, "ham")
        assert b"quetzalcoatl" in read_all_files()
        if undone_first:
            sample_filter.undo()
        (report,) = cli.read_records("forget", "-", input=b"X-Spam-Flag: NO\n" + SECRET)
        assert report["forgotten"] == (not undone_first)
        assert not [
            word
            for word in (b"quetzalcoatl", b"xylophonic", b"zed@", b"quux")
            if word in read_all_files()
        ]
    assert get_spam_probabilities(sample_filter, sample["New"]) == get_spam_probabilities(
        trained, sample["New"]
    )


def test_export_and_import_preserve_everything(cli, sample_filter, sample, tmp_path):
    sample_filter.learn(sample["Junk"][:3], "ham")
    sample_filter.learn(sample["New"][:6], None)
    cli("export", tmp_path / "all.jsonl")
    assert (tmp_path / "all.jsonl").stat().st_mode & 0o777 == 0o600
    copy = SpamFilter(tmp_path / "copy.db")
    assert copy.import_(tmp_path / "all.jsonl").new == 181
    copy.export(tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_text() == cli("export").stdout
    assert get_spam_probabilities(copy, sample["New"]) == get_spam_probabilities(
        sample_filter, sample["New"]
    )
    copy.undo()
    assert copy.undo().restored == 3


def test_an_import_into_a_used_database_is_one_run(cli, trained_cli):
    SpamFilter(cli.database).learn(SECRET, "spam")
    (report,) = cli.read_records("import", input=trained_cli("export").stdout)
    assert (report["new"], report["documents"]) == (175, {"ham": 88, "spam": 88})
    assert cli.read_records("undo")[0]["documents"] == {"spam": 1}


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda lines: lines[:-5], "truncated"),
        (lambda lines: lines[1:], "not from `spamfilter export`"),
        (lambda lines: [lines[0].replace("2", "3"), *lines[1:]], "newer spamfilter"),
        (lambda lines: [*lines[:4], lines[4][:99], *lines[5:]], "line 5 is corrupt"),
        (
            lambda lines: [*lines[:2], json.dumps(json.loads(lines[2]) | {"body": [1]})],
            "line 3 is corrupt",
        ),
    ],
)
def test_a_corrupt_export_imports_nothing(cli, trained_cli, corrupt, message):
    lines = corrupt(trained_cli("export").stdout.splitlines())
    assert message in cli("import", "-", input="\n".join(lines), status=1).stderr
    assert cli.read_records("status")[0]["documents"] == {}


def test_export_never_overwrites_another_kind_of_file(cli, sample_filter):
    assert "is not an export" in cli("export", cli.database, status=1).stderr
    assert sample_filter.status().documents == {"ham": 88, "spam": 87}
