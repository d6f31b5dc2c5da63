"""The interface through which `setup` talks to the user."""

from typing import Protocol

from spamfilter.sources.imap.account import AccountFolder
from spamfilter.training.runs import TrainingReport


class Dialog(Protocol):
    is_interactive: bool  # if false, `ask` is never called, and `confirm` returns True

    def say(self, message: str) -> None: ...

    def ask(self, question: str, default: str | None = None, is_secret: bool = False) -> str: ...

    def confirm(self, question: str) -> bool: ...

    def show_plan(self, folders: dict[AccountFolder, int | None]) -> None:
        """Show `folders` with their message counts, and what will be learned from each."""

    def show_report(self, report: TrainingReport, include_folders: bool) -> None: ...
