"""The update steps of a blocked Gibbs sampler.

In a deterministic or nearly deterministic table no variable can change alone, so a single-site
sampler does not mix. Such coupled variables form a block and are sampled jointly.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.networks.indexed_network import count_cells
from spamfilter.networks.inference.buckets import align_axes
from spamfilter.networks.inference.elimination import Factor
from spamfilter.networks.inference.sampling import Categorical

# (variables, chains). Integers stored as floats, so that computing table rows is one BLAS call.
type Chains = NDArray[np.float32]

_COUPLING_THRESHOLD = 3.0  # in nats: an odds ratio of about 400 between two binary variables
_MIN_LOG_PROBABILITY = -40.0
_MAX_BLOCK_STATES = 2**12
_MAX_TABLE_CELLS = 2**16
_MAX_SINGLE_FACTOR_CELLS = 2**19  # for a block with one factor, which cannot be partitioned


class Block:
    """Samples `variables` jointly given their Markov blanket, from a table built from `factors`.

    If that table would be too large, the first group of factors proposes and the others accept or
    reject: a Metropolis step, with the same stationary distribution.
    """

    def __init__(self, variables: list[int], factors: Sequence[Factor], sizes: Sequence[int]):
        shape = [sizes[variable] for variable in variables]
        self._states = np.indices(shape, np.float32).reshape(len(shape), -1)
        self._scope = _Scope(variables, sizes)
        groups = _partition_factors(variables, factors, sizes)
        tables = [_multiply_factors(variables, group, sizes) for group in groups]
        (self._blanket, logs), *self._acceptance_tables = tables
        self._proposal = Categorical(np.exp(logs - np.nan_to_num(logs.max(axis=1, keepdims=True))))

    def resample(self, chains: Chains, rng: np.random.Generator) -> None:
        proposed = self._proposal.sample(self._blanket.encode_states(chains), rng)
        if self._acceptance_tables:
            current = self._scope.encode_states(chains)
            margin = rng.standard_exponential(len(proposed))
            for blanket, logs in self._acceptance_tables:
                offsets = blanket.encode_states(chains) * logs.shape[1]
                margin += logs.take(offsets + proposed) - logs.take(offsets + current)
            proposed = np.where(margin > 0, proposed, current)
        chains[self._scope.variables] = self._states.take(proposed, axis=1)


class _Scope:
    def __init__(self, variables: list[int], sizes: Sequence[int]) -> None:
        self.variables = np.array(variables, np.intp)
        strides = [count_cells(variables[axis + 1 :], sizes) for axis in range(len(variables))]
        is_exact = count_cells(variables, sizes) <= 2**24
        self._strides: FloatArray = np.array(strides, np.float32 if is_exact else np.float64)

    def encode_states(self, chains: Chains) -> IndexArray:
        """Return (chains,): the index of each chain's joint state of the variables."""
        return np.asarray(self._strides @ chains[self.variables]).astype(np.intp)


def choose_blocks(factors: Sequence[Factor], sizes: Sequence[int]) -> list[Block]:
    """Return possibly overlapping blocks that cover `factors`: one per coupled one, if feasible."""
    by_variable: dict[int, list[Factor]] = {}
    for factor in factors:
        for variable in factor.scope:
            by_variable.setdefault(variable, []).append(factor)

    def get_factors(block: set[int]) -> list[Factor]:
        return list({id(f): f for v in sorted(block) for f in by_variable[v]}.values())

    def is_feasible(block: set[int]) -> bool:
        cells = max(count_cells(block.union(f.scope), sizes) for f in get_factors(block))
        return count_cells(block, sizes) <= _MAX_BLOCK_STATES and cells <= _MAX_SINGLE_FACTOR_CELLS

    def can_tabulate(block: set[int]) -> bool:
        cells = count_cells(_merge_scopes(get_factors(block)), sizes)
        return count_cells(block, sizes) <= _MAX_BLOCK_STATES and cells <= _MAX_TABLE_CELLS

    coupled = [set(factor.scope) for factor in find_coupled_factors(factors)]
    blocks: list[set[int]] = []
    for block in [*filter(is_feasible, coupled), *({variable} for variable in by_variable)]:
        if any(block <= other for other in blocks):
            continue
        while extension := next(
            (s for s in coupled if s & block and s - block and can_tabulate(s | block)), None
        ):
            block = block | extension
        blocks = [other for other in blocks if not other <= block] + [block]
    return [Block(sorted(block), get_factors(block), sizes) for block in blocks]


def find_coupled_factors(factors: Sequence[Factor]) -> list[Factor]:
    """Return the `factors` that couple their variables strongly, strongest first."""
    coupled = (factor for factor in factors if _measure_coupling(factor) > _COUPLING_THRESHOLD)
    return sorted(coupled, key=_measure_coupling, reverse=True)


def _measure_coupling(factor: Factor) -> float:
    """Return how far `factor` is from a product of single-variable factors, in nats."""
    residual = np.maximum(factor.log_table, _MIN_LOG_PROBABILITY)
    for axis in range(residual.ndim - 1):
        other_axes = tuple(other for other in range(residual.ndim) if other != axis)
        residual = residual - residual.mean(axis=other_axes, keepdims=True)
    return float(np.ptp(residual))


def _partition_factors(
    block: list[int], factors: Sequence[Factor], sizes: Sequence[int]
) -> list[list[Factor]]:
    """Group `factors` into small tables. The most coupled come first, for good proposals."""
    groups: list[list[Factor]] = []
    for factor in sorted(factors, key=_measure_coupling, reverse=True):
        for group in groups:
            if count_cells(_merge_scopes([factor, *group]).union(block), sizes) <= _MAX_TABLE_CELLS:
                group.append(factor)
                break
        else:
            groups.append([factor])
    return groups


def _multiply_factors(
    block: list[int], factors: Sequence[Factor], sizes: Sequence[int]
) -> tuple[_Scope, FloatArray]:
    """Return the scope outside `block`, and the log product: (its states, the block's states)."""
    blanket = sorted(_merge_scopes(factors) - set(block))
    logs = np.zeros([*(sizes[variable] for variable in blanket + block), 1])
    for factor in factors:
        logs += align_axes(factor.log_table, factor.scope, blanket + block, sizes)
    return _Scope(blanket, sizes), logs.reshape(-1, count_cells(block, sizes))


def _merge_scopes(factors: Iterable[Factor]) -> set[int]:
    return {variable for factor in factors for variable in factor.scope}
