import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix
from sklearn.naive_bayes import GaussianNB

from spamfilter import AutoClassifier
from spamfilter.cli.commands.table import MODELS
from spamfilter.tables.registry import CLASSIFIERS


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def train_model(cli, model_path):
    def train_model(path, *options, name="naive-bayes", status=0):
        arguments = "table", "train", path, "--target", "class", "--model", name, "-o", model_path
        return cli(*arguments, *options, status=status)

    return train_model


def extract_probabilities(records):
    return np.array([list(record["probabilities"].values()) for record in records])


def build_rows(points, labels):
    return [["x", "y", "class"], *zip(*points.T.tolist(), labels, strict=True)]


def test_cli_offers_every_registered_classifier():
    assert (*CLASSIFIERS, "auto") == MODELS


@pytest.mark.parametrize("name", MODELS)
def test_saved_model_matches_the_python_classifier(
    cli, train_model, model_path, write_table, messages, name
):
    train_model(write_table(messages), name=name)
    shuffled = write_table([["id", *row[::-1]] for row in messages], "new.csv")
    records = cli.read_records("table", "predict", model_path, shuffled)
    rows, labels = [row[:3] for row in messages[1:]], [row[3] for row in messages[1:]]
    fitted = CLASSIFIERS.get(name, AutoClassifier)().fit(rows, labels)
    assert extract_probabilities(records) == pytest.approx(fitted.predict_proba(rows))
    assert np.mean([r["label"] == label for r, label in zip(records, labels, strict=True)]) > 0.85
    assert "class -> size" in cli("table", "draw", model_path).stdout
    assert "sender" in cli("table", "show", model_path).stdout


def join_rows(rows, delimiter=",", format_cell=str):
    return "".join(delimiter.join(map(format_cell, row)) + "\r\n" for row in rows)


SPREADSHEETS = {
    "decimal commas": lambda rows: join_rows(rows, ";", lambda cell: cell.replace(".", ",")),
    "title": lambda rows: "Messages of May,,,\r\nExported,Monday\r\n,,,\r\n" + join_rows(rows),
    "full title": lambda rows: "By,Ann,on,Monday\r\n" + join_rows(rows),
    "question marks": lambda rows: join_rows(rows, "\t", lambda cell: cell or "?"),
    "NA and padding": lambda rows: join_rows(rows, ",", lambda cell: f" {cell or 'NA'} "),
    "BOM and empty columns": lambda rows: "\ufeff" + join_rows([[*row, "", ""] for row in rows]),
}


@pytest.mark.parametrize("file_format", SPREADSHEETS)
def test_spreadsheet_formats_match_plain_csv(
    cli, train_model, model_path, write_table, messages, file_format
):
    results = []
    for path in (
        write_table(messages),
        write_table(SPREADSHEETS[file_format](messages), "saved.csv"),
    ):
        train_model(path)
        results.append(
            (model_path.read_text(), cli.read_records("table", "predict", model_path, path))
        )
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("x;y\n1.234;a\n2,5;a\n", 618.25),
        ("x;y\n1.234;0,5\n", 1234),
        ("x;y\n1,234;a\n", 1.234),
        ('x,y\n"1,234",a\n2.5,a\n', 618.25),
        ("x,y\n1.234,a\n", 1.234),
        ("x\n1,5\n−0,5\n", 0.5),
        ("x,y\n50%,a\n$1.50,a\n", 1),
    ],
)
def test_decimal_separator_is_inferred_from_the_table(cli, write_table, text, mean):
    (record,) = cli.read_records("estimate", "gaussian", write_table(text), "--column", "x")
    assert record["mean"] == pytest.approx(mean)


@pytest.mark.parametrize(
    "text",
    ["x;y\n2.265;a\n", 'x,y\n"2,265",a\n', "x;y\n2,265;a\n337;a\n", "x\ty\n2.265\ta\n337\ta\n"],
)
def test_ambiguous_separator_is_reported(cli, write_table, text):
    error = cli("estimate", "gaussian", write_table(text), "--column", "x", status=1).stderr
    assert "row 2, column 'x'" in error
    assert "may separate decimals or thousands" in error


def test_row_index_column_is_ignored_unless_typed(train_model, write_table, messages):
    rows = sorted(messages[1:], key=lambda row: row[-1])
    path = write_table([["n", *messages[0]], *([n, *row] for n, row in enumerate(rows, 1))])
    for options, column_type in ([], "ignored"), (["--numeric", "n"], "numeric"):
        assert (
            json.loads(train_model(path, *options, "--format", "jsonl").stdout)["columns"]["n"]
            == column_type
        )


