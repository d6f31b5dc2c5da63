from collections import Counter
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, permutations, product
from math import lgamma, log, prod

import numpy as np
import pytest
from networks.examples import (
    add_missing_values,
    build_garden_network,
    build_random_network,
    enumerate_posterior,
    get_cell_index,
    iter_assignments,
    make_binary_variable,
)

from spamfilter import (
    BayesianNetwork,
    BayesianNetworkClassifier,
    Observer,
    Search,
    SpamfilterError,
    fit_tables,
    learn_network,
)
from spamfilter.networks import learning
from spamfilter.networks.errors import NetworkError, TooLargeError
from spamfilter.networks.inference import missing_values
from spamfilter.networks.structure import counting


def make_reference_scorer(columns, score):
    rows = len(next(iter(columns.values())))
    penalty = {"bic": log(rows) / 2, "aic": 1, "loglik": 0}.get(score)

    @cache
    def score_family(child, parents):
        joint = Counter(zip(columns[child], *(columns[p] for p in parents), strict=True))
        totals = Counter(states[1:] for states in joint.elements())
        if score == "bd":
            pooled = len(set(columns[child])) / 2
            return (
                sum(lgamma(n + 0.5) - lgamma(0.5) for n in joint.values())
                - sum(lgamma(n + pooled) - lgamma(pooled) for n in totals.values())
                - len(parents) * log(len(columns))
            )
        parameter_count = (len(set(columns[child])) - 1) * prod(
            len(set(columns[p])) for p in parents
        )
        return (
            sum(n * log(n / totals[states[1:]]) for states, n in joint.items())
            - penalty * parameter_count
        )

    return lambda edges: sum(
        score_family(name, tuple(sorted(p for p, child in edges if child == name)))
        for name in columns
    )


def is_acyclic(edges):
    sorter = TopologicalSorter()
    for edge in edges:
        sorter.add(*edge)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True


@cache
def enumerate_graphs(names):
    choices = [((), ((a, b),), ((b, a),)) for a, b in combinations(names, 2)]
    return [edges for parts in product(*choices) if is_acyclic(edges := set().union(*parts))]


def compute_max_in_degree(edges):
    return max(Counter(child for _, child in edges).values(), default=0)


