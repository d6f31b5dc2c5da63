"""The training database: every learned document and its labels. Models are derived from it."""

import json
import os
import sqlite3
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from sqlite_utils import Database

from spamfilter.errors import StoreError
from spamfilter.features.fields import Fields
from spamfilter.settings import DEFAULT_MODEL
from spamfilter.store import model_serialization as serialization
from spamfilter.store.cleanup import request_wipe, run_pending_wipe
from spamfilter.store.connection import (
    FORMAT_VERSION,
    check_integrity,
    check_integrity_on_error,
    create_private_file,
    execute_with_retry,
    make_corruption_error,
    open_connection,
    open_snapshot,
    read_format_version,
)
from spamfilter.store.model_state import ModelState
from spamfilter.store.redo_stack import RedoStack, Row
from spamfilter.store.schema import FORMAT_1_MAIL_CONDITION, emulate_current_schema, migrate_schema
from spamfilter.store.scorer_cache import remove_caches, write_scorer_cache
from spamfilter.store.sender_store import SenderStore

# A larger database is checked for corruption only with a full fit, which reads all of it anyway.
_MAX_ALWAYS_CHECKED_BYTES = 2**24
_FIELD_COLUMNS = ", ".join(Fields._fields)


class StoredDocument(NamedTuple):
    digest: bytes
    source: str
    position: int
    fields: Fields

    @classmethod
    def from_row(cls, row: Row) -> StoredDocument:
        fields = Fields._make(row[name] for name in Fields._fields)
        return cls(row["digest"], row["source"], row["position"], fields)


class Run(NamedTuple):
    id: int
    time: str
    model: str
    junk_folders: tuple[str, ...]  # the --junk-folder names that it added
    text_columns: tuple[tuple[str, ...], ...] = ()  # of each table that it read


