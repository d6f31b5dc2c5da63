"""Lists the messages that `undo`, `redo` and `forget` affect."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from spamfilter.cli.output.terminal import fit_to_width
from spamfilter.text import make_printable

if TYPE_CHECKING:
    from spamfilter.training.removal import RedoReport, UndoReport

_COLUMN_WIDTHS = {"label": 8, "sender": 36, "subject": 70}


def format_messages(messages: Iterable[dict[str, Any]]) -> Iterator[str]:
    for message in messages:
        cells = (fit_to_width(message[key] or "-", width) for key, width in _COLUMN_WIDTHS.items())
        yield f"  {'  '.join(cells)}".rstrip()


def format_run_contents(report: UndoReport | RedoReport) -> Iterator[str]:
    yield from format_messages(report.messages)
    yield from (f"  --junk-folder {make_printable(name)}" for name in report.junk_folders)
