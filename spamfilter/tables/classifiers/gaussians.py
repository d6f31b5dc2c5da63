"""A Gaussian mixture with full covariances, and the E-step and M-step that fit it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.classifiers.base import factor_out_maximum

_LOG_2PI = np.log(2 * np.pi)
_MAX_BLOCK_CELLS = 2**20
_BAND_HEIGHT = 16
_MIN_RESPONSIBILITY = 1e-15


class Block(NamedTuple):
    """Rows with the same number of missing values, whose linear algebra runs as one batch."""

    rows: IndexArray
    missing: IndexArray  # (rows, missing values): the missing dimensions of each row
    values: FloatArray  # (dimensions, rows)


class Points:
    """Numeric `rows`, relative to a nearby `center` so that their squares keep their precision."""

    def __init__(self, rows: FloatArray, center: FloatArray) -> None:
        self.center = center
        # (rows, 1 + dimensions). The leading 1 lets one product handle means and covariances.
        self.augmented = np.column_stack([np.ones(len(rows)), rows - center])
        is_missing = np.isnan(rows)
        missing_counts = is_missing.sum(axis=1)
        self.blocks = []
        for count in np.unique(missing_counts[missing_counts > 0]):
            indices = np.flatnonzero(missing_counts == count)
            block_count = 1 + len(indices) * count * rows.shape[1] // _MAX_BLOCK_CELLS
            for block_rows in np.array_split(indices, block_count):
                missing = is_missing[block_rows].nonzero()[1].reshape(-1, count)
                self.blocks.append(Block(block_rows, missing, self.augmented[block_rows, 1:].T))
        self.augmented[missing_counts > 0] = 0  # these rows are handled by the blocks
        self.transposed = np.ascontiguousarray(self.augmented.T)


class Imputation(NamedTuple):
    """Each component's distribution of a block's missing values, given the observed ones."""

    values: FloatArray  # (components, dimensions, rows), with each missing value at its mean
    covariances: FloatArray  # (components, rows, missing values, missing values)


@dataclass(frozen=True)
class Mixture:  # the field names are keys in saved models
    weights: FloatArray  # (components,)
    means: FloatArray  # (components, dimensions)
    covariances: FloatArray  # (components, dimensions, dimensions)

    @cached_property
    def whiteners(self) -> FloatArray:
        """The inverse Cholesky factors of the covariances, which standardize the components."""
        # Inverting in standard units keeps a large column's rounding error out of a small one.
        scales = np.sqrt(self.covariances.diagonal(axis1=1, axis2=2))[:, None, :]
        return np.asarray(np.linalg.inv(np.linalg.cholesky(self.covariances) / scales.mT) / scales)

    def run_e_step(self, points: Points) -> tuple[FloatArray, FloatArray, list[Imputation]]:
        """Return the log-likelihoods of `points`, the responsibilities and each block's imputation.

        A row's likelihood is that of its observed values. Responsibilities are (components, rows).
        """
        means = (self.means - points.center)[:, :, None]
        scores = self._compute_distances(points.transposed, means)
        imputations = [self._impute_block(block, means) for block in points.blocks]
        for block, (values, covariances) in zip(points.blocks, imputations, strict=True):
            # p(observed) = p(observed, missing) / p(missing | observed), at the latter's mode.
            volume = block.missing.shape[1] * _LOG_2PI + np.linalg.slogdet(covariances)[1]
            scores[:, block.rows] = _sum_squares(self.whiteners @ (values - means)) - volume
        scores *= -0.5
        log_scales = np.log(self.whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)
        scores += (np.log(self.weights) + log_scales - means.shape[1] * _LOG_2PI / 2)[:, None]
        maximum = factor_out_maximum(scores, axis=0)
        total = scores.sum(axis=0)
        scores /= total
        return maximum + np.log(total), scores, imputations

    def _compute_distances(self, values: FloatArray, means: FloatArray) -> FloatArray:
        """Return the squared Mahalanobis distances of augmented `values`, as (components, rows)."""
        affine = np.concatenate([-self.whiteners @ means, self.whiteners], axis=2)
        distances = np.zeros((len(means), values.shape[1]))
        # The whiteners are triangular, so multiplying them in bands skips most of their zeros.
        for start in range(0, means.shape[1], _BAND_HEIGHT):
            band = affine[:, start : start + _BAND_HEIGHT, : start + _BAND_HEIGHT + 1]
            whitened = band.reshape(-1, band.shape[2]) @ values[: band.shape[2]]
            distances += _sum_squares(whitened.reshape(*band.shape[:2], -1))
        return distances

    def _impute_block(self, block: Block, means: FloatArray) -> Imputation:
        precisions = self.whiteners.mT @ self.whiteners
        missing, rows = block.missing, np.arange(len(block.rows))[:, None]
        deviations = np.nan_to_num(block.values - means)
        gradients = (precisions @ deviations)[:, missing, rows]
        covariances = np.linalg.inv(precisions[:, missing[:, :, None], missing[:, None, :]])
        deviations[:, missing, rows] = -(covariances @ gradients[..., None])[..., 0]
        return Imputation(deviations + means, covariances)


def run_m_step(
    points: Points, responsibilities: FloatArray, imputations: list[Imputation], floors: FloatArray
) -> Mixture:
    """Return the most likely mixture for an E-step's results, with variances above `floors`."""
    moments = np.array([_sum_moments(points.augmented, weights) for weights in responsibilities])
    for block, (values, covariances) in zip(points.blocks, imputations, strict=True):
        weights = responsibilities[:, block.rows]
        augmented = np.insert(values, 0, 1, axis=1)
        moments += augmented * weights[:, None, :] @ augmented.mT
        cells: Any = slice(None), block.missing[:, :, None] + 1, block.missing[:, None, :] + 1
        np.add.at(moments, cells, covariances * weights[:, :, None, None])
    totals = np.maximum(moments[:, 0, 0], 1e-12)  # a component may have lost all its rows
    moments /= totals[:, None, None]
    means = moments[:, 1:, :1]
    covariances = _clip_covariances(moments[:, 1:, 1:] - means * means.mT, floors)
    return Mixture(totals / totals.sum(), means[..., 0] + points.center, covariances)


def _sum_moments(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return Σ weight · row · rowᵀ, skipping negligible `weights`: most, in high dimensions."""
    indices = np.flatnonzero(weights > _MIN_RESPONSIBILITY)
    weighted = rows.take(indices, axis=0)
    weighted *= np.sqrt(weights[indices])[:, None]
    return np.asarray(weighted.T @ weighted)


def _sum_squares(vectors: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("kdn,kdn->kn", vectors, vectors))


def _clip_covariances(covariances: FloatArray, floors: FloatArray) -> FloatArray:
    """Return the most likely covariances that are at least diag(`floors`) in every direction."""
    units = np.sqrt(floors)[:, None] * np.sqrt(floors)
    variances, axes = np.linalg.eigh(covariances / units)
    deficits = np.maximum(1 - variances, 0)[:, None, :]
    return np.asarray(covariances + (axes * deficits) @ axes.mT * units)
