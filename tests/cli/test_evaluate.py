import csv
import io
import os
import random
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from spamfilter import Settings, SpamFilter

UNSAFE_TEXT = "<script>alert(1)</script><img src=x> \x1b[2J\x9b\u202e"


def make_message(body, subject="note", sender="a@example.org"):
    return f"From: {sender}\nSubject: {subject}\nContent-Type: text/plain; charset=utf-8\n\n{body}"


def make_noisy_messages(labels, seed=0):
    """Return (label, message) pairs whose words predict `labels` imperfectly."""
    rng = random.Random(seed)

    def choose_word(label):
        return f"{rng.choice([label, label, *sorted(set(labels))])}{rng.choice('abcdefgh')}"

    return [
        (label, make_message(" ".join(choose_word(label) for _ in range(4)) + f" id{seed}x{index}"))
        for index, label in enumerate(labels)
    ]


@pytest.fixture
def write_corpus(tmp_path):
    def write_files(name, messages):
        (directory := tmp_path / name).mkdir()
        for index, (_, text) in enumerate(messages):
            (directory / f"{index}.eml").write_text(text, encoding="utf-8")
        lines = (f"{label} {index}.eml\n" for index, (label, _) in enumerate(messages))
        (directory / "index").write_text("".join(lines))
        return directory / "index"

    return write_files


@pytest.fixture
def write_labeled(tmp_path):
    """Return a function that writes messages and returns their --label options."""

    def write_files(messages):
        options = []
        for index, (label, text) in enumerate(messages):
            (path := tmp_path / f"{index}.eml").write_text(text, encoding="utf-8")
            options += ["--label", label, path]
        return options

    return write_files


