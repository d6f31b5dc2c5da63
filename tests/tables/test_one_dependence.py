"""The reference implementations count row by row, following the textbook formulas."""

from itertools import product

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from spamfilter import AODE, SPODE, TAN, AutoClassifier
from spamfilter.tables.classifiers.spode import score_leave_one_out
from spamfilter.tables.discretization import find_mdl_cuts

ALPHA = 0.5


def compute_tree_joint(rows, labels, parents, query):
    """Return P(query, class) for both classes, summing over every value of each `?`."""
    joint = np.zeros(2)
    for label, filled in product(range(2), product(*("abc" if c == "?" else c for c in query))):
        class_rows = rows[labels == label]
        p = (len(class_rows) + ALPHA) / (len(rows) + 2 * ALPHA)
        for child, parent in enumerate(parents):
            cells = (
                class_rows if parent < 0 else class_rows[class_rows[:, parent] == filled[parent]]
            )[:, child]
            p *= (np.sum(cells == filled[child]) + ALPHA) / (np.sum(cells != "?") + 3 * ALPHA)
        joint[label] += p
    return joint


def build_star_tree(parent):
    return [-1 if column == parent else parent for column in range(4)]


@pytest.fixture(scope="module")
def incomplete_data(markov_chain):
    rows, labels = markov_chain
    return np.where(np.random.default_rng(0).random(rows.shape) < 0.15, "?", rows), labels


QUERIES = [list(query) for query in product("a?", "b?", "c?", "a?")]


@pytest.mark.parametrize("classifier_type", [TAN, SPODE])
def test_trees_marginalize_every_missing_value_pattern_exactly(incomplete_data, classifier_type):
    model = classifier_type().fit(*incomplete_data)
    expected = np.array(
        [compute_tree_joint(*incomplete_data, model.parents, query) for query in QUERIES]
    )
    assert np.exp(model.joint_log_likelihood(QUERIES)) == pytest.approx(expected)


@pytest.mark.parametrize("support", [1, 85, 1000])
def test_aode_averages_supported_parents_or_falls_back_to_naive_bayes(incomplete_data, support):
    rows, labels = incomplete_data
    expected = []
    for query in QUERIES:
        super_parents = [
            p for p, c in enumerate(query) if c != "?" and np.sum(rows[:, p] == c) >= support
        ]
        trees = list(map(build_star_tree, super_parents)) or [[-1] * 4]
        expected.append(
            np.mean([compute_tree_joint(rows, labels, tree, query) for tree in trees], axis=0)
        )
    actual = AODE(min_support=support).fit(rows, labels).joint_log_likelihood(QUERIES)
    assert np.exp(actual) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("corrected", [False, True])
def test_tan_is_the_maximum_spanning_tree_of_conditional_information(corrected):
    rng = np.random.default_rng(3)
    sizes = np.array([2, 6, 3, 5, 2, 4, 3])
    rows, labels = rng.integers(sizes, size=(400, 7)), rng.integers(3, size=400)
    weights = np.zeros((7, 7))
    for i, j, label in product(range(7), range(7), range(3)):
        class_rows = rows[labels == label]
        weights[i, j] += len(class_rows) * mutual_info_score(class_rows[:, i], class_rows[:, j])
        weights[i, j] -= corrected * (sizes[i] - 1) * (sizes[j] - 1)
    expected = zip(*minimum_spanning_tree(np.triu(1000 - weights, 1)).nonzero(), strict=True)
    actual = TAN(corrected=corrected).fit(rows, labels).list_dependences()
    assert {frozenset(map(int, edge)) for edge in actual} == set(map(frozenset, expected))


def test_closed_form_leave_one_out_equals_refitting(incomplete_data):
    rows, labels = incomplete_data[0][:40], incomplete_data[1][:40]
    states = np.where(rows == "?", 3, np.searchsorted(list("abc"), rows)).T
    pairs = AODE(ALPHA).fit(rows, labels).pairs
    actual = np.exp(score_leave_one_out(pairs, 1, states, labels))
    for row in range(40):
        joint = compute_tree_joint(
            np.delete(rows, row, 0), np.delete(labels, row), build_star_tree(1), rows[row]
        )
        assert actual[row] / actual[row].sum() == pytest.approx(joint / joint.sum())


def test_spode_selects_the_true_super_parent():
    rng = np.random.default_rng(4)
    labels, key = rng.integers(2, size=(2, 400))
    noisy = [(labels ^ key) ^ (rng.random(400) < 0.25) for _ in range(4)]
    columns = {"a": noisy[0], "b": noisy[1], "key": key, "c": noisy[2], "d": noisy[3]}
    assert SPODE().fit(columns, labels).super_parent == "key"


def find_reference_cuts(values, labels):
    def compute_entropy(part):
        return entropy(np.bincount(part), base=2)

    levels, n = np.unique(values), len(values)
    splits = [(c, labels[values < c], labels[values > c]) for c in (levels[1:] + levels[:-1]) / 2]
    if not splits:
        return []
    cut, *sides = min(
        splits, key=lambda split: sum(len(side) * compute_entropy(side) for side in split[1:])
    )
    gain = compute_entropy(labels) - sum(len(side) * compute_entropy(side) for side in sides) / n
    k = len(set(labels))
    delta = (
        np.log2(3**k - 2)
        - k * compute_entropy(labels)
        + sum(len(set(s)) * compute_entropy(s) for s in sides)
    )
    if gain <= (np.log2(n - 1) + delta) / n:
        return []
    below, above = (
        find_reference_cuts(values[side], labels[side]) for side in (values < cut, values > cut)
    )
    return [*below, cut, *above]


@pytest.mark.parametrize(("separation", "min_cut_count"), [(0, 0), (1, 1), (3, 2)])
def test_mdl_cuts_match_the_fayyad_irani_reference(separation, min_cut_count):
    rng = np.random.default_rng(5)
    labels = rng.integers(3, size=100)
    values = rng.normal(separation * labels).round(1)
    expected = find_reference_cuts(values, labels)
    assert len(expected) >= min_cut_count
    assert find_mdl_cuts(values, labels).tolist() == pytest.approx(expected)


def test_auto_selects_tan_for_dependences_and_mixture_for_clusters(markov_chain, clusters):
    assert AutoClassifier().fit(*markov_chain).best.name == "tan"
    assert AutoClassifier().fit(*clusters).best.name == "mixture"


def test_zero_log_loss_wins_an_accuracy_tie():
    values = np.r_[np.linspace(0, 1, 50), np.linspace(100, 101, 50)]
    model = AutoClassifier().fit(values[:, None], np.repeat(["a", "b"], 50))
    assert {trial.accuracy for trial in model.comparison} == {1}
    assert model.best.name == "naive-bayes"
