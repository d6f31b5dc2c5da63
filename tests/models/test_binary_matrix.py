import numpy as np
import pytest
from scipy.sparse import csr_array

from spamfilter.models.binary_matrix import BinaryMatrix


def convert_to_dense(matrix):
    return matrix.multiply(np.eye(matrix.column_count))


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (1, 1), (40, 30)])
@pytest.mark.parametrize("density", [0, 0.05, 0.5])
@pytest.mark.parametrize("block_entries", [3, 10**6])
def test_every_operation_agrees_with_a_dense_matrix(shape, density, block_entries, monkeypatch):
    monkeypatch.setattr("spamfilter.models.binary_matrix._BLOCK_ENTRIES", block_entries)
    rng = np.random.default_rng(0)
    dense = (rng.random(shape) < density).astype(float)
    sparse = csr_array(dense)
    matrix = BinaryMatrix(sparse.indices, sparse.indptr, shape[1])
    rows, columns = rng.permutation(shape[0])[::2], np.flatnonzero(rng.random(shape[1]) < 0.5)
    factors, weights = rng.normal(size=(shape[1], 3)), rng.random((shape[0], 1))
    labels = rng.integers(3, size=shape[0])

    assert np.array_equal(convert_to_dense(matrix), dense)
    assert np.array_equal(convert_to_dense(matrix.take_rows(rows)), dense[rows])
    assert np.array_equal(convert_to_dense(matrix.take_columns(columns)), dense[:, columns])
    assert np.array_equal(convert_to_dense(matrix.transpose()), dense.T)
    assert np.array_equal(matrix.count_by_class(labels, 3), np.eye(3)[labels].T @ dense)
    gram_product = dense.T @ (weights * (dense @ factors))
    assert matrix.multiply_gram(weights, factors) == pytest.approx(gram_product, abs=1e-4)
    own_class_sums = matrix.separate_classes(labels, 3).multiply(factors.T.ravel())
    expected_sums = (dense @ factors)[np.arange(shape[0]), labels]
    assert own_class_sums == pytest.approx(expected_sums, abs=1e-4)
