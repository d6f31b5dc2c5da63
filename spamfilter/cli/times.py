"""Parses the times in options, and formats those in results."""

import math
import re
import time
from contextlib import suppress
from datetime import datetime
from functools import partial

import click

from spamfilter.cli.options import CommandFunction
from spamfilter.text import make_printable

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def parse_time(text: str) -> float:
    """Return the Unix time of `text`: an age, or an ISO date or time (local by default)."""
    if age := re.fullmatch(r"(\d{1,9}) ?([smhdw])", text.strip().lower()):
        return time.time() - int(age[1]) * _SECONDS_PER_UNIT[age[2]]
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.strip()).timestamp()
    raise ValueError(f"{text!r} is not a time such as 2026-03-01, 2026-03-01T14:30 or 3d.")


def resolve_period(since: float | None, until: float | None) -> tuple[float, float]:
    """Return the bounds that `period_options` gave. A missing one is infinite."""
    return -math.inf if since is None else since, math.inf if until is None else until


def format_iso_time(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time).astimezone().isoformat(timespec="seconds")


def format_local_time(unix_time: float) -> str:
    return f"{datetime.fromtimestamp(unix_time):%Y-%m-%d %H:%M}"


def format_run_time(iso_time: str) -> str:
    """Return a training run's `iso_time` in local time. An imported one may be any text."""
    with suppress(ValueError, OverflowError, OSError):
        return format_local_time(datetime.fromisoformat(iso_time).timestamp())
    return make_printable(iso_time)


def period_options(command: CommandFunction) -> CommandFunction:
    """Add --since and --until to `command`."""
    option = partial(click.option, type=parse_time, metavar="TIME")
    command = option("--until", help="The exclusive end of the period.")(command)
    return option("--since", help="A date, a time or an age: 3d, 12h.")(command)