def test_column_types_are_inferred_printed_and_overridden(train_model, write_table, messages):
    path = write_table([[f"id{number}", *row] for number, row in enumerate(messages)])
    types = json.loads(train_model(path, "--format", "jsonl").stdout)["columns"]
    assert list(types.values()) == ["ignored", "categorical", "ordinal", "numeric"]
    output = train_model(path, "--numeric", "LINKS", "--ignore", "size").stdout
    assert [line.split()[1] for line in output.splitlines()[5:7]] == ["numeric", "ignored"]


def test_auto_reports_its_trials_and_selects_the_most_accurate(
    train_model, write_table, markov_chain
):
    rows = [[*"abcd", "class"], *np.column_stack(markov_chain)]
    record = json.loads(train_model(write_table(rows), "--format", "jsonl", name="auto").stdout)
    accuracies = {trial["model"]: trial["accuracy"] for trial in record["comparison"]}
    assert accuracies.pop("mixture") is None
    assert record["model"] == max(accuracies, key=accuracies.get)
    assert record["dependences"] == [["a", "b"], ["b", "c"], ["c", "d"]]


def test_show_prints_mixture_parameters(cli, train_model, model_path, write_table, clusters):
    train_model(write_table(build_rows(*clusters)), "--components", 2, name="mixture")
    output = cli("table", "show", model_path).stdout
    assert all(value in output for value in ("0.50305", "2.94322", "-3.07724", "cov x"))


@pytest.mark.parametrize(
    ("name", "width", "edges"),
    [("tan", 13, 25), ("aode", 3, 9), ("aode", 13, 27), ("mixture", 3, 10), ("mixture", 13, 27)],
)
def test_graph_edge_count_is_limited_for_wide_tables(
    cli, train_model, model_path, write_table, name, width, edges
):
    values = np.random.default_rng(0).integers(2, size=(30, width + 1))
    train_model(write_table([[*range(100, 100 + width), "class"], *values]), name=name)
    assert cli("table", "draw", model_path).stdout.count("->") == edges


def test_unconverged_mixture_is_reported(train_model, write_table, clusters):
    path = write_table(build_rows(*clusters))
    assert "still improving" in train_model(path, "--max-iterations", 2, name="mixture").stdout
    assert "still improving" not in train_model(path, name="mixture").stdout


def test_test_table_confusion_matches_scikit_learn(cli, write_table, clusters):
    points, labels = clusters
    train_path = write_table(build_rows(points[::2], labels[::2]))
    test = write_table(build_rows(points[1::2], labels[1::2]), "test.csv")
    options = "--target", "class", "--test", test, "--model", "naive-bayes"
    (record,) = cli.read_records("table", "evaluate", train_path, *options)
    predicted = GaussianNB().fit(points[::2], labels[::2]).predict(points[1::2])
    assert record["confusion"] == confusion_matrix(labels[1::2], predicted).tolist()


def test_evaluation_does_not_leak_test_rows(cli, write_table):
    rng = np.random.default_rng(0)
    rows = [[*"abcdef", "class"], *np.c_[rng.integers(30, size=(120, 6)), np.arange(120) % 2]]
    type_options = [argument for name in "abcde" for argument in ("--categorical", name)]
    options = "--target", "class", "--model", "all", "--folds", 2, *type_options
    records = cli.read_records("table", "evaluate", write_table(rows), *options)
    assert [record["model"] for record in records] == list(MODELS)
    assert max(record["accuracy"] for record in records) < 0.65


def test_near_duplicate_class_causes_a_warning(train_model, write_table, messages):
    warning = train_model(write_table([*messages, ["new", "1", "3.5", "spam."]])).stderr
    assert "row 82, column 'class': 'spam.' is counted separately from 'spam'" in warning


def test_single_row_class_counts_as_an_error(cli, write_table, messages):
    path = write_table([*messages, ["new", "1", "3.5", "odd"], ["new", "1", "3.5", "?"]])
    result = cli("table", "evaluate", path, "--target", "class", "--model", "tan")
    assert "row 83, column 'class': no class" in result.stderr
    assert ["odd", "-", "0.00%", "0.00%", "1"] in map(str.split, result.stdout.splitlines())


