"""Errors about a Bayesian network, its data or a query."""

from collections.abc import Sequence

from spamfilter.errors import SpamfilterError
from spamfilter.text import MAX_LISTED_NAMES, find_nearest_name, quote_value, quote_values


class NetworkError(SpamfilterError):
    """The base class of the errors below, also raised for any other invalid network input."""


class CycleError(NetworkError):
    """The edges form a directed cycle."""


class ProbabilityTableError(NetworkError):
    """A table has the wrong shape, or one of its rows is not a distribution."""


class ImpossibleEvidenceError(NetworkError):
    """The evidence has probability zero."""


class TooLargeError(NetworkError):
    """The computation would exceed a memory or time limit, so it was not started."""


class ConvergenceError(NetworkError):
    """Gibbs sampling failed its convergence check."""


def find_index(name: str, names: Sequence[str], noun: str = "variable") -> int:
    """Return the index of `name` in `names`, or raise an error that suggests a valid `noun`."""
    if name in names:
        return names.index(name)
    hint = f"choose from {quote_values(names)}"
    if len(names) > MAX_LISTED_NAMES:
        hint = f"the nearest is {quote_value(find_nearest_name(name, names) or '')}"
    raise NetworkError(f"There is no {noun} called {quote_value(name)}; {hint}.")
