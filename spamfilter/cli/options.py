"""The options that several commands share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.output.progress import Progress

if TYPE_CHECKING:
    from spamfilter.filter import SpamFilter

type CommandFunction = Callable[..., Any]

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "jsonl", "csv"], case_sensitive=False),
    default="table",
    show_default=True,
    help="How to print the results.",
)
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Processes to use.  [default: one for each core]",
)
PATH_TYPE = click.Path(readable=False)  # the API reports path errors more precisely

_sheet_option = partial(
    click.option,
    "--sheet",
    metavar="NAME",
    help="A workbook's sheet.  [default: the first with any cells]",
)
sheet_option = _sheet_option()
case_option = click.option(
    "--case-sensitive", is_flag=True, help="Treat values such as Yes and yes as different."
)
make_keep_column_option = partial(
    click.option,
    "--keep-column",
    multiple=True,
    metavar="NAME",
    help="Copy this column, such as an ID, into the results. May be repeated.",
)


def _combine_decorators(
    *decorators: Callable[[CommandFunction], CommandFunction],
) -> Callable[[CommandFunction], CommandFunction]:
    return lambda command: reduce(
        lambda decorated, decorator: decorator(decorated), reversed(decorators), command
    )


def _store_in_context(context: click.Context, option: click.Parameter, value: object) -> None:
    context.meta[option.name or ""] = value


# These do not reach the command's function: `open_filter` passes them to the filter.
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    expose_value=False,
    callback=_store_in_context,
    help="Read the mail on this Dask cluster.",
)
columns_options = _combine_decorators(
    click.option(
        "--text-column",
        multiple=True,
        metavar="NAME",
        expose_value=False,
        callback=_store_in_context,
        help="A table's column of text. May be repeated.",
    ),
    click.option(
        "--label-column",
        metavar="NAME",
        expose_value=False,
        callback=_store_in_context,
        help="A table's column of labels.",
    ),
    _sheet_option(expose_value=False, callback=_store_in_context),
    click.option(
        "--lines",
        is_flag=True,
        expose_value=False,
        callback=_store_in_context,
        help="Read each line of a file as one text.",
    ),
)
keep_column_option = make_keep_column_option(expose_value=False, callback=_store_in_context)


def _group_paths_by_class(
    _: click.Context, __: click.Parameter, pairs: tuple[tuple[str, str], ...]
) -> dict[str, list[str]]:
    return {name: [path for other, path in pairs if other == name] for name in dict(pairs)}


# For a ManyPathsCommand. They give `corpora`, `spam`, `ham` and `labelled`, as the API takes them.
training_input_options = _combine_decorators(
    click.argument("corpora", metavar="[CORPUS...]", nargs=-1, type=PATH_TYPE),
    click.option(
        "--spam", multiple=True, metavar="PATH...", type=PATH_TYPE, help="These are spam."
    ),
    click.option(
        "--ham", multiple=True, metavar="PATH...", type=PATH_TYPE, help="These are good mail."
    ),
    click.option(
        "--label",
        "labelled",
        multiple=True,
        type=(str, PATH_TYPE),
        metavar="NAME PATH...",
        callback=_group_paths_by_class,
        help="These are a class of your own.",
    ),
)


def resolve_jobs(jobs: int | None) -> int:
    """Return the value `jobs` of --jobs, or by default the number of cores."""
    return jobs or os.process_cpu_count() or 1


@contextmanager
def open_filter(jobs: int | None = None, progress: Progress | None = None) -> Iterator[SpamFilter]:
    """Yield the filter that --db and --config select, with `jobs` processes and `progress`."""
    from spamfilter.filter import SpamFilter
    from spamfilter.settings import load_settings
    from spamfilter.sources.document import Columns

    context = click.get_current_context()
    root_options = context.find_root().params
    columns = Columns(
        context.meta.get("text_column", ()),
        context.meta.get("label_column"),
        context.meta.get("keep_column", ()),
        context.meta.get("sheet"),
        context.meta.get("lines", False),
    )
    progress = progress or Progress()
    settings = load_settings(root_options["config"])
    try:
        yield SpamFilter(
            root_options["db"],
            settings,
            jobs=resolve_jobs(jobs),
            observer=progress,
            columns=columns,
            scheduler=context.meta.get("scheduler"),
        )
    finally:
        progress.close()


class ManyPathsCommand(click.Command):
    """Lets --spam and its like take every path up to the next option, as a shell pattern gives.

    click's options take a fixed number of values, so the option is repeated before each path.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        leading_value_counts = {
            name: option.nargs - 1
            for option in self.params
            if option.multiple and (option.metavar or "").endswith("PATH...")
            for name in option.opts
        }
        expanded: list[str] = []
        option_prefix: list[str] = []
        # The number of values that the current option still needs; None outside such an option.
        missing_count = None
        for index, argument in enumerate(args):
            if argument == "--":
                expanded += args[index:]
                break
            if argument.startswith("-") and argument != "-":
                if missing_count:
                    raise click.UsageError(f"{option_prefix[0]} needs a path after it.", ctx)
                name, equals, value = argument.partition("=")
                missing_count = (
                    leading_value_counts[name] + 1 if name in leading_value_counts else None
                )
                option_prefix = [name]
                expanded.append(argument if missing_count is None else name)
                if missing_count is None or not equals:
                    continue
                argument = value
            if missing_count == 0:
                expanded += option_prefix
            elif missing_count:
                missing_count -= 1
                option_prefix += [argument] * (missing_count > 0)
            expanded.append(argument)
        return super().parse_args(ctx, expanded)
