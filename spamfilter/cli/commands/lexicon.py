"""`spamfilter lexicon`"""

import click

from spamfilter.cli.options import PATH_TYPE, ManyPathsCommand, jobs_option, resolve_jobs
from spamfilter.text import format_count, make_printable


@click.command("lexicon", cls=ManyPathsCommand)
@click.argument("corpus", metavar="[TEXT...]", nargs=-1, type=PATH_TYPE)
@click.option(
    "--typos",
    multiple=True,
    metavar="PATH...",
    type=PATH_TYPE,
    help="Lines of a typo, a tab and the intended word, from which to learn P(D|h).",
)
@click.option(
    "--language",
    metavar="CODE",
    help="Include the installed Hunspell dictionary for this language, such as de or pt_BR.",
)
@click.option("--output", "-o", required=True, metavar="FILE", type=PATH_TYPE, help="Output file.")
@jobs_option
def command(
    corpus: tuple[str, ...],
    typos: tuple[str, ...],
    language: str | None,
    output: str,
    jobs: int | None,
) -> None:
    """Build a spelling lexicon from texts, a dictionary or typos.

    With neither TEXT nor --language, it contains the English words.

    \b
    Example:
      spamfilter lexicon romane/*.txt -o deutsch.lexicon
      spamfilter spell --lexicon deutsch.lexicon Rechtschriebung
    """
    from spamfilter.fileio.atomic_write import check_replaceable
    from spamfilter.spelling.lexicon import SIGNATURE
    from spamfilter.spelling.lexicon_build.builder import build_lexicon

    if not (corpus or typos or language):
        raise click.UsageError("Specify TEXT files, --language or --typos.")
    check_replaceable(output, "a lexicon", signature=SIGNATURE)
    lexicon = build_lexicon(corpus, typos, language=language, jobs=resolve_jobs(jobs))
    lexicon.save(output)
    word_count = format_count(len(lexicon.words.letters), "word")
    click.echo(make_printable(f"Wrote {word_count} to {output}."))