NUMERIC_TABLE = "x,class\n" + "".join(f"{n}.5,{'ab'[n % 2]}\n" for n in range(20))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "is empty"),
        ("\0\1\2\3\4" * 50, [], "is not text"),
        ("x,class\n", [], "no row with a class"),
        ("x,klass\n1,a\n", [], "did you mean 'klass'"),
        ("x,type\n1,class\n2,b\n3,class\n", [], "no column 'class'"),
        ("x,x,class\n1,2,a\n", [], "row 1: 2 columns are headed 'x'"),
        ("x,class\n1,a\n2,a\n", [], "needs two classes"),
        ("class\na\nb\n", [], "no column to learn"),
        (NUMERIC_TABLE + "1O.5,a\n", [], "row 22, column 'x': '1O.5' is not"),
        (NUMERIC_TABLE + "0,a\n" + "tbd,b\n" * 9, [], "row 23, column 'x': 'tbd' is not"),
        (NUMERIC_TABLE + "1e999,a\n", [], "row 22, column 'x'"),
        (NUMERIC_TABLE + "7\n", [], "row 22: it ends before column 'class'"),
        (NUMERIC_TABLE + "7,5,a\n", [], "row 22: it has 3 cells"),
        ('x,class\n"1,234",a\n5,b\n', [], "row 2, column 'x': the comma"),
        (NUMERIC_TABLE, ["--alpha", "-1"], "alpha"),
        (NUMERIC_TABLE, ["--components", "2"], "does not apply"),
        (NUMERIC_TABLE, ["--ignore", "class"], "is the target"),
        ("x,class\n" + "".join(f"1,{n}\n" for n in range(1001)), [], "1,001 classes"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_invalid_table_gives_a_one_line_error_and_no_model(
    train_model, model_path, write_table, text, options, message
):
    error = train_model(write_table(text), *options, status=1).stderr
    assert message in error
    assert error.count("\n") == 1
    assert not model_path.exists()


def test_too_many_pairs_are_rejected_and_auto_skips_those_models(train_model, write_table):
    path = write_table([["x", "class"], *([f"v{n // 2}", n % 3] for n in range(7000))])
    assert "pairs" in train_model(path, name="aode", status=1).stderr
    assert "Model: naive-bayes" in train_model(path, name="auto").stdout


def test_predict_reports_invalid_input(cli, train_model, model_path, write_table, messages):
    train_model(write_table(messages))
    predict = "table", "predict", model_path
    assert (
        "no column 'size'" in cli(*predict, write_table("sender,links\nnew,1\n"), status=1).stderr
    )
    invalid_path = write_table("sender,links,size\nnew,1,big\n")
    assert "row 2, column 'size'" in cli(*predict, invalid_path, status=1).stderr
    new_rows = "sender,links,size\nodd,1,9\n?,1,9\nNEW,1,9\nnew,1,9\n"
    assert "row 2, column 'sender': unknown" in cli(*predict, "-", input=new_rows).stderr
    unseen, missing, upper, lower = extract_probabilities(
        cli.read_records(*predict, "-", input=new_rows)
    ).tolist()
    assert unseen == missing != upper == lower


def test_train_does_not_overwrite_other_file_formats(cli, write_table):
    path = write_table(NUMERIC_TABLE)
    cli("table", "train", path, "--target", "class", "-o", path, status=1)
    assert path.read_text() == NUMERIC_TABLE


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_corrupt_and_newer_models_are_reported(
    cli, train_model, model_path, write_table, messages, name
):
    train_model(path := write_table(messages), name=name)
    text = model_path.read_text()
    document = json.loads(text)
    corrupt_models = [
        document | {"parameters": document["parameters"] | {key: [-1]}}
        for key in document["parameters"]
    ]
    for content in text[:-20], *map(json.dumps, [*corrupt_models, document | {"classes": ["ham"]}]):
        model_path.write_text(content)
        assert "corrupt" in cli("table", "predict", model_path, path, status=1).stderr
    model_path.write_text(json.dumps(document | {"version": 2}))
    assert "version 2" in cli("table", "show", model_path, status=1).stderr
    assert "not a table model" in cli("table", "show", path, status=1).stderr


def test_control_characters_and_formulas_are_escaped(cli, train_model, model_path, write_table):
    path = write_table(
        NUMERIC_TABLE.replace("x,", "x\x1b]0;,").replace(",a", ",=cmd()").replace(",b", ",b\u202e")
    )
    results = [
        train_model(path, name="mixture"),
        cli("table", "evaluate", path, "--target", "class", "--folds", 2),
    ]
    results += [cli("table", action, model_path) for action in ("show", "draw")]
    results += [
        cli("table", "predict", model_path, path, "--format", file_format)
        for file_format in ("table", "csv")
    ]
    assert not any({"\x1b", "\u202e"} & set(result.output) for result in results)
    assert ",'=cmd()" in results[-1].stdout


def test_importing_the_commands_does_not_import_numpy():
    code = "import sys, spamfilter.cli.commands.table, spamfilter.cli.commands.estimate\n"
    code += "print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("label", ["ที่", "\u0e48", "\u0301"])
def test_classes_with_combining_marks_are_printed_in_full(
    cli, train_model, model_path, write_table, label
):
    path = write_table([["x", "class"], *([n % 2, ["a", label][n % 2]] for n in range(20))])
    train_model(path)
    lines = cli("table", "predict", model_path, path).stdout.splitlines()
    assert [line.split()[1] for line in lines[1:3]] == ["a", label]
    report = cli("table", "evaluate", path, "--target", "class", "--model", "tan").stdout
    assert report.splitlines()[-1].split() == [label, "0", "10"]
