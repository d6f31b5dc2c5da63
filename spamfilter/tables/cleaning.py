"""Finds the parts of a spreadsheet that are not data: summary rows, row IDs, spelling variants."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from spamfilter.fileio.cells import DASHES, MISSING_VALUES
from spamfilter.labels import remove_zero_decimals
from spamfilter.progress import Warn
from spamfilter.tables.number_parsing import is_number
from spamfilter.tables.table import Table
from spamfilter.text import quote_value

_MIN_IDENTIFIER_ROWS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(?:.*[ _.-])?id|#|no\.|nr\.?)|.*[a-z]I[dD]")
_TOTAL = re.compile(
    r"(?i)(?:(?:.{1,40} )?totals?|totale|totaal|sum|summe|gesamt(?:summe|ergebnis)?|итого"
    r"|[合总總小][计計]) ?(?:\(.{0,20}\))? ?:?"
)
_SUBTOTAL = re.compile(r"(?i)(?:sub[ -]?total|zwischensumme)\b.{0,40}")
_AVERAGE = re.compile(r"(?i)(?:average|avg\.?|mean|median|count) ?:?")
_CASE_INSENSITIVE_CODES = frozenset({"y", "n", "t", "f", "m", "no", "ok"})


def find_summary_rows(table: Table) -> dict[int, str]:
    """Map the index of each row that summarizes other rows to its caption, such as `Total`."""
    captions: dict[int, str] = {}
    for cells in table.columns.values():
        counts = Counter(cells)
        unique_cells = [cell for cell, count in counts.items() if count == 1]
        # A value that recurs in its column is a category, and `average` often is one.
        matches = {*filter(_TOTAL.fullmatch, unique_cells), *filter(_SUBTOTAL.fullmatch, counts)}
        if matches or len(unique_cells) == len(cells):
            matches.update(filter(_AVERAGE.fullmatch, set(cells[-4:]).intersection(unique_cells)))
        if matches and len(matches) < len(counts):
            captions |= {index: cell for index, cell in enumerate(cells) if cell in matches}
    return {
        index: caption
        for index, caption in sorted(captions.items())
        if sum(_is_text(cells[index]) for cells in table.columns.values()) == 1
        and len(table.columns) > 1
    }


def has_footer(table: Table) -> bool:
    """Return whether the only content of the last row is a unique phrase in its first cell."""
    first, *others = table.columns.values()
    is_lone_cell = len(table) > 1 and len(others) > 1 and not any(cells[-1] for cells in others)
    return is_lone_cell and " " in first[-1] and first.count(first[-1]) == 1


def find_identifier_columns(table: Table) -> list[str]:
    """Return the names of the columns that identify the rows of `table` and do not describe them.

    In a table sorted by class, a row number would appear to predict the class perfectly.
    """
    return [
        name
        for index, (name, cells) in enumerate(table.columns.items())
        if (index == 0 and _is_row_index(cells))
        or (_IDENTIFIER_NAME.fullmatch(name) and len(set(cells)) == len(cells) > 2)
    ]


def is_unique_text(cell_counts: Mapping[str, int]) -> bool:
    """Return whether a column with `cell_counts` has a different text in nearly every row."""
    row_count = sum(cell_counts.values())
    is_unique = row_count >= _MIN_IDENTIFIER_ROWS and len(cell_counts) > 0.95 * row_count
    return is_unique and sum(map(_is_text, cell_counts)) > len(cell_counts) / 2


def make_spelling_key(cell: str) -> str:
    """Return a key that is equal for `Yes` and `YES`, and for `1` and `1.0`."""
    return remove_zero_decimals(cell).casefold()


def merge_spellings(table: Table, warn: Warn, names: Iterable[str], case_sensitive: bool) -> Table:
    """Return `table` with one spelling of each value in the columns `names`, and `warn` of that."""
    columns = dict(table.columns)
    for name in names:
        counts = Counter(cells := table.columns[name])
        values = [value for value, _ in counts.most_common() if value not in MISSING_VALUES]
        changes = _find_variants(values, ignores_case=not case_sensitive)
        recased = [old for old, new in changes.items() if remove_zero_decimals(old) == old != new]
        if recased and _is_case_significant(values, changes):
            changes, recased = _find_variants(values, ignores_case=False), []
        if recased and not is_unique_text(counts):
            old, new = quote_value(recased[0]), quote_value(changes[recased[0]])
            warn(
                f"{table.format_location(name, recased[0])}: {old} is counted as {new};"
                " --case-sensitive distinguishes them."
            )
        if changes:
            columns[name] = [changes.get(cell, cell) for cell in cells]
    return replace(table, columns=columns)


def _find_variants(values: Iterable[str], ignores_case: bool) -> dict[str, str]:
    """Map each variant in `values` to the shortest spelling, or else to the first."""
    make_key, groups = (
        make_spelling_key if ignores_case else remove_zero_decimals,
        defaultdict(list),
    )
    for value in values:
        groups[make_key(value)].append(value)
    return {
        variant: shortest
        for group in groups.values()
        if len(group) > 1
        for variant in group
        if variant != (shortest := min(group, key=len))
    }


def _is_case_significant(values: Iterable[str], changes: Mapping[str, str]) -> bool:
    """Return whether `values` are codes such as the genotypes `Aa` and `aa`, or `AaBb`."""
    variants = {*changes, *changes.values()}
    if sum(v not in (v.lower(), v.upper(), v.title(), v.capitalize()) for v in variants) > 1:
        return True
    return all(len(value) <= 2 for value in values) and not _CASE_INSENSITIVE_CODES.issuperset(
        map(str.casefold, variants)
    )


def _is_text(cell: str) -> bool:
    return cell not in MISSING_VALUES and cell not in DASHES and not is_number(cell)


def _is_row_index(cells: Sequence[str]) -> bool:
    if len(cells) < _MIN_IDENTIFIER_ROWS or not all(c.isdecimal() and len(c) < 10 for c in cells):
        return False
    increments = np.diff(list(map(int, cells)))
    return bool(increments.min() == 1 and increments.mean() < 1.5 and int(cells[0]) <= 1)
