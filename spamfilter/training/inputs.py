"""Validates the paths given to a command, and pairs each with the source of its labels."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArguments
from spamfilter.labels import HAM, SPAM
from spamfilter.sources.dispatch import compute_total_size, is_imap_url, read_path, validate_paths
from spamfilter.sources.document import DocumentChunk
from spamfilter.sources.imap.url import is_account_url
from spamfilter.sources.mail.account_layout import is_account
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_path
from spamfilter.training.context import TrainingContext

if TYPE_CHECKING:
    from spamfilter.training.ingestion import ExtractedRow


class LabelSource(Enum):
    """Where an input's labels come from, when the user gives it none."""

    CORPUS = auto()  # each document carries its label
    FOLDER = auto()  # an account: Junk is spam, and mail that was received and kept is ham
    NONE = auto()


class TrainingInput(NamedTuple):
    path: str  # empty for documents in memory
    chunks: Iterable[DocumentChunk]
    label: str | LabelSource
    path_role: FolderRole | None = None  # the role of a folder that is named directly
    junk_folders: tuple[str, ...] = ()
    is_only_path: bool = False  # a local path, and no other was given under its label
    is_also_ham: bool = False  # given under both --spam and --ham, as only an account can be
    labeling_hint: str = "put --spam or --ham before the path"
    # These describe an IMAP account, of which only the changes since the last run are read.
    extracted_batches: Iterator[list[ExtractedRow]] | None = None  # replaces `chunks`
    matched_junk_folders: Iterable[str] = ()
    is_continued: bool = False  # an earlier run has learned a part of it

    @property
    def is_imap_account(self) -> bool:
        return self.label is LabelSource.FOLDER and is_account_url(self.path)


def build_inputs(
    context: TrainingContext,
    corpora: PathArguments = (),
    spam: PathArguments = (),
    ham: PathArguments = (),
    labelled: Mapping[str, PathArguments] | None = None,
    unlabeled: PathArguments = (),
    junk_folders: tuple[str, ...] = (),
) -> list[TrainingInput]:
    """Return one input for each path. The parameters are those of `SpamFilter.train`."""
    labeled_paths: list[tuple[str | LabelSource, str]] = [
        (LabelSource.FOLDER if junk_folders or _is_account(path) else LabelSource.CORPUS, path)
        for path in validate_paths(corpora)
    ]
    for name, class_paths in [(SPAM, spam), (HAM, ham), *(labelled or {}).items()]:
        labeled_paths += [(name, path) for path in validate_paths(class_paths)]
    labeled_paths += [(LabelSource.NONE, path) for path in validate_paths(unlabeled)]
    paths = [path for _, path in labeled_paths]
    if paths.count("-") > 1:
        raise SourceError("Standard input can be read only once; give - a single time.")
    context.observer.begin("Reading", partial(compute_total_size, paths))
    path_counts = Counter(label for label, _ in labeled_paths)
    ham_paths = {os.path.abspath(path) for label, path in labeled_paths if label == HAM}
    shared_paths = ham_paths & {os.path.abspath(p) for label, p in labeled_paths if label != HAM}

    def read_chunks(path: str, label: str | LabelSource) -> Iterable[DocumentChunk]:
        warn, requires_labels = context.observer.warn, label is LabelSource.CORPUS
        if label is LabelSource.FOLDER and is_account_url(path):
            from spamfilter.sources.imap.account import read_account  # imapclient loads slowly

            return read_account(path, warn, junk_folders)
        return read_path(path, warn, columns=context.columns, requires_labels=requires_labels)

    return [
        TrainingInput(
            path,
            read_chunks(path, label),
            label,
            get_role_from_path(path) if isinstance(label, str) else None,
            junk_folders,
            is_only_path=isinstance(label, str)
            and path_counts[label] == 1
            and not is_imap_url(path),
            is_also_ham=os.path.abspath(path) in shared_paths,
        )
        for label, path in labeled_paths
    ]


def _is_account(path: str) -> bool:
    return is_account_url(path) or is_account(path)
