"""Prints the results of the `network` commands as records or as text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from spamfilter.cli.output.grids import format_grid, print_result
from spamfilter.text import format_count, make_printable

if TYPE_CHECKING:
    from spamfilter.networks.inference.d_separation import Separation
    from spamfilter.networks.learning import LearningResult


def print_learning_result(output_format: str, result: LearningResult) -> None:
    network, lines = result.network, []
    for variable in network.variables:
        condition = f" | {', '.join(variable.parents)}" if variable.parents else ""
        lines.append(make_printable(f"P({variable.name}{condition})"))
    counts = {"row": result.rows, "edge": len(network.edges), "free parameter": result.parameters}
    lines.append(f"\n{', '.join(format_count(count, noun) for noun, count in counts.items())}.")
    if result.missing:
        steps = format_count(len(result.em_objectives), "step")
        lines.append(f"EM allowed for {format_count(result.missing, 'missing cell')}, in {steps}.")
    lines.append(f"Log-likelihood {result.log_likelihood:,.2f}.")
    if result.score is not None:
        lines.append(f"Score {result.score:,.2f}.")
    record = {"variables": network.names, "edges": network.edges, **vars(result)}
    del record["network"]
    print_result(output_format, [record], lines)


def print_posterior(
    output_format: str, variables: Sequence[str], posterior: Mapping[tuple[str, ...], float]
) -> None:
    """Print the joint `posterior` of `variables`."""
    records, rows = [], [[*variables, "probability"]]
    for states, probability in posterior.items():
        by_variable = dict(zip(variables, states, strict=True))
        key = {"state": states[0]} if len(variables) == 1 else {"states": by_variable}
        records.append({**key, "probability": probability})
        rows.append([*states, format(probability, ".2e" if 0 < probability < 1e-5 else ".7f")])
    print_result(output_format, records, format_grid(rows))


def print_separation(
    output_format: str, first: str, second: str, observed: Sequence[str], result: Separation
) -> None:
    verdict = "independent (d-separated)" if result.independent else "dependent (d-connected)"
    condition = f" given {', '.join(observed)}" if observed else ""
    lines = [f"{first} and {second} are {verdict}{condition}."]
    for trail in result.trails:
        lines += [f"  {trail.path}", *(f"    {reason}" for reason in trail.list_reasons())]
    if not result.trails:
        lines.append("  No trail joins them.")
    print_result(output_format, [asdict(result)], map(make_printable, lines))