class TrainingDatabase(ModelState):
    """One transaction on the database. A label of None marks an unlabeled document."""

    def __init__(self, database: Database, path: str) -> None:
        super().__init__(database, path)
        self.redo_stack = RedoStack(database)
        self.senders = SenderStore(database, self.write_state_bytes)
        self.new_junk_folders: set[str] = set()  # the next run records them
        self.new_text_columns: list[tuple[str, ...]] = []  # likewise
        self.needs_wipe = False

    def require_training_data(self) -> None:
        """Raise StoreError for a model-only file."""
        _reject_model_only(self._database.conn, self._path)

    def add_documents(self, documents: Iterable[StoredDocument]) -> None:
        """Insert `documents`. One that is stored already changes only if it lacks its envelope."""
        rows = (
            (digest, source, position, *fields) for digest, source, position, fields in documents
        )
        placeholders = ", ".join(f"?{index}" for index in range(4, 4 + len(Fields._fields)))
        previous_rowid = self._read_last_rowid()
        change_count = self._database.conn.executemany(
            f"insert into documents (digest, source, position, {_FIELD_COLUMNS})"
            f" values (?1, ?2, ?3, {placeholders}) on conflict do update"
            f" set ({_FIELD_COLUMNS}) = ({placeholders})"
            " where envelope = '' and excluded.envelope != ''",
            rows,
        ).rowcount
        if change_count > self._read_last_rowid() - previous_rowid:
            self.defer_fit()  # the model was fitted without the fields that were updated

    def _read_last_rowid(self) -> int:
        return int(self._database.execute("select max(rowid) from documents").fetchone()[0] or 0)

    def record_run(
        self,
        labels: Mapping[bytes, str | None],
        model: str,
        time: str = "",
        explicit_digests: Container[bytes] = (),
    ) -> None:
        """Add a run that gives `labels`, by digest, and selects `model`. `time` defaults to now.

        The user labeled `explicit_digests` explicitly. The other labels are inferred.
        """
        time = time or datetime.now(UTC).isoformat(timespec="seconds")
        run = {"time": time, "model": model, "junk_folders": sorted(self.new_junk_folders)}
        run_id = (
            self._database.table("runs")
            .insert(run | {"text_columns": self.new_text_columns})
            .last_pk
        )
        self.new_junk_folders, self.new_text_columns = set(), []
        # `redo` must not override a newer label, unless it is inferred and the older one explicit.
        labeled = [digest for digest, label in labels.items() if label]
        self.redo_stack.discard_documents(labeled, keep_explicit=True)
        self.redo_stack.discard_documents(d for d in labeled if d in explicit_digests)
        rows = (
            (digest, run_id, label, digest in explicit_digests) for digest, label in labels.items()
        )
        self._database.conn.executemany(
            "insert into labels (digest, run, label, is_explicit) values (?, ?, ?, ?)", rows
        )
        self.is_modified = True

    def undo_run(self, run: Run) -> None:
        """Move `run`, which must be the last, to the redo stack."""
        models = [DEFAULT_MODEL, *(stored_run.model for stored_run in self.read_runs())]
        self.redo_stack.push_run(run.id, changes_model=run.model != models[-2])
        self.senders.compile_address_book()
        self.is_modified = True

    def redo_run(self) -> bool:
        """Restore the run that was undone last. Return False if there is none."""
        is_restored = self.redo_stack.pop_run(self.read_model_name())
        if is_restored:
            self.senders.compile_address_book()
        self.is_modified |= is_restored
        return is_restored

    def erase_labels(self, digests: Collection[bytes]) -> None:
        """Delete every label that `digests` ever had, and the runs left without any effect."""
        self.redo_stack.discard_documents(digests)
        self.senders.delete_sent_messages(digests)
        self._database.conn.executemany("delete from labels where digest = ?", zip(digests))
        self._database.execute(
            "delete from runs where id not in (select run from labels) and id in (select id from"
            " (select id, model, lag(model, 1, ?) over (order by id) as earlier from runs)"
            " where model = earlier) and junk_folders = '[]'",
            [DEFAULT_MODEL],
        )
        request_wipe(self._database.conn)
        self.is_modified = self.needs_wipe = True

    def delete_orphan_documents(self) -> None:
        """Delete the documents that belong to no run."""
        self._database.execute(
            "delete from documents where digest in"
            " (select digest from documents except select digest from labels)"
        )

    def read_runs(self) -> list[Run]:
        query = "select id, time, model, junk_folders, text_columns from runs order by id"
        return [
            Run(
                run_id, time, model, tuple(json.loads(names)), tuple(map(tuple, json.loads(tables)))
            )
            for run_id, time, model, names, tables in self._database.execute(query)
        ]

    def read_model_name(self) -> str:
        row = self._database.execute("select model from runs order by id desc limit 1").fetchone()
        return str(row[0]) if row else DEFAULT_MODEL

    def read_labels(self) -> dict[bytes, str | None]:
        """Return the current labels sorted by digest, so a fit is independent of training order."""
        query = "select digest, label from current_labels order by digest"
        return dict(self._database.execute(query))

    def read_label_priorities(self) -> dict[bytes, int]:
        """Return a rank for each current label: explicit above inferred, and then by run."""
        runs = dict(self._database.execute("select digest, run from current_labels"))
        last_run = max(runs.values(), default=0)
        return runs | {digest: runs[digest] + last_run for digest in self.read_explicit_digests()}

    def read_explicit_labels(self) -> set[tuple[bytes, int]]:
        """Return (digest, run ID) for every label that the user ever gave explicitly."""
        return set(self._database.execute("select digest, run from explicit_labels"))

    def read_explicit_digests(self) -> set[bytes]:
        """Return the digests whose current label the user gave explicitly."""
        query = (
            "select digest from explicit_labels as e"
            " where run = (select max(run) from labels where digest = e.digest)"
        )
        return {digest for (digest,) in self._database.execute(query)}

    def read_format_1_digests(self) -> set[bytes]:
        """Return the digests of the mail that still has the fields which format 1 extracted."""
        query = f"select digest from documents where {FORMAT_1_MAIL_CONDITION}"
        return {digest for (digest,) in self._database.execute(query)}

    def read_run_labels(self, run: Run) -> dict[bytes, str | None]:
        """Return the labels that `run` gave, in the order in which it gave them."""
        query = "select digest, label from labels where run = ? order by rowid"
        return dict(self._database.execute(query, [run.id]))

    def read_label_history(self) -> Iterator[tuple[bytes, int, str | None]]:
        """Yield (digest, run ID, label) for every label ever given, oldest first."""
        self.require_training_data()
        return iter(self._database.execute("select digest, run, label from labels order by run"))

    def read_fields(self, digests: Iterable[bytes]) -> Iterator[Fields]:
        query = f"select {_FIELD_COLUMNS} from documents where digest = ?"
        execute = self._database.conn.execute
        for digest in digests:
            if not (row := execute(query, (digest,)).fetchone()):
                raise make_corruption_error(self._path)
            yield Fields(*row)

    def read_documents(self) -> Iterator[StoredDocument]:
        """Yield the documents in the order in which they were first learned."""
        self.require_training_data()
        rows = self._database.query("select * from documents order by rowid")
        return map(StoredDocument.from_row, rows)

    def read_document(self, digest: bytes) -> StoredDocument:
        for row in self._database.query("select * from documents where digest = ?", [digest]):
            return StoredDocument.from_row(row)
        raise make_corruption_error(self._path)

    def read_undone_documents(self) -> Iterator[StoredDocument]:
        return map(StoredDocument.from_row, self.redo_stack.read_document_rows())

    def read_junk_folders(self) -> tuple[str, ...]:
        """Return the names that the user has given with --junk-folder."""
        names = self.new_junk_folders.union(*(run.junk_folders for run in self.read_runs()))
        return tuple(sorted(names.union(self.read_state("junk_folders") or ())))  # as in format 1

    def add_junk_folders(self, names: Iterable[str]) -> None:
        self.new_junk_folders |= set(names) - set(self.read_junk_folders())

    def read_suspect_labels(self) -> dict[bytes, str]:
        """Return the inferred labels that were left out as probably wrong, by digest."""
        labels = self.read_state("suspect_labels") or {}
        return {bytes.fromhex(digest): label for digest, label in labels.items()}

    def write_suspect_labels(self, labels: Mapping[bytes, str]) -> None:
        if labels != self.read_suspect_labels():
            self.write_state("suspect_labels", {d.hex(): labels[d] for d in sorted(labels)})

    def write_staged_state(self, snapshot: TrainingDatabase) -> None:
        """Store the fit that `snapshot`, an earlier read transaction, has staged."""
        for name, value in (snapshot.staged_state or {}).items():
            self.write_state_bytes(name, value)
        self.serialized_scorer = snapshot.serialized_scorer
        self.senders.compile_address_book()  # the snapshot's may be outdated