@pytest.fixture
def mailboxes(corpora):
    return ["--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_mailboxes_are_scored_in_folds_and_no_database_is_created(cli, mailboxes, tmp_path):
    output = cli("evaluate", *mailboxes, "--folds", 3).stdout
    for expected in ("3 stratified folds", "Scored 175 of 175", "1−ROCA%", "precision", "unsure"):
        assert expected in output
    assert not list(tmp_path.iterdir())


def test_the_database_supplies_the_defaults_and_is_not_modified(cli, mailboxes, tmp_path):
    cli("train", *mailboxes, "--model", "complement")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (record,) = cli.read_records("evaluate")
    assert (record["model"], record["protocol"], record["splits"]) == ("complement", "folds", 10)
    assert [record] == cli.read_records("evaluate", *mailboxes)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_the_database_preserves_arrival_order(cli, write_corpus):
    corpus = write_corpus("corpus", make_noisy_messages(["spam", "ham"] * 100))
    cli("train", corpus, "--model", "multinomial")
    (record,) = cli.read_records("evaluate")
    assert record["protocol"] == "blocks"
    assert [record] == cli.read_records("evaluate", corpus)


@pytest.mark.parametrize("model", ["fused", "multinomial"])
def test_blocks_match_training_and_classifying_block_by_block(cli, write_corpus, tmp_path, model):
    messages = make_noisy_messages(["spam", "ham", "ham"] * 68)
    (record,) = cli.read_records("evaluate", write_corpus("corpus", messages), "--model", model)
    spamfilter, results = SpamFilter(tmp_path / "other.db", Settings()), []
    parts = np.array_split(np.arange(len(messages)), 10)
    for index, part in enumerate(parts):
        if index:
            results += spamfilter.classify_many(messages[row][1].encode() for row in part)
        training = write_corpus(f"block{index}", [messages[row] for row in part])
        spamfilter.train(training, model=model, refit=True)
    true_labels = [label for label, _ in messages[len(parts[0]) :]]
    area = roc_auc_score(true_labels, [result.score for result in results])
    assert 0 < record["roc_error"] == pytest.approx(100 - 100 * area)
    assert record["confusion"] == confusion_matrix(true_labels, [r.label for r in results]).tolist()
    assert record["unsure"] == sum(result.verdict == "unsure" for result in results)


@pytest.mark.parametrize("classes", [["news", "work"], ["news", "spam", "work"]])
def test_roc_error_matches_classify_output(cli, write_labeled, tmp_path, classes):
    cli("train", *write_labeled(make_noisy_messages(classes * 20)))
    true_labels = classes * 15
    table = tmp_path / "test.csv"
    with table.open("w", newline="") as file:
        rows = [
            (label, text.partition("\n\n")[2])
            for label, text in make_noisy_messages(true_labels, seed=1)
        ]
        csv.writer(file).writerows([("label", "text"), *rows])
    (record,) = cli.read_records("evaluate", "--test", table)
    probabilities = [row["probabilities"] for row in cli.read_records("classify", table)]
    areas = [
        roc_auc_score(np.equal(true_labels, name), [p[name] for p in probabilities])
        for name in classes
    ]
    assert 0 < record["roc_error"] == pytest.approx(100 - 100 * np.mean(areas), abs=0.2)
    assert (record["good_called_spam"] is None) == ("spam" not in classes)


def test_copies_in_the_test_set_are_counted_and_scored_only_on_request(cli, write_corpus, tmp_path):
    training = make_noisy_messages(["spam", "ham"] * 12)
    resent = ("ham", training[1][1].replace("a@example.org", "b@example.net"))
    train = write_corpus("train", training)
    test = write_corpus(
        "test", [training[0], resent, *make_noisy_messages(["spam", "ham"] * 2, seed=1)]
    )
    output = cli("evaluate", train, "--test", test).stdout
    assert "Scored 4 of 6 test documents" in output
    assert "2 copies" in output
    spamfilter = SpamFilter(tmp_path / "none.db", Settings())
    with_copies = spamfilter.evaluate(train, test=test, score_copies=True)
    assert (with_copies.scored, with_copies.copies) == (6, 0)


def test_resent_messages_do_not_leak_across_folds(write_corpus, tmp_path):
    rng = random.Random(0)
    bodies = [" ".join("".join(rng.choices("abcdefgh", k=9)) for _ in "123") for _ in range(40)]
    messages = [
        (("spam", "ham")[index % 2], make_message(body, sender=f"{copy}@example.org"))
        for index, body in enumerate(bodies)
        for copy in "abcd"
    ]
    spamfilter, corpus = (
        SpamFilter(tmp_path / "none.db", Settings()),
        write_corpus("corpus", messages),
    )
    accuracy, leaked_accuracy = (
        spamfilter.evaluate(corpus, models="multinomial", score_copies=leak).models[0].accuracy
        for leak in (False, True)
    )
    assert accuracy < 0.7 < 0.95 < leaked_accuracy


def test_csv_has_one_row_for_each_model(cli, mailboxes):
    output = cli("evaluate", *mailboxes, "--folds", 2, "--model", "all", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [row["model"] for row in rows] == ["fused", "multinomial", "bernoulli", "complement"]
    assert len({row["calibration_error"] for row in rows}) > 2
    assert all(float(row["recall.spam"]) > 0.5 for row in rows)


def test_a_class_missing_from_training_warns_and_counts_as_a_mistake(cli, write_labeled):
    options = write_labeled(
        [*make_noisy_messages(["Work", "work ", "news"] * 4), ("rare", make_message("once"))]
    )
    result = cli("evaluate", *options, "--mistakes", 20)
    assert "1 of class rare" in result.stderr
    assert "12.eml:1  rare as " in result.stdout
    assert "in 3 classes" in result.stdout


def test_a_message_with_two_labels_is_skipped(cli, write_corpus):
    messages = make_noisy_messages(["spam", "ham"] * 3)
    (record,) = cli.read_records(
        "evaluate", write_corpus("corpus", [*messages, ("ham", messages[0][1])])
    )
    assert (record["scored"], record["skipped"]) == (5, 2)


def test_a_test_set_of_one_class_has_an_accuracy_and_no_roc(cli, write_corpus, tmp_path):
    train, test = (
        write_corpus("train", make_noisy_messages(["spam", "ham"] * 12)),
        write_corpus("test", make_noisy_messages(["spam"], 1)),
    )
    (record,) = cli.read_records(
        "evaluate", train, "--test", test, "--report", tmp_path / "page.html"
    )
    assert (record["accuracy"], record["roc_error"], record["recall"]["ham"]) == (1, None, None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [["spam", "ham"] * 2, ["spam", "ham", "好", "好", "spam"]])
def test_the_smallest_corpus_is_scored_and_every_verdict_is_unsure(
    cli, write_labeled, tmp_path, labels
):
    options = [
        *write_labeled(make_noisy_messages(labels)),
        "--model",
        "all",
        "--report",
        tmp_path / "page.html",
    ]
    record = cli.read_records("evaluate", *options)
    assert [(row["scored"], row["unsure"]) for row in record] == [(len(labels), len(labels))] * 4


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["spam"] * 5, [], "all spam, and a model needs two classes"),
        (["spam", "ham", "ham"], [], "spam needs 2 distinct"),
        (["spam", "ham"] * 2, ["--folds", 5], "--folds 5 exceeds the 4 distinct"),
        (["spam", "ham"] * 2, ["--protocol", "blocks"], "too few for ten blocks"),
        (["spam"] * 15 + ["ham"] * 15, ["--protocol", "blocks"], "first block is all spam"),
        (["spam", "ham"], ["--protocol", "blocks", "--folds", 2], "omit one"),
        (["spam", "ham"], ["--test", "CORPUS"], "is a copy"),
        (["spam", "ham"], ["--test", "CORPUS", "--folds", 2], "--test defines the split"),
    ],
)
def test_invalid_splits_fail_with_one_line(cli, write_corpus, labels, options, expected):
    corpus = write_corpus("corpus", make_noisy_messages(labels))
    options = [corpus if option == "CORPUS" else option for option in options]
    (line,) = cli("evaluate", corpus, *options, status=1).stderr.splitlines()
    assert expected in line


