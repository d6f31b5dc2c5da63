"""Reads and writes the files that hold networks and observations."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

from spamfilter.errors import UnsupportedFormatError
from spamfilter.fileio.atomic_write import check_replaceable, write_private_text
from spamfilter.fileio.cells import DASHES, MISSING_VALUES, find_missing_values
from spamfilter.fileio.paths import PathArgument
from spamfilter.fileio.streams import decompress, open_input, peek
from spamfilter.fileio.text import read_lines
from spamfilter.networks.bif import format_bif, parse_bif
from spamfilter.networks.errors import NetworkError, TooLargeError
from spamfilter.networks.network import BayesianNetwork
from spamfilter.networks.observations import Observations
from spamfilter.progress import Observer, Warn
from spamfilter.tables.cleaning import (
    find_identifier_columns,
    is_unique_text,
    make_spelling_key,
    merge_spellings,
)
from spamfilter.tables.table import Table
from spamfilter.tables.table_reader import read_table
from spamfilter.text import quote_value, quote_values

_MAX_BIF_CHARACTERS = 2**26
_IGNORE_WARNING = Observer().warn
# Removes the apostrophe that stops a spreadsheet from evaluating `-1`; `sample` writes it too.
_unescape_formula = partial(re.compile(r"(?:^|(?<=;))'(?=[\s\"]*[-=+@＝＋－＠])").sub, "")


@contextmanager
def add_path_to_errors(path: PathArgument) -> Iterator[None]:
    try:
        yield
    except NetworkError as error:
        raise type(error)(f"{'Standard input' if path == '-' else path}: {error}") from None


def read_bif(path: PathArgument) -> BayesianNetwork:
    """Return the network in the BIF file `path`, which may be compressed, or `-` for stdin."""
    path, lines, length = os.fspath(path), [], 0
    with add_path_to_errors(path):
        try:
            with open_input(path, path) as file:
                head, stream = peek(file)
                for line in read_lines(decompress(stream, head), path) if head else ():
                    lines.append(line.rstrip("\r\n"))
                    if (length := length + len(line)) > _MAX_BIF_CHARACTERS:
                        raise TooLargeError(f"The limit is {_MAX_BIF_CHARACTERS:,} characters.")
        except UnsupportedFormatError:
            raise NetworkError("A BIF file must be text; got binary data.") from None
        return parse_bif("\n".join(lines))


def write_bif(network: BayesianNetwork, path: PathArgument) -> None:
    """Write `network` to `path` atomically. An existing file must have the suffix `.bif`."""
    check_destination(path)
    write_private_text(os.fspath(path), format_bif(network))


def check_destination(path: PathArgument) -> None:
    check_replaceable(path, "a .bif file", suffixes=(".bif",))


def read_observations(
    path: PathArgument,
    *,
    ignore: Collection[str] = (),
    missing_values: Collection[str] | None = None,
    network: BayesianNetwork | None = None,
    sheet: str | None = None,
    case_sensitive: bool = False,
    warn: Warn = _IGNORE_WARNING,
) -> Observations:
    """Read the table at `path`, or its `sheet`, without row IDs and the columns in `ignore`.

    Empty cells and `missing_values` (by default `?`, `NA` and similar) are missing. `Yes` and `yes`
    are one state unless `case_sensitive`. With a `network`, only its variables are read, and a
    cell that equals a state is never missing. `warn` reports what is dropped or merged.
    """
    expected = [*ignore, *(network.names if network else ())]
    table = read_table(path, expected, sheet=sheet, warn=warn)
    ignored = set(map(table.resolve_name, ignore))
    if network is None:
        ignored |= _find_non_variables(table, ignored, warn)
    headers = {_unescape_formula(name): name for name in table.columns if name not in ignored}
    if not headers:
        raise NetworkError(f"{table.source}: every column is ignored.")
    if network is None:
        table = merge_spellings(table, warn, headers.values(), case_sensitive)
        return _encode_new_variables(table, headers, missing_values)
    markers = MISSING_VALUES | DASHES if missing_values is None else {"", *missing_values}
    unmatched = {name.casefold(): name for name in network.names if name not in headers}
    for name in [name for name in headers if name not in network.states]:
        headers[unmatched.get(name.casefold(), name)] = headers[name]
    state_columns = {}
    for name in (name for name in network.names if name in headers):
        states, cells = network.states[name], table.columns[headers[name]]
        matches = {cell: _match_state(cell, states, markers) for cell in dict.fromkeys(cells)}
        for cell in (cell for cell in matches if matches[cell] is None and cell not in markers):
            subject = f"{table.format_location(headers[name], cell)}: {quote_value(cell)}"
            raise NetworkError(f"{subject} is not one of {quote_values(states)}.")
        state_columns[name] = list(map(matches.__getitem__, cells))
    if not state_columns:
        raise NetworkError(f"{table.source} has none of the columns {quote_values(network.names)}.")
    return Observations.encode(state_columns)


def _encode_new_variables(
    table: Table, headers: dict[str, str], missing_values: Collection[str] | None
) -> Observations:
    """Encode the columns of `table` that `headers` names, with a state for each distinct value."""
    columns = {}
    for name, header in headers.items():
        cells = set(table.columns[header])
        markers = find_missing_values(cells) if missing_values is None else {"", *missing_values}
        states = {cell: None if cell in markers else _unescape_formula(cell) for cell in cells}
        columns[name] = list(map(states.__getitem__, table.columns[header]))
    return Observations.encode(columns)


def _find_non_variables(table: Table, ignored: set[str], warn: Warn) -> set[str]:
    """Return the names of the empty columns and the row IDs that are not already `ignored`."""
    columns = {name: cells for name, cells in table.columns.items() if name not in ignored}
    empty_names = {name for name, cells in columns.items() if len(table) and not any(cells)}
    identifiers = columns.keys() & find_identifier_columns(table)
    identifiers.update(name for name, cells in columns.items() if is_unique_text(Counter(cells)))
    if len(identifiers | empty_names) == len(columns):
        return empty_names
    for name in sorted(identifiers):
        warn(f"{table.source}: column {quote_value(name)} identifies the rows, so it is ignored.")
    return identifiers | empty_names


def _match_state(cell: str, states: Collection[str], markers: Collection[str]) -> str | None:
    """Fall back to a case-insensitive match, since spreadsheets change `true` to `TRUE`."""
    if (text := _unescape_formula(cell)) in states:
        return text
    matches = [state for state in states if make_spelling_key(state) == make_spelling_key(text)]
    return matches[0] if len(matches) == 1 and cell not in markers else None
