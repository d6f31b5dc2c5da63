"""`spamfilter setup`"""

import click

from spamfilter.cli.options import PATH_TYPE, jobs_option, open_filter
from spamfilter.cli.output.setup import SetupProgress, TerminalDialog
from spamfilter.cli.output.training import describe_remaining
from spamfilter.errors import SourceError


@click.command("setup")
@click.argument("account", required=False, type=PATH_TYPE)
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and accept every offer.")
@click.option("--no-service", is_flag=True, help="Do not install the background service.")
@click.option("--junk-folder", metavar="NAME", help="The Junk folder, if its name is unusual.")
@click.option(
    "--password-command",
    metavar="COMMAND",
    help="A shell command that prints the password, in place of the keyring.",
)
@click.option("--client-id", metavar="ID", help="Sign in to Microsoft with this OAuth client.")
@click.option("--authority", metavar="URL", help="With --client-id, your tenant's sign-in URL.")
@jobs_option
@click.pass_context
def command(
    context: click.Context,
    account: str | None,
    yes: bool,
    no_service: bool,
    junk_folder: str | None,
    password_command: str | None,
    client_id: str | None,
    authority: str | None,
    jobs: int | None,
) -> None:
    """Learn from a mail account, and keep its inbox sorted.

    ACCOUNT is an e-mail address, an imaps:// URL or the path of a mail store. Without it, the
    saved accounts and the mail of this computer's mail programs are used. Mail that is already
    there is not moved. You can run this again at any time.

    \b
    Example:
      spamfilter setup
      spamfilter setup ann@gmail.com
      spamfilter setup imaps://ann@mail.example.com --password-command 'pass show mail' --yes
    """
    from spamfilter.accounts.login_setup import LoginOptions
    from spamfilter.accounts.service import get_service
    from spamfilter.delivery.account_setup import AccountSetup

    if password_command and client_id:
        raise click.UsageError("--password-command cannot be used with --client-id.")
    if authority and not client_id:
        raise click.UsageError("--authority requires --client-id.")
    if not account and (junk_folder or password_command or client_id):
        raise click.UsageError("--junk-folder, --password-command and --client-id require ACCOUNT.")
    progress, options = SetupProgress(), LoginOptions(password_command, client_id, authority)
    with open_filter(jobs, progress) as spamfilter:
        setup = AccountSetup(spamfilter, TerminalDialog(progress, yes), options, junk_folder)
        if account:
            setup.add_account(account)
        else:
            setup.add_found_accounts()
        config = context.find_root().params["config"]
        setup.offer_service(None if no_service else get_service(spamfilter.database, config))
    if setup.failed_locations:
        raise SourceError(f"These could not be set up: {', '.join(setup.failed_locations)}.")
    if setup.remaining_count:
        raise SourceError(describe_remaining(setup.remaining_count))
