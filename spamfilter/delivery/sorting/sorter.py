"""Sorts one inbox, once or continuously, and retries after connection failures."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from threading import Event

from spamfilter.accounts.filing_rules import FilingRules, load_filing_rules, save_filing_rules
from spamfilter.delivery.background import describe_error
from spamfilter.delivery.sorting.account import Account
from spamfilter.delivery.sorting.actions import SortListener
from spamfilter.delivery.sorting.cycle import SortCycle, load_model
from spamfilter.delivery.sorting.filing import resolve_folders
from spamfilter.delivery.sorting.history_recorder import HistoryRecorder
from spamfilter.delivery.sorting.maildir import MaildirAccount
from spamfilter.delivery.sorting.move_recovery import wait_for_unfinished_moves
from spamfilter.errors import TransientSourceError
from spamfilter.filter import SpamFilter
from spamfilter.labels import HAM, SPAM, UNSURE
from spamfilter.scoring.decision_rule import MIN_CLASS_SIZE, get_training_hint
from spamfilter.scoring.scorer import Scorer
from spamfilter.sources.dispatch import is_imap_url
from spamfilter.sources.document import Document
from spamfilter.store.journal.account import open_journal, open_journal_copy
from spamfilter.store.journal.records import Move

_MAX_ATTEMPTS = 3
# A change to the inbox is detected immediately; a change only to Junk, within this interval.
_RESCAN_INTERVAL_SECONDS = 60
_MAX_BACKOFF_SECONDS = 300


class Sorter:
    """Sorts the Maildir path or IMAP URL `location`, and reports to `listener`.

    `junk_folder` overrides detection, and `rules` override the account's saved ones.
    A `dry_run` changes no mail, model or journal.
    """

    def __init__(
        self,
        spamfilter: SpamFilter,
        location: str,
        listener: SortListener,
        junk_folder: str | None = None,
        dry_run: bool = False,
        rules: FilingRules | None = None,
    ) -> None:
        self._spamfilter, self._dry_run, self._given_rules = spamfilter, dry_run, rules
        self._listener = listener if dry_run else HistoryRecorder(spamfilter.database, listener)
        self._last_hints: list[str] = []
        self._location, self._junk_folder = location, junk_folder

    @cached_property
    def _account(self) -> Account:
        """It is opened on first use, so that `watch_inbox` can retry a missing Maildir."""
        if not is_imap_url(self._location):
            return MaildirAccount(self._location, self._junk_folder)
        from spamfilter.delivery.sorting.imap import ImapAccount  # slow to import

        warn = self._spamfilter.observer.warn
        return ImapAccount(self._location, self._junk_folder, warn)

    @property
    def _rules(self) -> FilingRules:
        """The saved rules are read on every use, so that a running service follows changes."""
        if self._given_rules is not None:
            return self._given_rules
        return load_filing_rules(self._spamfilter.database, self._account.name)

    def save_rules(self) -> None:
        """Validate the rules, and save them as the account's default."""
        resolve_folders(self._account, self._rules)
        save_filing_rules(self._spamfilter.database, self._account.name, self._rules)
        folders = ", ".join(f"{label} mail to {name}" for label, name in self._rules.items())
        self._listener.report_status(f"Saved. From now on, sort moves {folders or 'only spam'}.")

    def sort_inbox(self, include_backlog: bool = False) -> None:
        """Learn the user's moves, then move new mail, or all mail with `include_backlog`."""
        model = load_model(self._spamfilter)
        hints = self._list_hints(model.scorer)
        for hint in hints:
            if hint not in self._last_hints:  # `watch_inbox` would repeat it every minute
                self._listener.report_status(hint)
        self._last_hints = hints
        self._run_cycle(lambda cycle: cycle.sort_inbox(model, include_backlog))

    def watch_inbox(self, stop_event: Event, is_sorted: bool = False) -> None:
        """Sort on every change, and first unless `is_sorted`, until `stop_event` is set."""
        backoff = 0
        while True:
            try:
                if is_sorted:
                    self._account.wait_for_change(_RESCAN_INTERVAL_SECONDS)
                if stop_event.is_set():
                    return
                self.sort_inbox()
                backoff, is_sorted = 0, True
            except BrokenPipeError:  # from the listener; a server's is wrapped in a SourceError
                raise
            except Exception as error:  # whatever one server provokes, the others are still served
                backoff, is_sorted = min(2 * backoff or 1, _MAX_BACKOFF_SECONDS), False
                self._listener.report_status(f"{describe_error(error)} Retrying in {backoff} s.")
                stop_event.wait(backoff)

    def undo_moves(self, since: float, until: float) -> None:
        """Undo the moves from `since` to `until`. That mail is neither learned nor moved again."""
        self._run_cycle(lambda cycle: cycle.undo_moves(since, until))

    def apply_answers(self, labels: Mapping[bytes, str]) -> None:
        """Move messages to the folders for their `labels`, by digest, which are already learned."""
        self._run_cycle(lambda cycle: cycle.apply_answers(labels))

    def read_documents(self, folder: str, keys: Sequence[str]) -> list[Document]:
        """Return the messages `keys` that are still in `folder`."""
        account = self._account
        resolve_folders(account, self._rules)  # lists the folders
        current_keys = set(account.list_keys(folder))
        envelopes = account.fetch_envelopes(folder, [key for key in keys if key in current_keys])
        return [d for chunk in account.read_messages(folder, envelopes) for d in chunk.read()]

    def list_moves(self, since: float, until: float) -> list[Move]:
        """Return the completed moves between the Unix times `since` and `until` (exclusive)."""
        with open_journal_copy(self._spamfilter.database, self._account.name) as journal:
            return journal.list_moves(since, until)

    def close(self) -> None:
        if "_account" in vars(self):
            self._account.close()

    def _list_hints(self, scorer: Scorer) -> list[str]:
        """Return what must be learned before each kind of mail can be moved."""
        counts = {name.casefold(): count for name, count in scorer.class_counts.items()}
        hint = get_training_hint({x: counts[x] for x in (HAM, SPAM)}, bool(scorer.calibration))
        hints = [hint] if hint else []
        for label, folder in self._rules.items():
            if label != UNSURE and (count := counts.get(label.casefold(), 0)) < MIN_CLASS_SIZE:
                hints.append(
                    f"Filing {label} needs {MIN_CLASS_SIZE - count} more examples; move them to "
                    f"{folder}, or run `spamfilter train --label {label} PATH`."
                )
        return hints

    def _run_cycle(self, operation: Callable[[SortCycle], None]) -> None:
        """Run `operation`, restarting it if interrupted: the journal holds the remaining work."""
        account, spamfilter, dry_run = self._account, self._spamfilter, self._dry_run
        open_function = open_journal_copy if dry_run else open_journal
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            try:
                with open_function(spamfilter.database, account.name) as journal:
                    wait_for_unfinished_moves(journal)
                    operation(
                        SortCycle(
                            spamfilter, account, self._rules, journal, self._listener, dry_run
                        )
                    )
                return
            except TransientSourceError:
                if attempt == _MAX_ATTEMPTS:
                    raise
