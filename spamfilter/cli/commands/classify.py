"""`spamfilter classify`"""

import sys
from collections import Counter

import click

from spamfilter.cli.options import (
    PATH_TYPE,
    columns_options,
    format_option,
    jobs_option,
    keep_column_option,
    open_filter,
    scheduler_option,
)
from spamfilter.cli.output.progress import Progress
from spamfilter.cli.output.records import RecordWriter, add_kept_columns
from spamfilter.cli.output.results import ResultTable
from spamfilter.cli.output.terminal import format_counts
from spamfilter.text import format_count, make_printable


@click.command("classify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH_TYPE)
@columns_options
@keep_column_option
@format_option
@jobs_option
@scheduler_option
def command(paths: tuple[str, ...], output_format: str, jobs: int | None) -> None:
    """Give each message or text a verdict.

    PATH is a mailbox, a directory, an archive, a message or a table of texts; - is standard input.

    \b
    Example:
      spamfilter classify New.mbox
      spamfilter classify tickets.xlsx --keep-column id --format csv
      spamfilter classify ~/Maildir --format jsonl
    """
    from spamfilter.scoring.decision_rule import INSUFFICIENT_TRAINING

    progress = Progress()
    training_warning = ""
    verdict_counts: Counter[str] = Counter()
    table, records = ResultTable(), RecordWriter(output_format)
    with open_filter(jobs, progress) as spamfilter:
        for results in spamfilter.classify_in_batches(paths):
            verdict_counts.update(result.verdict for result in results)
            for problem in filter(None, (result.problem for result in results)):
                progress.warn(problem)
            if not training_warning:
                reasons = (result.reason or "" for result in results)
                training_warning = next(
                    (reason for reason in reasons if reason.startswith(INSUFFICIENT_TRAINING)), ""
                )
            if sys.stdout.isatty():
                progress.clear()
            if output_format == "table":
                table.write(results)
            else:
                records.write(
                    add_kept_columns(result.to_record(), result.kept) for result in results
                )
    if training_warning:
        click.echo(make_printable(f"Unsure because of {training_warning}."), err=True)
    if output_format == "table":
        total = format_count(verdict_counts.total(), table.noun)
        click.echo(
            f"{total}: {format_counts(dict(verdict_counts.most_common()))}."
            if verdict_counts
            else "No messages.",
            err=True,
        )
        if table.legend:
            click.echo(table.legend, err=True)
