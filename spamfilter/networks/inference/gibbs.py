"""Approximate queries by Gibbs sampling, with many chains stored in one array.

The chains of a group share one initial state, so agreement between groups shows that initial
states no longer matter. This is nested R-hat for many short chains, measured in probability.
"""

from contextlib import suppress
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.random import Generator

from spamfilter.models.probability import FloatArray
from spamfilter.networks.errors import ConvergenceError, NetworkError, TooLargeError
from spamfilter.networks.indexed_network import Codes, Evidence, IndexedNetwork, encode_joint_states
from spamfilter.networks.inference.elimination import compute_posterior, select_relevant_factors
from spamfilter.networks.inference.gibbs_blocks import choose_blocks, find_coupled_factors
from spamfilter.networks.inference.sampling import sample_forward
from spamfilter.text import quote_values

TOLERANCE = 0.01
MAX_SAMPLES = 20_000_000
_GROUP_COUNT = 32
_CHAINS_PER_GROUP = 64
_CHAIN_COUNT = _GROUP_COUNT * _CHAINS_PER_GROUP
_BURN_IN_SWEEPS = 16
_FIRST_ROUND_SWEEPS = 32
MIN_SAMPLES = _CHAIN_COUNT * (_BURN_IN_SWEEPS + _FIRST_ROUND_SWEEPS)
_INITIAL_CANDIDATES = 2048
_MAX_INITIALIZATION_ATTEMPTS = 50


@dataclass(frozen=True)
class Convergence:
    samples: int  # used in the estimate
    discarded: int  # the burn-in samples
    disagreement: float  # the largest difference between a group's estimate and the mean
    standard_error: float  # the maximum over the states

    def __str__(self) -> str:
        return (
            f"Converged on {self.samples:,} samples, after {self.discarded:,} of burn-in: "
            f"{_GROUP_COUNT} starts agree within {self.disagreement:.2g}, "
            f"and the standard error is {self.standard_error:.2g}."
        )


def estimate_posterior(
    network: IndexedNetwork,
    targets: list[int],
    evidence: Evidence,
    tolerance: float,
    max_samples: int,
    rng: Generator,
) -> tuple[list[float], Convergence]:
    """Estimate P(`targets` | `evidence`) in doubling rounds; all but the last two are burn-in."""
    if max_samples < MIN_SAMPLES:
        raise NetworkError(f"max_samples must be at least {MIN_SAMPLES:,}; got {max_samples:,}.")
    initial_states = _sample_initial_states(network, targets[0], evidence, rng)
    chains = np.repeat(initial_states, _CHAINS_PER_GROUP, axis=1).astype(np.float32)
    free_targets = [t for t in targets if t not in evidence and network.sizes[t] > 1]
    relevant = (f for t in free_targets for f in select_relevant_factors(network, t, evidence))
    factors = list({factor.variable: factor for factor in relevant}.values())
    blocks, shape = choose_blocks(factors, network.sizes), [network.sizes[t] for t in targets]
    state_count = prod(shape)
    offsets = np.repeat(np.arange(_GROUP_COUNT) * state_count, _CHAINS_PER_GROUP)

    def run_sweeps(count: int) -> FloatArray:
        """Return (groups, states): how often the targets were in each joint state."""
        visits = np.zeros(_GROUP_COUNT * state_count)
        for _ in range(count):
            for block in blocks:
                block.resample(chains, rng)
            states = np.ravel_multi_index(tuple(chains[targets].astype(np.intp)), shape)
            visits += np.bincount(offsets + states, minlength=len(visits))
        return visits.reshape(_GROUP_COUNT, state_count)

    previous = np.zeros_like(run_sweeps(_BURN_IN_SWEEPS))
    completed, sweeps = _BURN_IN_SWEEPS, _FIRST_ROUND_SWEEPS
    while sweeps:
        visits = previous + (latest := run_sweeps(sweeps))
        completed += sweeps
        estimates = visits / visits.sum(axis=1, keepdims=True)
        mean = estimates.mean(axis=0)
        if (disagreement := float(abs(estimates - mean).max())) <= tolerance:
            error = float(estimates.std(axis=0, ddof=1).max() / np.sqrt(_GROUP_COUNT))
            discarded = completed * _CHAIN_COUNT - int(visits.sum())
            return mean.tolist(), Convergence(int(visits.sum()), discarded, disagreement, error)
        remaining = max_samples // _CHAIN_COUNT - completed
        previous, sweeps = (latest, 2 * sweeps) if 2 * sweeps <= remaining else (visits, remaining)
    names = quote_values([network.names[f.variable] for f in find_coupled_factors(factors)])
    cause = f" The tables of {names} are nearly deterministic, which can trap a chain."
    raise ConvergenceError(
        f"Gibbs sampling did not converge: after {completed * _CHAIN_COUNT:,} samples, chains from "
        f"different starts still differ by {disagreement:.3g}.{cause if names else ''} "
        "Use variable elimination, or allow more samples."
    )


def _sample_initial_states(
    network: IndexedNetwork, target: int, evidence: Evidence, rng: Generator
) -> Codes:
    """Return (variables, groups) states that fit `evidence`, by likelihood weighting.

    About half come from tables that are uniform over the possible states. Those reach modes of
    low prior probability, which exposes a sampler that cannot leave a mode.
    """
    uniform = network.replace_tables([np.sign(table) for table in network.tables])
    selected = []
    for _ in range(_MAX_INITIALIZATION_ATTEMPTS):
        for source in (network, uniform):
            codes = sample_forward(source, _INITIAL_CANDIDATES, rng, evidence)
            keys = rng.gumbel(size=_INITIAL_CANDIDATES)  # the top k sample without replacement
            for variable in evidence:
                indices = encode_joint_states(codes, source.families[variable], source.sizes)
                keys += source.log_tables[variable].take(indices)
            top = np.argsort(-keys)[: _GROUP_COUNT // 2]
            selected.append(codes[:, top[np.isfinite(keys[top])]])
        if (states := np.hstack(selected)).shape[1] >= _GROUP_COUNT:
            return states[:, :_GROUP_COUNT]
    with suppress(TooLargeError):
        compute_posterior(network, target, evidence)  # raises if the evidence is impossible
    raise ConvergenceError("Gibbs sampling cannot start: the evidence is impossible or very rare.")
