import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split

from spamfilter import GaussianMixtureClassifier, MixedNB


@pytest.mark.parametrize("components", [2, None])
def test_weights_and_means_match_known_values_with_fixed_or_selected_size(clusters, components):
    a, b = GaussianMixtureClassifier(components).fit(*clusters).mixtures
    assert a.weights == pytest.approx([0.50305, 0.49695], abs=1e-5)
    means = np.array([[-3.07724, 2.97478], [2.94322, -2.98111]])
    assert b.means[b.means[:, 0].argsort()] == pytest.approx(means, abs=1e-5)


def test_accuracies_match_known_values(clusters):
    train_rows, test_rows, labels, test_labels = train_test_split(
        *clusters, test_size=0.2, random_state=0
    )
    for model, accuracy in (MixedNB(), 0.8775), (GaussianMixtureClassifier(2), 0.9775):
        assert np.mean(model.fit(train_rows, labels).predict(test_rows) == test_labels) == accuracy


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
def test_covariances_match_scikit_learn_in_any_unit(clusters, unit):
    points, labels = clusters
    reference = GaussianMixture(2, tol=1e-12, reg_covar=0, random_state=0).fit(points[:1000])
    actual = GaussianMixtureClassifier(2).fit((points + 1e5) * unit, labels).mixtures[0]
    expected = reference.covariances_[np.argsort(-reference.weights_)]
    assert actual.covariances / unit**2 == pytest.approx(expected, abs=1e-4)


def test_predictions_are_invariant_to_column_scale():
    rng = np.random.default_rng(3)
    rows = np.c_[np.zeros(25), rng.integers(1, 4, 25), rng.choice([0, 0, 1], 25)]
    rows[rng.random(rows.shape) < 0.2] = np.nan
    labels = rng.integers(2, size=25)
    unscaled, scaled = (
        GaussianMixtureClassifier().fit(values, labels).predict_proba(values)
        for values in (rows, rows * [1, 1, 1e30])
    )
    assert scaled == pytest.approx(unscaled)


def test_high_dimensional_density_is_the_marginal_of_observed_values():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 35)) @ rng.normal(size=(35, 35))
    model = GaussianMixtureClassifier(2).fit(points, np.zeros(300))
    queries = np.where(rng.random((12, 35)) < np.linspace(0, 0.8, 12)[:, None], np.nan, points[:12])
    mixture = model.mixtures[0]
    for query, actual in zip(queries, model.joint_log_likelihood(queries)[:, 0], strict=True):
        observed = ~np.isnan(query)
        parts = [
            multivariate_normal(mean[observed], covariance[observed][:, observed]).logpdf(
                query[observed]
            )
            for mean, covariance in zip(mixture.means, mixture.covariances, strict=True)
        ]
        assert actual == pytest.approx(logsumexp(parts, b=mixture.weights))
    assert model.joint_log_likelihood(np.full((1, 35), np.nan)) == pytest.approx(0, abs=1e-6)


def test_em_matches_the_closed_form_for_monotone_missing_values():
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    y = np.where(x < 0.5, 2 * x + rng.normal(size=400), np.nan)
    observed = ~np.isnan(y)
    # The likelihood factors into the marginal of x and the regression of y on x.
    slope, intercept = np.polyfit(x[observed], y[observed], 1)
    residual = np.var(y[observed] - slope * x[observed])
    model = GaussianMixtureClassifier(1).fit(np.column_stack([x, y]), np.zeros(400))
    (mean,), (covariance,) = model.mixtures[0].means, model.mixtures[0].covariances
    assert mean == pytest.approx([x.mean(), intercept + slope * x.mean()], abs=1e-3)
    assert covariance[1] == pytest.approx(
        [slope * x.var(), residual + slope**2 * x.var()], abs=1e-3
    )


def test_duplicate_rows_single_row_class_and_all_missing_class_are_classified():
    rows = np.array([[1.0, 1]] * 6 + [[9, 9]] + [[5, np.nan], [5.5, np.nan]])
    labels = list("aaaaaabcc")
    assert GaussianMixtureClassifier(3).fit(rows, labels).predict(rows).tolist() == labels
