"""Prints the actions of `sort` and its history, and confirms the moves of `--all`."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import click

from spamfilter.cli.output.progress import Progress
from spamfilter.cli.output.records import RecordWriter
from spamfilter.cli.output.terminal import fit_to_width, measure_width
from spamfilter.cli.times import format_iso_time, format_local_time
from spamfilter.delivery.sorting.actions import Action, MoveType, SortListener, parse_learned_label
from spamfilter.labels import HAM
from spamfilter.text import format_count, make_printable

if TYPE_CHECKING:
    from spamfilter.store.journal.records import Move
    from spamfilter.store.sort_history import Event

_PHRASE_WIDTH, _SENDER_WIDTH = 21, 28
_REVIEW_HINT = "`spamfilter review` asks about unsure mail."


class SortReporter(SortListener):
    """Prints actions in `output_format`. With `assume_yes`, it confirms moves without a prompt."""

    def __init__(
        self, output_format: str, progress: Progress, assume_yes: bool, dry_run: bool = False
    ) -> None:
        self._is_table = output_format == "table"
        self._progress, self._assume_yes, self._dry_run = progress, assume_yes, dry_run
        self._writer = RecordWriter(output_format)
        self._phrase_counts: Counter[str] = Counter()
        self._has_unsure_mail = False
        self._confirmed: set[Action] = set()

    def report_actions(self, actions: list[Action]) -> None:
        self._progress.close()
        self._phrase_counts.update(_describe_action(a.action, a.target) for a in actions)
        self._has_unsure_mail |= any(action.action == MoveType.UNSURE for action in actions)
        if self._is_table:
            _print_actions([a for a in actions if a not in self._confirmed], self._dry_run)
        else:  # a record means that something changed
            changes = (a for a in actions if a.target or a.action != MoveType.UNSURE)
            self._writer.write(action._asdict() for action in changes)

    def confirm_moves(self, actions: list[Action]) -> bool:
        # After a dropped connection, the remaining moves are already confirmed.
        if self._assume_yes or self._confirmed.issuperset(actions):
            return True
        self._progress.close()
        # In JSON Lines and CSV, standard output holds only completed moves.
        _print_actions(actions, is_proposed=True, to_stderr=not self._is_table)
        targets = " and ".join(dict.fromkeys(_format_folder(a.target or "") for a in actions))
        prompt = f"Move {format_count(len(actions), 'message')} to {targets}?"
        try:
            is_confirmed = click.confirm(make_printable(prompt), err=True)
        except click.Abort:
            click.echo(err=True)
            raise click.ClickException("Nothing was moved; answer y, or add --yes.") from None
        self._confirmed.update(actions if is_confirmed else ())
        return is_confirmed

    def report_status(self, message: str) -> None:
        self._progress.close()
        click.echo(make_printable(message), err=True)

    def print_summary(self) -> None:
        """Print the count of each kind of action, in the conditional mood in a dry run."""
        if self._is_table:
            verb = " would be" if self._dry_run else ""
            self.report_status(_summarize(self._phrase_counts, verb) or f"Nothing{verb} moved.")
            if self._has_unsure_mail and not self._dry_run:
                self.report_status(_REVIEW_HINT)


def print_history(events: list[Event], output_format: str) -> None:
    """Print `events` in `output_format`. A table ends with a summary."""
    if output_format != "table":
        records = (event._asdict() | {"time": format_iso_time(event.time)} for event in events)
        RecordWriter(output_format).write(records)
        return
    if not events:
        click.echo("Nothing was moved, left as unsure or learned in this period.")
        return
    has_many_accounts = len({event.account for event in events}) > 1
    phrases, lines = [_describe_action(event.action, event.target) for event in events], []
    for event, phrase in zip(events, phrases, strict=True):
        local_time = format_local_time(event.time)
        lines.append(f"{local_time}  {_format_row(phrase, event.sender, event.subject)}")
        details = [
            event.reason,
            "" if event.probability is None else _describe_probability(event.probability),
            f"in {event.account}" if has_many_accounts else "",
        ]
        if any(details):
            lines.append(f"{' ' * len(local_time)}    {'; '.join(filter(None, details))}")
    _print_lines(lines)
    period = f"From {format_local_time(events[0].time)} to {format_local_time(events[-1].time)}"
    click.echo(f"\n{period}: {make_printable(_summarize(Counter(phrases)))}")
    if any(event.action == MoveType.UNSURE for event in events):
        click.echo(_REVIEW_HINT)


def print_moves(moves: list[Move], events: Iterable[Event], output_format: str) -> None:
    """Print the journal entries `moves`. A table has the senders and subjects in `events`."""
    if output_format != "table":
        RecordWriter(output_format).write(
            {
                "time": format_iso_time(move.time),
                "action": MoveType.from_label(move.label),
                "folder": move.source,
                "key": move.key,
                "target": move.target,
                "digest": move.digest.hex(),
            }
            for move in moves
        )
        return
    headers = {event.digest: (event.sender, event.subject) for event in events}
    lines = []
    for move in moves:
        phrase = _describe_action(MoveType.from_label(move.label), move.target)
        sender, subject = headers.get(move.digest.hex(), ("(not in the history)", ""))
        lines.append(f"{format_local_time(move.time)}  {_format_row(phrase, sender, subject)}")
    _print_lines(lines)
    click.echo(f"{format_count(len(moves), 'move')}.", err=True)


def _describe_action(action: str, target: str | None) -> str:
    """Return a past participle phrase for `action`, such as "moved to Junk"."""
    if label := parse_learned_label(action):
        return f"learned as {'good mail' if label == HAM else label}"
    if action == MoveType.PUT_BACK:
        return "put back in the inbox"
    return f"moved to {_format_folder(target)}" if target else "left as unsure"


def _describe_probability(probability: float) -> str:
    """No verdict is certain, so `probability` is not rounded to 0% or 100%."""
    bounded = min(max(probability, 0.001), 0.999)
    prefix = "over " if probability > bounded else "under " if probability < bounded else ""
    return f"{prefix}{bounded:.1%} likely to be spam"


def _format_folder(folder: str) -> str:
    return folder.lstrip(".")  # Maildir++ prefixes a dot, which mail clients do not show


def _summarize(phrase_counts: Mapping[str, int], verb: str = "") -> str:
    parts = [f"{format_count(n, 'message')}{verb} {phrase}" for phrase, n in phrase_counts.items()]
    return f"{', '.join(parts)}." if parts else ""


def _format_row(phrase: str, sender: str, subject: str) -> str:
    phrase = make_printable(phrase[0].upper() + phrase[1:])
    padding = " " * (_PHRASE_WIDTH - measure_width(phrase))
    return f"{phrase}{padding}  {fit_to_width(sender, _SENDER_WIDTH)}  {subject}"


def _print_actions(actions: list[Action], is_proposed: bool, to_stderr: bool = False) -> None:
    prefix = "would be " if is_proposed else ""
    rows = ((prefix + _describe_action(a.action, a.target), a.sender, a.subject) for a in actions)
    _print_lines([_format_row(*row) for row in rows], to_stderr)


def _print_lines(lines: list[str], to_stderr: bool = False) -> None:
    is_terminal = (sys.stderr if to_stderr else sys.stdout).isatty()
    width = max(shutil.get_terminal_size().columns - 1, 100)
    lines = [fit_to_width(line, width) if is_terminal else make_printable(line) for line in lines]
    click.echo("".join(f"{line.rstrip()}\n" for line in lines), nl=False, err=to_stderr)
