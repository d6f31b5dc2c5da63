"""The class names that have a fixed meaning, and the normalization of all class names."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from spamfilter.errors import SourceError

SPAM, HAM, UNSURE = "spam", "ham", "unsure"
# Three zeros may follow a thousands separator.
_INTEGER_WITH_DECIMALS = re.compile(r"(-?\d+)[.,](?:00?|0{4,})")


def remove_zero_decimals(name: str) -> str:
    """Return `1` for `1.0`, as a data frame writes an integer column that has a missing value."""
    return match[1] if (match := _INTEGER_WITH_DECIMALS.fullmatch(name)) else name


class ClassNameNormalizer:
    """Maps `Spam`, `SPAM` and `spam ` to one class, in its first spelling, and `1.0` to `1`."""

    def __init__(self, known_names: Iterable[str | None] = ()) -> None:
        names = sorted(filter(None, known_names), key=len, reverse=True)
        self._spellings = {remove_zero_decimals(n).casefold(): n for n in (*names, SPAM, HAM)}
        self._normalize = cache(self._find_spelling)

    def __call__(self, label: str) -> str:
        return self._normalize(label)

    def _find_spelling(self, label: str) -> str:
        name = " ".join(unicodedata.normalize("NFKC", label).split())
        if name.casefold() in ("", UNSURE):
            raise SourceError(f"A class cannot be called {name!r}; choose another name.")
        name = remove_zero_decimals(name)
        return self._spellings.setdefault(name.casefold(), name)
