"""`spamfilter spell`"""

import os
import sys

import click
from click.core import ParameterSource

from spamfilter.cli.options import (
    PATH_TYPE,
    ManyPathsCommand,
    format_option,
    jobs_option,
    resolve_jobs,
)
from spamfilter.cli.output.spell import FindingWriter, print_notice, write_corrections
from spamfilter.errors import SourceError
from spamfilter.text import format_count, make_printable


@click.command("spell", cls=ManyPathsCommand)
@click.argument("words", metavar="[WORD...]", nargs=-1)
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="PATH...",
    type=PATH_TYPE,
    help="Check these files or directories.",
)
@click.option("--fix", is_flag=True, help="Print the text with the near-certain corrections.")
@click.option("--diff", is_flag=True, help="Print those corrections as a patch.")
@click.option("--in-place", is_flag=True, help="Apply those corrections to the files.")
@click.option("--explain", is_flag=True, help="Show P(h) and P(D|h) for each suggestion.")
@click.option(
    "--suggestions",
    "-n",
    "limit",
    type=click.IntRange(1, 10),
    default=5,
    show_default=True,
    metavar="N",
    help="Maximum number of suggestions per word.",
)
@click.option(
    "--syntax",
    metavar="SUFFIX",
    help="Read each text as a file with this suffix, such as rst or py.  [default: by file name]",
)
@click.option("--markdown/--plain", default=None, help="The same as --syntax md or --syntax txt.")
@click.option(
    "--real-words/--no-real-words",
    default=True,
    help="Flag valid words that do not fit their context, and doubled words.  [default: on]",
)
@click.option("--skip-generated", is_flag=True, help="Skip generated files even if they are named.")
@click.option("--add", is_flag=True, help="Add each WORD to the personal word list.")
@click.option("--words", "word_list", metavar="FILE", type=PATH_TYPE, help="Personal word list.")
@click.option(
    "--lexicon",
    metavar="FILE",
    type=PATH_TYPE,
    envvar="SPAMFILTER_LEXICON",
    help="A file from `spamfilter lexicon`. Also SPAMFILTER_LEXICON.  [default: English]",
)
@click.option(
    "--language",
    metavar="CODE",
    help="Use the installed Hunspell dictionary for this language, such as de or pt_BR.",
)
@format_option
@jobs_option
def command(
    words: tuple[str, ...],
    files: tuple[str, ...],
    fix: bool,
    diff: bool,
    in_place: bool,
    explain: bool,
    limit: int,
    syntax: str | None,
    markdown: bool | None,
    real_words: bool,
    skip_generated: bool,
    add: bool,
    word_list: str | None,
    lexicon: str | None,
    language: str | None,
    output_format: str,
    jobs: int | None,
) -> None:
    """Suggest spellings for words, or check a text.

    With no WORD and no --file it reads standard input. A check exits with 1 if it flags a word.

    \b
    Example:
      spamfilter spell --explain thew
      spamfilter spell --file letter.txt
      spamfilter spell --file docs --fix --diff
    """
    from spamfilter.spelling.personal import append_words, get_default_word_list_path
    from spamfilter.spelling.speller import Speller

    fix = fix or diff or in_place
    files = files or (() if words else ("-",))
    has_many_files = len(files) > 1 or any(map(os.path.isdir, files))
    context = click.get_current_context()
    has_lexicon_option = context.get_parameter_source("lexicon") == ParameterSource.COMMANDLINE
    for is_invalid, message in (
        (words and files, "Specify WORD or --file, not both."),
        (words and fix, "--fix requires --file or standard input, not WORD."),
        (language and has_lexicon_option, "Specify --language or --lexicon, not both."),
        (add and not words, "--add requires at least one WORD."),
        (word_list and not (add or os.path.exists(word_list)), f"--words: no file {word_list!r}."),
        (in_place and "-" in files, "--in-place requires --file."),
        (fix and has_many_files and not (diff or in_place), "Add --diff or --in-place."),
        (syntax and markdown is not None, "Specify --syntax or --markdown/--plain, not both."),
        (
            fix and (explain or output_format != "table"),
            "--fix accepts neither --explain nor --format.",
        ),
    ):
        if is_invalid:
            raise click.UsageError(message)
    if add:
        word_list = word_list or get_default_word_list_path()
        added_count = len(append_words(word_list, words))
        print_notice(f"Added {format_count(added_count, 'word')} to {word_list}.")
        return
    for path in filter(os.path.isfile, words):
        message = f"{make_printable(path)} is a file; to check its text, put --file before it."
        if not path.isalpha():  # an ordinary word may equal a file name by coincidence
            raise click.UsageError(message)
        print_notice(message)
    database = context.find_root().params["db"]
    speller = Speller(
        database,
        lexicon=None if language else lexicon,
        language=language,
        word_list=word_list,
        real_words=real_words,
        announce=print_notice,
        jobs=resolve_jobs(jobs),
    )
    writer = FindingWriter(output_format, explain)
    if words:
        writer.write_findings(speller.suggest(words, limit))
        return
    errors: list[SourceError] = []
    if markdown is not None:
        syntax = "md" if markdown else "txt"
    for file, findings in speller.check_files(
        files, limit, syntax=syntax, skip_generated=skip_generated, on_error=errors.append
    ):
        try:
            if fix:
                write_corrections(file, findings, diff, in_place)
            else:
                writer.write_findings(findings, file.path)
        except SourceError as error:
            errors.append(error)
    for message in map(str, errors):
        print_notice(f"Error: {message}")
    sys.exit(2 if errors else int(writer.finding_count > 0))
