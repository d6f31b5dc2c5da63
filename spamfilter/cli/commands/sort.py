"""`spamfilter sort`"""

import signal
from contextlib import suppress

import click

from spamfilter.cli.options import PATH_TYPE, format_option, jobs_option, open_filter
from spamfilter.cli.output.progress import Progress
from spamfilter.cli.output.sort import SortReporter, print_moves
from spamfilter.cli.times import period_options, resolve_period
from spamfilter.errors import SettingsError, SourceError

_CONFLICTING_FLAGS = {
    "journal": ("put-back", "watch", "all", "dry-run"),
    "put-back": ("watch", "all"),
    "dry-run": ("watch",),
    "save": ("journal", "put-back", "watch", "all", "dry-run"),
}


@click.command("sort")
@click.argument("locations", metavar="[ACCOUNT...]", nargs=-1, type=PATH_TYPE)
@click.option("--junk-folder", metavar="NAME", help="The Junk folder.  [default: detect or create]")
@click.option("--unsure-folder", metavar="NAME", help="Move unsure mail to this folder.")
@click.option(
    "--file-into",
    multiple=True,
    metavar="CLASS=FOLDER",
    help="Move a class of your own to a folder. May be repeated.",
)
@click.option("--save", is_flag=True, help="Only save --unsure-folder and --file-into as defaults.")
@click.option("--watch", is_flag=True, help="Keep sorting as mail arrives.")
@click.option("--all", "include_backlog", is_flag=True, help="Include old and read mail.")
@click.option("--yes", "-y", is_flag=True, help="With --all, do not ask for confirmation.")
@click.option("--dry-run", "-n", is_flag=True, help="Show the actions without performing them.")
@click.option("--journal", is_flag=True, help="List the completed moves.")
@click.option("--put-back", is_flag=True, help="Undo the moves made since --since.")
@period_options
@format_option
@jobs_option
def command(
    locations: tuple[str, ...],
    junk_folder: str | None,
    unsure_folder: str | None,
    file_into: tuple[str, ...],
    save: bool,
    watch: bool,
    include_backlog: bool,
    yes: bool,
    dry_run: bool,
    journal: bool,
    put_back: bool,
    since: float | None,
    until: float | None,
    output_format: str,
    jobs: int | None,
) -> None:
    """Move new spam to Junk, and learn from your own moves.

    An ACCOUNT is a Maildir, an imaps:// URL or a saved name. The default is every saved account.

    It moves only unread mail that arrived since its first run, and never flagged or answered
    mail. IMAP uses the login that `setup` saved, or else SPAMFILTER_IMAP_PASSWORD_COMMAND or
    SPAMFILTER_IMAP_PASSWORD; for OAuth, SPAMFILTER_IMAP_TOKEN_COMMAND or SPAMFILTER_IMAP_TOKEN.

    \b
    Example:
      spamfilter sort --watch
      spamfilter sort ~/Maildir --all --dry-run
      spamfilter sort imaps://ann@mail.example.com --watch
      spamfilter sort --unsure-folder Unsure --file-into receipts=Receipts --save
      spamfilter sort ~/Maildir --put-back --since 2d
    """
    from spamfilter.delivery.sorting.filing import parse_filing_rules
    from spamfilter.delivery.sorting.supervisor import Supervisor
    from spamfilter.store.sort_history import read_events

    flags = {"journal": journal, "put-back": put_back, "dry-run": dry_run}
    flags |= {"watch": watch, "all": include_backlog, "save": save}
    for name, conflicts in _CONFLICTING_FLAGS.items():
        if flags[name] and (conflict := next(filter(flags.get, conflicts), None)):
            raise click.UsageError(f"--{name} cannot be used with --{conflict}.")
    if put_back and since is None:
        raise click.UsageError("--put-back requires --since, as in --since 2d.")
    if (since, until) != (None, None) and not (journal or put_back):
        raise click.UsageError("--since and --until require --journal or --put-back.")
    try:
        rules = parse_filing_rules(unsure_folder, file_into)
    except SettingsError as error:
        raise click.UsageError(str(error)) from None
    period = resolve_period(since, until)
    progress = Progress()
    reporter = SortReporter(output_format, progress, yes, dry_run)
    with open_filter(jobs, progress) as spamfilter:
        supervisor = Supervisor(
            spamfilter, locations, reporter, junk_folder, dry_run, rules if rules or save else None
        )
        failed_names = []
        if journal:
            moves = []
            failed_names = supervisor.run_once(lambda s: moves.extend(s.list_moves(*period)))
            moves.sort(key=lambda move: move.time)
            print_moves(moves, read_events(spamfilter.database), output_format)
        elif save:
            failed_names = supervisor.run_once(lambda sorter: sorter.save_rules())
        elif put_back:
            failed_names = supervisor.run_once(lambda sorter: sorter.undo_moves(*period))
        elif watch:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                supervisor.watch_inboxes(include_backlog)
        else:
            failed_names = supervisor.run_once(lambda sorter: sorter.sort_inbox(include_backlog))
    if not (journal or save):
        reporter.print_summary()
    if failed_names:
        raise SourceError(f"These accounts failed: {', '.join(failed_names)}.")
