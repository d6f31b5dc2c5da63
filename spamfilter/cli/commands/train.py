"""`spamfilter train`"""

from typing import Any

import click

from spamfilter.cli.options import (
    PATH_TYPE,
    ManyPathsCommand,
    columns_options,
    format_option,
    jobs_option,
    open_filter,
    scheduler_option,
    training_input_options,
)
from spamfilter.cli.output.training import describe_remaining, print_training_report
from spamfilter.settings import DEFAULT_MODEL
from spamfilter.training.text_models import TEXT_MODELS


@click.command("train", cls=ManyPathsCommand)
@training_input_options
@click.option(
    "--unlabeled",
    multiple=True,
    metavar="PATH...",
    type=PATH_TYPE,
    help="Unsorted mail, to learn from by EM.",
)
@click.option(
    "--junk-folder",
    "junk_folders",
    multiple=True,
    metavar="NAME",
    help="An account's junk folder, if its name is unusual.",
)
@click.option(
    "--model",
    type=click.Choice(TEXT_MODELS, case_sensitive=False),
    help=f"The database remembers the choice.  [default: {DEFAULT_MODEL}]",
)
@click.option(
    "--embeddings",
    metavar="MODEL",
    help="Also use these static embeddings: a directory, or a Hugging Face name to download, such"
    " as minishlab/potion-base-8M. The database keeps them until MODEL is none.",
)
@click.option("--refit", is_flag=True, help="Fit the model again from all that was learned.")
@columns_options
@format_option
@jobs_option
@scheduler_option
def command(output_format: str, jobs: int | None, **arguments: Any) -> None:
    """Learn from sorted mail, or from labeled texts.

    PATH is a mailbox, a directory, an archive or a message; - is standard input.
    A CORPUS carries its own labels: an index file, a table (CSV, JSON or a workbook), or a
    directory with a subdirectory for each class. It may also be a whole account (a Thunderbird
    profile, a Maildir++ tree, a Takeout or imaps://USER@HOST): Junk is then spam, and mail received
    and kept is good.

    \b
    Example:
      spamfilter train --spam Junk.mbox --ham Inbox.mbox
      spamfilter train --spam junk/* --ham ~/Maildir --unlabeled Archive.mbox
      spamfilter train takeout.zip
      spamfilter train tickets.csv
    """
    if not any(value for name, value in arguments.items() if name != "junk_folders"):
        raise click.UsageError("Say what to learn: --spam PATH, --ham PATH or a corpus.")
    with open_filter(jobs) as spamfilter:
        report = spamfilter.train(**arguments)
    print_training_report(report, output_format)
    if report.remaining:
        raise click.ClickException(describe_remaining(report.remaining))
