"""Reads a table from a CSV, TSV or workbook file, as saved by a spreadsheet or a program."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, islice

from spamfilter.errors import UnsupportedFormatError
from spamfilter.fileio.delimited import DELIMITERS, Row, detect_layout, read_rows
from spamfilter.fileio.paths import PathArgument
from spamfilter.fileio.streams import decompress, open_input, peek
from spamfilter.fileio.text import PREVIEW_LINES, read_lines
from spamfilter.fileio.workbook import is_workbook, read_sheet
from spamfilter.progress import Observer, Warn
from spamfilter.tables.cleaning import find_summary_rows, has_footer
from spamfilter.tables.table import MAX_COLUMNS, Table, TableError
from spamfilter.text import quote_value

MAX_CELLS = 20_000_000
_MAX_HEADER_CANDIDATES = 4  # full-width rows
_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_IGNORE_WARNING = Observer().warn


def read_table(
    path: PathArgument,
    expected: Collection[str] = (),
    *,
    sheet: str | None = None,
    warn: Warn = _IGNORE_WARNING,
    keeps_positions: bool = False,
) -> Table:
    """Return the table in the CSV file, TSV file or workbook `path`, or in standard input for `-`.

    The `expected` column names help to distinguish the header row from title rows. `sheet` names
    a workbook's sheet. Blank rows and summary rows are dropped, and `warn` reports the latter.
    With `keeps_positions`, a row is dropped only if no data follow it.
    """
    source = "standard input" if path == "-" else os.fspath(path)
    with open_input(path, source) as file:
        head, stream = peek(file)
        head, stream = peek(decompress(stream, head))
        if is_sheet := is_workbook(head, os.path.splitext(source)[1].lower()):
            lines = read_sheet(stream, source, sheet, warn)
        elif head.startswith(_ARCHIVE_SIGNATURES):
            raise TableError(f"{source} is an archive or an Office file; save the table as CSV.")
        else:
            lines = read_lines(stream, source) if head else iter(())
        table = _parse_table(lines, source, expected, "," if is_sheet else DELIMITERS)
    return _drop_non_data_rows(table, warn, keeps_positions)


def _parse_table(
    lines: Iterator[str], source: str, expected: Collection[str], delimiters: str
) -> Table:
    try:
        first_lines = list(islice(lines, PREVIEW_LINES))
    except UnsupportedFormatError as error:
        raise TableError(str(error)) from None
    score_headers = partial(_score_headers, expected={name.casefold() for name in expected})
    layout = detect_layout(
        first_lines, score_headers, tries_all_delimiters=False, delimiters=delimiters
    )
    if layout.header is None:
        raise TableError(f"{source} is empty; a table needs a header and data rows.")
    names = _parse_column_names(layout.header, source)
    rows = list(_check_rows(read_rows(chain(first_lines, lines), layout, source), names, source))
    columns: dict[str, Sequence[str]] = dict.fromkeys(names, ())
    columns |= zip(names, map(_normalize_column, zip(*(cells for _, cells in rows))))  # noqa: B905
    delimiter = delimiters if len(delimiters) == 1 else layout.delimiter
    return Table(columns, [number for number, _ in rows], source, delimiter)


def _drop_non_data_rows(table: Table, warn: Warn, keeps_positions: bool) -> Table:
    is_data = list(map(any, zip(*table.columns.values(), strict=True)))
    if not keeps_positions and has_footer(table):
        is_data[-1] = False
    for index, caption in find_summary_rows(table).items():
        is_data[index] = False
        location = f"{table.source}, row {table.row_numbers[index]}"
        warn(f"{location}: {quote_value(caption)} summarizes other rows, so it is not data.")
    if keeps_positions:
        is_data = list(accumulate(reversed(is_data), max))[::-1]
    return table if all(is_data) else table.select_rows(is_data)


def _score_headers(rows: list[Row], expected: set[str]) -> Iterator[int]:
    """Score `rows` by their count of `expected` names. The first full-width row wins a tie."""
    width = Counter(map(_get_used_width, rows)).most_common(1)[0][0]
    # A title is narrower than the data rows, unless it is padded with empty cells.
    full_rows = [
        r for r in rows if _get_used_width(r) >= width and r.count_filled_cells() > width / 2
    ]
    candidates = full_rows[:_MAX_HEADER_CANDIDATES] or rows[:1]
    for row in rows[: rows.index(candidates[-1]) + 1]:
        # A value may be spelled like a column name, but it recurs in its column.
        name_count = sum(
            all(other.cells[index : index + 1] != [cell] for other in rows if other is not row)
            for index, cell in enumerate(row.cells)
            if _normalize_cell(cell).casefold() in expected
        )
        yield 2 * name_count + (row is candidates[0])


def _parse_column_names(header: Row, source: str) -> list[str]:
    if (width := _get_used_width(header)) > MAX_COLUMNS:
        raise header.make_error(source, f"a table may have at most {MAX_COLUMNS:,} columns.")
    cells = map(_normalize_cell, header.cells[:width])
    names = [name or f"column {number}" for number, name in enumerate(cells, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        cause = f"{count} columns are headed {quote_value(name)}; rename them."
        raise header.make_error(source, cause)
    return names


def _check_rows(
    rows: Iterable[Row], names: list[str], source: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each of `rows`, which must match the columns `names`."""
    for row_count, row in enumerate(rows, 1):
        if 0 < len(row.cells) < len(names):
            name = quote_value(names[len(row.cells)])
            raise row.make_error(source, f"it ends before column {name}; give every column a cell.")
        if len(row.cells) > len(names) and (width := _get_used_width(row)) > len(names):
            raise row.make_error(source, f"column {width} has a cell but no name; add one.")
        if row_count * len(names) > MAX_CELLS:
            raise row.make_error(source, f"a table may have at most {MAX_CELLS:,} cells; split it.")
        # Most cells repeat, so interning them saves most of the memory.
        yield row.number, list(map(sys.intern, row.cells or [""] * len(names)))


def _normalize_column(cells: Sequence[str]) -> Sequence[str]:
    changes = {cell: text for cell in set(cells) if (text := _normalize_cell(cell)) != cell}
    return [changes.get(cell, cell) for cell in cells] if changes else cells


def _normalize_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip()


def _get_used_width(row: Row) -> int:
    """Return the number of cells in `row` up to the last non-blank one."""
    return max(number for number, cell in enumerate(row.cells, 1) if cell.strip())
