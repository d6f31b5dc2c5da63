"""Shows progress and warnings on standard error."""

import sys
import time
from collections.abc import Callable
from typing import Any

import click

from spamfilter.progress import Observer
from spamfilter.text import make_printable

_MAX_WARNINGS = 20
_DELAY_SECONDS = 0.4


class Progress(Observer):
    """A bar appears only at a terminal, and only after a short delay."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._stage: tuple[str, Callable[[], int | None]] | None = None
        self._completed = 0
        self._warning_count = 0
        self._is_enabled = sys.stderr.isatty()
        self._start_time = time.monotonic()

    def begin(self, stage: str, total: Callable[[], int | None]) -> None:
        self.close()
        self._stage, self._completed = (stage, total), 0

    def advance(self, amount: int) -> None:
        self._completed += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif (
            self._is_enabled
            and self._stage
            and time.monotonic() - self._start_time > _DELAY_SECONDS
        ):
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would be running when workers fork
            stage, size = self._stage[0], self._stage[1]()
            bar_format = (
                "{l_bar}{bar}| {elapsed}, {remaining} left" if size else "{desc}: {n_fmt} {elapsed}"
            )
            self._bar = tqdm(
                desc=stage,
                total=size,
                initial=self._completed,
                bar_format=bar_format,
                unit_scale=self._completed > 1000,
                leave=False,
            )

    def inform(self, message: str) -> None:
        self.clear()
        click.echo(make_printable(message), err=True)

    def warn(self, message: str) -> None:
        self._warning_count += 1
        if self._warning_count <= _MAX_WARNINGS:
            self.clear()
            click.echo(f"Warning: {make_printable(message)}", err=True)
        elif self._warning_count == _MAX_WARNINGS + 1:
            click.echo("Further warnings are not shown.", err=True)

    def clear(self) -> None:
        """Clear the bar for other output. It is drawn again at the next `advance`."""
        if self._bar is not None:
            self._bar.clear()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._stage = None
