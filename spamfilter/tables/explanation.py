"""Factors a table classifier's joint likelihood by the chain rule."""

from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from spamfilter.models.probability import FloatArray
from spamfilter.tables.classifiers.base import TableClassifier
from spamfilter.tables.dataset import Dataset


@dataclass(frozen=True)
class Factor:
    """P(`column` | `given`, class) for each row, or a density if the column is continuous."""

    column: str
    given: list[str]
    is_observed: list[bool]  # by row; the factor of a missing value is 1
    log_likelihoods: FloatArray  # (rows, classes)


def compute_factors(model: TableClassifier, data: Dataset) -> list[Factor]:
    """Return the factors whose product with the prior is P(row, class), for the rows of `data`.

    Every model marginalizes missing values, so revealing one more column multiplies the joint
    likelihood by that column's likelihood given the columns before it.
    """
    names = [column.name for column in model.columns]
    parents: dict[str, list[str]] = {name: [] for name in names}
    for parent, child in model.list_dependences():
        parents[child].append(parent)
    order = names
    with suppress(CycleError):  # in AODE, every column depends on every other
        order = list(TopologicalSorter(parents).static_order())
    revealed = Dataset(data.columns, np.full_like(data.values, np.nan))
    previous = np.broadcast_to(model.get_log_prior(), (len(data), len(model.classes)))
    factors = []
    for position, name in enumerate(order):
        index = names.index(name)
        values = revealed.values[:, index] = data.values[:, index]
        current = model.joint_log_likelihood(revealed)
        given = [other for other in order[:position] if other in parents[name]]
        factors.append(Factor(name, given, (~np.isnan(values)).tolist(), current - previous))
        previous = current
    return factors
