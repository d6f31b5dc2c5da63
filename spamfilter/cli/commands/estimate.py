"""`spamfilter estimate`"""

from dataclasses import asdict, astuple

import click

from spamfilter.cli.options import PATH_TYPE, case_option, format_option, sheet_option
from spamfilter.cli.output.grids import format_grid, print_result
from spamfilter.cli.output.progress import Progress


@click.group("estimate")
def command() -> None:
    """Estimate a proportion, or a column's mean and variance.

    \b
    Example:
      spamfilter estimate proportion 70 100
      spamfilter estimate gaussian messages.csv --column size
    """


@command.command("proportion")
@click.argument("successes", type=int)
@click.argument("trials", type=int)
@click.option(
    "--prior",
    type=(float, float),
    default=(1, 1),
    metavar="ALPHA BETA",
    help="The Beta prior.  [default: 1 1, which is uniform]",
)
@click.option("--level", default=0.95, show_default=True, help="The interval's probability mass.")
@format_option
def print_proportion(
    successes: int, trials: int, prior: tuple[float, float], level: float, output_format: str
) -> None:
    """Estimate a proportion by maximum likelihood and MAP, with a credible interval.

    \b
    Example:
      spamfilter estimate proportion 1 1 --prior 2 2
    """
    from spamfilter.models.estimators import Beta, estimate_proportion

    estimate = estimate_proportion(successes, trials, Beta(*prior), level)
    posterior, (low, high) = estimate.posterior, estimate.interval
    points = {"mle": estimate.mle, "map": estimate.map, "mean": posterior.mean}
    record = {**points, "level": level, "low": low, "high": high, "posterior": asdict(posterior)}
    rows = [
        ["maximum likelihood", _format_number(estimate.mle)],
        ["MAP", _format_number(estimate.map)],
        ["posterior", str(posterior)],
        ["posterior mean", _format_number(posterior.mean)],
        [f"{100 * level:g}% credible interval", f"{_format_number(low)} to {_format_number(high)}"],
    ]
    print_result(output_format, [record], format_grid(rows))


@command.command("gaussian")
@click.argument("file", type=PATH_TYPE)
@click.option(
    "--column", multiple=True, required=True, metavar="NAME", help="A numeric column (repeatable)."
)
@click.option("--by", metavar="COLUMN", help="Group the rows by this column's values.")
@case_option
@sheet_option
@format_option
def print_gaussian(
    file: str,
    column: tuple[str, ...],
    by: str | None,
    case_sensitive: bool,
    sheet: str | None,
    output_format: str,
) -> None:
    """Estimate a column's mean and variance by maximum likelihood.

    \b
    Example:
      spamfilter estimate gaussian messages.csv --column size --by class
    """
    from spamfilter.tables.cleaning import merge_spellings
    from spamfilter.tables.summaries import summarize_column
    from spamfilter.tables.table_reader import read_table

    warn = Progress().warn
    table = read_table(file, column, sheet=sheet, warn=warn)
    if by:
        table = merge_spellings(table, warn, [table.resolve_name(by)], case_sensitive)
    summaries = [summary for name in column for summary in summarize_column(table, name, by)]
    rows = [["column", "values", "missing", "mean", "variance", "standard deviation"]]
    for name, group, count, missing_count, *moments in map(astuple, summaries):
        label = f"{name}, {group or '(missing)'}" if by else name
        rows.append([label, f"{count:,}", f"{missing_count:,}", *map(_format_number, moments)])
    print_result(output_format, map(asdict, summaries), format_grid(rows))


def _format_number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.7g}"
