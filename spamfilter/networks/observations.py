"""Rows of data in which every column is a discrete variable."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from spamfilter.fileio.cells import convert_to_text
from spamfilter.networks.errors import NetworkError
from spamfilter.networks.indexed_network import MISSING, Codes
from spamfilter.tables.input_conversion import (
    INVALID_SHAPE_MESSAGE,
    convert_to_columns,
)
from spamfilter.text import quote_value, quote_values


class Observations:
    """`codes[v, row]` is an index into `states[v]`, the states of the variable `names[v]`."""

    def __init__(self, names: Sequence[str], states: Sequence[Sequence[str]], codes: Codes) -> None:
        self.names, self.states, self.codes = names, states, codes
        self.sizes = list(map(len, states))
        self.missing_count = int(np.count_nonzero(codes == MISSING))

    @classmethod
    def from_data(cls, data: Any) -> Observations:
        """Convert `data`: a mapping of columns, a data frame or rows. None and NaN are missing."""
        if isinstance(data, Observations):
            return data
        if not (columns := convert_to_columns(data, lambda index: f"column {index + 1}")):
            raise NetworkError(INVALID_SHAPE_MESSAGE)
        return cls.encode(columns)

    @classmethod
    def encode(
        cls,
        columns: Mapping[str, Sequence[Any]],
        parse_cell: Callable[[Any], str | None] = convert_to_text,
    ) -> Observations:
        """Encode `columns`. `parse_cell` returns the state of a cell, or None if it is missing."""
        states, codes = [], []
        for cells in columns.values():
            state_by_cell = {cell: parse_cell(cell) for cell in set(cells)}
            states.append(tuple(sorted({s for s in state_by_cell.values() if s is not None})))
            code_by_state = {None: MISSING} | {state: code for code, state in enumerate(states[-1])}
            code_by_cell = {cell: code_by_state[state] for cell, state in state_by_cell.items()}
            codes.append(np.fromiter(map(code_by_cell.__getitem__, cells), np.int32, len(cells)))
        return cls(tuple(columns), tuple(states), np.array(codes, np.int32))

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def columns(self) -> dict[str, list[str | None]]:
        """Return the state names of each variable by row, with None for a missing value."""
        return {
            name: np.array([*states, None], object)[codes].tolist()
            for name, states, codes in zip(self.names, self.states, self.codes, strict=True)
        }

    def recode(self, states: Mapping[str, Sequence[str]], *, strict: bool) -> Observations:
        """Return the rows in terms of `states`. Other states are missing, or errors if `strict`."""
        codes = np.full((len(states), len(self)), MISSING, np.int32)
        for new_codes, (name, new_states) in zip(codes, states.items(), strict=True):
            if name not in self.names:
                continue
            old_states, old_codes = self.states[i := self.names.index(name)], self.codes[i]
            mapping = [new_states.index(s) if s in new_states else MISSING for s in old_states]
            new_codes[:] = np.array([*mapping, MISSING])[old_codes]
            if strict and len(rows := np.flatnonzero((new_codes < 0) & (old_codes >= 0))):
                raise NetworkError(
                    f"Row {rows[0] + 1:,} has {quote_value(old_states[old_codes[rows[0]]])} in the "
                    f"column {quote_value(name)}, whose states are {quote_values(new_states)}."
                )
        return Observations(tuple(states), tuple(states.values()), codes)
