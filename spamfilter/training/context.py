"""The parameters that every operation on a training database shares."""

from typing import NamedTuple

from spamfilter.progress import Observer
from spamfilter.settings import Settings
from spamfilter.sources.document import Columns


class TrainingContext(NamedTuple):
    database_path: str
    settings: Settings
    jobs: int
    observer: Observer
    scheduler: str | None
    columns: Columns
    defers_fits: bool = False  # a full fit is only marked as due, for the daemon to run later
    embeddings: str | None = None  # the model that the user named, in place of the database's
