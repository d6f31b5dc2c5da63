"""The events that the sorter reports to its caller."""

from enum import StrEnum
from typing import NamedTuple, Protocol

from spamfilter.labels import HAM, SPAM, UNSURE

_LEARN_PREFIX = "learn "


class MoveType(StrEnum):
    JUNK = "junk"
    UNSURE = "unsure"  # also for a message that stays in the inbox
    FILE = "file"
    PUT_BACK = "put back"

    @classmethod
    def from_label(cls, label: str) -> MoveType:
        """Return the type of a move to the folder for `label`."""
        return {SPAM: cls.JUNK, UNSURE: cls.UNSURE, HAM: cls.PUT_BACK}.get(label, cls.FILE)


class Action(NamedTuple):
    """An operation on one message, simulated in a dry run. The field names are output keys."""

    action: str  # a MoveType, or the result of `name_learn_action`
    folder: str  # before any move
    key: str
    target: str | None  # the destination folder of a move
    probability: float | None  # of spam
    sender: str
    subject: str
    account: str
    reason: str
    digest: str  # hexadecimal


def name_learn_action(label: str) -> str:
    return _LEARN_PREFIX + label


def parse_learned_label(action: str) -> str | None:
    """Return the label in `action`, or None if it is a MoveType."""
    return action.removeprefix(_LEARN_PREFIX) if action.startswith(_LEARN_PREFIX) else None


class SortListener(Protocol):
    def report_actions(self, actions: list[Action]) -> None:
        """Report that `actions` are complete."""

    def confirm_moves(self, actions: list[Action]) -> bool:
        """Return whether `actions`, which may move old or read mail, are allowed."""

    def report_status(self, message: str) -> None:
        """Show `message`, such as the reason why nothing was moved."""
