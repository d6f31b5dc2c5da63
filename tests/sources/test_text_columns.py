"""Which columns of a table of texts are read, and how its rows are joined to the results."""

import json
from pathlib import Path

import pytest

from spamfilter import SpamFilter
from spamfilter.errors import SourceError

TABLES = Path(__file__).parent.parent / "data" / "tables"
TICKET_COUNTS = {"billing": 40, "bug": 40, "shipping": 40}
SENTENCES = [f"the {a} is {b} again" for a in ("parcel", "app", "bill") for b in ("late", "wrong")]


@pytest.fixture
def ticket_cli(cli):
    cli("train", TABLES / "tickets.csv")
    return cli


def list_values(records, key):
    return [record[key] for record in records]


def make_table(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_a_templated_title_gives_way_to_the_real_text(cli, command):
    result = cli(command, TABLES / "title-feedback.csv", "--format", "jsonl")
    assert "reading the text in 'Feedback', and the labels in 'Category'." in result.stderr
    assert json.loads(result.stdout).get("accuracy", 1) > 0.9


def test_a_constant_question_gives_way_to_the_answer(cli):
    (report,) = cli.read_records("train", TABLES / "survey.csv")
    assert report["documents"] == TICKET_COUNTS
    assert [(t["text"], t["label"]) for t in report["tables"]] == [(["Answer"], "Sentiment")]
    records = cli.read_records("classify", TABLES / "survey-new.csv")
    assert list_values(records, "label") == ["bug", "billing"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"email": [f"u{n}@example.com" for n in range(6)], "Notes": SENTENCES}, "{Notes}"),
        ({"comment": [""] * 6, "Notes": SENTENCES}, "{Notes}"),
        ({"Title": list("abcdef"), "Notes": SENTENCES}, "{Title}\n{Notes}"),
        ({"Name": [f"Ann {c}" for c in "abcdef"], "Notes": SENTENCES}, "{Notes}"),
        (
            {"Title": ["工单"] * 6, "内容": [f"我的包裹还没有到{c}" for c in "甲乙丙丁戊己"]},
            "{内容}",
        ),
        ({"text": list("abcdef"), "Reply": SENTENCES}, "{text}"),
    ],
)
def test_text_columns_are_selected_by_their_contents(read, write, columns, expected):
    documents = read.list_labeled(write("a.csv", make_table(**columns, label="xyxyxy")))
    assert documents[0] == ("x", expected.format_map({k: v[0] for k, v in columns.items()}))
    assert ("'Reply' is not read" in "".join(read.warnings)) == ("Reply" in columns)


def test_several_unrecognized_text_columns_are_an_error(read, write):
    path = write("a.csv", make_table(Pros=SENTENCES, Cons=SENTENCES[::-1], label="xyxyxy"))
    with pytest.raises(SourceError, match="text in 'Pros', 'Cons'; give --text-column"):
        read.list_labeled(path)


def test_classify_reads_the_trained_columns(cli, write, tmp_path):
    cli("train", TABLES / "title-feedback.csv", "--text-column", "Feedback")
    path = write("new.csv", "text,feedback\nother words,refund\n")
    assert list_values(cli.read_records("classify", path), "subject") == ["refund"]
    assert cli.read_records("classify", write("b.csv", "id,Feedback\n1,a\n"))[0]["subject"] == "a"
    assert cli.read_records("classify", path, "--text-column", "text")[0]["subject"] != "refund"
    warning = cli("classify", write("c.csv", "text\nrefund\n")).stderr
    assert "does not have the trained columns 'Feedback'" in warning

    cli("export", tmp_path / "backup.jsonl")
    restored = SpamFilter(tmp_path / "restored.db")
    restored.import_(tmp_path / "backup.jsonl")
    assert next(restored.classify(path)).subject == "refund"


def test_undo_reverts_the_trained_columns(ticket_cli, write):
    path = write("a.csv", "text,Other,label\nrefund,crash,bug\n")
    ticket_cli("train", path, "--text-column", "Other")
    assert ticket_cli.read_records("classify", path)[0]["subject"] == "crash"
    ticket_cli("undo")
    assert ticket_cli.read_records("classify", path)[0]["subject"] == "refund"


def test_an_empty_row_keeps_its_position_and_ids_are_copied(ticket_cli):
    records = ticket_cli.read_records("classify", TABLES / "blankrows.csv", "--keep-column", "ID")
    assert list_values(records, "position") == [1, 2, 3, 4, 5]
    assert list_values(records, "id") == ["1", "", "3", "4", "5"]
    assert list_values(records, "label")[::2] == ["billing", "bug", "shipping"]
    assert records[1]["verdict"] == "unsure"


