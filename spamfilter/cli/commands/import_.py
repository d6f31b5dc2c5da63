"""`spamfilter import`"""

import click

from spamfilter.cli.options import PATH_TYPE, format_option, open_filter
from spamfilter.cli.output.training import print_training_report


@click.command("import")
@click.argument("file", type=PATH_TYPE, default="-")
@format_option
def command(file: str, output_format: str) -> None:
    """Read an export, from FILE or standard input.

    An empty database gets the whole history. Any other learns the export as one run.

    \b
    Example:
      spamfilter --db new.db import backup.jsonl
    """
    with open_filter() as spamfilter:
        report = spamfilter.import_(file)
    print_training_report(report, output_format)
