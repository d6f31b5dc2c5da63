"""Connects `review` to the accounts: unsure mail is asked about first, and answers move it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from spamfilter.accounts.saved import SavedAccount
from spamfilter.delivery.background import describe_error
from spamfilter.delivery.sorting.actions import MoveType, SortListener
from spamfilter.delivery.sorting.sorter import Sorter
from spamfilter.errors import SourceError
from spamfilter.features.extraction import extract_digests_and_fields
from spamfilter.filter import SpamFilter
from spamfilter.labels import HAM, UNSURE
from spamfilter.scoring.classification import classify_fields
from spamfilter.store.journal.account import open_journal_copy
from spamfilter.store.journal.queries import read_layouts
from spamfilter.store.sort_history import read_events
from spamfilter.store.training_database import StoredDocument, open_for_reading
from spamfilter.training.active_learning import Question

_MAX_QUESTIONS_PER_FOLDER = 200


class UnsureReview:
    """Covers the accounts that `sort` has served: those at `paths`, or all if there are none."""

    def __init__(
        self, spamfilter: SpamFilter, paths: Sequence[str], listener: SortListener
    ) -> None:
        self._spamfilter, self._listener = spamfilter, listener
        identities = {SavedAccount(path).identity for path in paths}
        self._layouts = {
            account: layout
            for account, layout in read_layouts(spamfilter.database).items()
            if not paths or identities & _list_identities(account, layout.folders)
        }

    def list_questions(self) -> list[Question]:
        """Return the unsure mail that has no label and is where `sort` left it, newest first."""
        database = self._spamfilter.database
        events = [e for e in read_events(database) if e.action == MoveType.UNSURE]
        if not (events and self._layouts):
            return []
        with open_for_reading(database) as training_database:
            labeled = {digest for digest, label in training_database.read_labels().items() if label}
        ranks = {bytes.fromhex(event.digest): rank for rank, event in enumerate(events)}
        ranks = {digest: rank for digest, rank in ranks.items() if digest not in labeled}
        questions = {
            question.document.digest: question
            for account in self._layouts
            for question in self._read_questions(account, ranks)
        }
        return [questions[d] for d in sorted(questions.keys() & ranks, key=lambda d: -ranks[d])]

    def apply_answers(self, labels: Mapping[bytes, str]) -> None:
        """Move the messages whose `labels`, by digest, have just been learned."""
        for account in self._layouts:
            if any(self._find_keys(account, dict.fromkeys(labels, 0)).values()):
                with self._open_sorter(account) as sorter:
                    sorter.apply_answers(labels)

    def _read_questions(self, account: str, ranks: Mapping[bytes, int]) -> list[Question]:
        questions: list[Question] = []
        location, folders = self._layouts[account]
        keys_by_folder = self._find_keys(account, ranks)
        with self._open_sorter(account) as sorter:
            for folder, keys in filter(all, keys_by_folder.items()):
                documents = sorter.read_documents(folder, keys[-_MAX_QUESTIONS_PER_FOLDER:])
                extracted = extract_digests_and_fields([d.content for d in documents])
                scorer, settings = self._spamfilter.load_scorer(), self._spamfilter.settings
                results = classify_fields(scorer, settings, documents, [f for _, f in extracted])
                for position, (digest, fields) in enumerate(extracted, 1):
                    source = location if folder == folders[HAM] else f"{location} ({folder})"
                    document = StoredDocument(digest, source, position, fields)
                    questions.append(Question(document, results[position - 1], None))
        return questions

    def _find_keys(self, account: str, ranks: Mapping[bytes, int]) -> dict[str, list[str]]:
        """Return the last recorded keys of the digests in `ranks`, in that order, by folder."""
        layout, keys_by_folder = self._layouts[account].folders, {}
        with open_journal_copy(self._spamfilter.database, account) as journal:
            for folder in (layout[label] for label in (HAM, UNSURE) if label in layout):
                digests = {key: r.digest for key, r in journal.get_records(folder).items()}
                pairs = sorted((ranks[d], key) for key, d in digests.items() if d and d in ranks)
                keys_by_folder[folder] = [key for _, key in pairs]
        return keys_by_folder

    @contextmanager
    def _open_sorter(self, account: str) -> Iterator[Sorter]:
        """An unavailable account is reported, and does not end the review."""
        location, layout = self._layouts[account]
        rules = {label: folder for label, folder in layout.items() if label != HAM}
        sorter = Sorter(self._spamfilter, location, self._listener, rules=rules)
        try:
            with closing(sorter):
                yield sorter
        except SourceError as error:
            self._listener.report_status(f"{location}: {describe_error(error)}")


def _list_identities(account: str, layout: Mapping[str, str]) -> set[str]:
    """Return the identities of `account`, of the directory around it, and of its unsure folder."""
    parent, unsure_folder = os.path.dirname(account), layout.get(UNSURE, "")
    return {account, parent, *(os.path.join(root, unsure_folder) for root in (account, parent))}
