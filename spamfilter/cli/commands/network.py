"""`spamfilter network`: learns, queries, samples and draws Bayesian networks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.options import PATH_TYPE, case_option, format_option, sheet_option
from spamfilter.cli.output.graphs import draw_graph, graph_output_option
from spamfilter.cli.output.grids import format_grid, print_lines
from spamfilter.cli.output.network import print_learning_result, print_posterior, print_separation
from spamfilter.cli.output.progress import Progress
from spamfilter.cli.output.records import RecordWriter
from spamfilter.text import make_printable

if TYPE_CHECKING:
    from spamfilter.networks.network import BayesianNetwork

# Repeated here, so that --help does not import the algorithms.
SEARCHES = ("order", "greedy", "exact", "tree", "none")
SCORES = ("bd", "bic", "mdl", "aic", "loglik")

_choice = partial(click.Choice, case_sensitive=False)
_bif_option = partial(click.option, metavar="NET.bif", type=PATH_TYPE)
_edge_option = partial(click.option, nargs=2, multiple=True, metavar="PARENT CHILD")
_integer_option = partial(click.option, metavar="N", type=click.IntRange(0))
_network_argument = click.argument("path", metavar="NET.bif", type=PATH_TYPE)
_seed_option = _integer_option("--seed", default=0, help="The random seed.  [default: 0]")


@click.group("network")
def command() -> None:
    """Learn and query Bayesian networks.

    \b
    Example:
      spamfilter network learn days.csv -o days.bif
      spamfilter network query days.bif Weather --given Activity=outdoors
    """


@command.command()
@click.argument("file", type=PATH_TYPE)
@_bif_option("--output", "-o", required=True, help="The file to write the network to.")
@click.option(
    "--search",
    "method",
    type=_choice(SEARCHES),
    help="The structure search; none keeps only the required edges.  [default: order]",
)
@click.option(
    "--score",
    type=_choice(SCORES),
    help="What the search maximizes; bd is the Bayesian Dirichlet score.  [default: bd]",
)
@_integer_option("--max-parents", help="The limit for each variable.  [default: 16; for loglik 3]")
@_edge_option("--require", "required", help="The graph must have this edge.")
@_edge_option("--forbid", "forbidden", help="The graph must not have this edge.")
@_bif_option("--structure", help="Fit new tables to this network's graph.")
@click.option(
    "--prior",
    type=click.FloatRange(0, 10**12),
    default=1.0,
    metavar="COUNT",
    help="Added to every count; 0 is maximum likelihood.  [default: 1]",
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Exclude this column.")
@click.option(
    "--missing",
    multiple=True,
    metavar="TEXT",
    help="Only this, or an empty cell, is a missing value.  [default: ?, NA, NULL and similar]",
)
@case_option
@sheet_option
@_seed_option
@format_option
def learn(
    file: str,
    output: str,
    structure: str | None,
    prior: float,
    ignore: tuple[str, ...],
    missing: tuple[str, ...],
    case_sensitive: bool,
    sheet: str | None,
    seed: int,
    output_format: str,
    **search: Any,
) -> None:
    """Learn a network from a table whose columns are its variables.

    \b
    Example:
      spamfilter network learn days.csv -o days.bif --require Weather Activity
    """
    from spamfilter.networks import files, learning

    if (search := _drop_unset(search)) and structure:
        raise click.UsageError("--structure sets the graph, so it excludes the search options.")
    files.check_destination(output)
    network = files.read_bif(structure) if structure else None
    data = files.read_observations(
        file,
        ignore=ignore,
        missing_values=missing or None,
        network=network,
        sheet=sheet,
        case_sensitive=case_sensitive,
        warn=Progress().warn,
    )
    with closing(Progress()) as progress, files.add_path_to_errors(file):
        options: dict[str, Any] = {"prior": prior, "seed": seed, "observer": progress}
        if network:
            result = learning.fit_tables(network, data, **options)
        else:
            result = learning.learn_network(data, learning.Search(**search), **options)
    files.write_bif(result.network, output)
    print_learning_result(output_format, result)
    click.echo(f"Wrote {make_printable(output)}.", err=True)


@command.command()
@_network_argument
@click.argument("variables", metavar="VARIABLE...", nargs=-1, required=True)
@click.option("--given", multiple=True, metavar="NAME=STATE", help="Evidence. May be repeated.")
@click.option(
    "--method",
    type=_choice(["exact", "gibbs"]),
    default="exact",
    help="Variable elimination, or Gibbs sampling.  [default: exact]",
)
@click.option(
    "--max-memory",
    "max_megabytes",
    type=click.IntRange(1, 10**6),
    metavar="MB",
    help="For exact: reject a query that needs more.  [default: 2048]",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="For gibbs: how closely the chains must agree.  [default: 0.01]",
)
@_integer_option(
    "--max-samples", type=click.IntRange(1), help="For gibbs: the limit.  [default: 20000000]"
)
@_seed_option
@format_option
def query(
    path: str,
    variables: tuple[str, ...],
    given: list[str],
    method: str,
    seed: int,
    output_format: str,
    **limits: Any,
) -> None:
    """Print the probability of each state of a variable, or the joint distribution of several.

    \b
    Example:
      spamfilter network query days.bif Weather --given Activity=outdoors
    """
    limits = _drop_unset(limits)
    if method == "exact" and limits.keys() - {"max_megabytes"}:
        raise click.UsageError("--tolerance and --max-samples go with --method gibbs.")
    if method != "exact" and "max_megabytes" in limits:
        raise click.UsageError("--max-memory goes with --method exact.")
    with _open_network(path) as network:
        evidence = network.parse_evidence(given)
        if method == "exact":
            posterior = network.query(variables, evidence, **limits)
        else:
            estimate = network.gibbs(variables, evidence, seed=seed, **limits)
            posterior = estimate.probabilities
            click.echo(estimate.convergence, err=True)
    print_posterior(output_format, variables, posterior)


@command.command(context_settings={"default_map": {"output_format": "csv"}})
@_network_argument
@_integer_option("--rows", "-n", type=click.IntRange(1), default=1000, help="[default: 1000]")
@_integer_option("--seed", help="The random seed; the same seed gives the same rows.")
@format_option
def sample(path: str, rows: int, seed: int | None, output_format: str) -> None:
    """Sample random rows from a network.

    \b
    Example:
      spamfilter network sample days.bif -n 1000 --seed 1 > more-days.csv
    """
    with _open_network(path) as network:
        writer = RecordWriter(output_format)
        for batch in network.sample_batches(rows, seed):
            columns: dict[str, Any] = batch.columns()
            if output_format == "table":
                print_lines(format_grid([network.names, *zip(*columns.values(), strict=True)]))
            else:
                writer.write_columns(columns)


@command.command()
@_network_argument
@graph_output_option
def draw(path: str, output: str | None) -> None:
    """Draw a network's graph. Without -o, print it as DOT.

    \b
    Example:
      spamfilter network draw days.bif -o days.svg
    """
    with _open_network(path) as network:
        draw_graph(network.names, network.edges, output)


@command.command("independent")
@_network_argument
@click.argument("first")
@click.argument("second")
@click.option("--given", multiple=True, metavar="NAME", help="An observed variable; repeatable.")
@format_option
def check_independence(
    path: str, first: str, second: str, given: list[str], output_format: str
) -> None:
    """Report whether two variables are d-separated, and why.

    \b
    Example:
      spamfilter network independent asia.bif tub lung --given dysp
    """
    with _open_network(path) as network:
        print_separation(
            output_format, first, second, given, network.d_separation(first, second, given)
        )


@contextmanager
def _open_network(path: str) -> Iterator[BayesianNetwork]:
    from spamfilter.networks.files import add_path_to_errors, read_bif

    network = read_bif(path)
    with add_path_to_errors(path):
        yield network


def _drop_unset(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}