def _reject_model_only(connection: sqlite3.Connection, path: str) -> None:
    if serialization.is_model_only(connection):
        raise StoreError(
            f"{path} is a model-only file, which can classify but has no training data to read or "
            "change; use the database that it was exported from."
        )


@contextmanager
def open_for_writing(path: str) -> Iterator[TrainingDatabase]:
    """Yield a write transaction. It is committed if the block succeeds and modified something."""
    create_private_file(path)
    with open_connection(path) as connection:
        if not read_format_version(connection, path):
            connection.execute("pragma page_size = 16384")
            # The write-ahead log lets other processes classify during training.
            execute_with_retry(connection, "pragma journal_mode = wal")
        else:
            _reject_model_only(connection, path)
            with suppress(StoreError):  # a killed `forget` left this; a failure keeps it pending
                run_pending_wipe(connection, path)
        connection.execute("pragma secure_delete = on")
        connection.execute("pragma cache_size = -65536")
        tables = Database(connection, execute_plugins=False)
        execute_with_retry(connection, "begin immediate")
        if is_checked := os.path.getsize(path) <= _MAX_ALWAYS_CHECKED_BYTES:
            check_integrity(connection, path)
        migrate_schema(tables, read_format_version(connection, path))
        database = TrainingDatabase(tables, path)
        with check_integrity_on_error(connection, path):
            yield database
        if not database.is_modified:
            connection.execute("rollback")
            return
        if not database.is_refinement_current:
            connection.execute("delete from state where name = 'refinement'")
        is_refitted = database.serialized_scorer is not None
        if is_refitted and not is_checked:
            check_integrity(connection, path)
        # Removed before the commit too, so that no crash can leave a stale cache.
        remove_caches(path, include_scorer=is_refitted)
        connection.execute("commit")
        remove_caches(path, include_scorer=False)
        if database.needs_wipe:
            run_pending_wipe(connection, path)
    if database.serialized_scorer:
        write_scorer_cache(path, database.serialized_scorer)


@contextmanager
def open_for_reading(path: str) -> Iterator[TrainingDatabase]:
    """Yield a read transaction. A database that does not exist reads as an empty one."""
    with open_snapshot(path) as snapshot, closing(sqlite3.connect(":memory:")) as empty:
        connection = snapshot or empty
        if read_format_version(connection, path) < FORMAT_VERSION:
            emulate_current_schema(connection)
        yield TrainingDatabase(Database(connection, execute_plugins=False), path)
