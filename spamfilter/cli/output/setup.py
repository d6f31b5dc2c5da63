"""The terminal dialog of `setup`, in the words of a mail user."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from spamfilter.cli.output.progress import Progress
from spamfilter.labels import HAM, SPAM
from spamfilter.progress import Notice
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name
from spamfilter.text import format_count, make_printable

if TYPE_CHECKING:
    from spamfilter.sources.imap.account import AccountFolder
    from spamfilter.training.runs import TrainingReport

_LOG_INTERVAL_SECONDS = 5
_MAX_LISTED_SUSPECTS = 10
_STAGE_NAMES = {"Checking labels": "Looking for misfiled mail", "Fitting": "Learning"}
_SENT_USE = "whom you write to"
_LABEL_USES = {HAM: "good mail", SPAM: "spam", None: "not used"}
_EXCLUSION_USES = {
    "perhaps junk": "not used, as it may hold spam",
    "copies": "not used, as it holds copies",
    "shared": "not used, as it is shared",
}


class SetupProgress(Progress):
    """Omits notices. Without a terminal, it prints a line of progress at intervals."""

    _logged_stage, _log_time = "", 0.0

    def begin(self, stage: str, total: Callable[[], int | None]) -> None:
        super().begin(_STAGE_NAMES.get(stage, stage), cache(total))

    def advance(self, amount: int) -> None:
        super().advance(amount)
        if self._is_enabled or not self._stage:
            return
        (stage, get_total), now = self._stage, time.monotonic()
        if stage != self._logged_stage:
            click.echo(f"{stage}...", err=True)
        elif now - self._log_time > _LOG_INTERVAL_SECONDS and (total := get_total()):
            click.echo(f"{stage}: {min(self._completed / total, 1):.0%}", err=True)
        else:
            return
        self._logged_stage, self._log_time = stage, now

    def warn(self, message: str) -> None:
        if not isinstance(message, Notice):
            super().warn(message)


class TerminalDialog:
    def __init__(self, progress: Progress, assume_yes: bool) -> None:
        self._progress, self.is_interactive = progress, not assume_yes

    def say(self, message: str) -> None:
        self._progress.close()
        click.echo(make_printable(message).rstrip())

    def ask(self, question: str, default: str | None = None, is_secret: bool = False) -> str:
        with _explain_end_of_input():
            return str(click.prompt(make_printable(question), default, hide_input=is_secret))

    def confirm(self, question: str) -> bool:
        with _explain_end_of_input():
            return not self.is_interactive or click.confirm(make_printable(question), default=True)

    def show_plan(self, folders: dict[AccountFolder, int | None]) -> None:
        self._print_folders([(count, f.name, _describe_use(f)) for f, count in folders.items()])

    def show_report(self, report: TrainingReport, include_folders: bool) -> None:
        from spamfilter.training.rate_estimates import describe_estimate

        if include_folders and report.folders:
            self._print_folders([_describe_row(**row) for row in report.folders])
        ham, spam = (report.documents.get(label, 0) for label in (HAM, SPAM))
        self.say(
            f"Learned {format_count(report.new + report.moved, 'new message')}. The filter now "
            f"knows {format_count(ham, 'good message')} and {format_count(spam, 'spam message')}."
        )
        if count := len(report.suspects):
            self.say(
                f"Left out {format_count(count, 'message')} that may be in the wrong folder. "
                "If you move one to where it belongs, the next `setup` learns it."
            )
            for row in report.suspects[:_MAX_LISTED_SUSPECTS]:
                guess = _LABEL_USES[SPAM if row["label"] == HAM else HAM]
                self.say(f"  looks like {guess:9}  {row['sender']:.40}  {row['subject']:.60}")
            if count > _MAX_LISTED_SUSPECTS:
                self.say(f"  and {count - _MAX_LISTED_SUSPECTS:,} more")
        if report.skipped:
            self.say(f"Skipped {report.skipped:,} that could not be read, or lay in two folders.")
        if report.hint or not report.documents:
            self.say("That is too little to sort with. Run this again when there is more mail.")
        elif report.estimate:
            self.say(describe_estimate(report.estimate))

    def _print_folders(self, rows: list[tuple[int | None, str, str]]) -> None:
        width = max((len(use) for _, _, use in rows), default=0)
        self.say("")
        self.say(f"{'Messages':>10}  {'Learned as':{width}}  Folder")
        for count, name, use in rows:
            self.say(
                f"{'?' if count is None else f'{count:,}':>10}  {use:{max(width, 10)}}  {name}"
            )
        self.say("")


@contextmanager
def _explain_end_of_input() -> Iterator[None]:
    """click reports the end of standard input as it does Ctrl-C, which tells a script nothing."""
    try:
        yield
    except click.Abort as error:
        if not isinstance(error.__context__, EOFError):
            raise
        click.echo()
        raise click.ClickException("Standard input has no answer; add --yes.") from None


def _describe_use(folder: AccountFolder) -> str:
    if folder.exclusion:
        return _EXCLUSION_USES.get(folder.exclusion, _LABEL_USES[None])
    if folder.role is FolderRole.SENT:
        return _SENT_USE
    return _LABEL_USES[SPAM if folder.role is FolderRole.JUNK else HAM]


def _describe_row(folder: str, label: str | None, count: int) -> tuple[int, str, str]:
    is_sent = folder.endswith("(Sent)") or FolderRole.SENT in map(
        get_role_from_name, folder.split("/")
    )
    return count, folder, _SENT_USE if is_sent and not label else _LABEL_USES.get(label, str(label))
