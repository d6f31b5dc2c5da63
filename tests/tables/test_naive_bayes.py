import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from spamfilter import MixedNB, SpamfilterError


@pytest.mark.parametrize("offset", [0, 1e9])
def test_numeric_columns_match_scikit_learn_at_any_offset(clusters, offset):
    points, labels = clusters[0] + offset, clusters[1]
    expected = GaussianNB(var_smoothing=0).fit(points, labels).predict_proba(points)
    assert MixedNB().fit(points, labels).predict_proba(points) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("alpha", [1, 0.1])
def test_categorical_columns_match_scikit_learn(markov_chain, alpha):
    rows, labels = markov_chain
    codes = np.searchsorted(list("abc"), rows)
    expected = CategoricalNB(alpha=alpha).fit(codes, labels).predict_proba(codes)
    assert MixedNB(alpha).fit(rows, labels).predict_proba(rows) == pytest.approx(expected)


def test_mixed_likelihoods_multiply_and_missing_values_are_marginalized():
    columns = {"color": ["red", "red", "blue", None], "size": [1.0, 3.0, 5.0, 7.0]}
    model = MixedNB().fit(columns, ["a", "a", "b", "b"])
    # P(red) is 3/4 and 1/3. The means are 2 and 6 with variance 1, so at 3 the densities are e⁴:1.
    odds = np.array([9 / 4 * np.exp(4), 9 / 4, np.exp(4), np.exp(4), 1])
    rows = {"size": [3, None, 3, 3, np.nan], "color": ["red", "red", None, "unseen", "?"]}
    assert model.predict_proba(rows)[:, 0] == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_integer_valued_floats_match_integer_categories(dtype):
    columns = {"code": np.array([1, 1, 2, np.nan], dtype)}
    model = MixedNB().fit(columns, list("aabb"), kinds={"code": "categorical"})
    assert model.predict_proba({"code": [1, 2]})[:, 0] == pytest.approx([9 / 13, 3 / 11])


def test_zero_variance_is_raised_to_the_floor():
    model = MixedNB(variance_floor=0.01).fit(np.array([[2.0], [2], [0], [4]]), list("aabb"))
    assert model.variances[:, 0] == pytest.approx([0.01 * 2, 4])


def test_constant_column_does_not_affect_predictions(clusters):
    points, labels = clusters[0][:1300], clusters[1][:1300]
    padded = np.column_stack([points, np.full(1300, 0.1)])
    actual = MixedNB().fit(padded, labels).predict_proba(padded + np.array([0, 0, 5]))
    assert actual == pytest.approx(MixedNB().fit(points, labels).predict_proba(points))


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([[1], [2]], ["a"]),
        ([[1, 2], [3]], ["a", "b"]),
        ({"x": [1, 2], "y": [3]}, ["a", "b"]),
        (np.array([[np.inf], [1]]), ["a", "b"]),
        ([[1], [2]], ["a", None]),
        ([[1], [2]], [1, np.nan]),
    ],
)
def test_malformed_input_is_rejected(rows, labels):
    with pytest.raises(SpamfilterError):
        MixedNB().fit(rows, labels)
