"""A discrete Bayesian network whose variables and states are identified by name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spamfilter.models.probability import FloatArray
from spamfilter.networks.errors import (
    NetworkError,
    ProbabilityTableError,
    TooLargeError,
    find_index,
)
from spamfilter.networks.indexed_network import Evidence, IndexedNetwork
from spamfilter.networks.inference import buckets, elimination, gibbs
from spamfilter.networks.inference.d_separation import Separation, check_d_separation
from spamfilter.networks.inference.sampling import sample_forward
from spamfilter.networks.observations import Observations
from spamfilter.text import quote_value, quote_values

MAX_JOINT_STATES = 1024
_CELLS_PER_BATCH = 2**20
_ROW_SUM_TOLERANCE = 1.001e-3  # allows for probabilities that were rounded for printing


@dataclass(frozen=True, eq=False)
class Variable:
    """`table[i][j]` is the distribution over `states` when the `parents` are in states i and j."""

    name: str
    states: Sequence[str]
    table: ArrayLike
    parents: Sequence[str] = ()


@dataclass(frozen=True)
class SampledPosterior:
    probabilities: dict[Any, float]
    convergence: gibbs.Convergence


class BayesianNetwork:
    """A network of `variables`, whose graph must be acyclic and whose tables must be valid."""

    def __init__(self, variables: Iterable[Variable]) -> None:
        self.variables = tuple(variables)
        self.names = tuple(variable.name for variable in self.variables)
        _validate_names(self.names, "The network", "variable")
        self.states = {variable.name: tuple(variable.states) for variable in self.variables}
        self.edges = [(parent, child.name) for child in self.variables for parent in child.parents]
        self._indices = {name: index for index, name in enumerate(self.names)}
        for variable in self.variables:
            _validate_names(variable.states, quote_value(variable.name), "state")
            if variable.parents:
                _validate_names(variable.parents, quote_value(variable.name), "parent")
        parents = [tuple(map(self._get_index, variable.parents)) for variable in self.variables]
        tables = list(map(self._validate_table, self.variables))
        self.indexed = IndexedNetwork(self.names, parents, tables)

    def get_table(self, name: str) -> FloatArray:
        """Return P(`name` | parents), with an axis for each parent and a last one for `name`."""
        return self.indexed.tables[self._get_index(name)]

    def query(
        self,
        name: str | Sequence[str],
        evidence: Mapping[str, str] | None = None,
        *,
        max_megabytes: float = buckets.MAX_MEGABYTES,
    ) -> dict[Any, float]:
        """Return P(`name` | `evidence`) exactly, by variable elimination within `max_megabytes`.

        For a list of names, the result is their joint distribution, with tuples of states as keys.
        """
        (targets, keys), observed = self._encode_query(name), self._encode_evidence(evidence)
        posterior = elimination.compute_joint(self.indexed, targets, observed, max_megabytes)
        return dict(zip(keys, posterior.tolist(), strict=True))

    def gibbs(
        self,
        name: str | Sequence[str],
        evidence: Mapping[str, str] | None = None,
        *,
        tolerance: float = gibbs.TOLERANCE,
        max_samples: int = gibbs.MAX_SAMPLES,
        seed: int = 0,
    ) -> SampledPosterior:
        """Estimate the result of `query` to within `tolerance`, in up to `max_samples` samples."""
        (targets, keys), observed = self._encode_query(name), self._encode_evidence(evidence)
        posterior, convergence = gibbs.estimate_posterior(
            self.indexed, targets, observed, tolerance, max_samples, np.random.default_rng(seed)
        )
        return SampledPosterior(dict(zip(keys, posterior, strict=True)), convergence)

    def sample(self, rows: int, seed: int | np.random.Generator | None = None) -> Observations:
        """Return `rows` independent draws from the joint distribution, determined by `seed`."""
        codes = sample_forward(self.indexed, rows, np.random.default_rng(seed))
        return Observations(self.names, tuple(self.states.values()), codes)

    def sample_batches(self, rows: int, seed: int | None = None) -> Iterator[Observations]:
        """Yield `rows` draws in batches, so that memory use is bounded."""
        rng, size = np.random.default_rng(seed), max(1, _CELLS_PER_BATCH // len(self.names))
        return (self.sample(min(size, rows - start), rng) for start in range(0, rows, size))

    def d_separation(self, first: str, second: str, observed: Iterable[str] = ()) -> Separation:
        """Return whether the variables `observed` d-separate `first` from `second`, and why."""
        index = self._get_index
        indices = set(map(index, [observed] if isinstance(observed, str) else observed))
        return check_d_separation(self.indexed, index(first), index(second), indices)

    def parse_evidence(self, assignments: Iterable[str]) -> dict[str, str]:
        """Parse `assignments` such as `age=>=65`, splitting at the first `=` after a valid name."""
        evidence: dict[str, str] = {}
        for text in assignments:
            if not (offsets := [i for i, character in enumerate(text) if character == "="]):
                raise NetworkError(f"Evidence must be NAME=STATE; got {quote_value(text)}.")
            offset = next((i for i in offsets if text[:i].strip() in self.states), offsets[0])
            name, state = text[:offset].strip(), text[offset + 1 :].strip()
            if evidence.setdefault(name, state) != state:
                states = quote_values([evidence[name], state])
                raise NetworkError(f"{quote_value(name)} is given as {states}.")
        return evidence

    def _get_index(self, name: str) -> int:
        return self._indices[name] if name in self._indices else find_index(name, self.names)

    def _encode_query(self, names: str | Sequence[str]) -> tuple[list[int], Iterable[Any]]:
        """Return the indices of the variables `names`, and the keys of their distribution."""
        if isinstance(names, str):
            return [self._get_index(names)], self.states[names]
        _validate_names(names, "The query", "variable")
        targets = list(map(self._get_index, names))
        size = prod(self.indexed.sizes[target] for target in targets)
        if len(targets) > 1 and size > MAX_JOINT_STATES:
            raise TooLargeError(
                f"{quote_values(names)} have {size:,} joint states; the limit is"
                f" {MAX_JOINT_STATES:,}. Query fewer variables."
            )
        return targets, product(*(self.states[name] for name in names))

    def _encode_evidence(self, evidence: Mapping[str, str] | None) -> Evidence:
        encoded = {}
        for name, state in (evidence or {}).items():
            variable, noun = self._get_index(name), f"state of {quote_value(name)}"
            encoded[variable] = find_index(state, self.states[name], noun)
        return encoded

    def _validate_table(self, variable: Variable) -> FloatArray:
        axes = [self.states[name] for name in (*variable.parents, variable.name)]
        shape, subject = tuple(map(len, axes)), f"The table of {quote_value(variable.name)}"
        try:
            table = np.array(variable.table, float)
        except TypeError, ValueError:
            table = np.empty(0)
        if table.shape != shape:
            raise ProbabilityTableError(f"{subject} must be numbers in the shape {shape}.")
        with np.errstate(all="ignore"):
            sums, is_negative = table.sum(axis=-1), (table < 0).any(axis=-1)
        if (is_invalid := ~(abs(sums - 1) <= _ROW_SUM_TOLERANCE) | is_negative).any():
            row = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
            states = [axis[state] for axis, state in zip(axes, row, strict=False)]
            location = f" in the row ({quote_values(states)})" if states else ""
            problem = f"does not sum to 1 but to {sums[row]:.6g}"
            if is_negative[row]:
                problem = "has a negative probability"
            raise ProbabilityTableError(f"{subject} {problem}{location}.")
        table.flags.writeable = False
        return table


def _validate_names(names: Sequence[str], subject: str, noun: str) -> None:
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise NetworkError(f"{subject} needs a list of strings to name its {noun}s.")
    if not len(names):
        raise NetworkError(f"{subject} has no {noun}s.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise NetworkError(f"{subject} has the {noun} {quote_value(name)} twice.")
