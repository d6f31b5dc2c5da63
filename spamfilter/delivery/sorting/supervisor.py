"""Serves several accounts, so that the failure of one does not stop the others."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from copy import copy
from queue import Empty, SimpleQueue
from typing import NoReturn

from spamfilter.accounts.filing_rules import FilingRules
from spamfilter.accounts.saved import SavedAccount, find_account, load_accounts
from spamfilter.delivery.background import describe_error
from spamfilter.delivery.sorting.actions import Action, SortListener
from spamfilter.delivery.sorting.cycle import load_model
from spamfilter.delivery.sorting.sorter import Sorter
from spamfilter.errors import NotTrainedError, SourceError, StoreError
from spamfilter.filter import SpamFilter
from spamfilter.progress import Observer

_RELOAD_INTERVAL_SECONDS = 2


class Supervisor:
    """Serves `locations`, which are paths, URLs or saved names, or else every saved account.

    `junk_folder` and any `rules` override each account's own. A `dry_run` changes nothing.
    """

    def __init__(
        self,
        spamfilter: SpamFilter,
        locations: Sequence[str],
        listener: SortListener,
        junk_folder: str | None = None,
        dry_run: bool = False,
        rules: FilingRules | None = None,
    ) -> None:
        self._spamfilter, self._locations, self._listener = spamfilter, locations, listener
        self._junk_folder, self._dry_run, self._rules = junk_folder, dry_run, rules
        self._output_lock = threading.Lock()
        self._accounts = self._select_accounts()
        if not self._accounts:
            raise SourceError(
                "No account is saved; run `spamfilter setup`, or give a Maildir or an imaps:// URL."
            )

    def run_once(self, operation: Callable[[Sorter], None]) -> list[str]:
        """Apply `operation` to each account in turn, and return the names of those that failed.

        The error of a single account is raised instead.
        """
        failed_names = []
        for name, account in self._accounts.items():
            listener = self._make_listener(name) if len(self._accounts) > 1 else self._listener
            try:
                with closing(self._open_sorter(self._spamfilter, account, listener)) as sorter:
                    operation(sorter)
            except BrokenPipeError, NotTrainedError:  # neither is specific to an account
                raise
            except Exception as error:
                if len(self._accounts) == 1:
                    raise
                listener.report_status(describe_error(error))
                failed_names.append(name)
        return failed_names

    def watch_inboxes(self, include_backlog: bool = False) -> NoReturn:
        """Sort once with `include_backlog`, and then on every change.

        A single named account must work at the start. Others are retried, since a service may
        start before the network does.
        """
        if len(self._locations) == 1:
            (account,) = self._accounts.values()
            with closing(self._open_sorter(self._spamfilter, account, self._listener)) as sorter:
                sorter.sort_inbox(include_backlog)
                sorter.watch_inbox(threading.Event(), is_sorted=True)
        load_model(self._spamfilter)  # raises if no account can be sorted
        if include_backlog:  # only the main thread may ask for confirmation
            self.run_once(lambda sorter: sorter.sort_inbox(include_backlog=True))
        try:
            self._run_threads()
        finally:
            self._output_lock.acquire()  # a daemon thread must not hold a stream at exit

    def _run_threads(self) -> NoReturn:
        """Keep one thread for each account, as accounts are saved, changed and removed."""
        stop_events: dict[tuple[str, SavedAccount], threading.Event] = {}
        fatal_errors: SimpleQueue[BaseException] = SimpleQueue()
        while True:
            for entry in stop_events.keys() - self._accounts.items():
                stop_events.pop(entry).set()
            for entry in self._accounts.items() - stop_events.keys():
                stop_events[entry] = threading.Event()
                arguments = (*entry, stop_events[entry], fatal_errors)
                threading.Thread(target=self._watch_account, args=arguments, daemon=True).start()
            try:
                raise fatal_errors.get(timeout=_RELOAD_INTERVAL_SECONDS)
            except Empty:
                with suppress(StoreError):  # the user may be editing the file
                    self._accounts = self._select_accounts()

    def _watch_account(
        self,
        name: str,
        account: SavedAccount,
        stop_event: threading.Event,
        fatal_errors: SimpleQueue[BaseException],
    ) -> None:
        listener = self._make_listener(name)
        spamfilter = copy(self._spamfilter)
        spamfilter.jobs, spamfilter.observer = 1, listener  # a thread must not fork workers
        try:
            with closing(self._open_sorter(spamfilter, account, listener)) as sorter:
                sorter.watch_inbox(stop_event)
        except BaseException as error:
            fatal_errors.put(error)

    def _select_accounts(self) -> Mapping[str, SavedAccount]:
        database = self._spamfilter.database
        if not self._locations:
            return load_accounts(database)
        entries = (find_account(database, x) or (x, SavedAccount(x)) for x in self._locations)
        return dict({account.identity: (name, account) for name, account in entries}.values())

    def _open_sorter(
        self, spamfilter: SpamFilter, account: SavedAccount, listener: SortListener
    ) -> Sorter:
        junk_folder = self._junk_folder or account.junk_folder
        return Sorter(
            spamfilter, account.location, listener, junk_folder, self._dry_run, self._rules
        )

    def _make_listener(self, name: str) -> _AccountListener:
        return _AccountListener(self._listener, name, self._output_lock)


class _AccountListener(SortListener, Observer):
    """Forwards events to `listener` under `lock`, and prefixes messages with the account `name`."""

    def __init__(self, listener: SortListener, name: str, lock: threading.Lock) -> None:
        self._listener, self._name, self._lock = listener, name, lock

    def report_actions(self, actions: list[Action]) -> None:
        with self._lock:
            self._listener.report_actions(actions)

    def confirm_moves(self, actions: list[Action]) -> bool:
        return self._listener.confirm_moves(actions)

    def report_status(self, message: str) -> None:
        with self._lock:
            self._listener.report_status(f"{self._name}: {message}")

    def warn(self, message: str) -> None:
        self.report_status(message)
