"""The table classifiers by name, and the options that each accepts."""

from collections.abc import Iterable, Mapping
from inspect import signature
from typing import Any

from spamfilter.tables.classifiers.aode import AODE
from spamfilter.tables.classifiers.base import TableClassifier
from spamfilter.tables.classifiers.mixture import GaussianMixtureClassifier
from spamfilter.tables.classifiers.naive_bayes import MixedNB
from spamfilter.tables.classifiers.spode import SPODE
from spamfilter.tables.classifiers.tan import TAN

CLASSIFIERS: dict[str, type[TableClassifier]] = {
    cls.name: cls for cls in (MixedNB, SPODE, TAN, AODE, GaussianMixtureClassifier)
}

type Options = Mapping[str, Any]


def list_options(names: Iterable[str]) -> set[str]:
    """Return the constructor parameters of the classifiers in `names`."""
    return {option for name in names for option in signature(CLASSIFIERS[name]).parameters}


def create_classifier(name: str, options: Options) -> TableClassifier:
    """Return an unfitted classifier `name`, configured with the `options` that it accepts."""
    return CLASSIFIERS[name](**{key: options[key] for key in list_options([name]) & set(options)})
