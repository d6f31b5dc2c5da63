import numpy as np
import pytest
from scipy.sparse import csr_array, lil_array
from sklearn import naive_bayes

import spamfilter
from spamfilter.errors import SpamfilterError
from spamfilter.models.base import NotFittedError

for_each_variant = pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB", "ComplementNB"])


@for_each_variant
@pytest.mark.parametrize("class_count", [2, 5])
@pytest.mark.parametrize("alpha", [1.0, 0.01])
@pytest.mark.parametrize("fit_prior", [True, False])
def test_agrees_with_scikit_learn(name, class_count, alpha, fit_prior):
    rng = np.random.default_rng(0)
    train, test = (csr_array(rng.poisson(0.3, (row_count, 200))) for row_count in (90, 40))
    labels = rng.choice(list("abcde"[:class_count]), 90)
    model = getattr(spamfilter, name)(alpha, fit_prior).fit(train, labels)
    reference = getattr(naive_bayes, name)(alpha=alpha, fit_prior=fit_prior).fit(train, labels)
    expected = reference.predict_log_proba(test)
    np.testing.assert_allclose(model.predict_log_proba(test), expected, rtol=0, atol=1e-9)
    assert model.predict(test).tolist() == reference.predict(test).tolist()


def test_bernoulli_counts_absent_words():
    model = spamfilter.BernoulliNB().fit(csr_array([[1, 0], [3, 1], [0, 1]]), ["s", "s", "h"])
    # P(word | h) = 1/3, 2/3 and P(word | s) = 3/4, 2/4. The document has neither word.
    ham, spam = 1 / 3 * (2 / 3 * 1 / 3), 2 / 3 * (1 / 4 * 2 / 4)
    expected = [ham / (ham + spam), spam / (ham + spam)]
    assert model.predict_proba(csr_array([[0, 0]]))[0] == pytest.approx(expected)


def test_a_long_document_does_not_underflow():
    model = spamfilter.MultinomialNB().fit(csr_array([[3, 1], [1, 3]]), [0, 1])
    assert model.predict_proba(csr_array([[500_000, 500_001]]))[0] == pytest.approx([1 / 3, 2 / 3])


@for_each_variant
@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "joint_log_likelihood"]
)
def test_predicting_before_fit_raises_not_fitted_error(name, method):
    with pytest.raises(NotFittedError, match=f"{name} is not fitted"):
        getattr(getattr(spamfilter, name)(), method)(csr_array([[1, 0]]))


@for_each_variant
@pytest.mark.parametrize("matrix_type", [csr_array, lil_array, np.array])
@pytest.mark.parametrize("count", [-2.0, np.nan, np.inf, -np.inf])
def test_negative_and_non_finite_counts_are_rejected(name, matrix_type, count):
    invalid = matrix_type([[1, count], [0, 1]])
    model = getattr(spamfilter, name)().fit(matrix_type([[1, 0], [0, 1]]), [0, 1])
    with pytest.raises(ValueError, match=f"got {count}"):
        model.fit(invalid, [0, 1])
    with pytest.raises(SpamfilterError, match=f"got {count}"):
        model.predict(invalid)
