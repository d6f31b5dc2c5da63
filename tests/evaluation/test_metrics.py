import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from spamfilter.evaluation import measurement, metrics
from spamfilter.evaluation.roc import compute_roc_curve, compute_roc_error


def make_predictions(class_count, size=400, seed=0, separation=1.5):
    rng = np.random.default_rng(seed)
    true_labels = rng.integers(class_count, size=size)
    odds = np.exp(
        rng.normal(size=(size, class_count)) + separation * np.eye(class_count)[true_labels]
    )
    return true_labels, odds / odds.sum(axis=1, keepdims=True)


def make_binary_scores(scores):
    return np.column_stack([np.negative(scores), scores]).astype(float)


@pytest.mark.parametrize("class_count", [2, 5])
def test_counts_and_class_scores_match_scikit_learn(class_count):
    true_labels, probabilities = make_predictions(class_count)
    predicted = probabilities.argmax(axis=1)
    confusion = metrics.compute_confusion_matrix(true_labels, predicted, class_count)
    assert confusion.tolist() == reference.confusion_matrix(true_labels, predicted).tolist()
    assert metrics.compute_accuracy(confusion) == reference.accuracy_score(true_labels, predicted)
    expected = np.transpose(
        reference.precision_recall_fscore_support(true_labels, predicted, average=None)
    )
    assert np.array(metrics.compute_class_scores(confusion)) == pytest.approx(expected)


def test_a_score_with_a_zero_denominator_is_none():
    never_predicted, _, absent = metrics.compute_class_scores(
        np.array([[0, 2, 0], [0, 3, 0], [0, 0, 0]])
    )
    assert never_predicted == (None, 0, 0, 2)
    assert absent == (None, None, None, 0)


def test_calibration_bins_match_scikit_learn():
    true_labels, probabilities = make_predictions(2)
    predicted, observed, _ = zip(
        *metrics.compute_calibration_bins(true_labels, probabilities, 1), strict=True
    )
    expected = calibration_curve(true_labels, probabilities[:, 1], n_bins=10, strategy="uniform")
    assert np.array([observed, predicted]) == pytest.approx(np.array(expected))


def test_calibration_error_weighs_each_bin_by_its_size():
    # Three predictions of 1, of which two are correct, and a correct one of 0.5.
    probabilities = np.array([[1, 0, 0], [1, 0, 0], [0, 0, 1], [0.2, 0.5, 0.3]])
    bins = metrics.compute_calibration_bins(np.array([0, 1, 2, 1]), probabilities, None)
    assert metrics.compute_calibration_error(bins) == pytest.approx((3 * 1 / 3 + 0.5) / 4)


def test_roc_error_counts_ties_as_scikit_learn_does():
    true_labels, probabilities = make_predictions(2)
    tied = probabilities.round(1)
    expected = 100 - 100 * reference.roc_auc_score(true_labels, tied[:, 1])
    assert compute_roc_error(true_labels, tied, 1).value == pytest.approx(expected)


def test_roc_error_of_many_classes_is_the_mean_of_each_against_the_rest():
    true_labels, probabilities = make_predictions(5)
    expected = 100 - 100 * reference.roc_auc_score(true_labels, probabilities, multi_class="ovr")
    assert compute_roc_error(true_labels, probabilities).value == pytest.approx(expected)


def test_the_interval_is_delongs_on_the_logit_scale():
    # One pair of four is wrong. Each class's placements are 0 and 1/2,
    # so the variance is 2 * (1/8) / 2.
    estimate = compute_roc_error(np.array([0, 1, 0, 1]), make_binary_scores([1, 2, 3, 4]), 1)
    factor = np.exp(1.959964 * (1 / 8) ** 0.5 / (1 / 4 * 3 / 4))
    assert estimate == pytest.approx((25, 100 / (1 + 3 * factor), 100 / (1 + 3 / factor)))


@pytest.mark.parametrize("class_count", [2, 4])
def test_the_interval_has_about_95_percent_coverage(class_count):
    actual = compute_roc_error(*make_predictions(class_count, size=200_000, seed=1000)).value
    estimates = [
        compute_roc_error(*make_predictions(class_count, seed=seed)) for seed in range(400)
    ]
    assert 0.92 < np.mean([low < actual < high for _, low, high in estimates]) < 0.98


def test_a_perfect_ranking_has_a_wider_interval_with_fewer_documents():
    small, large = (
        compute_roc_error(np.repeat([0, 1], n), make_binary_scores(range(2 * n)), 1)
        for n in (5, 500)
    )
    assert small.value == large.value == large.low == 0
    assert 0 < large.high < 1 < 50 < small.high


def test_one_class_has_no_roc():
    true_labels, scores = np.array([1, 1]), make_binary_scores([1, 2])
    assert compute_roc_error(true_labels, scores, 1) is None
    assert compute_roc_curve(true_labels, scores, np.array([0.1]), 1) is None


def test_the_area_under_the_curve_is_scikit_learns():
    true_labels, probabilities = make_predictions(2)
    tied, rates = probabilities.round(1), np.linspace(0, 1, 20_001)
    area = np.trapezoid(compute_roc_curve(true_labels, tied, rates, 1), rates)
    assert area == pytest.approx(reference.roc_auc_score(true_labels, tied[:, 1]), abs=1e-4)


def test_unsure_is_not_counted_as_wrong_and_mistakes_are_sorted_by_confidence():
    odds = make_binary_scores([9, 7, 1, -20, 3, -3])
    true_labels, verdicts = np.array([0, 0, 0, 1, 1, 0]), np.array([1, 1, -1, 0, 1, 0])
    predictions = measurement.Predictions(
        true_labels, odds.argmax(axis=1), verdicts, 1 / (1 + np.exp(-odds)), odds
    )
    counts = measurement.compute_model_metrics("any", ("ham", "spam"), predictions, [], []).verdicts
    assert (counts.good_called_spam, counts.spam_called_good, counts.unsure) == (2, 1, 1)
    assert measurement.find_worst_mistakes(predictions, 3) == [3, 0, 1]
