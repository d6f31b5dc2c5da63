"""The rows of the sort journal."""

from enum import StrEnum
from typing import NamedTuple

from spamfilter.labels import HAM, SPAM


class MessageState(StrEnum):
    """A message's last known folder, and who put it there. The values are stored."""

    RECEIVED = "received"  # delivered to the inbox
    RESCUED = "rescued"  # moved out of Junk or filed, by the user or by --put-back
    POSSIBLY_RESCUED = "returned"  # new in the inbox, but it may have been in Junk between scans
    FILED_BY_SORT = "filed"  # in the folder for unsure mail or for a custom class
    JUNKED_BY_OTHER_FILTER = "found"
    JUNKED_BY_SORT = "sorted"
    JUNKED_BY_USER = "junked"

    @property
    def is_junked(self) -> bool:
        return self.name.startswith("JUNKED")

    @property
    def is_moved_by_sort(self) -> bool:
        return self in (MessageState.JUNKED_BY_SORT, MessageState.FILED_BY_SORT)


class MessageHistory(NamedTuple):
    """A row of `tracks`, which is retained after the message leaves both folders."""

    state: MessageState
    arrival_time: int


class MessageRecord(NamedTuple):
    """A row of `sightings`: one copy of a message in a folder."""

    digest: bytes | None  # None if it was not downloaded, or is unreadable
    arrival_time: int
    needs_verdict: bool = False
    model_checksum: str | None = None  # of the model that left it in the inbox


class Move(NamedTuple):
    time: float
    digest: bytes
    source: str
    key: str  # in the source folder
    target: str
    is_undo: bool
    is_done: bool = False
    label: str = SPAM  # of the target folder: a class, or UNSURE

    @property
    def is_filing(self) -> bool:
        return self.label not in (HAM, SPAM)


class PendingLabel(NamedTuple):
    """A row of `lessons`: a label implied by a user's move, and not yet learned."""

    digest: bytes
    label: str
    folder: str
    key: str
