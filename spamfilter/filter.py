"""The Python API. Methods import the training code on use, so that classifying starts quickly."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from spamfilter.errors import NotTrainedError, SourceError
from spamfilter.features import views
from spamfilter.fileio.paths import PathArgument, PathArguments, resolve_database_path
from spamfilter.parallel.batches import run_batches
from spamfilter.progress import Observer
from spamfilter.scoring.classification import Result, classify_documents
from spamfilter.scoring.scorer import Scorer
from spamfilter.senders.address_book import ALLOW, BLOCK
from spamfilter.settings import Settings, load_settings, validate_choice
from spamfilter.sources.column_report import announce_columns, require_named_columns
from spamfilter.sources.dispatch import compute_total_size, read_path, validate_paths
from spamfilter.sources.document import Columns, Document, DocumentChunk
from spamfilter.sources.memory import (
    InvalidContentError,
    convert_to_content,
    group_by_label,
    is_table,
    read_contents,
)
from spamfilter.store.model_serialization import load_scorer
from spamfilter.training.context import TrainingContext

if TYPE_CHECKING:
    from spamfilter.evaluation.results import Evaluation
    from spamfilter.scoring.explanation import Explanation
    from spamfilter.training.active_learning import Review
    from spamfilter.training.inputs import TrainingInput
    from spamfilter.training.removal import (
        ConfirmForget,
        ConfirmUndo,
        ForgetReport,
        RedoReport,
        UndoReport,
    )
    from spamfilter.training.runs import TrainingReport
    from spamfilter.training.sender_rules import SenderRule
    from spamfilter.training.status import Status

type Content = bytes | str  # a mail message, or a plain text
type Labels = str | float | Iterable[str | float | None] | None


class SpamFilter:
    """A filter on the SQLite file `database`. It keeps nothing open between calls.

    `database` and `settings` default to those of the commands. Long operations use `jobs`
    processes, or the Dask cluster at the address `scheduler`, and report progress to `observer`.
    `columns` names the text and label columns of tables.
    """

    def __init__(
        self,
        database: PathArgument | None = None,
        settings: Settings | None = None,
        *,
        jobs: int = 1,
        scheduler: str | None = None,
        observer: Observer | None = None,
        columns: Columns | None = None,
    ) -> None:
        database = resolve_database_path(database)
        self.database = os.fspath(database)
        self.settings = settings or load_settings()
        self.jobs = jobs
        self.scheduler = scheduler
        self.observer = observer or Observer()
        self.columns = columns or Columns()

    def train(
        self,
        corpora: PathArguments = (),
        *,
        spam: PathArguments = (),
        ham: PathArguments = (),
        labelled: Mapping[str, PathArguments] | None = None,
        unlabeled: PathArguments = (),
        junk_folders: str | Iterable[str] = (),
        model: str | None = None,
        refit: bool = False,
        embeddings: PathArgument | None = None,
    ) -> TrainingReport:
        """Learn from files and mailboxes, in one transaction.

        `corpora` carry their own labels, or are accounts whose folders give them; `junk_folders`
        names unusual junk folders. `spam`, `ham`, `labelled` (class name to paths) and `unlabeled`
        give paths by label. The database remembers `model`, and `embeddings`, which is a model2vec
        directory, a hub name or "none". `refit` forces a full fit.
        """
        from spamfilter.training.inputs import build_inputs
        from spamfilter.training.runs import train
        from spamfilter.training.text_models import TEXT_MODELS

        if model is not None:
            validate_choice("model", model, TEXT_MODELS)
        names = (junk_folders,) if isinstance(junk_folders, str) else tuple(junk_folders)
        inputs = build_inputs(self._context, corpora, spam, ham, labelled, unlabeled, names)
        context = self._select_embeddings(embeddings)
        if any(item.is_imap_account for item in inputs):
            from spamfilter.training.imap_training import train_with_imap_accounts

            return train_with_imap_accounts(context, inputs, model, refit)
        return train(context, inputs, model, refit)

    def learn(self, contents: Content | Iterable[Content], label: Labels) -> TrainingReport:
        """Learn `contents`: messages (bytes), texts (str) or a data frame of texts.

        `label` is one class for all of them, or a sequence with one for each. None is unlabeled.
        """
        from spamfilter.training.runs import train

        return train(self._context, self._make_inputs(contents, label))

    def undo(self, confirm: ConfirmUndo | None = None) -> UndoReport:
        """Revert the last training run that changed anything.

        `confirm` is first called with the summary of a large run, and cancels by raising.
        """
        from spamfilter.training.removal import undo_last_run

        return undo_last_run(self._context, confirm)

    def redo(self) -> RedoReport:
        """Restore the training run that was undone last."""
        from spamfilter.training.removal import redo_last_undone_run

        return redo_last_undone_run(self._context)

    def forget(
        self,
        paths: PathArguments = (),
        *,
        match: str | None = None,
        confirm: ConfirmForget | None = None,
    ) -> ForgetReport:
        """Erase documents from the database, leaving no trace of them.

        They are those at `paths`, and those whose sender, subject or body contains `match`.
        `confirm` is first called with the latter, and cancels by raising.
        """
        from spamfilter.training.inputs import build_inputs
        from spamfilter.training.removal import forget_documents

        inputs = build_inputs(self._context, unlabeled=paths)
        return forget_documents(self._context, inputs, match, confirm)

    def unlearn(self, contents: Content | Iterable[Content]) -> ForgetReport:
        """Erase `contents`, messages (bytes) or texts (str), as `forget` does."""
        from spamfilter.training.removal import forget_documents

        return forget_documents(self._context, self._make_inputs(contents, None))

    def allow_senders(self, patterns: str | Iterable[str]) -> list[SenderRule]:
        """Put `patterns`, which are addresses or domains, on the allow list."""
        from spamfilter.training.sender_rules import add_sender_rules

        return add_sender_rules(self._context, patterns, ALLOW)

    def block_senders(self, patterns: str | Iterable[str]) -> list[SenderRule]:
        """Put `patterns`, which are addresses or domains, on the block list."""
        from spamfilter.training.sender_rules import add_sender_rules

        return add_sender_rules(self._context, patterns, BLOCK)

    def remove_senders(self, patterns: str | Iterable[str]) -> list[SenderRule]:
        """Remove `patterns` from the allow and block lists, and return their rules."""
        from spamfilter.training.sender_rules import remove_sender_rules

        return remove_sender_rules(self._context, patterns)

    def list_senders(self) -> list[SenderRule]:
        """Return the rules of the allow and block lists."""
        from spamfilter.training.sender_rules import read_sender_rules

        return read_sender_rules(self.database)

    def review(self, paths: PathArguments = ()) -> Review:
        """Ask about the most informative documents at `paths`, or else about suspect labels."""
        from spamfilter.training.active_learning import Review
        from spamfilter.training.inputs import build_inputs

        return Review(self._context, build_inputs(self._context, unlabeled=paths))

    def export(self, path: PathArgument, *, model_only: bool = False) -> None:
        """Write all documents and labels to `path` as JSON Lines. `-` is standard output.

        With `model_only`, write a read-only database that has the model and no training text.
        """
        from spamfilter.store.model_only import export_model
        from spamfilter.training.export_format import export_database

        (export_model if model_only else export_database)(self.database, os.fspath(path))

    def import_(self, path: PathArgument) -> TrainingReport:
        """Learn the export at `path`. `-` is standard input."""
        from spamfilter.training.export_format import import_database

        return import_database(self._context, os.fspath(path))

    def classify(self, paths: PathArguments) -> Iterator[Result]:
        """Yield a result for each document at `paths`, in order."""
        return chain.from_iterable(self.classify_in_batches(paths))

    def classify_in_batches(self, paths: PathArguments) -> Iterator[list[Result]]:
        """Yield the results of `classify` as lists, each as soon as it is complete."""
        valid_paths = validate_paths(paths)
        classify = partial(classify_documents, self.load_scorer(upgrade=True), self.settings)
        self.observer.begin("Classifying", partial(compute_total_size, valid_paths))
        chunks = chain.from_iterable(map(self._read_path, valid_paths))
        return run_batches(classify, chunks, self.jobs, self.observer.advance, self.scheduler)

    def classify_many(self, contents: Iterable[Content]) -> Iterator[Result]:
        """Yield a result for each of `contents`: messages (bytes), texts (str) or a data frame."""
        classify = partial(classify_documents, self.load_scorer(), self.settings)
        chunks = read_contents(contents, self._columns, self.observer.warn)
        batches = run_batches(
            classify, announce_columns(chunks, "", self.observer), self.jobs, lambda _: None
        )
        return chain.from_iterable(batches)

    def classify_one(self, content: Content) -> Result:
        """Return the result for `content`, a message (bytes) or a text (str)."""
        return next(self.classify_many([convert_to_content(content)]))

    def explain(self, path: PathArgument, position: int | None = None) -> Iterator[Explanation]:
        """Explain each document at `path`, or only the one at `position`, counted from 1."""
        from spamfilter.scoring.explanation import explain_documents

        (valid_path,) = validate_paths([path])
        scorer = self.load_scorer(upgrade=True)
        documents: Iterable[Document] = (d for c in self._read_path(valid_path) for d in c.read())
        if position is not None:
            documents = [_find_document(documents, valid_path, position)]
        return (explain_documents(scorer, self.settings, [document])[0] for document in documents)

    def explain_one(self, content: Content) -> Explanation:
        """Explain the verdict on `content`, a message (bytes) or a text (str)."""
        from spamfilter.scoring.explanation import explain_documents

        return explain_documents(
            self.load_scorer(), self.settings, [Document(convert_to_content(content))]
        )[0]

    def evaluate(
        self,
        corpora: PathArguments = (),
        *,
        spam: PathArguments = (),
        ham: PathArguments = (),
        labelled: Mapping[str, PathArguments] | None = None,
        test: PathArguments = (),
        models: str | Sequence[str] = (),
        protocol: str | None = None,
        folds: int | None = None,
        mistakes: int = 10,
        report: PathArgument | None = None,
        score_copies: bool = False,
        embeddings: PathArgument | None = None,
    ) -> Evaluation:
        """Measure `models` on paths given as for `train`, or else on the learned documents.

        `test` is a test set; otherwise `protocol` and `folds` choose the splits. The result lists
        the `mistakes` worst errors, and `report` is a path for an HTML page. `score_copies` allows
        duplicates on both sides of a split, as published figures often do. `embeddings` replaces
        the database's.
        """
        from spamfilter.evaluation.runner import EvaluationOptions, evaluate
        from spamfilter.training.inputs import build_inputs

        names = [models] if isinstance(models, str) else models
        report_path = None if report is None else os.fspath(report)
        options = EvaluationOptions(names, protocol, folds, mistakes, report_path, score_copies)
        test_inputs = build_inputs(self._context, test)
        inputs = build_inputs(self._context, corpora, spam, ham, labelled)
        return evaluate(self._select_embeddings(embeddings), inputs, test_inputs, options)

    def status(self) -> Status:
        """Return a summary of what the database has learned."""
        from spamfilter.training.status import read_status

        return read_status(self.database, self.settings)

    def load_scorer(self, upgrade: bool = False) -> Scorer:
        """Return the current scorer. With `upgrade`, first refit one of another feature version."""
        load_current = partial(load_scorer, self.database, memory_map=True)
        scorer = load_current()
        if upgrade and scorer and scorer.feature_config.version != views.FEATURE_VERSION:
            from spamfilter.training.model_update import upgrade_model

            upgrade_model(self._context)
            scorer = load_current()
        hint = None if scorer else self.status().hint
        if scorer := scorer or load_current():  # training may have just finished
            return scorer
        raise NotTrainedError(
            hint
            or f"Nothing is learned yet in {self.database}; "
            "run `spamfilter setup`, or `spamfilter train --spam JUNK --ham INBOX`."
        )

    @property
    def _context(self) -> TrainingContext:
        return TrainingContext(
            self.database, self.settings, self.jobs, self.observer, self.scheduler, self._columns
        )

    @property
    def _columns(self) -> Columns:
        def load_learned() -> list[tuple[str, ...]]:
            from spamfilter.store.learned_columns import read_learned_columns

            return read_learned_columns(self.database)

        return self.columns._replace(load_learned=load_learned)

    def _select_embeddings(self, name: PathArgument | None) -> TrainingContext:
        return self._context._replace(embeddings=None if name is None else os.fspath(name))

    def _read_path(self, path: str) -> Iterator[DocumentChunk]:
        chunks = read_path(path, self.observer.warn, columns=self._columns)
        chunks = require_named_columns(chunks, path) if self.columns.keep else chunks
        return announce_columns(chunks, path, self.observer)

    def _make_inputs(self, contents: object, label: Labels) -> list[TrainingInput]:
        """Return one input for each distinct label of `contents`."""
        from spamfilter.training.inputs import LabelSource, TrainingInput

        if isinstance(label, str) and is_table(contents) and label in contents:
            raise InvalidContentError(f"label {label!r} is a column's name; pass that column.")
        chunks = read_contents(contents, self._columns, self.observer.warn)
        groups: Mapping[str | None, Iterable[DocumentChunk]] = (
            {label: chunks} if isinstance(label, str | None) else group_by_label(chunks, label)
        )
        return [
            TrainingInput("", group, LabelSource.NONE if name is None else name)
            for name, group in groups.items()
        ]


def _find_document(documents: Iterable[Document], path: str, position: int) -> Document:
    """In a file, `position` is as `classify` prints it. In a directory, it is the row number."""
    for row_number, document in enumerate(documents, 1):
        if (document.position if document.source == path else row_number) == position:
            return document
    raise SourceError(f"{path} has no message at position {position}.")
