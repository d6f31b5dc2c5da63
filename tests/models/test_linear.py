import numpy as np
import pytest
from scipy.sparse import csr_array

from spamfilter.models.linear import LinearModel

TERM_COUNT, CLASS_COUNT = 200, 12


def build_models(frequent_count, weight_scale):
    """Return the same random model from sparse blocks and from dense ones."""
    rng = np.random.default_rng(0)
    densities = np.where(np.arange(TERM_COUNT) < frequent_count, 0.9, 0.05)[:, None]
    shape = (2, TERM_COUNT, CLASS_COUNT)
    weights = weight_scale * rng.normal(size=shape) * (rng.random(shape) < densities)
    columns = [1 + rng.random(TERM_COUNT), rng.integers(2, size=TERM_COUNT).astype(float)]
    bias = rng.normal(size=CLASS_COUNT)
    sparse = LinearModel.from_blocks([*map(csr_array, weights), *columns], bias)
    return sparse, LinearModel.from_blocks([*weights, *columns], bias)


@pytest.mark.parametrize("frequent_count", [0, 30, TERM_COUNT])
@pytest.mark.parametrize("weight_scale", [1, 1e6])
def test_a_model_of_sparse_blocks_scores_like_the_dense_one(frequent_count, weight_scale):
    sparse, dense = build_models(frequent_count, weight_scale)
    term_ids = np.append(np.random.default_rng(1).integers(TERM_COUNT, size=59), TERM_COUNT)
    edges = np.array([[0, 5, 5, 20], [20, 20, 20, 20], [20, 50, 50, 60]])
    tolerance, bias = 0.01 * weight_scale, np.arange(CLASS_COUNT)
    assert len(sparse.table) - 1 == pytest.approx(frequent_count, abs=2)
    assert sparse.densify().table == pytest.approx(dense.table, abs=tolerance)
    for model, expected in [(sparse, dense), (sparse.rescale(0.5, bias), dense.rescale(0.5, bias))]:
        logits, common_counts = model.compute_logits(term_ids, None, edges)
        expected_logits, expected_counts = expected.compute_logits(term_ids, None, edges)
        assert logits == pytest.approx(expected_logits, abs=tolerance)
        assert np.array_equal(common_counts, expected_counts)
        evidence = model.compute_term_evidence(term_ids[:20], None, edges[:1])
        assert evidence.sum(axis=0) + model.prior == pytest.approx(logits[0], abs=tolerance / 100)


def test_documents_without_terms_get_the_prior():
    for model in build_models(30, 1):
        logits, _ = model.compute_logits(np.zeros(0, np.int32), None, np.zeros((2, 4), np.intp))
        assert np.array_equal(logits, [model.prior] * 2)
