"""Parses spreadsheet numbers: either decimal separator, digit groups, a currency sign or a %."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from spamfilter.fileio.cells import MISSING_VALUES
from spamfilter.tables.table import Table, TableError
from spamfilter.text import quote_value

_TO_ASCII_WITHOUT_CURRENCY = str.maketrans("−－．’\u00a0\u202f", "--.'  ", "$€£¥")
_PATTERNS_BY_SEPARATOR = {
    point: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:[eE][+-]?\d+)? ?%?"
    )
    for point, group in (".,", ",.")
}
_ACCOUNTING_NEGATIVE = re.compile(r"\((.+)\)|(.+[.,]\d+)-")
_THREE_DIGITS = re.compile(r"\D*[1-9]\d\d\D*")
_MAX_MAGNITUDE = 1e100  # keeps sums of squares finite


def parse_number(cell: str, separator: str) -> float | None:
    """Return the value of `cell` with the decimal `separator`, or None if it is not a number."""
    if not cell.isascii() or "$" in cell:
        cell = cell.translate(_TO_ASCII_WITHOUT_CURRENCY).strip()
    if cell.endswith((")", "-")) and (match := _ACCOUNTING_NEGATIVE.fullmatch(cell)):
        cell = f"-{(match[1] or match[2]).strip()}"
    if not _PATTERNS_BY_SEPARATOR[separator].fullmatch(cell):
        return None
    digits = cell.replace("," if separator == "." else ".", "").replace(separator, ".")
    number = float(digits.replace(" ", "").replace("'", "").rstrip("%"))
    number = number / 100 if cell.endswith("%") else number
    return number if abs(number) <= _MAX_MAGNITUDE else None


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal separator."""
    return any(parse_number(cell, separator) is not None for separator in ".,")


class NumberParser:
    """Parses the columns of `table`, resolving 1,234 from its column, or else from the table."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def parse_column(self, name: str, cells: Collection[str]) -> dict[str, float | None]:
        """Map each of `cells`, from the column `name`, to its value, or to None if it is text."""
        numbers = {cell: parse_number(cell, ".") for cell in cells}
        ambiguous = [
            cell
            for cell, value in numbers.items()
            if ("," in cell or cell[-4:-3] == ".") and parse_number(cell, ",") not in (None, value)
        ]
        if not ambiguous:
            return numbers
        separator = _detect_separator(cells) or self._table_separator
        separator = separator or self._get_default_separator(name, ambiguous, cells)
        return numbers if separator == "." else {cell: parse_number(cell, ",") for cell in cells}

    def _get_default_separator(self, name: str, ambiguous: list[str], cells: Iterable[str]) -> str:
        """Return the decimal separator that suits the delimiter; raise if `cells` contradict it."""
        decimal, thousands = ",." if self._table.delimiter == ";" else ".,"
        # In a column that also contains 337, 2.265 is likely to have a thousands separator.
        has_hundreds = self._table.delimiter != "," and any(map(_THREE_DIGITS.fullmatch, cells))
        for cell in ambiguous:
            if thousands in cell or has_hundreds:
                separator = "comma" if "," in cell else "point"
                raise TableError(
                    f"{self._table.format_location(name, cell)}: the {separator}"
                    f" in {quote_value(cell)} may separate decimals or thousands; remove the"
                    " thousands separators, or add a fourth decimal."
                )
        return decimal

    @cached_property
    def _table_separator(self) -> str | None:
        return _detect_separator(set().union(*self._table.columns.values()) - MISSING_VALUES)


def _detect_separator(cells: Iterable[str]) -> str | None:
    """Return the decimal separator of the majority of the unambiguous `cells`, if there is one."""
    margin = sum((parse_number(c, ",") is None) - (parse_number(c, ".") is None) for c in cells)
    return "." if margin > 0 else "," if margin < 0 else None
