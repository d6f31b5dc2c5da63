"""An unparsed table: named columns of text, and the row numbers in its source file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from spamfilter.errors import SpamfilterError
from spamfilter.text import find_nearest_name, quote_value, quote_values

MAX_COLUMNS = 2000


class TableError(SpamfilterError, ValueError):
    """A table, a classifier option or a saved table model is invalid."""


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Sequence[str]]
    row_numbers: Sequence[int]  # as a spreadsheet or an editor displays them
    source: str = "the table"
    delimiter: str = ","

    def __len__(self) -> int:
        return len(self.row_numbers)

    def resolve_name(self, name: str) -> str:
        """Return the key of `columns` that matches `name`, ignoring case if that is unambiguous."""
        if name in self.columns:
            return name
        matches = [key for key in self.columns if key.casefold() == name.strip().casefold()]
        if len(matches) == 1:
            return matches[0]
        hint = f"it has {quote_values(self.columns)}."
        if nearest := find_nearest_name(name, self.columns, cutoff=0.6):
            hint = f"did you mean {quote_value(nearest)}?"
        raise TableError(f"{self.source} has no column {quote_value(name)}; {hint}")

    def get_cells(self, name: str) -> Sequence[str]:
        """Return the cells of the column `name`."""
        return self.columns[self.resolve_name(name)]

    def select_rows(self, is_selected: Sequence[bool]) -> Table:
        """Return a table with the rows for which `is_selected` is true."""
        columns = {name: list(compress(cells, is_selected)) for name, cells in self.columns.items()}
        row_numbers = list(compress(self.row_numbers, is_selected))
        return replace(self, columns=columns, row_numbers=row_numbers)

    def format_location(self, name: str, cell: str) -> str:
        """Return the location of the first `cell` in the column `name`, for an error message."""
        row_number = self.row_numbers[self.get_cells(name).index(cell)]
        return f"{self.source}, row {row_number}, column {quote_value(name)}"
