"""Parses CSV and TSV files into rows, detecting the delimiter and the header row."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from spamfilter.errors import SourceError
from spamfilter.fileio.text import MAX_LINE_CHARACTERS

DELIMITERS = "\t,;|"
_DELIMITER_DECLARATION = re.compile(r'(?i)"?sep=([^"\r\n])"?[,;\t]*\s*')  # Excel's `sep=;`
_MAX_PREVIEW_LINE_CHARACTERS = 2**20

# Given the first rows, scores each of the leading ones as a header; 0 means that it is not one.
type HeaderScorer = Callable[[list[Row]], Iterable[int]]
type _Records = Iterator[tuple[list[str], int]]  # the cells and the line count of each record


class Row(NamedTuple):
    number: int  # as a spreadsheet displays it
    line_number: int  # of the first line; a cell may contain line breaks
    cells: list[str]

    def count_filled_cells(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def format_location(self) -> str:
        line = "" if self.line_number == self.number else f" (line {self.line_number})"
        return f"row {self.number}{line}"

    def make_error(self, source: str, cause: str) -> SourceError:
        return SourceError(f"{source}, {self.format_location()}: {cause}")


class Layout(NamedTuple):
    delimiter: str
    column_count: int
    title_rows: list[Row]  # the rows above the header
    header: Row | None
    preview: list[Row]  # the first data rows


def detect_layout(
    first_lines: Sequence[str],
    score_headers: HeaderScorer,
    *,
    tries_all_delimiters: bool = True,
    delimiters: str = DELIMITERS,
) -> Layout:
    """Return the layout whose header `score_headers` rates highest among `first_lines`.

    Without a header or `tries_all_delimiters`, the most consistent of `delimiters` is used.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = [line[:_MAX_PREVIEW_LINE_CHARACTERS] for line in first_lines]
    if lines and (declaration := _DELIMITER_DECLARATION.fullmatch(lines[0])):
        previews = {declaration[1]: _parse_preview(lines[1:], declaration[1], 2)}
    else:
        previews = {delimiter: _parse_preview(lines, delimiter, 1) for delimiter in delimiters}
    default = max(previews, key=lambda delimiter: _measure_consistency(previews[delimiter]))
    candidates = [
        ((score, -rows[index].line_number, len(rows[index].cells)), delimiter, index)
        for delimiter, rows in previews.items()
        if rows and (tries_all_delimiters or delimiter == default)
        for index, score in enumerate(score_headers(rows))
        if score
    ]
    if not candidates:
        return Layout(default, _get_modal_width(previews[default]), [], None, previews[default])
    (_, _, width), delimiter, index = max(candidates, key=lambda candidate: candidate[0])
    rows = previews[delimiter]
    # Commas in a table's only column are part of its cells, whether quoted or not.
    delimiter = "\t" if width == 1 else delimiter
    return Layout(delimiter, width, rows[:index], rows[index], rows[index + 1 :])


def read_rows(lines: Iterable[str], layout: Layout, source: str) -> Iterator[Row]:
    """Yield the data rows in all `lines` of the file `source`. A row may lack trailing cells.

    A blank row has no cells. It is yielded only if data follow it, whose positions depend on it.
    """
    if not (first := layout.header or next(iter(layout.preview), None)):
        return
    lines = islice(lines, first.line_number - 1, None)
    records = _parse_records(lines, layout.delimiter, layout.column_count, strict=True)
    rows = _enumerate_rows(records, first.number, first.line_number, source)
    rows = _restore_blank_rows(rows, step=2 if _is_double_spaced(layout) else 1)
    if layout.header is None:
        yield from rows
        return
    names = next(rows).cells
    for row in rows:
        if len(row.cells) > len(names) and "".join(row.cells[len(names) :]).strip():
            raise row.make_error(
                source,
                f"it has {len(row.cells)} cells but the header has {len(names)}; "
                f"put double quotes around a cell that contains {layout.delimiter!r}.",
            )
        if row.cells != names or len(names) == 1:  # concatenated files repeat their header
            yield row


def _restore_blank_rows(rows: Iterable[Row], step: int) -> Iterator[Row]:
    """Yield `rows`, and a row without cells for every `step` row numbers that they skip."""
    previous = None
    for row in rows:
        if previous:
            for number in range(previous.number + step, row.number - step + 1, step):
                yield Row(number, row.line_number - (row.number - number), [])
        yield row
        previous = row


def _is_double_spaced(layout: Layout) -> bool:
    """Return whether a blank line follows every row, as when Windows doubles the line endings."""
    numbers = [row.number for row in (layout.header, *layout.preview) if row]
    return len(numbers) > 2 and all((number - numbers[0]) % 2 == 0 for number in numbers)


def _parse_preview(lines: list[str], delimiter: str, line_number: int) -> list[Row]:
    """Parse leniently, since `delimiter` is only a candidate and `lines` may end inside a cell."""
    rows: list[Row] = []
    with suppress(SourceError):
        records = _parse_records(lines, delimiter, 2, strict=False)
        rows.extend(_enumerate_rows(records, 1, line_number, ""))
    return rows


def _get_modal_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0


def _measure_consistency(rows: list[Row]) -> float:
    """Return the fraction of `rows` that have the modal width, or 0 if that is one cell."""
    width = _get_modal_width(rows)
    return sum(len(row.cells) == width for row in rows) / len(rows) if width > 1 else 0


def _enumerate_rows(records: _Records, number: int, line_number: int, source: str) -> Iterator[Row]:
    """Yield the non-blank `records`, counting from row `number` and from `line_number`."""
    try:
        for cells, line_count in records:
            if any(map(str.strip, cells)):
                yield Row(number, line_number, cells)
            number += 1
            line_number += line_count
    except csv.Error:
        cause = 'a quoted cell is not closed properly; write a quote inside it as "".'
        raise Row(number, line_number, []).make_error(source, cause) from None


def _parse_records(lines: Iterable[str], delimiter: str, width: int, strict: bool) -> _Records:
    if delimiter == "\t":
        yield from _parse_tsv_records(iter(lines), width)
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    previous_line_number = 0
    for cells in reader:
        yield cells, reader.line_num - previous_line_number
        previous_line_number = reader.line_num


def _parse_tsv_records(lines: Iterator[str], width: int) -> _Records:
    """Try each record as quoted, then backtrack: spreadsheets quote TSV, most programs do not."""
    pushback: list[str] = []  # a stack of lines to read again

    def read_ahead(consumed: list[str]) -> Iterator[str]:
        while line := pushback.pop() if pushback else next(lines, ""):
            consumed.append(line)
            yield line

    while line := pushback.pop() if pushback else next(lines, ""):
        if line.startswith('"') or '\t"' in line:
            continuation: list[str] = []
            with suppress(csv.Error):
                record_lines = chain([line], read_ahead(continuation))
                cells = next(csv.reader(record_lines, delimiter="\t", strict=True))
                # Quotes that seem to enclose complete rows are literal text.
                if not (continuation and _has_only_complete_rows([line, *continuation], width)):
                    yield cells, 1 + len(continuation)
                    continue
            pushback += reversed(continuation)
        yield line.rstrip("\r\n").split("\t"), 1


def _has_only_complete_rows(lines: list[str], width: int) -> bool:
    return width > 1 and all(
        line.count("\t") == width - 1 and not line[0].isspace() for line in lines if line.strip()
    )
