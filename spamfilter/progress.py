"""Callbacks through which long operations report progress and warnings."""

from collections.abc import Callable

type Warn = Callable[[str], None]


class Notice(str):
    """A warning about something routine, which needs no action. An observer may omit it."""


class Observer:
    """Ignores every event. Subclass it to show progress and warnings."""

    def begin(self, stage: str, total: Callable[[], int | None]) -> None:
        """Start the stage named `stage`. `total()` returns its size, or None if that is unknown."""

    def advance(self, amount: int) -> None:
        """Record that `amount` more of the current stage is complete."""

    def inform(self, message: str) -> None:
        """Report a choice that the operation made, such as which columns of a table it reads."""

    def warn(self, message: str) -> None:
        """Report a problem that does not stop the operation, such as a skipped file."""
