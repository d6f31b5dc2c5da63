"""The values that the daemon exchanges with its workers, without importing their training code."""

from typing import NamedTuple

from spamfilter.settings import Settings


class Job(NamedTuple):
    database: str
    site_database: str
    settings: Settings


class LabelRequest(NamedTuple):
    message: bytes
    label: str | None  # None forgets the message


class Outcome(NamedTuple):
    is_changed: bool = False
    needs_fit: bool = False
    is_effective: bool = True  # False if verdicts change only with the fit
    error: str | None = None
