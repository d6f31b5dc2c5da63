"""Model-only files: read-only databases that have a scorer, and no documents or labels."""

import json
import os
import sqlite3
from compression import zstd
from contextlib import closing, suppress

from sqlite_utils import Database

from spamfilter.errors import NotTrainedError, StoreError
from spamfilter.fileio.atomic_write import check_replaceable, open_atomic
from spamfilter.scoring.scorer import Scorer
from spamfilter.store import model_serialization as serialization
from spamfilter.store.connection import open_snapshot
from spamfilter.store.learned_columns import read_learned_columns
from spamfilter.store.schema import migrate_schema
from spamfilter.store.training_database import open_for_reading

# Only what is listed here is copied, so that a value that is added later cannot leak.
_COPIED_STATE = ("fit", "em", "estimate", "pending", "embedding_decision")
_COMPRESSION_LEVEL = 9


def export_model(database_path: str, path: str) -> None:
    """Write the model of the database at `database_path` to a model-only file at `path`."""
    if not _is_model_only_file(path):
        check_replaceable(path, "a model-only file")
    with (
        open_for_reading(database_path) as source,
        closing(sqlite3.connect(":memory:", isolation_level=None)) as connection,
    ):
        if not (scorer := source.read_scorer()):
            problem = "has no model yet" if os.path.exists(database_path) else "does not exist"
            raise NotTrainedError(f"Nothing was exported: {database_path} {problem}; check --db.")
        values = {name: source.read_state(name) for name in _COPIED_STATE}
        values["model_only"] = True
        values["fit"]["feature_version"] = scorer.feature_config.version  # no fit can be pending
        if decision := values["embedding_decision"]:
            decision["name"] = _remove_directory(decision["name"])
        state = {name: json.dumps(value).encode() for name, value in values.items()}
        migrate_schema(Database(connection, execute_plugins=False), 0)
        rows = (state | _serialize_without_text(scorer)).items()
        connection.executemany("insert into state values (?, ?)", rows)
        connection.execute(
            "insert into runs (time, model, text_columns) values ('', ?, ?)",
            [source.read_model_name(), json.dumps(read_learned_columns(database_path))],
        )
        content = connection.serialize()
    with open_atomic(path) as file:
        file.write(content)


def _serialize_without_text(scorer: Scorer) -> dict[str, bytes]:
    """Return the state values of `scorer`, without the names and addresses of its senders."""
    if history := scorer.sender_history:
        corrections = history.corrections and history.corrections.remove_owned_keys()
        history = history._replace(
            fitted=history.fitted.remove_owned_keys(), corrections=corrections
        )
        scorer = scorer._replace(sender_history=history)
    content = serialization.serialize_scorer(scorer)
    embeddings = b""
    if view := scorer.embedding_view:
        renamed = view.embeddings._replace(name=_remove_directory(view.embeddings.name))
        embeddings = serialization.serialize_embeddings(renamed)
    return {
        "embeddings": embeddings,
        "stamp": content[: serialization.CHECKSUM_BYTES],
        "scorer": zstd.compress(content, _COMPRESSION_LEVEL),
        "overlay": serialization.serialize_overlay(scorer),
        "address_book": serialization.serialize_address_book(scorer.address_book),
    }


def _remove_directory(embeddings_name: str) -> str:
    """A local path may contain the user's name."""
    return os.path.basename(embeddings_name) if os.path.isabs(embeddings_name) else embeddings_name


def _is_model_only_file(path: str) -> bool:
    if os.path.isfile(path):
        with suppress(StoreError), open_snapshot(path) as connection:
            return bool(connection and serialization.is_model_only(connection))
    return False
