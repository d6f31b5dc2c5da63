"""`spamfilter-bogofilter`, the program that a mail client runs instead of bogofilter."""

import os
import re
import sys
from contextlib import suppress
from typing import Any

import click

from spamfilter.delivery.background import describe_error
from spamfilter.delivery.bogofilter.backend import Backend
from spamfilter.delivery.bogofilter.output import VERSION
from spamfilter.delivery.bogofilter.session import ERROR_STATUS, Session
from spamfilter.delivery.pipe import copy_stream
from spamfilter.labels import HAM, SPAM
from spamfilter.process_setup import configure_process
from spamfilter.text import make_printable

_PROGRAM = "spamfilter-bogofilter"
_PASSTHROUGH_FLAG = re.compile(r"-[A-Za-z]*p[A-Za-z]*|--passthrough")
_CONFLICTS = ["sn", "sS", "nN", "SN", "bB", "BI", "pb", "pB"]
_CONFLICTS += [registration + other for registration in "snSN" for other in "pu"]


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-p", "--passthrough", "p", is_flag=True, help="Copy the message, with X-Bogosity.")
@click.option("-e", "--ham-true", "e", is_flag=True, help="Exit with 0 for every verdict.")
@click.option("-u", "--update-as-scored", "u", is_flag=True, help="Accepted; it learns nothing.")
@click.option("-M", "--classify-mbox", "m", is_flag=True, help="The input is an mbox.")
@click.option("-b", "--classify-stdin", "b", is_flag=True, help="Read a file name from each line.")
@click.option("-B", "--classify-files", "upper_b", is_flag=True, help="Read the FILEs.")
@click.option("-s", "--register-spam", "s", is_flag=True, help="Learn as spam.")
@click.option("-n", "--register-ham", "n", is_flag=True, help="Learn as good mail.")
@click.option("-S", "--unregister-spam", "upper_s", is_flag=True, help="Unlearn spam.")
@click.option("-N", "--unregister-nonspam", "upper_n", is_flag=True, help="Unlearn good mail.")
@click.option("-I", "--input-file", "upper_i", type=click.File("rb"), help="Read this file.")
@click.option("-O", "--output-file", type=click.File("wb"), help="Write to this file.")
@click.option(
    "-d",
    "--bogofilter-dir",
    "directory",
    metavar="DIRECTORY",
    envvar="BOGOFILTER_DIR",
    help="Use DIRECTORY/spamfilter.db.",
)
@click.option("-t", "--terse", count=True, help="Print a letter and the spamicity.")
@click.option("-T", "--fixed-terse-format", count=True, help="Likewise. -TT prints the number.")
@click.option("-v", "--verbosity", count=True, help="Print the X-Bogosity header.")
@click.option("-l", "--use-syslog", is_flag=True, help="Log each verdict to syslog.")
@click.option("-C", "--no-config-file", is_flag=True, hidden=True)
@click.option("--unicode", hidden=True)
@click.version_option(
    VERSION, "-V", "--version", message="bogofilter version %(version)s (%(prog)s)"
)
@click.argument("files", metavar="[FILE]...", nargs=-1)
def command(files: tuple[str, ...], **options: Any) -> int:
    """Classify and learn mail with bogofilter's flags.

    The exit status is 0 for spam, 1 for good mail, 2 if unsure and 3 on an error.

    \b
    Example:
      spamfilter-bogofilter -p -e < message.eml
    """
    flags = {letter for letter in "pubsn" if options[letter]}
    flags |= {letter for letter in "BSNI" if options[f"upper_{letter.lower()}"]}
    if pair := next(filter(flags.issuperset, _CONFLICTS), None):
        raise click.UsageError(f"-{pair[0]} cannot be combined with -{pair[1]}.")
    if bool(files) != ("B" in flags):
        raise click.UsageError("-B needs file names, and file names need -B.")
    source = options["upper_i"] or sys.stdin.buffer
    names = (os.fsdecode(name) for line in source if (name := line.rstrip(b"\r\n")))
    session = Session(
        Backend(options["directory"]),
        source,
        options["output_file"] or sys.stdout.buffer,
        names if "b" in flags else files or None,
        _write_error,
        is_mbox=options["m"],
        is_ham_success=options["e"],
        use_syslog=options["use_syslog"],
    )
    if flags & {"s", "n"}:  # a label replaces the other, so -S or -N beside it adds nothing
        return session.register_messages(SPAM if "s" in flags else HAM, is_removal=False)
    if flags & {"S", "N"}:
        return session.register_messages(SPAM if "S" in flags else HAM, is_removal=True)
    if "p" in flags:
        return session.pass_through()
    return session.print_verdicts(
        options["fixed_terse_format"], bool(options["terse"]), bool(options["verbosity"])
    )


def main() -> None:
    """Every failure exits with 3, since Python's 1 and click's 2 would be taken for verdicts."""
    configure_process()
    try:
        sys.exit(command.main(prog_name=_PROGRAM, standalone_mode=False))
    except click.NoSuchOption as error:
        _reject_command_line(f"{error.option_name} is not supported.")
    except click.ClickException as error:
        _reject_command_line(error.format_message())
    except Exception as error:
        _write_error(describe_error(error))
    sys.exit(ERROR_STATUS)


def _reject_command_line(reason: str) -> None:
    """With -p, copy the message too, for delivery agents that ignore the exit status."""
    _write_error(f"{reason} See `{_PROGRAM} --help`.")
    if any(map(_PASSTHROUGH_FLAG.fullmatch, sys.argv[1:])):
        with suppress(Exception):
            if not sys.stdin.isatty():
                copy_stream(sys.stdin.buffer, sys.stdout.buffer)


def _write_error(text: str) -> None:
    with suppress(OSError):
        os.write(2, f"{_PROGRAM}: {make_printable(text)}\n".encode(errors="replace"))
