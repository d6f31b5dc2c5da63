"""`spamfilter filter`"""

import sys
from contextlib import suppress
from functools import partial
from typing import NoReturn

import click

from spamfilter.cli.options import open_filter
from spamfilter.delivery.pipe import copy_stream, filter_message
from spamfilter.delivery.spam_headers import SpamStatus, compute_spam_status
from spamfilter.sources.document import MAX_MESSAGE_BYTES
from spamfilter.text import make_printable

_EX_TEMPFAIL = 75  # a mail server retries later; on most other statuses it bounces the message

max_size_option = click.option(
    "--max-size",
    type=click.IntRange(1),
    default=MAX_MESSAGE_BYTES,
    show_default=True,
    metavar="BYTES",
    help="Larger messages are not classified.",
)


@click.command("filter")
@click.option(
    "--exit-status",
    is_flag=True,
    help="Add no headers. Exit with 0 for spam, 1 for other mail, 2 if unsure, 3 if unclassified.",
)
@max_size_option
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=8,  # Dovecot's Sieve times out after 10
    show_default=True,
    metavar="SECONDS",
    help="Maximum wait for a verdict.",
)
@click.pass_context
def command(context: click.Context, exit_status: bool, max_size: int, timeout: float) -> None:
    """Add X-Spam headers to a message on its way to a mailbox.

    It copies standard input to standard output. A message that cannot be classified is copied
    unchanged. If the copy is incomplete, the exit status is 75.

    \b
    Example:
      spamfilter filter < message.eml
    """
    try:
        if not (sys.stdin and sys.stdout):
            raise OSError("standard input or output is closed")
        status = filter_message(
            sys.stdin.buffer,
            sys.stdout.buffer,
            partial(_classify_message, context, not exit_status),
            max_size=max_size,
            timeout=timeout,
            add_headers=not exit_status,
            warn=write_log,
        )
    except (Exception, KeyboardInterrupt) as error:
        write_log(f"The message could not be copied: {str(error) or type(error).__name__}.")
        _exit_with_tempfail()
    if exit_status:  # as in bogofilter, only spam gives 0, so no failure is mistaken for spam
        context.exit(3 if not status else 0 if status.is_spam else 2 if status.is_unsure else 1)


def defer_delivery(error: click.UsageError) -> NoReturn:
    """Log `error` and exit with 75, but copy the message for agents that ignore the status."""
    write_log(f"{error.format_message()} See `spamfilter filter --help`.")
    with suppress(Exception, KeyboardInterrupt):
        if not sys.stdin.isatty():
            copy_stream(sys.stdin.buffer, sys.stdout.buffer)
    _exit_with_tempfail()


def write_log(text: str) -> None:
    """Write `text` as one line to standard error. A full or closed log must not stop delivery."""
    try:
        click.echo(f"spamfilter: {make_printable(text)}", err=True)
    except OSError:
        sys.stderr = None  # otherwise the flush at exit fails and changes the exit status


def _classify_message(context: click.Context, is_logged: bool, message: bytes) -> SpamStatus:
    with context.scope(cleanup=False), open_filter(jobs=1) as spamfilter:
        status = compute_spam_status(spamfilter.classify_one(message))
        if status.is_spam and is_logged:
            from spamfilter.store.verdict_log import log_spam_verdict

            log_spam_verdict(spamfilter.database, message)
        return status


def _exit_with_tempfail() -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError, AttributeError:
        sys.stdout = None  # as in `write_log`
    sys.exit(_EX_TEMPFAIL)
