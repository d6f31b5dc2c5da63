"""Prints the results of `classify` as aligned columns."""

import os
import sys
from typing import TYPE_CHECKING

import click

from spamfilter.cli.output.terminal import fit_to_width, is_color_enabled, measure_width
from spamfilter.labels import SPAM, UNSURE
from spamfilter.text import make_printable

if TYPE_CHECKING:
    from spamfilter.scoring.classification import Result

_VERDICT_COLORS = {"spam": "red", "ham": "green", "unsure": "yellow"}
_MAX_CELL_WIDTH = 40
_POSITION_WIDTH = 6


class ResultTable:
    """Rows are printed as they come, so only the first batch determines the columns.

    Documents without a sender get their position and their kept cells instead of that column.
    """

    def __init__(self) -> None:
        self._is_terminal = sys.stdout.isatty()
        self._terminal_width = (os.get_terminal_size().columns or 80) if self._is_terminal else 0
        self._has_senders = False
        self._widths: list[int] = []  # of the columns between the probability and the subject
        self._subject_width = 0
        self._verdict_cells: dict[str, str] = {}
        self.legend = ""

    @property
    def noun(self) -> str:
        return "message" if self._has_senders else "document"

    def write(self, results: list[Result]) -> None:
        header = ""
        has_senders = self._has_senders or any(result.sender for result in results)
        if results and (not self._verdict_cells or has_senders != self._has_senders):
            self._has_senders = has_senders
            header = self._format_header(results)
        sys.stdout.write(header + "".join(map(self._format_row, results)))
        sys.stdout.flush()

    def _format_header(self, results: list[Result]) -> str:
        verdicts = [*results[0].probabilities, UNSURE]
        width = min(max(len("verdict"), *(len(name.encode()) for name in verdicts)), 30)
        for name in verdicts:
            cell = fit_to_width(name, width)
            self._verdict_cells[name] = (
                click.style(cell, fg=_VERDICT_COLORS.get(name)) if is_color_enabled() else cell
            )
        if self._has_senders:
            names = ["sender"]
            self._widths = [min(max((self._terminal_width or 100) * 3 // 10, 12), _MAX_CELL_WIDTH)]
        else:
            names = ["#", *(results[0].kept or ())]
            columns = zip(names, *map(self._list_cells, results), strict=False)
            widths = (max(measure_width(make_printable(c)) for c in cells) for cells in columns)
            self._widths = [min(max(n + 1, _POSITION_WIDTH), _MAX_CELL_WIDTH) for n in widths]
        probability = "p(spam)" if SPAM in verdicts else "p(best)"
        self.legend = "" if self._has_senders else _describe_columns(SPAM in verdicts)
        prefix = f"{'verdict':{width}}  {probability}  {self._format_cells(names)}  "
        self._subject_width = max(self._terminal_width - measure_width(prefix) - 1, 10)
        return f"{prefix}{'subject' if self._has_senders else 'text'}\n"

    def _format_row(self, result: Result) -> str:
        probability = result.probabilities.get(SPAM, result.probabilities[result.label])
        subject = make_printable(result.subject)
        if self._is_terminal:
            subject = fit_to_width(subject, self._subject_width)
        verdict, cells = self._verdict_cells[result.verdict], self._list_cells(result)
        line = f"{verdict}  {probability:7.3f}  {self._format_cells(cells)}  {subject}"
        return f"{line.rstrip()}{self._format_reason(result.reason)}\n"

    def _format_reason(self, reason: str | None) -> str:
        """A terminal's row has no room left, but a pipe's reader expects one line for each row."""
        if not reason:
            return ""
        text = make_printable(reason)
        return f"\n  ({text})" if self._is_terminal else f"  [{text}]"

    def _list_cells(self, result: Result) -> list[str]:
        if self._has_senders:
            return [result.sender]
        return [str(result.position), *(result.kept.values() if result.kept else ())]

    def _format_cells(self, cells: list[str]) -> str:
        if self._has_senders:
            return fit_to_width(cells[0], self._widths[0])
        # A truncated ID could not be joined to its row, so a long one overflows its column.
        return "  ".join(
            fit_to_width(cell, max(width, measure_width(make_printable(cell))))
            for cell, width in zip(cells, self._widths, strict=False)
        )


def _describe_columns(has_spam: bool) -> str:
    probability = (
        "p(spam) is the probability of spam"
        if has_spam
        else "p(best) is the probability of the most probable class"
    )
    return f"{probability}, and # is the document's position in its file."
