"""`spamfilter table`. Commands import numpy and the classifiers late, to keep --help fast."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.options import (
    PATH_TYPE,
    CommandFunction,
    case_option,
    format_option,
    make_keep_column_option,
    sheet_option,
)
from spamfilter.cli.output.graphs import draw_graph, graph_output_option
from spamfilter.cli.output.grids import print_result
from spamfilter.cli.output.progress import Progress
from spamfilter.text import make_printable

if TYPE_CHECKING:
    from spamfilter.tables.labeled_table import LabeledTable

MODELS = ("naive-bayes", "spode", "tan", "aode", "mixture", "auto")
_COLUMN_TYPE_OPTIONS = {
    "categorical": ("--categorical", "Treat this column as categories."),
    "ordinal": ("--ordinal", "Treat this column as a few discrete numbers."),
    "numeric": ("--numeric", "Treat this column as continuous numbers."),
    "ignored": ("--ignore", "Exclude this column."),
}
_CLASSIFIER_OPTIONS = [  # flag, type, metavar, help, and the default that the help shows
    (
        "--alpha",
        float,
        None,
        "Added to every count, or 0.",
        "1; for spode, tan and aode 0.5",
    ),
    ("--variance-floor", float, "FRACTION", "Minimum variance, relative to the column's.", "1e-6"),
    ("--min-support", int, "ROWS", "For aode: minimum count of a super-parent's value.", "1"),
    ("--corrected/--uncorrected", bool, None, "For tan: use Akaike's correction.", "corrected"),
    ("--components", int, "N", "For mixture: Gaussians in each class.", "chosen by BIC"),
    ("--max-iterations", click.IntRange(1), "N", "For mixture: maximum EM iterations.", "100"),
    ("--seed", click.IntRange(0), "N", "For mixture: random seed of the initialization.", "0"),
]
_model_argument = click.argument("path", metavar="MODEL", type=PATH_TYPE)


def _add_training_options(function: CommandFunction) -> CommandFunction:
    options = [
        click.argument("file", type=PATH_TYPE),
        click.option("--target", required=True, metavar="COLUMN", help="The column of classes."),
    ]
    for name, (flag, text) in _COLUMN_TYPE_OPTIONS.items():
        text += " May be repeated."
        options.append(click.option(flag, name, multiple=True, metavar="COLUMN", help=text))
    for flag, value_type, metavar, text, default in _CLASSIFIER_OPTIONS:
        text += f"  [default: {default}]"
        options.append(
            click.option(flag, type=value_type, default=None, metavar=metavar, help=text)
        )
    for option in reversed([*options, case_option, sheet_option, format_option]):
        function = option(function)
    return function


@click.group("table")
def command() -> None:
    """Classify the rows of a table of categories and numbers.

    \b
    Example:
      spamfilter table train messages.csv --target class -o model.json
      spamfilter table predict model.json new.csv
    """


@command.command("train")
@click.option(
    "--model",
    "model_name",
    type=click.Choice(MODELS, case_sensitive=False),
    default="auto",
    help="auto selects a model by cross-validation.  [default: auto]",
)
@click.option("--output", "-o", required=True, metavar="MODEL", type=PATH_TYPE, help="Output file.")
@_add_training_options
def train_model(model_name: str, output: str, output_format: str, **arguments: Any) -> None:
    """Train a model to predict one column from the others.

    \b
    Example:
      spamfilter table train messages.csv --target class --model tan -o model.json
    """
    from spamfilter.cli.output.table import build_training_record, format_training
    from spamfilter.tables import runner, serialization

    serialization.check_destination(output)
    table, options = _read_training_input(**arguments)
    model, trials = runner.train_model(table, model_name, options)
    serialization.save_model(model, output)
    record = build_training_record(table, model, trials)
    print_result(output_format, [record], format_training(table, model, trials))
    click.echo(f"Wrote {make_printable(output)}.", err=True)


@command.command("predict")
@_model_argument
@click.argument("file", type=PATH_TYPE)
@make_keep_column_option("kept_names")
@click.option("--explain", is_flag=True, help="Show the product of each row's likelihoods.")
@sheet_option
@format_option
def predict_classes(
    path: str,
    file: str,
    kept_names: tuple[str, ...],
    explain: bool,
    sheet: str | None,
    output_format: str,
) -> None:
    """Print each row's most probable class. Columns may be in any order.

    \b
    Example:
      spamfilter table predict model.json new.csv --keep-column id --format csv
    """
    from spamfilter.cli.output import table_predictions as output
    from spamfilter.tables import serialization, table_reader

    model, warn = serialization.load_model(path), Progress().warn
    expected = [column.name for column in model.columns]
    table = table_reader.read_table(file, expected, sheet=sheet, warn=warn, keeps_positions=True)
    names = list(dict.fromkeys(map(table.resolve_name, kept_names)))
    records = output.build_prediction_records(model, table, names, explain, warn)
    format_lines = (
        partial(output.format_explanations, model) if explain else output.format_predictions
    )
    print_result(output_format, records, format_lines(records, names))


@command.command("evaluate")
@click.option(
    "--model",
    "model_names",
    type=click.Choice([*MODELS, "all"], case_sensitive=False),
    multiple=True,
    default=["auto"],
    help="Repeat it to compare models.  [default: auto]",
)
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Use K folds.  [default: 10]")
@click.option("--test", metavar="FILE", type=PATH_TYPE, help="Test on these rows, without folds.")
@_add_training_options
def evaluate_models(
    model_names: tuple[str, ...],
    folds: int | None,
    test: str | None,
    output_format: str,
    **arguments: Any,
) -> None:
    """Measure accuracy on held-out rows.

    \b
    Example:
      spamfilter table evaluate messages.csv --target class --model all
    """
    from spamfilter.cli.output.table import build_evaluation_record, format_evaluation
    from spamfilter.tables import runner, table_reader

    if test and folds:
        raise click.UsageError("--test defines the split; omit --folds.")
    warn = Progress().warn
    table, options = _read_training_input(**arguments)
    if test:
        test_table = table_reader.read_table(test, [table.target], warn=warn)
        table, *splits = runner.append_test_rows(table, test_table, warn)
    else:
        splits = runner.make_folds(table, folds)
    names = MODELS if "all" in model_names else list(dict.fromkeys(model_names))
    results = runner.evaluate_models(table, splits, names, options, warn)
    records = (build_evaluation_record(table, result) for result in results)
    print_result(output_format, records, format_evaluation(table, len(splits), results))


@command.command("show")
@_model_argument
@format_option
def show_model(path: str, output_format: str) -> None:
    """Print a model's structure, priors, conditional tables, cut points and Gaussians.

    \b
    Example:
      spamfilter table show model.json
    """
    from spamfilter.cli.output.table import build_model_record, build_table_records, format_model
    from spamfilter.tables.serialization import load_model

    model = load_model(path)
    record = build_model_record(model) | {"tables": build_table_records(model)}
    print_result(output_format, [record], format_model(model))


@command.command("draw")
@_model_argument
@graph_output_option
def draw_model(path: str, output: str | None) -> None:
    """Draw a model as a graph. Without -o, print it as DOT.

    \b
    Example:
      spamfilter table draw model.json -o model.svg
    """
    from spamfilter.tables.serialization import load_model

    draw_graph(*load_model(path).build_graph(), output)


def _read_training_input(
    file: str, target: str, case_sensitive: bool, sheet: str | None, **options: Any
) -> tuple[LabeledTable, dict[str, Any]]:
    """Return the labeled table in `file`, and the classifier `options` that the user set."""
    from spamfilter.tables.labeled_table import build_labeled_table
    from spamfilter.tables.table_reader import read_table

    types: dict[str, str] = {}
    for column_type in _COLUMN_TYPE_OPTIONS:
        for name in options.pop(column_type):
            if types.setdefault(name, column_type) != column_type:
                message = f"Column {name} cannot be both {types[name]} and {column_type}."
                raise click.UsageError(make_printable(message))
    warn = Progress().warn
    cells = read_table(file, [target], sheet=sheet, warn=warn)
    table = build_labeled_table(cells, target, types, warn, case_sensitive)
    return table, {option: value for option, value in options.items() if value is not None}
