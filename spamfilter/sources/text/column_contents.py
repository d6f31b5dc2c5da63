"""Measures what the first rows of a column hold, to tell prose from IDs and boilerplate."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_MAX_CELL_CHARACTERS = 400
_MIN_PROSE_WORDS = 3
_MIN_VARIETY_RATIO = 5
_CODE = re.compile(r"[\d@/_]")  # marks an ID, a date, an address or a URL
# Chinese, Japanese and Thai have no spaces, and two characters are about one word.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W\d_{_UNSPACED}][^\s{_UNSPACED}]*")


class ColumnProfile(NamedTuple):
    distinct_count: int  # of the cells that have words; `Ticket 1` and `Ticket 2` count once
    mean_word_count: float  # of those cells

    @property
    def is_prose(self) -> bool:
        return self.mean_word_count >= _MIN_PROSE_WORDS

    def is_far_less_varied(self, other: ColumnProfile) -> bool:
        """Return whether this column is nearly constant in comparison with the column `other`."""
        is_constant = self.distinct_count <= 1 and self.distinct_count < other.distinct_count
        return is_constant or _MIN_VARIETY_RATIO * self.distinct_count <= other.distinct_count


def profile_column(cells: Iterable[str]) -> ColumnProfile:
    texts = {_find_words(cell[:_MAX_CELL_CHARACTERS]) for cell in set(cells)} - {()}
    return ColumnProfile(len(texts), sum(map(len, texts)) / max(len(texts), 1))


def _find_words(cell: str) -> tuple[str, ...]:
    tokens = (token for token in cell.split() if not (token.isascii() and _CODE.search(token)))
    return tuple(_WORD.findall(" ".join(tokens)))
