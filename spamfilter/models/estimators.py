"""Maximum-likelihood and Bayesian estimates of a proportion and of a Gaussian."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spamfilter.errors import SpamfilterError
from spamfilter.models.probability import FloatArray, IndexArray

MAX_COUNT = 10**12


class EstimateError(SpamfilterError, ValueError):
    """A count, a prior or a credible level is out of range."""


@dataclass(frozen=True)
class Beta:
    """The beta distribution with the positive shape parameters `alpha` and `beta`."""

    alpha: float = 1.0
    beta: float = 1.0

    def __post_init__(self) -> None:
        if not (self.alpha > 0 and self.beta > 0 and self.alpha + self.beta <= 4 * MAX_COUNT):
            raise EstimateError(f"alpha and beta must be above 0, up to {MAX_COUNT:,}; got {self}.")

    def __str__(self) -> str:
        return f"Beta({self.alpha:.12g}, {self.beta:.12g})"

    @property
    def mean(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    @property
    def mode(self) -> float | None:
        """The mode, or None if the density is uniform or bimodal."""
        if self.alpha > 1 and self.beta > 1:
            return (self.alpha - 1) / (self.alpha + self.beta - 2)
        if self.alpha == self.beta or max(self.alpha, self.beta) < 1:
            return None
        return float(self.alpha > self.beta)

    def interval(self, level: float) -> tuple[float, float]:
        """Return the equal-tailed interval with probability `level`, as scipy.stats does."""
        from scipy.special import betaincinv  # slow to load, and needed only here

        if not 0 < level < 1:
            raise EstimateError(f"level must be between 0 and 1, such as 0.95; got {level:g}.")
        low, high = betaincinv(self.alpha, self.beta, [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)


UNIFORM = Beta(1, 1)


@dataclass(frozen=True)
class Proportion:
    mle: float | None  # None if there are no trials
    map: float | None
    posterior: Beta
    level: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Gaussian:
    """Parameters for each column, or scalars for 1-D input. NaN for a column without values."""

    count: IndexArray
    mean: FloatArray
    variance: FloatArray


def estimate_proportion(
    successes: int, trials: int, prior: Beta = UNIFORM, level: float = 0.95
) -> Proportion:
    """Estimate the rate of `successes` in `trials` under `prior`, with an interval at `level`."""
    if not 0 <= successes <= trials:
        raise EstimateError(f"There cannot be {successes:,} successes in {trials:,} trials.")
    if trials > MAX_COUNT:
        raise EstimateError(f"trials must be at most {MAX_COUNT:,}; got {trials:,}.")
    posterior = Beta(prior.alpha + successes, prior.beta + (trials - successes))
    mle = successes / trials if trials else None
    return Proportion(mle, posterior.mode, posterior, level, posterior.interval(level))


def gaussian_mle(values: ArrayLike) -> Gaussian:
    """Return the mean and variance (divisor n) of each column of `values`, ignoring NaN."""
    numbers = np.asarray(values, dtype=float)
    total = np.einsum("i...->...", numbers)  # several times faster than `sum` on narrow rows
    count = np.full(np.shape(total), len(numbers))
    with np.errstate(invalid="ignore"):
        if np.isnan(total).any():
            count = count - np.isnan(numbers).sum(axis=0)
            mean = np.nansum(numbers, axis=0) / count
            deviations = np.nan_to_num(numbers - mean)
        else:
            mean = total / count
            deviations = numbers - mean
        return Gaussian(count, mean, np.einsum("i...,i...->...", deviations, deviations) / count)
