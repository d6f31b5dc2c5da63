"""Exact queries by variable elimination."""

from math import prod
from typing import NamedTuple

import numpy as np

from spamfilter.models.probability import FloatArray
from spamfilter.networks.errors import ImpossibleEvidenceError
from spamfilter.networks.graph import find_reachable
from spamfilter.networks.indexed_network import Evidence, IndexedNetwork
from spamfilter.networks.inference.buckets import MAX_MEGABYTES, BucketTree
from spamfilter.text import quote_values


class Factor(NamedTuple):
    variable: int  # the variable whose table it derives from
    scope: list[int]
    table: FloatArray  # (*scope,)

    @property
    def log_table(self) -> FloatArray:
        with np.errstate(divide="ignore"):
            return np.log(self.table[..., None])  # (*scope, 1)


def compute_posterior(
    network: IndexedNetwork, target: int, evidence: Evidence, max_megabytes: float = MAX_MEGABYTES
) -> FloatArray:
    """Return P(`target` | `evidence`) = Σ Π P(variable | parents) / P(`evidence`)."""
    factors = select_relevant_factors(network, target, evidence)
    tree = BucketTree([factor.scope for factor in factors], network.sizes, last=target)
    tree.require_memory(max_megabytes, "The query", "Gibbs sampling needs far less.")
    if (marginal := tree.compute_last_marginal([factor.table for factor in factors])) is not None:
        return marginal
    elimination = tree.eliminate([factor.log_table for factor in factors])
    if elimination.compute_log_total()[0] == -np.inf:
        names = quote_values([network.names[variable] for variable in evidence])
        raise ImpossibleEvidenceError(f"The evidence on {names} is impossible (probability zero).")
    return np.asarray(np.exp(elimination.products[-1] - elimination.factors[-1])[:, 0])


def compute_joint(
    network: IndexedNetwork, targets: list[int], evidence: Evidence, max_megabytes: float
) -> FloatArray:
    """Return P(`targets` | `evidence`), flattened in row-major order.

    It is the posterior of a new deterministic child that has a state for each combination.
    """
    if len(targets) == 1:
        return compute_posterior(network, targets[0], evidence, max_megabytes)
    shape = [network.sizes[target] for target in targets]
    table = np.eye(prod(shape)).reshape(*shape, -1)
    extended = IndexedNetwork(
        [*network.names, ""], [*network.parents, tuple(targets)], [*network.tables, table]
    )
    return compute_posterior(extended, len(network.names), evidence, max_megabytes)


def select_relevant_factors(
    network: IndexedNetwork, target: int, evidence: Evidence
) -> list[Factor]:
    """Return the tables that affect the posterior of `target`, conditioned on `evidence`.

    Unobserved descendants sum to one. A component that the evidence disconnects from the target
    is a constant, which matters only if it could be zero.
    """
    ancestors = sorted(find_reachable([target, *evidence], network.parents))
    fixed = {variable: 0 for variable in ancestors if network.sizes[variable] == 1} | dict(evidence)
    target_state = fixed.pop(target, None)
    scopes = {child: [v for v in network.families[child] if v not in fixed] for child in ancestors}
    adjacent = {child: list(scope) for child, scope in scopes.items()}
    for child, scope in scopes.items():  # link each table to those of the variables in its scope
        for variable in scope:
            adjacent[variable].append(child)
    with_zeros = [child for child in ancestors if network.has_zeros[child]] if evidence else []
    factors = []
    for child in sorted(find_reachable([target, *with_zeros], adjacent)):
        table = network.tables[child]
        if len(scopes[child]) < table.ndim:
            table = table[(*[fixed.get(v, slice(None)) for v in network.families[child]], ...)]
        factors.append(Factor(child, scopes[child], table))
    if target_state is not None:
        indicator = np.arange(network.sizes[target]) == target_state
        factors.append(Factor(target, [target], indicator.astype(float)))
    return factors