@pytest.mark.parametrize("name", ["tickets.csv", "tickets.xlsx", "arr.json"])
def test_a_kept_column_never_replaces_a_result_key(ticket_cli, name):
    options = "--keep-column", "id", "--keep-column", "label", "--format", "csv"
    header, first, *_ = ticket_cli("classify", TABLES / name, *options).stdout.splitlines()
    assert header.endswith(",id,input_label")
    assert first.endswith(",T-1000,shipping")


@pytest.mark.parametrize(
    ("name", "message"), [("tickets.csv", "--keep-column one of"), ("lines.txt", "not a table")]
)
def test_a_missing_kept_column_is_an_error(ticket_cli, name, message):
    assert message in ticket_cli("classify", TABLES / name, "--keep-column", "x", status=1).stderr


def test_the_result_table_of_texts_has_ids_and_no_sender(ticket_cli):
    result = ticket_cli("classify", TABLES / "blankrows.csv", "--keep-column", "id")
    assert result.stdout.splitlines()[0].split() == ["verdict", "p(best)", "#", "id", "text"]
    assert "5 documents:" in result.stderr
    assert "p(best) is the probability" in result.stderr


def test_integer_labels_are_one_class_however_they_are_written(cli):
    (report,) = cli.read_records("train", TABLES / "floatlabels.csv")
    assert report["documents"] == {"1": 40, "2": 40, "3": 40}


def test_counts_of_numeric_classes_are_readable(cli):
    output = cli("train", TABLES / "stars.csv").stdout
    assert "Read 120 documents" in output
    assert 'learned 40 in class "1", 40 in class "2", 40 in class "3".' in output


@pytest.mark.parametrize("marker", ["N/A", "#N/A", "nan", "-"])
def test_a_missing_value_marker_is_not_a_class(cli, write, marker):
    result = cli("train", write("a.csv", f"text,label\na,x\n,\nb,{marker}\nc,y\n"))
    assert result.stderr.count("has no label") == 1
    assert "row 4 has no label" in result.stderr
    assert cli.read_records("status")[0]["documents"] == {"x": 1, "y": 1}


def test_a_minus_sign_is_a_class_beside_a_plus_sign(read, write):
    assert read.list_labeled(write("a.csv", "text,label\na,+\nb,-\nc,0\n"))[1] == ("-", "b")


def test_repeated_texts_vote_for_their_label(cli):
    (report,) = cli.read_records("train", TABLES / "dupes.csv")
    assert report["documents"] == {"negative": 1, "neutral": 1, "positive": 1}
    assert (report["left_out"], report["skipped"]) == ({"outvoted": 1}, 0)


def test_a_tied_vote_gives_no_label(tmp_path):
    report = SpamFilter(tmp_path / "a.db").learn(list("aaabbc"), list("xyyxyx"))
    assert (report.documents, len(report.conflicts)) == ({"x": 1, "y": 1}, 1)


def test_evaluate_does_not_relabel_an_outvoted_row(cli, write):
    test = write("test.csv", "text,label\nrefund,billing\nrefund,billing\nrefund,bug\n")
    (record,) = cli.read_records("evaluate", TABLES / "tickets.csv", "--test", test)
    assert (record["documents"], record["skipped"]) == (2, 1)


def test_a_run_that_learns_nothing_from_a_table_fails(cli, write):
    error = cli("train", TABLES / "survey.csv", "--text-column", "Question", status=1).stderr
    assert "survey.csv: every document was given conflicting labels" in error
    unlabeled = write("a.csv", "text,label\na,N/A\n")
    assert "a.csv: it has no" in cli("train", TABLES / "tickets.csv", unlabeled, status=1).stderr
    cli("train", "--spam", write("b.csv", "id,text\n1,\n"), status=1)
    assert not cli.read_records("status")[0]["documents"]


def test_the_hint_about_a_rare_class_agrees_with_the_verdicts(cli):
    assert "no verdicts of 'privacy'" in cli("train", TABLES / "rare.csv").stderr
    verdicts = list_values(cli.read_records("classify", TABLES / "rare.csv"), "verdict")
    assert set(verdicts[:-1]) == set(TICKET_COUNTS)
    assert verdicts[-1] == "unsure"