@pytest.mark.parametrize("score", ["bd", "bic", "aic", "loglik"])
@pytest.mark.parametrize("method", ["exact", "order", "tree"])
@pytest.mark.parametrize("seed", range(6))
def test_searches_find_the_best_of_all_graphs_that_the_constraints_allow(score, method, seed):
    columns = build_random_network(seed, 4).sample(300, seed).columns()
    pairs = [*map(tuple, np.random.default_rng(seed).permutation([*permutations(columns, 2)]))]
    required, forbidden, limit = pairs[: seed % 2], pairs[1 : seed // 2 + 1], 3 - seed % 3
    search = Search(method, score, limit, required, forbidden)
    allowed = [
        edges
        for edges in enumerate_graphs(tuple(sorted(columns)))
        if edges >= set(required)
        and not edges & set(forbidden)
        and compute_max_in_degree(edges) <= limit
        if method != "tree" or (len(edges) == 3 and compute_max_in_degree(edges) == 1)
    ]
    learned, scorer = learn_network(columns, search), make_reference_scorer(columns, score)
    actual = set(learned.network.edges)
    assert actual in allowed
    assert scorer(actual) == pytest.approx(max(map(scorer, allowed))) == learned.score


@pytest.mark.parametrize("seed", range(4))
def test_greedy_search_stops_where_no_single_change_gains(seed):
    columns = build_random_network(seed, 7).sample(500, seed).columns()
    actual = set(learn_network(columns, Search("greedy", "bic")).network.edges)
    neighbors = [actual ^ {pair} for pair in permutations(columns, 2)]
    neighbors += [actual - {edge} | {edge[::-1]} for edge in actual]
    scorer = make_reference_scorer(columns, "bic")
    assert max(map(scorer, filter(is_acyclic, neighbors))) <= scorer(actual) + 1e-6


def test_the_default_search_reaches_optima_that_greedy_search_misses():
    reached = Counter()
    for seed in range(8):
        data = build_random_network(seed, 10).sample(1500, seed)
        scorer = make_reference_scorer(data.columns(), "bic")
        scores = {
            method: scorer(learn_network(data, Search(method, "bic")).network.edges)
            for method in ("exact", "order", "greedy")
        }
        reached.update(method for method in scores if scores[method] > scores["exact"] - 1e-6)
    assert reached["order"] >= 7 > reached["greedy"]


@pytest.mark.parametrize("seed", range(5))
def test_the_best_forest_is_that_of_exact_search(seed):
    data = build_random_network(seed, 10).sample(200, seed)
    forbidden = list(permutations(data.names, 2))[seed::4]
    actual = [learn_network(data, Search(m, "aic", 1, (), forbidden)) for m in ("order", "exact")]
    scores = [learned.log_likelihood - learned.parameters for learned in actual]
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize("missing_fraction", [0, 0.15])
def test_the_true_graph_is_recovered(missing_fraction):
    columns = add_missing_values(build_garden_network().sample(4000, 0), missing_fraction)
    assert set(learn_network(columns, Search(score="bic")).network.edges) == set(
        build_garden_network().edges
    )
    reversible = {("rain", "cloudy"), ("dark", "cloudy")}
    edges = {
        edge[::-1] if edge in reversible else edge for edge in learn_network(columns).network.edges
    }
    assert edges == set(build_garden_network().edges)


@pytest.mark.parametrize("pass_count", [0, 10**6])
@pytest.mark.parametrize("rows", [1, 64, 131])
def test_bitmap_and_histogram_counts_are_correct(monkeypatch, pass_count, rows):
    monkeypatch.setattr(counting, "_BITMAP_PASSES_PER_HISTOGRAM", pass_count)
    sizes = [3, 2, 1, 4]
    codes = np.random.default_rng(0).integers(sizes, size=(rows, 4)).T
    expected = [
        [
            np.sum((codes[other] == state) & (codes[1] == b) & (codes[0] == a))
            for b, a in np.ndindex(2, 3)
        ]
        for other in (2, 3)
        for state in range(sizes[other])
    ]
    assert counting.StateCounter(codes, sizes).count_with_each([1, 0], [2, 3]).tolist() == expected


def test_tables_are_normalized_counts_plus_the_prior():
    rows = {"a": list("xxxy"), "b": list("ppqq")}
    search = Search("none", required=[("a", "b")])
    maximum_likelihood = learn_network(rows, search, prior=0)
    assert maximum_likelihood.network.get_table("b") == pytest.approx(
        np.array([[2 / 3, 1 / 3], [0, 1]])
    )
    assert maximum_likelihood.log_likelihood == pytest.approx(2 * log(1 / 2) + 2 * log(1 / 4))
    smoothed = learn_network(rows, search, prior=0.5).network
    assert smoothed.get_table("b") == pytest.approx(np.array([[2.5 / 4, 1.5 / 4], [0.25, 0.75]]))


@pytest.mark.parametrize("batch_cells", [2**20, 2**7])
def test_expected_counts_agree_with_enumeration(monkeypatch, batch_cells):
    monkeypatch.setattr(missing_values, "_MAX_BATCH_CELLS", batch_cells)
    monkeypatch.setattr(missing_values, "_SMALL_TREE_CELLS", 8)
    network = build_random_network(2, zero_fraction=0.2)
    data = network.sample(60, 0)
    data.codes[np.random.default_rng(0).random(data.codes.shape) < 0.4] = -1
    data.codes[0] = -1
    expected, likelihood = [np.zeros_like(v.table) for v in network.variables], 0
    for row in zip(*data.columns().values(), strict=True):
        possible = list(iter_assignments(network, dict(zip(data.names, row, strict=True))))
        likelihood += log(total := sum(probability for _, probability in possible))
        for (assignment, probability), v in product(possible, network.variables):
            expected[network.names.index(v.name)][get_cell_index(network, v, assignment)] += (
                probability / total
            )
    inference = missing_values.MissingValueInference(network.indexed, data.codes)
    counts, actual = inference.compute_expected_counts(network.indexed)
    assert actual == pytest.approx(likelihood)
    assert all(map(np.allclose, counts, expected, strict=True))


def test_em_corrects_the_bias_of_dropping_incomplete_rows():
    network = BayesianNetwork(
        [make_binary_variable("ill", 0.3), make_binary_variable("fever", [0.9, 0.2], ["ill"])]
    )
    columns = network.sample(6000, 0).columns()
    for row in range(4500):  # few without a fever are examined
        if columns["fever"][row] == "no":
            columns["ill"][row] = None
    learned = fit_tables(network, columns, prior=0)
    assert columns["ill"].count("yes") / (6000 - learned.missing) > 0.45
    assert learned.network.query("ill")["yes"] == pytest.approx(0.3, abs=0.02)
    assert learned.em_objectives == sorted(learned.em_objectives)


def test_em_finds_a_hidden_variable_and_warns_of_it():
    def build_symptom_network(cause, probabilities):
        return BayesianNetwork(
            [
                make_binary_variable("h", cause),
                *(make_binary_variable(n, probabilities, ["h"]) for n in "abc"),
            ]
        )

    columns, observer, warnings = (
        build_symptom_network(0.3, [0.9, 0.1]).sample(3000, 0).columns(),
        Observer(),
        [],
    )
    del columns["h"]
    observer.warn = warnings.append
    network = fit_tables(build_symptom_network(0.5, [0.6, 0.4]), columns, observer=observer).network
    assert network.get_table("a")[:, 0] == pytest.approx([0.9, 0.1], abs=0.04)
    assert "'h'" in warnings[0]


def test_a_classifier_marginalizes_missing_values_and_unknown_states():
    columns = build_garden_network().sample(3000, 0).columns()
    labels = columns.pop("rain")
    classifier = BayesianNetworkClassifier().fit(columns, labels)
    assert classifier.predict({"wet": ["yes", "no"], "hose": ["no", "no"]}).tolist() == [
        "yes",
        "no",
    ]
    rows = {"mud": ["yes", None], "dark": ["purple", "no"]}
    expected = [
        enumerate_posterior(build_garden_network(), "rain", evidence)
        for evidence in ({"mud": "yes"}, {"dark": "no"})
    ]
    actual = BayesianNetworkClassifier.of(build_garden_network(), "rain").predict_proba(rows)
    assert actual == pytest.approx(np.array([list(posterior.values()) for posterior in expected]))


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba"])
def test_a_classifier_rejects_prediction_until_a_fit_succeeds(method):
    classifier = BayesianNetworkClassifier()
    with pytest.raises(SpamfilterError, match="not fitted"):
        getattr(classifier, method)([[1]])
    with pytest.raises(NetworkError, match="got 1 for 2 rows"):
        classifier.fit([[1], [2]], ["a"])
    with pytest.raises(SpamfilterError, match="not fitted"):
        getattr(classifier, method)([[1]])


def test_rows_may_be_mappings():
    learned = learn_network([{"a": "x", "b": "p"}, {"b": "q", "a": "y"}, {"a": "x"}])
    assert (learned.network.states, learned.missing) == ({"a": ("x", "y"), "b": ("p", "q")}, 1)


@pytest.mark.parametrize("labels", [["a", None], [1, np.nan]])
def test_a_classifier_rejects_a_missing_label(labels):
    with pytest.raises(NetworkError, match=r"labels\[1\] is a missing"):
        BayesianNetworkClassifier().fit([[1], [2]], labels)


def test_a_classifier_takes_arrays_and_keeps_the_labels_type():
    rows = np.random.default_rng(0).integers(2, size=(200, 3)).astype(float)
    labels = (rows[:, 0] * rows[:, 1]).astype(int)
    rows[::9, 2] = np.nan
    assert (BayesianNetworkClassifier().fit(rows, labels).predict(rows) == labels).all()


@pytest.mark.parametrize(
    ("columns", "search", "error", "message"),
    [
        (21, Search("exact"), TooLargeError, "at most 20 variables"),
        (20, Search("exact"), TooLargeError, "needs max_parents 5"),
        (learning.MAX_VARIABLES + 1, Search(), TooLargeError, "501 columns"),
        (2, Search(required=["01", "10"]), NetworkError, "cycle"),
        (2, Search(required=["01"], forbidden=["01"]), NetworkError, "both required and forbidden"),
        (3, Search("tree", required=["02", "12"]), NetworkError, "2 required parents"),
        (2, Search("annealing"), NetworkError, "no search called"),
    ],
)
def test_an_invalid_search_is_rejected(columns, search, error, message):
    with pytest.raises(error, match=message):
        learn_network({str(index): "ab" for index in range(columns)}, search)
