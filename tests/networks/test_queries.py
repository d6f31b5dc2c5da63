from itertools import combinations

import numpy as np
import pytest
from networks.examples import (
    build_garden_network,
    build_random_network,
    enumerate_posterior,
    iter_assignments,
    make_binary_variable,
    sample_evidence,
)

from spamfilter import BayesianNetwork, Variable
from spamfilter.networks.errors import ConvergenceError, ImpossibleEvidenceError, TooLargeError
from spamfilter.networks.inference import buckets, gibbs_blocks


@pytest.fixture(params=["probabilities", "logarithms"])
def arithmetic(request, monkeypatch):
    if request.param == "logarithms":
        monkeypatch.setattr(buckets, "_MIN_SAFE_TOTAL", np.inf)


@pytest.mark.parametrize("seed", range(25))
def test_elimination_agrees_with_enumeration(seed, arithmetic):
    network, rng = (
        build_random_network(seed, 7, zero_fraction=0.3, min_states=1),
        np.random.default_rng(0),
    )
    for count, name in enumerate(network.names):
        evidence = sample_evidence(network, rng, count)
        if expected := enumerate_posterior(network, name, evidence):
            assert network.query(name, evidence) == pytest.approx(expected, abs=1e-12)
        else:
            with pytest.raises(ImpossibleEvidenceError):
                network.query(name, evidence)


def test_elimination_agrees_with_the_joint_table_for_large_intermediate_tables(arithmetic):
    rng = np.random.default_rng(0)
    roots = [Variable(name, list("012345"), rng.dirichlet(np.ones(6))) for name in "abcdef"]
    links = [
        make_binary_variable(a + b, rng.random((6, 6)), [a, b])
        for a, b in combinations("abcdef", 2)
    ]
    tables = [root.table for root in roots] + [link.table[..., 0] for link in links]
    joint = np.einsum(",".join(v.name for v in roots + links) + "->a", *tables)
    actual = BayesianNetwork(roots + links).query("a", {link.name: "yes" for link in links})
    assert list(actual.values()) == pytest.approx(joint / joint.sum())


def test_much_evidence_does_not_underflow():
    symptoms = [
        make_binary_variable(f"symptom{index}", [0.99, 0.01], ["cause"]) for index in range(801)
    ]
    evidence = {
        symptom.name: "yes" if index < 401 else "no" for index, symptom in enumerate(symptoms)
    }
    network = BayesianNetwork([make_binary_variable("cause", 0.5), *symptoms])
    assert network.query("cause", evidence)["yes"] == pytest.approx(0.99)


def test_tiny_likelihoods_do_not_underflow():
    symptoms = [make_binary_variable(name, [1e-107, 2e-107], ["cause"]) for name in "abc"]
    network = BayesianNetwork([make_binary_variable("cause", 0.5), *symptoms])
    assert network.query("cause", dict.fromkeys("abc", "yes"))["yes"] == pytest.approx(1 / 9)


@pytest.mark.parametrize("method", ["query", "gibbs"])
def test_impossible_evidence_is_detected_even_if_independent_of_the_target(method):
    with pytest.raises(ImpossibleEvidenceError, match="'rain', 'wet'"):
        getattr(build_garden_network(), method)(
            "dark", {"rain": "yes", "wet": "no", "cloudy": "no"}
        )


def test_an_oversized_exact_query_is_rejected_and_gibbs_estimates_it():
    roots = [make_binary_variable(f"r{index}", 0.5) for index in range(34)]
    links = [
        make_binary_variable(f"{a.name}-{b.name}", [[0.51, 0.5], [0.5, 0.51]], [a.name, b.name])
        for a, b in combinations(roots, 2)
    ]
    network, evidence = BayesianNetwork(roots + links), {link.name: "yes" for link in links}
    with pytest.raises(TooLargeError, match="MB of memory"):
        network.query("r0", evidence)
    by_symmetry = pytest.approx(0.5, abs=0.02)
    assert network.gibbs("r0", evidence, tolerance=0.05).probabilities["yes"] == by_symmetry


@pytest.mark.parametrize("seed", range(6))
def test_gibbs_agrees_with_enumeration_despite_zeros(seed):
    network = build_random_network(seed, 7, zero_fraction=0.3)
    row = network.sample(1, seed).columns()
    evidence = {name: row[name][0] for name in ("v5", "v6")}
    actual = network.gibbs("v1", evidence, seed=seed)
    assert actual.probabilities == pytest.approx(
        enumerate_posterior(network, "v1", evidence), abs=0.01
    )


def test_gibbs_mixes_across_a_deterministic_table():
    actual = build_garden_network().gibbs("rain", {"mud": "yes"})
    expected = enumerate_posterior(build_garden_network(), "rain", {"mud": "yes"})
    assert actual.probabilities == pytest.approx(
        expected, abs=4 * actual.convergence.standard_error
    )
    assert actual.convergence.standard_error < 0.002
    assert actual == build_garden_network().gibbs("rain", {"mud": "yes"})


def test_gibbs_is_correct_when_a_blanket_is_too_large_to_tabulate(monkeypatch):
    monkeypatch.setattr(gibbs_blocks, "_MAX_TABLE_CELLS", 4)
    evidence = {"mud": "yes", "dark": "no"}
    expected = enumerate_posterior(build_garden_network(), "rain", evidence)
    assert build_garden_network().gibbs("rain", evidence).probabilities == pytest.approx(
        expected, abs=0.01
    )


def test_gibbs_reports_nonconvergence_for_a_mode_of_low_prior_probability():
    copies = [make_binary_variable(f"c{index + 1}", [1, 0], [f"c{index}"]) for index in range(20)]
    network = BayesianNetwork(
        [
            make_binary_variable("c0", 1e-9),
            *copies,
            make_binary_variable("symptom", [1, 1e-9], ["c20"]),
        ]
    )
    with pytest.raises(ConvergenceError, match="nearly deterministic"):
        network.gibbs("c0", {"symptom": "yes"}, max_samples=200_000)


def test_samples_follow_the_joint_distribution():
    network = build_random_network(3, 4, zero_fraction=0.3)
    columns = {name: np.array(cells) for name, cells in network.sample(40_000, 0).columns().items()}
    for assignment, probability in iter_assignments(network):
        frequency = np.all(
            [columns[name] == state for name, state in assignment.items()], axis=0
        ).mean()
        assert frequency == pytest.approx(probability, abs=4.5 * (probability / 40_000) ** 0.5)


@pytest.mark.parametrize("seed", range(8))
def test_d_separation_matches_numerical_independence(seed):
    network = build_random_network(seed)
    joint = np.reshape(
        [p for _, p in iter_assignments(network)], list(map(len, network.states.values()))
    )
    for first, second in combinations(range(6), 2):
        others = [other for other in range(6) if other not in (first, second)]
        for evidence in (subset for size in range(3) for subset in combinations(others, size)):
            marginal = joint.sum(tuple(set(others) - set(evidence)), keepdims=True)
            independent_joint = marginal.sum(first, keepdims=True) * marginal.sum(
                second, keepdims=True
            )
            is_product = np.allclose(
                marginal * marginal.sum((first, second), keepdims=True), independent_joint, 1e-9, 0
            )
            names = [network.names[variable] for variable in (first, second, *evidence)]
            assert network.d_separation(*names[:2], names[2:]).independent == is_product
