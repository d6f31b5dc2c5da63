import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import LinearSVC

from spamfilter.models.binary_matrix import BinaryMatrix
from spamfilter.models.fused import ViewLayout, fit_fused
from spamfilter.models.linear import LinearModel
from spamfilter.models.log_ratios import ClassCounts, compute_log_ratios
from spamfilter.models.logistic import fit_calibration, fit_logistic
from spamfilter.models.probability import log_softmax
from spamfilter.models.svm import Documents, fit_svm


def make_corpus(class_count, signal, document_count=600):
    rng = np.random.default_rng(1)
    labels = rng.integers(class_count, size=document_count)
    rates = 0.05 + signal * (rng.random((class_count, 400)) < 0.1)
    return csr_array((rng.random((document_count, 400)) < rates[labels]).astype(np.float32)), labels


def get_pattern(matrix):
    return BinaryMatrix(matrix.indices, matrix.indptr, matrix.shape[1])


def fit_single_view(matrix, labels, jobs=1):
    term_views, sizes = np.zeros(matrix.shape[1], int), np.diff(matrix.indptr)[:, None]
    views, folds = (
        ViewLayout(term_views, matrix.indptr, sizes),
        np.arange(len(labels)).reshape(4, -1),
    )
    return fit_fused(get_pattern(matrix), views, labels, list(folds), jobs)


def test_the_svm_finds_liblinears_solution():
    matrix, labels = make_corpus(3, 0.1)
    scales = np.linspace(0.5, 2, 400, dtype=np.float32)
    documents = Documents.normalize(get_pattern(matrix), scales)
    svm = fit_svm(documents, 2 * np.eye(3)[labels].T - 1, 3.0, tolerance=1e-9)
    rows = normalize(matrix.toarray() * scales)
    expected = (
        LinearSVC(C=3, intercept_scaling=0.3, tol=1e-8).fit(rows, labels).decision_function(rows)
    )
    np.testing.assert_allclose(documents.compute_scores(svm), expected, atol=5e-3)


def test_the_svm_stops_near_the_optimum_though_each_class_is_rare():
    rng = np.random.default_rng(0)
    labels = rng.integers(20, size=4000)
    topical = 1000 * labels[:, None] * (rng.random((4000, 30)) < 0.5)
    words = (rng.zipf(1.1, topical.shape) + topical) % 20_000
    matrix = csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform(words), dtype="f")
    scales, targets = np.log(4400 / matrix.sum(axis=0)), 2 * np.eye(20)[labels] - 1
    rows = normalize(csr_array(matrix * scales))

    def compute_objective(weights, intercept):
        losses = np.maximum(1 - targets * (rows @ weights + intercept), 0) ** 2
        return (np.sum(weights**2) + np.sum((intercept / 0.3) ** 2)) / 2 + 3 * losses.sum()

    reference = LinearSVC(C=3, intercept_scaling=0.3).fit(rows, labels)
    documents = Documents.normalize(get_pattern(matrix), scales)
    weights, intercept, _ = fit_svm(documents, targets.T, 3.0, tolerance=0.01)
    objective = compute_objective(weights / scales[:, None], intercept)
    assert objective < 1.05 * compute_objective(reference.coef_.T, reference.intercept_)


def test_logistic_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 3))
    labels = (inputs @ [2, -1, 0] + rng.logistic(size=300) > 1).astype(int)
    scores = np.stack([np.zeros((3, 300)), inputs.T], axis=2)
    weights, bias = fit_logistic(scores, np.eye(2)[labels], penalty=2.0, bias_penalty=1e-3)
    expected = LogisticRegression(alpha=2, tol=1e-10).fit(inputs, labels)
    assert weights == pytest.approx(expected.coef_[0], abs=5e-3)
    assert bias[1] - bias[0] == pytest.approx(expected.intercept_[0], abs=5e-3)


def test_eight_separable_scores_per_class_calibrate_to_17_in_18():
    labels = np.repeat([0, 1], 8)
    scores = np.column_stack([np.zeros(16), 20.0 * labels - 10])
    slope, bias = fit_calibration(scores, np.eye(2)[labels])
    assert np.exp(log_softmax(slope * scores + bias))[-1, 1] == pytest.approx(17 / 18, abs=0.005)


