"""`spamfilter evaluate`"""

import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.options import (
    PATH_TYPE,
    ManyPathsCommand,
    columns_options,
    format_option,
    jobs_option,
    open_filter,
    training_input_options,
)
from spamfilter.cli.output.grids import format_confusion_matrix, format_grid, print_result
from spamfilter.cli.output.legends import format_evaluation_legend
from spamfilter.cli.output.terminal import fit_to_width
from spamfilter.settings import DEFAULT_MODEL
from spamfilter.text import make_printable
from spamfilter.training.text_models import TEXT_MODELS

if TYPE_CHECKING:
    from spamfilter.evaluation.results import Evaluation, Mistake, ModelMetrics


@click.command("evaluate", cls=ManyPathsCommand)
@training_input_options
@click.option(
    "--model",
    "models",
    metavar="NAME",
    multiple=True,
    type=click.Choice([*TEXT_MODELS, "all"], case_sensitive=False),
    help=f"One of {', '.join(TEXT_MODELS)}, or all. Repeat it to compare models."
    f"  [default: the database's, or {DEFAULT_MODEL}]",
)
@click.option(
    "--embeddings", metavar="MODEL", help="As for `train`, or none.  [default: the database's]"
)
@click.option(
    "--protocol",
    type=click.Choice(["blocks", "folds"], case_sensitive=False),
    help="Ten blocks in arrival order, or stratified folds."
    "  [default: blocks if the order mixes the classes]",
)
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Use K folds.  [default: 10]")
@click.option("--test", multiple=True, metavar="CORPUS", type=PATH_TYPE, help="The test set.")
@click.option(
    "--mistakes",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    metavar="N",
    help="The number of most confident mistakes to list.",
)
@click.option("--report", metavar="FILE.html", type=PATH_TYPE, help="Also write an HTML report.")
@columns_options
@format_option
@jobs_option
def command(output_format: str, jobs: int | None, **options: Any) -> None:
    """Measure accuracy on held-out documents.

    The inputs are those of `train`, and default to the documents in the database.
    The database is never modified.

    \b
    Example:
      spamfilter evaluate --report report.html
      spamfilter evaluate --spam Junk.mbox --ham Inbox.mbox --model all
      spamfilter evaluate train.csv --test test.csv
    """
    with open_filter(jobs) as spamfilter:
        evaluation = spamfilter.evaluate(**options)
    records = (_build_record(evaluation, metrics) for metrics in evaluation.models)
    print_result(output_format, records, _format_lines(evaluation))
    if options["report"]:
        click.echo(f"Wrote {make_printable(options['report'])}.", err=True)


def _build_record(evaluation: Evaluation, metrics: ModelMetrics) -> dict[str, Any]:
    from spamfilter.evaluation.metrics import group_by_metric
    from spamfilter.training.rate_estimates import ESTIMATE_KEYS

    def flatten_estimate(key: str) -> dict[str, float | None]:
        values = getattr(metrics, key) or (None, None, None)
        return dict(zip((key, f"{key}_low", f"{key}_high"), values, strict=True))

    shared_keys = ("protocol", "splits", "documents", "scored", "copies", "skipped")
    return {
        "model": metrics.model,
        **{key: getattr(evaluation, key) for key in shared_keys},
        "accuracy": metrics.accuracy,
        **flatten_estimate("roc_error"),
        "calibration_error": metrics.calibration_error,
        **metrics.verdicts._asdict(),
        **flatten_estimate("false_positive_rate"),
        **group_by_metric(metrics.by_class),
        "classes": evaluation.classes,
        "confusion": metrics.confusion,
        "mistakes": [mistake._asdict() for mistake in metrics.mistakes],
        "estimate": metrics.estimate or dict.fromkeys(ESTIMATE_KEYS),
    }


def _format_lines(evaluation: Evaluation) -> Iterator[str]:
    from spamfilter.evaluation import formatting

    yield from formatting.describe_estimates(evaluation)
    yield from formatting.describe_protocol(evaluation)
    yield from format_grid(formatting.format_summary_rows(evaluation))
    for metrics in evaluation.models:
        if len(evaluation.models) > 1:
            yield f"\n== {metrics.model} =="
        yield from format_grid(formatting.format_class_rows(metrics.by_class))
        yield from format_confusion_matrix(evaluation.classes, metrics.confusion)
        if metrics.mistakes:
            yield "\nWorst mistakes:"
        for mistake in metrics.mistakes:
            yield from _format_mistake(mistake)
    yield from format_evaluation_legend(evaluation.models[0].verdicts.good_called_spam is not None)


def _format_mistake(mistake: Mistake) -> Iterator[str]:
    source, position, truth, label, verdict, probability, sender, subject = mistake
    note = "" if verdict == label else f", {verdict}"
    yield make_printable(f"  {source}:{position}  {truth} as {label}, p = {probability:.3f}{note}")
    details = "      " + "  ".join(filter(None, (sender, subject)))
    width = shutil.get_terminal_size().columns - 1
    yield fit_to_width(details, width).rstrip() if sys.stdout.isatty() else make_printable(details)
