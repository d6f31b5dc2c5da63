"""`table`, `estimate` and `network learn` read summary rows, IDs and markers in the same way."""

import json
from pathlib import Path

import pytest

from spamfilter import read_bif, read_observations, read_table

TABLES = Path(__file__).parent.parent / "data" / "tables"


@pytest.fixture
def train_model(cli, tmp_path):
    def train_model(path, target, *options):
        arguments = path, "--target", target, "--model", "naive-bayes", *options
        return cli.read_records("table", "train", *arguments, "-o", tmp_path / "model.json")[0]

    return train_model


def estimate_gaussian(cli, path, *options):
    result = cli("estimate", "gaussian", path, "--column", "amount", "--format", "jsonl", *options)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_a_total_row_is_dropped_and_reported(cli):
    (record,), warning = estimate_gaussian(cli, TABLES / "total.csv")
    assert record["mean"] == 20
    assert "row 5: 'Total' summarizes other rows" in warning


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a,1\nSubtotal,1\nb,2\nSubtotal,2\nGrand Total:,3\n", ["a", "b"]),
        ("a,1\nb,3\n\nSUM,4\nAverage,2\n", ["a", "b"]),
        ("total,1\npartial,2\ntotal,3\n", ["total", "partial", "total"]),
        ("good,1\ngood,2\naverage,3\n", ["good", "good", "average"]),
        ("a,x\nTotal,y\n", ["a", "Total"]),
    ],
)
def test_summary_rows_are_distinguished_from_categories(write_table, rows, expected):
    assert list(read_table(write_table(f"item,amount\n{rows}")).columns["item"]) == expected


def test_parentheses_make_a_number_negative(cli):
    (record,), _ = estimate_gaussian(cli, TABLES / "acct.csv")
    assert record["mean"] == pytest.approx((10.5 - 20 + 30) / 3)


def test_groups_ignore_case_and_markers_are_missing(cli, write_table):
    path = write_table("kind,amount\nRent,($4.00)\nrent,-\nRENT,#DIV/0!\nFood,2.00-\n")
    records, _ = estimate_gaussian(cli, path, "--by", "kind")
    summaries = [(r["group"], r["mean"], r["missing"]) for r in records]
    assert summaries == [("Rent", -4, 2), ("Food", -2, 0)]


def test_a_dash_among_numbers_is_missing(train_model):
    assert train_model(TABLES / "dash1.csv", "class")["columns"] == {"score": "numeric"}


def test_classes_are_merged_across_case_and_decimals(train_model, write_table):
    assert train_model(TABLES / "tennis-case.csv", "Play")["classes"] == ["No", "Yes"]
    assert len(train_model(TABLES / "tennis-case.csv", "Play", "--case-sensitive")["classes"]) == 4
    path = write_table("id,x,y\n70,a,1.0\n71,b,2\n95,a,1\n99,b,N/A\n")
    record = train_model(path, "y")
    assert (record["classes"], record["columns"]["id"]) == (["1", "2"], "ignored")


def test_predictions_can_be_joined_to_their_rows(cli, train_model, tmp_path):
    train_model(TABLES / "tennis.csv", "Play")
    command = "table", "predict", tmp_path / "model.json"
    records = cli.read_records(*command, TABLES / "tennis-blank.csv", "--keep-column", "outlook")
    assert [(r["position"], r["Outlook"]) for r in records] == [
        (1, "Sunny"),
        (2, ""),
        (3, "Overcast"),
    ]
    assert records[1]["probabilities"]["Yes"] == pytest.approx(9 / 14)
    lines = cli(*command, TABLES / "tennis.csv", "--keep-column", "Day").stdout.splitlines()
    assert [line.split()[-1] for line in lines[:3]] == ["Day", "D1", "D2"]


@pytest.mark.parametrize("name", ["tennis.csv", "tennis-case.csv"])
def test_a_network_has_no_row_ids_and_one_spelling_of_each_state(cli, tmp_path, name):
    warnings = cli("network", "learn", TABLES / name, "-o", tmp_path / "a.bif").stderr
    assert "column 'Day' identifies the rows" in warnings
    states = read_bif(tmp_path / "a.bif").states
    assert "Day" not in states
    assert (states["Play"], states["Outlook"]) == (("No", "Yes"), ("Overcast", "Rain", "Sunny"))


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        ("low high - #DIV/0!", ("high", "low")),
        ("+ - 0", ("+", "-", "0")),
        ("x - x", ("-", "x")),
        ("AA Aa aa", ("AA", "Aa", "aa")),
        ("Y y N n", ("N", "Y")),
        ("1 1.0 2.0", ("1", "2.0")),
    ],
)
def test_states_follow_the_conventions_of_their_column(write_table, cells, states):
    assert read_observations(write_table("\n".join(["v", *cells.split()]))).states == (states,)
