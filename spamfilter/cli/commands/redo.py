"""`spamfilter redo`"""

from dataclasses import asdict

import click

from spamfilter.cli.options import format_option, open_filter
from spamfilter.cli.output.grids import print_result
from spamfilter.cli.output.removal import format_run_contents
from spamfilter.cli.output.terminal import format_counts
from spamfilter.cli.output.training import describe_model
from spamfilter.cli.times import format_run_time


@click.command("redo")
@format_option
def command(output_format: str) -> None:
    """Restore the training run that was undone last.

    A message that has been labeled since then keeps its newer label, unless that came from a
    folder and the undone one was your correction.

    \b
    Example:
      spamfilter undo    # oops
      spamfilter redo
    """
    with open_filter() as spamfilter:
        report = spamfilter.redo()
    counts = format_counts({"added": report.added, "moved": report.moved})
    lines = [
        f"Redid the run of {format_run_time(report.time)}: {counts}.",
        *format_run_contents(report),
        describe_model(report.model, report.documents),
    ]
    print_result(output_format, [asdict(report)], lines)
