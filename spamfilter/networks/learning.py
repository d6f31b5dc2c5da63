"""Learns a network from data: the graph by a score-based search, then the tables."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from spamfilter.networks.errors import NetworkError, TooLargeError
from spamfilter.networks.graph import list_members
from spamfilter.networks.indexed_network import MISSING, IndexedNetwork
from spamfilter.networks.inference.missing_values import MissingValueInference
from spamfilter.networks.network import BayesianNetwork, Variable
from spamfilter.networks.observations import Observations
from spamfilter.networks.parameters import fit_by_counting, fit_by_em
from spamfilter.networks.structure.searches import Search as Search
from spamfilter.networks.structure.searches import search_structure
from spamfilter.progress import Observer
from spamfilter.text import quote_value, quote_values

MAX_STATES = 256
MAX_VARIABLES = 500
_MAX_STRUCTURAL_EM_ROUNDS = 6
_EM_STEPS_PER_ROUND = 3
_MAX_EM_STEPS = 200
_MAX_STATES_WITHOUT_WARNING = 20
_MIN_ROWS_PER_STATE = 10
_JITTER = 0.01
_NULL_OBSERVER = Observer()


@dataclass(frozen=True)
class LearningResult:
    network: BayesianNetwork
    rows: int
    missing: int  # the number of missing cells
    parameters: int  # the number of free parameters
    log_likelihood: float  # of the observed cells
    em_objectives: list[float]  # before each EM step; empty for complete data
    score: float | None = None  # the value that the search maximized; only for complete data


def learn_network(
    data: Any,
    search: Search | None = None,
    *,
    prior: float = 1.0,
    seed: int = 0,
    observer: Observer = _NULL_OBSERVER,
) -> LearningResult:
    """Learn a graph from `data` as `search` specifies, then its tables, reporting to `observer`.

    `prior` is the pseudocount of each table cell (0: maximum likelihood). `seed` seeds the search.
    """
    data, search = _convert_data(data, prior), search or Search()
    _validate_columns(data, observer)
    constraints = search.build_constraints(data.names, data.sizes)
    if not data.missing_count:
        parents, score = search_structure(data.codes, data.sizes, search, constraints, seed)
        return replace(_fit(data, fit_by_counting(data, parents), prior, observer), score=score)
    # Structural EM: the current network imputes the missing cells, which yields the next graph.
    observer.begin("Searching", lambda: _MAX_STRUCTURAL_EM_ROUNDS)
    parents = list(map(list_members, constraints.required))
    for _ in range(_MAX_STRUCTURAL_EM_ROUNDS):
        network = fit_by_counting(data, parents)
        inference = MissingValueInference(network, data.codes)
        network = fit_by_em(inference, network, 1, _EM_STEPS_PER_ROUND).state
        codes = inference.impute(network, np.random.default_rng([seed, 1]))
        parents, _ = search_structure(codes, data.sizes, search, constraints, seed)
        observer.advance(1)
        if parents == network.parents:
            break
    return _fit(data, fit_by_counting(data, parents), prior, observer)


def fit_tables(
    network: BayesianNetwork,
    data: Any,
    *,
    prior: float = 1.0,
    seed: int = 0,
    observer: Observer = _NULL_OBSERVER,
) -> LearningResult:
    """Refit the tables of `network` to `data`. If values are missing, EM starts from those tables.

    The other parameters are as for `learn_network`.
    """
    data, indexed = _convert_data(data, prior).recode(network.states, strict=True), network.indexed
    hidden = [data.names[v] for v in np.flatnonzero((data.codes == MISSING).all(axis=1))]
    if len(hidden) == len(data.names):
        raise NetworkError(f"data has none of the variables {quote_values(data.names)}.")
    if not data.missing_count:
        return _fit(data, indexed, prior, observer)
    if hidden:
        names = quote_values(hidden)
        observer.warn(f"The data have no values for {names}, which EM treats as hidden.")
    if obstacle := _find_em_obstacle(indexed, data, hidden):
        observer.warn(f"EM adds {_JITTER:.0%} noise to the given tables, since {obstacle}.")
        rng = np.random.default_rng(seed)
        tables = [
            (1 - _JITTER) * old + _JITTER * rng.dirichlet(np.ones(old.shape[-1]), old.shape[:-1])
            for old in indexed.tables
        ]
        indexed = indexed.replace_tables(tables)
    return _fit(data, indexed, prior, observer)


def _find_em_obstacle(network: IndexedNetwork, data: Observations, hidden: list[str]) -> str | None:
    """Return why EM cannot start from the tables of `network`: it preserves zeros and symmetry."""
    likelihoods = MissingValueInference(network, data.codes).compute_log_likelihoods(network)
    if np.isneginf(likelihoods).any():
        return "they give some rows probability zero"
    for variable in map(network.names.index, hidden):
        effects = [
            np.moveaxis(table, parents.index(variable), 0).reshape(network.sizes[variable], -1)
            for parents, table in zip(network.parents, network.tables, strict=True)
            if variable in parents
        ]
        if effects and len(np.unique(np.hstack(effects), axis=0)) < network.sizes[variable]:
            return f"they do not distinguish the states of {quote_value(network.names[variable])}"
    return None


def _fit(
    data: Observations, initial: IndexedNetwork, prior: float, observer: Observer
) -> LearningResult:
    inference, objectives = MissingValueInference(initial, data.codes), []
    if data.missing_count:
        observer.begin("Fitting tables", lambda: _MAX_EM_STEPS)
        result = fit_by_em(inference, initial, prior, _MAX_EM_STEPS, lambda _: observer.advance(1))
        fitted, objectives = result.state, result.objectives
        if len(objectives) == _MAX_EM_STEPS:
            observer.warn(f"EM did not converge within {_MAX_EM_STEPS} steps.")
    else:
        fitted = fit_by_counting(data, initial.parents, prior)
    parents = [[data.names[parent] for parent in parent_set] for parent_set in fitted.parents]
    variables = map(Variable, data.names, data.states, fitted.tables, parents, strict=True)
    network = BayesianNetwork(variables)
    parameters = sum(table[..., 1:].size for table in fitted.tables)
    likelihood = float(inference.compute_log_likelihoods(fitted).sum())
    return LearningResult(
        network, len(data), data.missing_count, parameters, likelihood, objectives
    )


def _convert_data(data: Any, prior: float) -> Observations:
    if not 0 <= prior < inf:
        raise NetworkError(f"prior must be a finite count of 0 or more; got {prior}.")
    if not len(observations := Observations.from_data(data)):
        raise NetworkError("There are no rows to learn from.")
    return observations


def _validate_columns(data: Observations, observer: Observer) -> None:
    if len(data.names) > MAX_VARIABLES:
        raise TooLargeError(f"There are {len(data.names):,} columns; the limit is {MAX_VARIABLES}.")
    for name, size in zip(data.names, data.sizes, strict=True):
        if not size:
            raise NetworkError(f"The column {quote_value(name)} has no values; ignore it.")
        summary = f"The column {quote_value(name)} has {size:,} distinct values"
        advice = "Group them into a few states, or ignore the column."
        if size > MAX_STATES:
            raise TooLargeError(f"{summary}; the limit is {MAX_STATES}. {advice}")
        if size > _MAX_STATES_WITHOUT_WARNING and size * _MIN_ROWS_PER_STATE > len(data):
            observer.warn(f"{summary} in {len(data):,} rows, and each becomes a state. {advice}")