def test_a_log_ratio_is_the_logit_of_robinsons_belief():
    # In 3 of 10 spam and 1 of 30 ham messages: p = 0.9 over n = 4, with a prior of strength 0.1.
    belief = (0.05 + 4 * 0.9) / (0.1 + 4)
    assert compute_log_ratios(*np.array([3.0, 1, 10, 30])) == pytest.approx(
        np.log(belief / (1 - belief))
    )


@pytest.mark.parametrize(("omit_class", "omit_rest"), [(0, 0), (0, 1)])
def test_sparse_weights_differ_from_all_log_ratios_by_a_constant_per_term(omit_class, omit_rest):
    rng = np.random.default_rng(0)
    table, sizes = rng.poisson(0.7, (6, 50)).astype(np.float32), rng.integers(10, 40, 6)
    counts = ClassCounts.from_table(table, sizes)
    weights = np.zeros_like(table)
    weights[counts.classes, counts.terms] = counts.compute_weights(omit_class, omit_rest)
    rest_counts, rest_sizes = table.sum(axis=0) - table, sizes.sum() - sizes[:, None]
    ratios = compute_log_ratios(
        table, (rest_counts - omit_rest).clip(0), sizes[:, None], rest_sizes - omit_rest
    )
    assert np.ptp(weights - ratios, axis=0).max() < 1e-4


@pytest.mark.parametrize(("class_count", "signal"), [(2, 0.04), (45, 0.17)])
def test_working_sets_give_the_predictions_of_a_fit_to_all_rows(class_count, signal, monkeypatch):
    matrix, labels = make_corpus(class_count, signal, 9000)
    test_matrix, test_labels = matrix[8000:], labels[8000:]

    def measure_accuracy():
        fit = fit_single_view(matrix[:8000], labels[:8000])
        model = LinearModel.from_blocks([*fit.blocks, np.zeros(400)], fit.bias)
        edges = np.column_stack([test_matrix.indptr[:-1], test_matrix.indptr[1:]])
        logits, _ = model.compute_logits(test_matrix.indices, None, edges)
        return np.mean(logits.argmax(axis=1) == test_labels)

    accuracy = measure_accuracy()
    monkeypatch.setattr("spamfilter.models.working_sets._MIN_ROWS", 10**6)
    assert 0.6 < accuracy == pytest.approx(measure_accuracy(), abs=0.015)


def test_a_matrix_that_is_too_large_to_copy_gives_the_same_fit(monkeypatch):
    matrix, labels = make_corpus(2, 0.05, 4000)
    expected = fit_single_view(matrix, labels)
    monkeypatch.setattr("spamfilter.models.fused._MAX_COPIED_ENTRIES", 0)
    monkeypatch.setattr("spamfilter.models.scaled_svm._COUNTED_ROWS", 300)
    fit = fit_single_view(matrix, labels)
    assert 0 < np.count_nonzero(fit.blocks[2]) < 400
    assert fit.held_out_scores == pytest.approx(expected.held_out_scores, abs=1e-3)


def test_the_fit_does_not_depend_on_the_number_of_threads(monkeypatch):
    monkeypatch.setattr("spamfilter.models.binary_matrix._BLOCK_ENTRIES", 20_000)
    matrix, labels = make_corpus(24, 0.1, 4000)
    serial, parallel = (fit_single_view(matrix, labels, jobs) for jobs in (1, 3))
    assert np.array_equal(serial.held_out_scores, parallel.held_out_scores)
    assert (serial.blocks[1] != parallel.blocks[1]).nnz == 0


@pytest.mark.parametrize("class_count", [2, 4, 24])
@pytest.mark.parametrize("signal", [0, 0.1])
def test_out_of_fold_confidence_matches_accuracy(class_count, signal):
    matrix, labels = make_corpus(class_count, signal, max(600, 150 * class_count))
    fused = fit_single_view(matrix, labels)
    probabilities = np.exp(log_softmax(fused.held_out_scores))
    accuracy = np.mean(probabilities.argmax(axis=1) == labels)
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
    # Pure noise must stay at chance: anything better would be a leak from the labels.
    assert accuracy > 1 / class_count + 0.25 if signal else accuracy < 1 / class_count + 0.06
