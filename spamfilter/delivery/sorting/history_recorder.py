"""Records the sorter's actions for `history`."""

import time
from dataclasses import dataclass

from spamfilter.delivery.sorting.actions import Action, SortListener
from spamfilter.errors import StoreError
from spamfilter.store.sort_history import Event, add_events, expire_events


@dataclass
class HistoryRecorder(SortListener):
    """Adds actions to the history of `database`, and forwards everything to `listener`."""

    database: str
    listener: SortListener

    def report_actions(self, actions: list[Action]) -> None:
        now = time.time()
        events = [Event(now, *(getattr(a, name) for name in Event._fields[1:])) for a in actions]
        try:
            if events:
                add_events(self.database, events)
            else:
                expire_events(self.database)
        except StoreError as error:  # sorting does not depend on the history
            self.report_status(f"The history was not updated: {error}")
        self.listener.report_actions(actions)

    def confirm_moves(self, actions: list[Action]) -> bool:
        return self.listener.confirm_moves(actions)

    def report_status(self, message: str) -> None:
        self.listener.report_status(message)
