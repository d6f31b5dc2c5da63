"""Finds a table's text and label columns by their names."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from spamfilter.sources.document import Columns

# In each tuple, the first group of names that a table has is used. `v1` and `v2` are the columns
# of the commonly distributed copy of the SMS Spam Collection.
_TEXT_NAMES = (
    "text body message content contents msg sms tweet review comment sentence question"
    " messagetext messagebody emailtext emailbody emailcontent mailtext bodytext smstext"
    " tweettext reviewtext commenttext fulltext",
    "description document abstract summary article post",
    "email mail v2",
)
_TITLE_NAMES = ("subject title headline emailsubject subjectline",)
_FLAG_NAMES = "spam isspam"
_LABEL_NAMES = (
    "label",
    f"{_FLAG_NAMES} spamham hamspam class classlabel classname labelname labeltext labels",
    "category target classification topic sentiment intent emailtype",
    "type tag v1",
)


def find_text_columns(names: Sequence[str], columns: Columns) -> list[int]:
    """Return the text indices in `names`, titles first, or [] if one of `columns` is missing."""
    if columns.text:
        matches = [find_column(names, name) for name in columns.text]
        return (
            list(dict.fromkeys(i for indices in matches for i in indices)) if all(matches) else []
        )
    excluded = find_column(names, columns.label) if columns.label else []
    return _find_default(names, _TITLE_NAMES, excluded) + _find_default(
        names, _TEXT_NAMES, excluded
    )


def find_label_columns(names: Sequence[str], columns: Columns) -> list[int]:
    """Return the indices in `names` of `columns.label`, or of the best-ranked default names."""
    if columns.label:
        return find_column(names, columns.label)
    return _find_default(names, _LABEL_NAMES, find_text_columns(names, columns))


def find_learned_columns(
    names: Sequence[str], columns: Columns, learned: Iterable[tuple[str, ...]]
) -> list[int]:
    """Return the indices of the first of the `learned` column sets that `names` has in full."""
    excluded = set(find_column(names, columns.label) if columns.label else ())
    matches = (find_text_columns(names, Columns(text)) for text in learned)
    return next((indices for indices in matches if indices and excluded.isdisjoint(indices)), [])


def is_title_column(name: str) -> bool:
    return bool(_find_default([name], _TITLE_NAMES, []))


def is_flag_column(name: str) -> bool:
    """Return whether the column `name` contains a boolean "is spam" instead of class names."""
    return _normalize_name(name) in _FLAG_NAMES.split()


def find_column(names: Sequence[str], name: str) -> list[int]:
    """Return the indices of `name` in `names`, by exact match or else by normalized name."""
    key = _normalize_name(name)
    exact = [index for index, other in enumerate(names) if other.strip() == name]
    return exact or [i for i, other in enumerate(names) if _normalize_name(other) == key != ""]


def _find_default(names: Sequence[str], groups: Sequence[str], excluded: list[int]) -> list[int]:
    keys = {i: _normalize_name(name) for i, name in enumerate(names) if i not in excluded}
    for group in map(str.split, groups):
        if indices := [index for index, key in keys.items() if key in group]:
            return indices
    return []


@lru_cache(maxsize=256)
def _normalize_name(name: str) -> str:
    """Return `isspam` for each of `Is Spam?`, `is_spam` and `isSpam`."""
    return re.sub(r"[\W_]+", "", name[:200]).casefold()
