"""`spamfilter undo`"""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from spamfilter.cli.options import format_option, open_filter
from spamfilter.cli.output.grids import print_result
from spamfilter.cli.output.removal import format_run_contents
from spamfilter.cli.output.terminal import format_counts
from spamfilter.cli.output.training import describe_model
from spamfilter.cli.times import format_run_time
from spamfilter.text import format_count

if TYPE_CHECKING:
    from spamfilter.training.removal import RunSummary


@click.command("undo")
@click.option("--yes", "-y", is_flag=True, help="Revert a large run without asking.")
@format_option
def command(yes: bool, output_format: str) -> None:
    """Revert the last training run that changed anything.

    At a terminal, it asks before it reverts a large run. `redo` restores the run.

    \b
    Example:
      spamfilter train --spam Inbox.mbox    # oops
      spamfilter undo
    """
    is_interactive = not yes and sys.stdin is not None and sys.stdin.isatty()
    with open_filter() as spamfilter:
        report = spamfilter.undo(_confirm_undo if is_interactive else None)
    counts = format_counts(
        {"removed": report.removed, "given their earlier label": report.restored}
    )
    lines = [
        f"Undid the run of {format_run_time(report.time)}: {counts}.",
        *format_run_contents(report),
        describe_model(report.model, report.documents),
        "`spamfilter redo` restores the run.",
    ]
    print_result(output_format, [asdict(report)], lines)


def _confirm_undo(run: RunSummary) -> None:
    question = (
        f"The last run that changed anything, of {format_run_time(run.time)}, "
        f"labeled {format_count(run.message_count, 'message')}. Undo it?"
    )
    click.confirm(question, abort=True, err=True)