def test_the_default_fold_count_is_at_most_the_largest_class_size(cli, write_labeled):
    (record,) = cli.read_records(
        "evaluate", *write_labeled(make_noisy_messages(["spam", "ham"] * 3))
    )
    assert record["splits"] == 3


def test_a_test_set_without_labels_gets_a_specific_error(trained_cli, corpora):
    (line,) = trained_cli("evaluate", "--test", corpora / "New.mbox", status=1).stderr.splitlines()
    assert "New.mbox has no labels" in line
    assert re.search("--test a label+ed table", line)


def test_an_empty_database_is_rejected_and_not_created(cli):
    assert "Nothing is learned" in cli("evaluate", status=1).stderr
    assert not cli.database.exists()


def test_mail_text_is_escaped_in_the_report_and_the_terminal(cli, write_labeled, tmp_path):
    messages = [
        *make_noisy_messages(["spam", "ham"] * 12),
        (UNSAFE_TEXT, make_message("x", UNSAFE_TEXT, UNSAFE_TEXT)),
    ]
    report = tmp_path / "page.html"
    result = cli("evaluate", *write_labeled(messages), "--mistakes", 30, "--report", report)
    page = Page(report)
    for text in (result.output, page.text):
        assert "<script>alert(1)</script>" in text
        assert not set(text) & set("\x1b\x9b\u202e")
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes


def test_a_report_has_every_chart_and_replaces_an_older_one_privately(cli, mailboxes, tmp_path):
    (report := tmp_path / "page.html").write_text("older")
    report.chmod(0o644)
    cli("evaluate", *mailboxes, "--folds", 2, "--report", report)
    page = Page(report)
    assert page.tags.count("svg") == 4
    for title in ("ROC curve", "Calibration curve", "Learning curve", "Confusion matrix"):
        assert title in page.text
    assert report.stat().st_mode & 0o777 == 0o600


def test_a_report_never_replaces_an_input_the_database_or_a_mailbox(cli, write_corpus, tmp_path):
    corpus = write_corpus("corpus", make_noisy_messages(["spam", "ham"] * 3))
    cli("train", corpus)
    (tmp_path / "database.html").symlink_to(cli.database)
    os.link(corpus.parent / "0.eml", tmp_path / "listed.html")
    (tmp_path / "Other.mbox").write_text("From someone")
    for name in (corpus, cli.database, "database.html", "listed.html", "Other.mbox"):
        before = (tmp_path / name).read_bytes()
        assert (
            "name another" in cli("evaluate", corpus, "--report", tmp_path / name, status=1).stderr
        )
        assert (tmp_path / name).read_bytes() == before


def test_an_invalid_report_path_is_rejected(cli, mailboxes, tmp_path):
    for path, expected in ((tmp_path, "name a file"), (tmp_path / "no" / "a.html", "missing")):
        assert expected in cli("evaluate", *mailboxes, "--report", path, status=1).stderr


def test_listing_the_commands_does_not_load_the_evaluation():
    code = "import sys, spamfilter.cli.commands.evaluate\n"
    code += "sys.exit('spamfilter.evaluation' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_worker_processes_give_the_same_evaluation(cli, write_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("spamfilter.evaluation.runner._MIN_PARALLEL_EXAMPLES", 0)
    index = write_corpus("corpus", make_noisy_messages(["ham", "spam"] * 30))
    first, second = (
        SpamFilter(cli.database, Settings(), jobs=jobs).evaluate(
            index, models="multinomial", folds=3, report=tmp_path / "report.html"
        )
        for jobs in (1, 2)
    )
    assert first == second


@pytest.mark.parametrize(
    ("is_sorted", "protocol", "split_count"), [(True, "folds", 10), (False, "blocks", 9)]
)
def test_a_large_corpus_has_two_splits_unless_the_protocol_is_named(
    cli, write_corpus, monkeypatch, is_sorted, protocol, split_count
):
    monkeypatch.setattr("spamfilter.evaluation.protocols._MAX_SIZE_FOR_TEN_PARTS", 199)
    labels = ["ham", "spam"] * 100
    index = write_corpus("corpus", make_noisy_messages(sorted(labels) if is_sorted else labels))
    for options, expected in [((), 2), (("--protocol", protocol), split_count)]:
        (record,) = cli.read_records("evaluate", index, "--model", "multinomial", *options)
        assert (record["protocol"], record["splits"]) == (protocol, expected)
