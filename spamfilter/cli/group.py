"""The `spamfilter` command, which dispatches to its subcommands."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from keyword import iskeyword
from typing import Any

import click

from spamfilter.cli import commands as command_package
from spamfilter.cli.options import PATH_TYPE
from spamfilter.errors import SpamfilterError
from spamfilter.text import make_printable


@contextmanager
def _defer_mail_on_usage_error(context: click.Context) -> Iterator[None]:
    """A usage error's usual status would make a mail server bounce what it gave to `filter`."""
    try:
        yield
    except click.UsageError as error:
        if context.meta["is_filter_command"] and context.invoked_subcommand in (None, "filter"):
            from spamfilter.cli.commands.filter import defer_delivery

            defer_delivery(error)
        raise


def _make_click_exception(context: click.Context, message: str) -> click.ClickException:
    """From `spell`, as from other linters, a status of 1 means that it found something."""
    error_type = _SpellError if context.invoked_subcommand == "spell" else click.ClickException
    return error_type(make_printable(message))


class _SpellError(click.ClickException):
    exit_code = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from pkgutil import iter_modules

        return [module.name.rstrip("_") for module in iter_modules(command_package.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module_name = f"{command_package.__name__}.{cmd_name}{'_' * iskeyword(cmd_name)}"
        if not (cmd_name.isalpha() and find_spec(module_name)):
            return None
        command: click.Command = import_module(module_name).command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click suggests only commands that are loaded
            names = self.list_commands(ctx)
            raise click.NoSuchCommand(error.command_name, possibilities=names, ctx=ctx) from None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["is_filter_command"] = "filter" in args
        with _defer_mail_on_usage_error(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _defer_mail_on_usage_error(ctx):
                return super().invoke(ctx)
        except SpamfilterError as error:
            raise _make_click_exception(ctx, str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            raise _make_click_exception(ctx, f"{prefix}{error.strerror or error}.") from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--db", metavar="FILE", type=PATH_TYPE, help="The database. Also SPAMFILTER_DB.")
@click.option(
    "--config", metavar="FILE", type=PATH_TYPE, help="The settings. Also SPAMFILTER_CONFIG."
)
@click.version_option(package_name="spamfilter")
def commands(db: str | None, config: str | None) -> None:
    """A personal spam filter and text classifier.

    \b
    Example:
      spamfilter setup
      spamfilter train --spam Junk.mbox --ham Inbox.mbox
      spamfilter classify New.mbox
    """
