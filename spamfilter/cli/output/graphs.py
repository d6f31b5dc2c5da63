"""The output of `table draw` and `network draw`."""

from collections.abc import Iterable, Sequence

import click

from spamfilter.cli.options import PATH_TYPE

graph_output_option = click.option(
    "--output", "-o", metavar="FILE", type=PATH_TYPE, help="A .dot, .svg or .png file."
)


def draw_graph(nodes: Sequence[str], edges: Iterable[tuple[str, str]], output: str | None) -> None:
    """Write the graph of `nodes` and `edges` to the file `output`, or else print it as DOT."""
    from spamfilter.networks.drawing import format_dot, write_graph

    if output:
        write_graph(nodes, edges, output)
    else:
        click.echo(format_dot(nodes, edges), nl=False)  # bytes: Graphviz reads UTF-8 in any locale
