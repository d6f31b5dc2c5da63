"""EM from given tables, and joint distributions."""

from pathlib import Path

import pytest
from networks.examples import build_garden_network, iter_assignments, make_binary_variable

from spamfilter import BayesianNetwork, fit_tables, read_bif, write_bif
from spamfilter.networks.errors import NetworkError

TABLES = Path(__file__).parent.parent / "data" / "tables"


@pytest.mark.parametrize("seed", [0, 7])
def test_em_starts_from_the_given_tables(cli, tmp_path, seed):
    options = "--structure", TABLES / "coin.bif", "--prior", 0, "--seed", seed
    cli("network", "learn", TABLES / "coin.csv", *options, "-o", tmp_path / "o.bif")
    network = read_bif(tmp_path / "o.bif")
    estimates = [network.get_table("Z")[0], *network.get_table("Y")[:, 0]]
    assert estimates == pytest.approx([0.4064, 0.5368, 0.6432], abs=5e-5)


@pytest.mark.parametrize("probabilities", [[0.5, 0.5], [1, 1]], ids=["symmetric", "impossible"])
def test_em_escapes_tables_that_it_would_preserve(probabilities):
    children = (make_binary_variable(name, probabilities, ["h"]) for name in "abc")
    network = BayesianNetwork([make_binary_variable("h", 0.5), *children])
    table = fit_tables(network, dict.fromkeys("abc", ["yes", "no"] * 50)).network.get_table("a")
    assert abs(table[0, 0] - table[1, 0]) > 0.9


@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-9), ("gibbs", 0.01)])
@pytest.mark.parametrize("names", [("rain", "hose"), ("mud", "dark", "wet")])
def test_several_variables_give_their_joint_distribution(cli, tmp_path, names, method, tolerance):
    write_bif(network := build_garden_network(), tmp_path / "a.bif")
    options = "--given", "wet=yes", "--method", method
    records = cli.read_records("network", "query", tmp_path / "a.bif", *names, *options)
    assignments = list(iter_assignments(network, {"wet": "yes"}))
    total = sum(probability for _, probability in assignments)
    assert len(records) == 2 ** len(names)
    for record in records:
        joint = sum(p for states, p in assignments if record["states"].items() <= states.items())
        assert record["probability"] == pytest.approx(joint / total, abs=tolerance)


@pytest.mark.parametrize(("names", "message"), [("aa", "twice"), ("abcdefghijk", "2,048 joint")])
def test_an_invalid_joint_query_is_rejected(names, message):
    network = BayesianNetwork(make_binary_variable(name, 0.5) for name in "abcdefghijk")
    with pytest.raises(NetworkError, match=message):
        network.query(list(names))
