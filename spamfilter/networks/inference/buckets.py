"""Bucket elimination: sums variables out of a product of factors, for many rows at once.

A factor is an array of logarithms, so that no amount of evidence causes underflow. It has an axis
for each variable in its scope, and a last axis for the rows, of length one if all rows are equal.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.networks.errors import TooLargeError
from spamfilter.networks.inference.elimination_order import choose_elimination_order
from spamfilter.networks.inference.sampling import Categorical

MAX_MEGABYTES = 2048
_BYTES_PER_CELL = 24  # a bucket's product, its exponential, and an allowance for the messages
_FINITE_LOG_ZERO = -1e300  # replaces -inf, which cannot be subtracted from itself
_MAX_LOGADDEXP_CELLS = 256
_MIN_SAFE_TOTAL = 1e-250
_MAX_EINSUM_OPERANDS = 60


class Bucket(NamedTuple):
    scope: list[int]  # in elimination order, so the bucket's variable comes first
    members: list[int]  # the factors to multiply; messages are indexed after the input factors


class BucketTree:
    """The elimination plan for factors with `scopes`, ending at `last`. It allocates no table."""

    def __init__(
        self, scopes: Sequence[Sequence[int]], sizes: Sequence[int], last: int | None = None
    ) -> None:
        self.scopes, self._sizes = list(scopes), sizes
        self.cell_count, self._order = choose_elimination_order(scopes, sizes, last)

    def require_memory(self, max_megabytes: float, operation: str, advice: str) -> None:
        if (megabytes := self.cell_count * _BYTES_PER_CELL / 1e6) > max_megabytes:
            raise TooLargeError(
                f"{operation} is too large: it needs at least {megabytes:,.0f} MB of memory, and "
                f"the limit is {max_megabytes:,g} MB. {advice}"
            )

    @cached_property
    def buckets(self) -> list[Bucket]:
        """The bucket of each variable. Building them appends their messages' scopes to `scopes`."""
        rank = {variable: index for index, variable in enumerate(self._order)}.__getitem__
        buckets, scopes = [Bucket([], []) for _ in self._order], self.scopes
        for factor, factor_scope in enumerate(scopes):
            if factor_scope:
                buckets[min(map(rank, factor_scope))].members.append(factor)
        for scope, members in buckets:
            scope += sorted({variable for m in members for variable in scopes[m]}, key=rank)
            if len(scope) > 1:
                buckets[rank(scope[1])].members.append(len(scopes))
            scopes.append(scope[1:])
        return buckets

    def compute_last_marginal(self, tables: Sequence[FloatArray]) -> FloatArray | None:
        """Return the last variable's distribution from plain probabilities without a row axis.

        This fast path needs one call per bucket. It returns None if underflow may have occurred.
        """
        tables, scopes = list(tables), self.scopes
        for scope, members in self.buckets:
            if len(members) > _MAX_EINSUM_OPERANDS:
                return None
            operands: list[Any] = []
            for member in members:
                operands += tables[member], list(map(scope.index, scopes[member]))
            is_last = scope is self.buckets[-1].scope
            tables.append(np.einsum(*operands, list(range(0 if is_last else 1, len(scope)))))
        total = tables[-1].sum()
        constants = [table for table, scope in zip(tables, scopes[:-1], strict=False) if not scope]
        is_safe = min(map(float, [total, *constants])) > _MIN_SAFE_TOTAL
        return tables[-1] / total if is_safe else None

    def eliminate(self, factors: Sequence[FloatArray]) -> Elimination:
        factors, products = list(factors), []
        for scope, members in self.buckets:
            aligned = [align_axes(factors[m], self.scopes[m], scope, self._sizes) for m in members]
            aligned.sort(key=np.size)  # smallest first, so that few sums are of full size
            products.append(sum(aligned[1:], aligned[0]))
            factors.append(_log_sum_exp(products[-1]))
        return Elimination(self.buckets, self.scopes, factors, products)


class Elimination(NamedTuple):
    """The intermediate results of eliminating every variable."""

    buckets: list[Bucket]
    scopes: list[Sequence[int]]
    factors: list[FloatArray]  # the input factors, then the message of each bucket
    products: list[FloatArray]  # one for each bucket

    def compute_log_total(self) -> FloatArray:
        """Return (rows,): the log of the factors' product, summed over all states."""
        constants = [f for f, scope in zip(self.factors, self.scopes, strict=True) if not scope]
        return sum(constants[1:], constants[0])

    def compute_marginals(self, row_count: int) -> list[FloatArray]:
        """Return (*scope, rows) for each factor: the normalized product's marginal on its scope."""
        marginals: list[FloatArray] = [np.ones(row_count)] * len(self.factors)
        for (scope, members), message_index, conditional in self._iter_conditionals():
            joint = conditional * marginals[message_index]
            axes = list(range(joint.ndim))
            for member in members:
                member_axes = [scope.index(variable) for variable in self.scopes[member]]
                marginals[member] = np.einsum(joint, axes, [*member_axes, axes[-1]])
        return marginals[: len(self.factors) - len(self.buckets)]

    def sample_states(self, row_count: int, rng: np.random.Generator) -> dict[int, IndexArray]:
        """Return (rows,) states for each variable, sampled from the normalized product."""
        states: dict[int, IndexArray] = {}
        rows = np.arange(row_count)
        for (scope, _), _, conditional in self._iter_conditionals():
            expanded = np.broadcast_to(conditional, (*conditional.shape[:-1], row_count))
            weights = np.moveaxis(expanded, 0, -1)[(*(states[other] for other in scope[1:]), rows)]
            states[scope[0]] = Categorical(weights).sample(rows, rng)
        return states

    def _iter_conditionals(self) -> Iterator[tuple[Bucket, int, FloatArray]]:
        """Yield each bucket, last first, with its message's index and P(its variable | others)."""
        for i in range(1, len(self.buckets) + 1):
            conditional = self.products[-i] - np.maximum(self.factors[-i], _FINITE_LOG_ZERO)
            yield self.buckets[-i], len(self.factors) - i, np.exp(conditional, conditional)


def align_axes(
    factor: FloatArray, scope: Sequence[int], superset: Sequence[int], sizes: Sequence[int]
) -> FloatArray:
    """Return `factor`, which is over `scope`, in a shape that broadcasts over `superset`."""
    if scope == superset:
        return factor
    axes = [scope.index(variable) for variable in superset if variable in scope]
    shape = [sizes[variable] if variable in scope else 1 for variable in superset]
    return factor.transpose([*axes, -1]).reshape([*shape, -1])


def _log_sum_exp(logs: FloatArray) -> FloatArray:
    """Return log Σ exp over the first axis. `logaddexp` has less overhead but is not vectorized."""
    if logs.size <= _MAX_LOGADDEXP_CELLS:
        return np.asarray(np.logaddexp.reduce(logs))
    shifted = logs - (maximum := np.maximum(logs.max(axis=0), _FINITE_LOG_ZERO))
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(shifted, shifted).sum(axis=0)) + maximum)
