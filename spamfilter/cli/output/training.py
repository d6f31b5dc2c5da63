"""Prints the report of a training run."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.output.grids import print_result
from spamfilter.cli.output.terminal import format_counts
from spamfilter.labels import HAM, SPAM
from spamfilter.text import format_count, make_printable

if TYPE_CHECKING:
    from spamfilter.training.runs import TrainingReport

_MAX_LISTED_CONFLICTS, _MAX_LISTED_SUSPECTS = 10, 20


def print_training_report(report: TrainingReport, output_format: str) -> None:
    for locations in report.conflicts[:_MAX_LISTED_CONFLICTS]:
        both = make_printable(" and ".join(f"{label} ({at})" for label, at in locations.items()))
        click.echo(f"Warning: not learned, since it was given as both {both}.", err=True)
    if (more := len(report.conflicts) - _MAX_LISTED_CONFLICTS) > 0:
        click.echo(f"Warning: so were {more:,} more; --format jsonl lists them all.", err=True)
    if report.hint:
        click.echo(make_printable(report.hint), err=True)
    print_result(output_format, [asdict(report)], _format_summary(report))


def describe_model(model: str, class_counts: dict[str, int]) -> str:
    return f"The {model} model has learned {format_counts(class_counts) or 'nothing'}."


def describe_weight(decision: dict[str, Any] | None) -> str:
    """Describe the weight that `decision` gives to the unlabeled documents or the embeddings."""
    if not decision:
        return ", not used yet"
    return f", at weight {decision['weight']:g} ({decision['reason']})"


def _format_summary(report: TrainingReport) -> Iterator[str]:
    from spamfilter.training.rate_estimates import describe_estimate

    if report.estimate:
        yield describe_estimate(report.estimate)
    for row in report.folders:
        yield f"{row['count']:9,}  {row['label'] or 'left out':8}  {make_printable(row['folder'])}"
    counts = {name: getattr(report, name) for name in ("new", "moved", "known", "skipped")}
    counts |= {"kept": report.kept} if report.kept else {}
    noun = "document" if report.tables or report.documents.keys() - {SPAM, HAM} else "message"
    yield f"Read {format_count(sum(counts.values()), noun)}: {format_counts(counts)}."
    if report.kept:
        yield (
            f"Kept {format_count(report.kept, 'correction')} that this input contradicts. "
            "To change one, name that message alone."
        )
    if report.left_out:
        yield f"Left out {sum(report.left_out.values()):,}: {format_counts(report.left_out)}."
    yield from _format_suspects(report.suspects)
    yield describe_model(report.model, report.documents)
    if report.unlabeled:
        yield f"It has {report.unlabeled:,} unlabeled{describe_weight(report.em)}."
    if decision := report.embeddings:
        name = make_printable(decision["name"])
        yield f"It has the embeddings {name}{describe_weight(decision)}."


def _format_suspects(suspects: list[dict[str, Any]]) -> Iterator[str]:
    if suspects:
        yield "These are probably mislabeled. To learn one, name it alone under --spam or --ham."
    for row in suspects[:_MAX_LISTED_SUSPECTS]:
        location = f"{row['source']}:{row['position']}"
        description = f"{row['sender']:.40}  {row['subject']:.60}  ({location})"
        yield f"  not {row['label']:4}  {make_printable(description)}"
    if (more := len(suspects) - _MAX_LISTED_SUSPECTS) > 0:
        yield f"  and {more:,} more; --format jsonl lists them all."


def describe_remaining(message_count: int) -> str:
    return (
        f"The provider's daily download limit left {format_count(message_count, 'older message')} "
        "for later. Run this again tomorrow to continue."
    )
