"""`spamfilter history`"""

import click

from spamfilter.cli.options import format_option, open_filter
from spamfilter.cli.output.sort import print_history
from spamfilter.cli.times import period_options, resolve_period


@click.command("history")
@period_options
@format_option
def command(since: float | None, until: float | None, output_format: str) -> None:
    """Show what sort has moved, left as unsure and learned.

    The history is private, and is kept for 90 days. `forget` erases a message from it.

    \b
    Example:
      spamfilter history --since 7d
    """
    from spamfilter.store.sort_history import read_events

    period = resolve_period(since, until)
    with open_filter() as spamfilter:
        print_history(read_events(spamfilter.database, *period), output_format)
