"""The conventions for cell values that tables of texts and tables of features share."""

from collections.abc import Collection

# "None" is not listed, because it is a valid category in many tables.
MISSING_VALUES = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
DASHES = frozenset({"-", "--", "–", "—", "−"})


def find_missing_values(cells: Collection[str]) -> frozenset[str]:
    """Return the values that mean "missing" in a column whose distinct values are `cells`.

    A dash is a category if the column also has `+`, or has only one other value, such as `x`.
    """
    if DASHES.isdisjoint(cells):
        return MISSING_VALUES
    other_values = set(cells) - MISSING_VALUES - DASHES
    is_category = "+" in other_values or len(other_values) == 1
    return MISSING_VALUES if is_category else MISSING_VALUES | DASHES


def convert_to_text(cell: object) -> str | None:
    """Return the Python value `cell` as a string, or None if it is a missing value."""
    try:
        if cell is None or cell != cell:
            return None
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return None
    return str(cell) if isinstance(cell, str) else str(cell).removesuffix(".0")
