"""Fits one Gaussian mixture by EM, initialized by k-means, and selects its size by BIC."""

import numpy as np

from spamfilter.models.em import EMResult, run_em
from spamfilter.models.estimators import Gaussian, gaussian_mle
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.classifiers.gaussians import Mixture, Points, run_m_step

MAX_BIC_COMPONENTS = 8
SELECTION_TOLERANCE = 1e-3  # approximate fits are enough to compare models
_MAX_SIZES_WITHOUT_IMPROVEMENT = 2
_K_MEANS_ITERATIONS = 10


class MixtureFitter:
    """Fits the `rows` of one class. `pooled`, the estimate over all classes, scales distances."""

    def __init__(self, rows: FloatArray, pooled: Gaussian, floors: FloatArray, seed: int) -> None:
        estimate = gaussian_mle(rows)
        self._scales = np.sqrt(np.maximum(np.nan_to_num(pooled.variance), floors))
        # A class with no value in a column gets the pooled mean and variance.
        center = np.where(estimate.count, estimate.mean, np.nan_to_num(pooled.mean))
        self._floors = np.where(estimate.count, floors, self._scales**2)
        self._points = Points(rows, center)
        self._imputed_points = Points(np.where(np.isnan(rows), center, rows), center)
        self._seed = seed

    def initialize_mixture(self, size: int) -> Mixture:
        """Return a mixture with one component per k-means cluster, at most `size` of them."""
        standardized = self._imputed_points.transposed[1:] / self._scales[:, None]
        clusters = _run_k_means(standardized, size, np.random.default_rng(self._seed))
        return run_m_step(self._imputed_points, _encode_one_hot(clusters), [], self._floors)

    def fit(self, initial: Mixture, tolerance: float, max_iterations: int) -> EMResult[Mixture]:
        """Run EM from `initial` until the mean log-likelihood changes by at most `tolerance`."""

        def run_step(mixture: Mixture) -> tuple[Mixture, float]:
            log_likelihoods, responsibilities, imputations = mixture.run_e_step(self._points)
            updated = run_m_step(self._points, responsibilities, imputations, self._floors)
            return updated, float(log_likelihoods.mean())

        # Unlike a relative tolerance, an absolute one does not depend on the columns' units.
        return run_em(
            run_step,
            initial,
            tolerance=0,
            absolute_tolerance=tolerance,
            max_iterations=max_iterations,
        )

    def select_by_bic(self, max_iterations: int) -> Mixture:
        """Return the mixture with the lowest BIC, fitting each size for up to `max_iterations`."""
        row_count, min_rows = self._points.augmented.shape  # min_rows is 1 + dimensions
        parameters_per_component = min_rows * (min_rows + 1) // 2  # weight, mean and covariance
        mixtures, bics = [], []
        for size in range(1, min(MAX_BIC_COMPONENTS, max(1, row_count // min_rows)) + 1):
            result = self.fit(self.initialize_mixture(size), SELECTION_TOLERANCE, max_iterations)
            # A component whose rows cannot span the space has a meaningless likelihood.
            is_degenerate = size > 1 and result.state.weights.min() * row_count < min_rows
            penalty = (len(result.state.weights) * parameters_per_component - 1) * np.log(row_count)
            bic = penalty - 2 * row_count * result.objectives[-1]
            mixtures.append(result.state)
            bics.append(np.inf if is_degenerate else bic)
            if size - 1 - np.argmin(bics) >= _MAX_SIZES_WITHOUT_IMPROVEMENT:
                break
        return mixtures[np.argmin(bics)]


def _run_k_means(values: FloatArray, size: int, rng: np.random.Generator) -> IndexArray:
    """Cluster (dimensions, rows) `values` by greedy k-means++ seeding and Lloyd's algorithm."""
    # scipy's kmeans2 has no greedy seeding, and importing it takes longer than a typical fit.
    row_count = values.shape[1]
    norms = np.einsum("dn,dn->n", values, values)

    def compute_distances(centers: FloatArray) -> FloatArray:
        squares = norms - 2 * centers @ values + (centers**2).sum(axis=1, keepdims=True)
        return np.asarray(np.maximum(squares, 0))

    seeds = [rng.integers(row_count)]
    nearest = compute_distances(values.T[seeds])[0]
    while len(seeds) < size and (total := nearest.sum()) > 1e-9:
        candidates = nearest.cumsum().searchsorted(rng.random(4) * total).clip(max=row_count - 1)
        distances = np.minimum(nearest, compute_distances(values.T[candidates]))
        best = distances.sum(axis=1).argmin()
        seeds.append(candidates[best])
        nearest = distances[best]

    clusters: IndexArray = compute_distances(values.T[seeds]).argmin(axis=0)
    for _ in range(_K_MEANS_ITERATIONS):
        one_hot = _encode_one_hot(clusters)
        centers = one_hot @ values.T / one_hot.sum(axis=1, keepdims=True)
        previous, clusters = clusters, compute_distances(centers).argmin(axis=0)
        if (previous == clusters).all():
            break
    return clusters


def _encode_one_hot(clusters: IndexArray) -> FloatArray:
    return np.asarray(np.flatnonzero(np.bincount(clusters))[:, None] == clusters, float)
