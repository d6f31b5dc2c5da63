"""`spamfilter accounts`"""

import click

from spamfilter.cli.options import format_option, open_filter
from spamfilter.cli.output.grids import print_result
from spamfilter.text import make_printable


@click.group("accounts", invoke_without_command=True)
@format_option
@click.pass_context
def command(context: click.Context, output_format: str) -> None:
    """List the accounts that `setup` saved, or remove one.

    \b
    Example:
      spamfilter accounts
      spamfilter accounts remove ann@example.com
    """
    from spamfilter.accounts.saved import describe_accounts

    if context.invoked_subcommand:
        return
    with open_filter() as spamfilter:
        records = describe_accounts(spamfilter.database)
    lines = [
        make_printable(
            f"{r['name']}  {r['location']}  (login: {r['login']})" if r["login"] else r["name"]
        )
        for r in records
    ]
    print_result(output_format, records, lines or ["No account is saved; run `spamfilter setup`."])


@command.command("remove")
@click.argument("name")
def remove_command(name: str) -> None:
    """Stop sorting an account, and delete its saved password. What was learned stays.

    \b
    Example:
      spamfilter accounts remove ann@example.com
    """
    from spamfilter.accounts.saved import remove_account
    from spamfilter.accounts.service import update_service

    with open_filter() as spamfilter:
        click.echo(f"Removed {make_printable(remove_account(spamfilter.database, name))}.")
        update_service(spamfilter.database)
