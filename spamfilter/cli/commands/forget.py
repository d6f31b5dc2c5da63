"""`spamfilter forget`"""

from dataclasses import asdict
from functools import partial
from typing import Any

import click

from spamfilter.cli.options import (
    PATH_TYPE,
    columns_options,
    format_option,
    jobs_option,
    open_filter,
)
from spamfilter.cli.output.grids import print_result
from spamfilter.cli.output.progress import Progress
from spamfilter.cli.output.removal import format_messages
from spamfilter.cli.output.terminal import format_counts
from spamfilter.cli.times import format_run_time
from spamfilter.text import format_count


@click.command("forget")
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=PATH_TYPE)
@click.option(
    "--match", metavar="TEXT", help="Erase the messages with TEXT in the sender, subject or body."
)
@click.option("--yes", "-y", is_flag=True, help="Erase what --match finds without asking.")
@columns_options
@format_option
@jobs_option
def command(
    paths: tuple[str, ...], match: str | None, yes: bool, output_format: str, jobs: int | None
) -> None:
    """Erase messages from the database permanently. This cannot be undone.

    The files that you name are only read. --match needs no file: it lists the stored messages
    that contain TEXT, in any case, and asks before it erases them.

    \b
    Example:
      spamfilter forget private.eml
      spamfilter forget --match doctor@clinic.example
    """
    if not paths and match is None:
        raise click.UsageError("Say what to forget: a PATH, or --match TEXT.")
    progress = Progress()
    confirm = None if yes else partial(_confirm_matches, progress)
    with open_filter(jobs, progress) as spamfilter:
        report = spamfilter.forget(paths, match=match, confirm=confirm)
    lines = list(format_messages(report.matches if yes else ()))
    if match is not None and not report.matches:
        lines.append("No stored message has that text in its sender, subject or body.")
    undone = f", {report.undone:,} of them from undone runs" if report.undone else ""
    unknown = f"; {report.unknown:,} had not been learned" if report.unknown else ""
    lines += [
        f"Forgot {format_count(report.forgotten + report.undone, 'message')}{undone}{unknown}.",
        f"Still learned: {format_counts(report.documents) or 'nothing'}.",
    ]
    if not report.is_exact:
        lines.append(
            "Their text, senders and own words are erased. Their share in the weights of common "
            "words lasts until the next full fit, which `spamfilter train --refit` runs now."
        )
    if run := report.next_undo:
        lines.append(
            "Nothing is left of the last training run, so `undo` would now revert the run of "
            f"{format_run_time(run['time'])} ({format_count(run['messages'], 'message')})."
        )
    print_result(output_format, [asdict(report)], lines)


def _confirm_matches(progress: Progress, matches: list[dict[str, Any]]) -> None:
    progress.close()
    click.echo("\n".join(format_messages(matches)), err=True)
    question = f"Erase {format_count(len(matches), 'message')} permanently (--yes skips this)?"
    click.confirm(question, abort=True, err=True)
