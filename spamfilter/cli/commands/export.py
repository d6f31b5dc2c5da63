"""`spamfilter export`"""

import click

from spamfilter.cli.options import PATH_TYPE, open_filter


@click.command("export")
@click.argument("file", type=PATH_TYPE, required=False)
@click.option("--output", "-o", type=PATH_TYPE, metavar="FILE", help="The same as FILE.")
@click.option(
    "--model-only",
    is_flag=True,
    help="Write only the model, without training text, for use with --db FILE.",
)
def command(file: str | None, output: str | None, model_only: bool) -> None:
    """Back up what was learned, or write only the model.

    It writes to FILE or standard output. A full export is JSON Lines, and holds mail text.
    FILE is made readable by you alone.

    \b
    Example:
      spamfilter export backup.jsonl
      spamfilter export --model-only tickets.model
    """
    with open_filter() as spamfilter:
        spamfilter.export(output or file or "-", model_only=model_only)
