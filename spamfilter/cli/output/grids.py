"""Prints a command's result as aligned columns, or as records for other programs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import click

from spamfilter.cli.output.records import RecordWriter
from spamfilter.cli.output.terminal import fit_to_width, measure_width
from spamfilter.text import make_printable

_MAX_CELL_WIDTH = 30
_MAX_NAMED_COLUMNS = 6


def print_result(
    output_format: str, records: Iterable[Mapping[str, Any]], lines: Iterable[str]
) -> None:
    """Print `lines` if `output_format` is "table", and otherwise `records`."""
    if output_format == "table":
        print_lines(lines)
    else:
        RecordWriter(output_format).write(records)


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines).lstrip("\n"))


def format_grid(
    rows: Sequence[Sequence[str]], separator: str = "  ", max_width: int = _MAX_CELL_WIDTH
) -> Iterator[str]:
    """Yield a blank line, then `rows` with the first column left-aligned and the others right."""
    measure = partial(_measure_cell, max_width=max_width)
    widths = [max(map(measure, column)) for column in zip(*rows, strict=True)]
    yield ""
    for name, *cells in rows:
        aligned_cells = (
            " " * (width - measure(cell)) + fit_to_width(cell, measure(cell))
            for cell, width in zip(cells, widths[1:], strict=True)
        )
        yield separator.join([fit_to_width(name, widths[0]), *aligned_cells])


def format_confusion_matrix(classes: Sequence[str], matrix: list[list[int]]) -> Iterator[str]:
    column_names = row_names = list(classes)
    is_narrow = len(classes) <= _MAX_NAMED_COLUMNS
    if not is_narrow:
        column_names = [str(number) for number in range(1, len(classes) + 1)]
        row_names = [f"{number:>2} {name}" for number, name in enumerate(classes, 1)]
    rows = [[name, *map(str, counts)] for name, counts in zip(row_names, matrix, strict=True)]
    return format_grid([["truth \\ label", *column_names], *rows], "  " if is_narrow else " ")


def _measure_cell(text: str, max_width: int) -> int:
    return min(measure_width(make_printable(text)), max_width)
