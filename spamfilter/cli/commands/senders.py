"""`spamfilter senders`"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from spamfilter.cli.options import format_option, open_filter
from spamfilter.cli.output.grids import print_result
from spamfilter.text import make_printable

if TYPE_CHECKING:
    from spamfilter.training.sender_rules import SenderRule

_patterns_argument = click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)


@click.group("senders")
def command() -> None:
    """Allow or block senders, whatever they write.

    A PATTERN is an address, or a domain with its subdomains. The most specific one applies.

    \b
    Example:
      spamfilter senders block pushy.example
      spamfilter senders allow receipts@pushy.example
    """


@command.command("allow")
@_patterns_argument
@format_option
def allow_senders(patterns: tuple[str, ...], output_format: str) -> None:
    """Treat mail from these senders as ham, unless it fails authentication.

    \b
    Example:
      spamfilter senders allow ann@example.org school.example
    """
    with open_filter() as spamfilter:
        _print_rules(spamfilter.allow_senders(patterns), "Allowed {pattern}.", output_format)


@command.command("block")
@_patterns_argument
@format_option
def block_senders(patterns: tuple[str, ...], output_format: str) -> None:
    """Treat mail from these senders as spam.

    \b
    Example:
      spamfilter senders block deals@pushy.example
    """
    with open_filter() as spamfilter:
        _print_rules(spamfilter.block_senders(patterns), "Blocked {pattern}.", output_format)


@command.command("remove")
@_patterns_argument
@format_option
def remove_senders(patterns: tuple[str, ...], output_format: str) -> None:
    """Remove patterns from the allow and block lists.

    \b
    Example:
      spamfilter senders remove deals@pushy.example
    """
    template = "Removed {pattern} from the {action} list."
    with open_filter() as spamfilter:
        _print_rules(spamfilter.remove_senders(patterns), template, output_format)


@command.command("list")
@format_option
def list_senders(output_format: str) -> None:
    """Print the allow and block lists.

    \b
    Example:
      spamfilter senders list --format csv
    """
    with open_filter() as spamfilter:
        if rules := spamfilter.list_senders():
            _print_rules(rules, "{action}  {pattern}", output_format)
        else:
            print_result(output_format, [], ["No senders are allowed or blocked."])


def _print_rules(rules: list[SenderRule], template: str, output_format: str) -> None:
    records = list(map(asdict, rules))
    print_result(output_format, records, (make_printable(template.format_map(r)) for r in records))
