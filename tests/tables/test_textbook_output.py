"""The figures that a student checks against a textbook."""

from pathlib import Path

import numpy as np
import pytest

from spamfilter.tables.registry import CLASSIFIERS

TABLES = Path(__file__).parent.parent / "data" / "tables"


@pytest.fixture
def train_model(cli, tmp_path):
    def train_model(path, target, name, *options):
        model_path = tmp_path / "model.json"
        cli("table", "train", path, "--target", target, "--model", name, *options, "-o", model_path)
        return model_path

    return train_model


@pytest.fixture
def tennis_model(train_model):
    return train_model(TABLES / "tennis.csv", "Play", "naive-bayes", "--alpha", 0)


def test_alpha_0_gives_the_unsmoothed_estimate(cli, tennis_model):
    records = cli.read_records("table", "predict", tennis_model, TABLES / "tennis-q.csv")
    assert [round(record["probabilities"]["No"], 4) for record in records[:2]] == [0.7954] * 2


def test_explain_prints_the_product_of_likelihoods(cli, tennis_model):
    output = cli("table", "predict", tennis_model, TABLES / "tennis-blank.csv", "--explain").stdout
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert lines[2:4] == ["P(Play) 0.3571 0.6429", "× P(Outlook = Sunny | Play) 0.6 0.2222"]
    assert lines[7:9] == ["= product 0.02057 0.005291", "product / sum of products 0.7954 0.2046"]
    assert "× P(Outlook = Overcast | Play) 0 0.4444" in lines


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_factors_multiply_to_the_prediction(
    cli, train_model, write_table, messages, name, alpha
):
    model_path = train_model(path := write_table(messages), "class", name, "--alpha", alpha)
    records = cli.read_records("table", "predict", model_path, path, "--explain")
    for record, row in zip(records, messages[1:], strict=True):
        assert sorted(f["value"] for f in record["factors"]) == sorted(filter(None, row[:3]))
        terms = [record["log_prior"], *(f["log_likelihoods"] for f in record["factors"])]
        product = np.exp(np.sum([list(term.values()) for term in terms], axis=0))
        assert product / product.sum() == pytest.approx(list(record["probabilities"].values()))


def test_show_prints_priors_and_conditional_tables(cli, tennis_model):
    lines = [line.split() for line in cli("table", "show", tennis_model).stdout.splitlines()]
    assert ["P(Play)", "0.3571", "0.6429"] in lines
    assert ["Sunny", "0.6000", "0.2222"] in lines
    (record,) = cli.read_records("table", "show", tennis_model)
    assert record["priors"] == pytest.approx({"No": 5 / 14, "Yes": 9 / 14})
    assert record["tables"][0]["rows"][0]["probabilities"] == pytest.approx({"No": 0, "Yes": 4 / 9})


def test_a_tree_shows_its_cut_points_and_explains_with_its_tables(cli, train_model, write_table):
    rows = [["x", "z", "class"], *([n + 0.5, "pq"[n % 2], "ab"[n >= 15]] for n in range(30))]
    model_path = train_model(path := write_table(rows), "class", "tan")
    output = cli("table", "show", model_path).stdout
    assert all(text in output for text in ("x: 15\n", "P(z | x, class)", "p | ≤ 15"))
    table = cli.read_records("table", "show", model_path)[0]["tables"][1]
    factor = cli.read_records("table", "predict", model_path, path, "--explain")[0]["factors"][1]
    assert factor["given"] == ["x"]
    expected = table["rows"][0]["probabilities"]["a"]
    assert np.exp(factor["log_likelihoods"]["a"]) == pytest.approx(expected)
