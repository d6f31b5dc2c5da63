"""Formats untrusted text for terminals, error messages and storage."""

from collections.abc import Collection, Iterable
from itertools import islice

_MAX_QUOTED_CHARACTERS = 60
MAX_LISTED_NAMES = 8


def make_printable(text: str) -> str:
    """Return `text` as one line without control characters or changes of direction."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "" for c in text)


def replace_surrogates(text: str) -> str:
    """Return `text` with `?` for each lone surrogate, which SQLite and JSON encoders reject."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def quote_value(text: str) -> str:
    """Return `text` quoted, truncated and escaped, for use in an error message."""
    is_short = len(text) <= _MAX_QUOTED_CHARACTERS
    return repr(text if is_short else f"{text[:_MAX_QUOTED_CHARACTERS]}…")


def quote_values(values: Collection[str], limit: int = MAX_LISTED_NAMES) -> str:
    """Return the first `limit` of `values`, quoted and separated by commas."""
    return ", ".join(map(quote_value, islice(values, limit))) + ", …" * (len(values) > limit)


def find_nearest_name(name: str, candidates: Iterable[str], cutoff: float = 0) -> str | None:
    """Return the candidate most similar to `name`, if its similarity (0 to 1) reaches `cutoff`."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(name[:_MAX_QUOTED_CHARACTERS], candidates, 1, cutoff)), None)


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}" + "s" * (count != 1)


def describe_extra(name: str) -> str:
    """Return how to install the extra `name`. spamfilter is installed from source, not by name."""
    command = f"pipx install --force '.[{name}]'"
    return f"the extra spamfilter[{name}]; run `{command}` in spamfilter's source directory"
