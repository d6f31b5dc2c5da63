"""`spamfilter-ispell`, the program that an editor runs instead of ispell."""

import os
import sys

import click

from spamfilter.cli.output.spell import print_notice
from spamfilter.errors import SpamfilterError
from spamfilter.process_setup import configure_process
from spamfilter.spelling.hunspell_dictionary import find_dictionary
from spamfilter.text import make_printable

# Editors read the first number as the version of the protocol.
_BANNER = "@(#) International Ispell Version 3.1.20 (but really spamfilter)"
_ENGLISH_NAMES = ("default", "en", "english", "american", "british", "canadian")


@click.command(
    context_settings={"help_option_names": ["-h", "--help"], "ignore_unknown_options": True}
)
@click.option("-a", "pipe", is_flag=True, help="Check each line of standard input.")
@click.option("-l", "list_mode", is_flag=True, help="List the misspelled words of the input.")
@click.option("-v", "version", count=True, help="Show the version.")
@click.option(
    "-d",
    "dictionary",
    metavar="FILE",
    envvar="SPAMFILTER_LEXICON",
    help="A lexicon, or a language such as en_GB or de. Also SPAMFILTER_LEXICON.",
)
@click.option("-p", "word_list", metavar="FILE", help="The personal word list.")
@click.option("--db", metavar="FILE", help="The database. Also SPAMFILTER_DB.")
# Declared so that the letters of their values are not read as options.
@click.option("-T", "-w", "-W", "-i", multiple=True, hidden=True, expose_value=False)
@click.argument("ignored", metavar="", nargs=-1, type=click.UNPROCESSED, expose_value=False)
def command(
    pipe: bool,
    list_mode: bool,
    version: int,
    dictionary: str | None,
    word_list: str | None,
    db: str | None,
) -> None:
    """Check spelling for an editor, by ispell's pipe protocol.

    ispell's other options are accepted and ignored.

    \b
    Example:
      echo '^a worng word' | spamfilter-ispell -a
    """
    if not (version or pipe or list_mode):
        raise click.UsageError("Specify -a or -l; at a terminal, use `spamfilter spell`.")
    language = None
    if dictionary and not os.path.isfile(dictionary):
        if dictionary.lower().replace("-", "_").partition("_")[0] not in _ENGLISH_NAMES:
            try:
                language = str(find_dictionary(dictionary))
            except SpamfilterError as error:
                raise click.ClickException(make_printable(f"-d names no file. {error}")) from None
        dictionary = None
    if version or pipe:
        click.echo(_BANNER)  # immediately, because a first run exceeds the timeout of Emacs
    if version:
        return
    from spamfilter.spelling.ispell import IspellSession
    from spamfilter.spelling.speller import Speller

    # An editor reads standard error as part of the responses, so notices go only to a terminal.
    announce = print_notice if sys.stderr.isatty() else lambda message: None
    try:
        speller = Speller(
            db, lexicon=dictionary, language=language, word_list=word_list, announce=announce
        )
    except SpamfilterError as error:
        raise click.ClickException(make_printable(str(error))) from None
    if list_mode:
        text = sys.stdin.buffer.read().decode(errors="surrogateescape")
        for finding in speller.check(text, 1, words_only=True):
            click.echo(finding.word.encode())
        return
    session = IspellSession(speller, print_notice)
    for line in sys.stdin.buffer:
        click.echo(session.handle_line(line.decode(errors="surrogateescape")).encode(), nl=False)


def main() -> None:
    configure_process()
    command(prog_name="spamfilter-ispell")
