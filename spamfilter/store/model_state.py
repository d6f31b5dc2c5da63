"""The training database's table `state`: the fitted model, and other named values."""

import json
from typing import Any

from sqlite_utils import Database

from spamfilter.features.embeddings import StaticEmbeddings
from spamfilter.scoring.refinement import Refinement
from spamfilter.scoring.scorer import Scorer
from spamfilter.store import model_serialization as serialization
from spamfilter.store.connection import (
    make_corruption_error,
)


class ModelState:
    """The table `state` of `database`, in one transaction. `path` is for error messages."""

    def __init__(self, database: Database, path: str) -> None:
        self._database, self._path = database, path
        self.is_modified = False
        self.serialized_scorer: bytes | None = None
        self.is_refinement_current = False
        self.staged_state: dict[str, bytes] | None = None  # if set, it receives the state writes

    @property
    def is_model_only(self) -> bool:
        return serialization.is_model_only(self._database.conn)

    def read_state(self, name: str) -> Any:
        try:
            return json.loads(self.read_state_bytes(name) or b"null")
        except ValueError:
            raise make_corruption_error(self._path) from None

    def write_state(self, name: str, value: Any) -> None:
        self.write_state_bytes(name, json.dumps(value).encode())

    def read_embeddings(self) -> StaticEmbeddings | None:
        return serialization.read_embeddings(self._database.conn, self._path)

    def replace_embeddings(self, embeddings: StaticEmbeddings | None) -> bool:
        """Store `embeddings`. If they are new, delete the scorer and return True."""
        content = serialization.serialize_embeddings(embeddings) if embeddings else b""
        if content == self.read_state_bytes("embeddings"):
            return False
        self.write_state_bytes("embeddings", content)
        self.write_scorer(None)
        return True

    def read_scorer(self) -> Scorer | None:
        return serialization.read_scorer(self._database.conn, self._path)

    def write_scorer(self, scorer: Scorer | None) -> None:
        self.serialized_scorer = serialization.serialize_scorer(scorer) if scorer else b""
        self.write_state_bytes("stamp", self.serialized_scorer[: serialization.CHECKSUM_BYTES])
        content = serialization.compress_scorer(scorer, self.serialized_scorer)
        self.write_state_bytes("scorer", content)
        self.write_overlay(None)

    def write_overlay(self, scorer: Scorer | None) -> None:
        content = serialization.serialize_overlay(scorer) if scorer else b""
        self.write_state_bytes("overlay", content)

    def read_refinement(self) -> Refinement | None:
        return serialization.read_refinement(self._database.conn, self._path)

    def write_refinement(self, refinement: Refinement) -> None:
        """Store what the daemon derives for a user. Any transaction without this deletes it."""
        self.write_state_bytes("refinement", serialization.serialize_refinement(refinement))
        self.is_refinement_current = True

    def defer_fit(self) -> None:
        """Mark the model as outdated, so that the next update is a full fit."""
        if not self.has_deferred_fit():
            self.write_state("fit", (self.read_state("fit") or {}) | {"feature_version": None})

    def has_deferred_fit(self) -> bool:
        return serialization.has_deferred_fit(self._database.conn)

    def read_state_bytes(self, name: str) -> bytes:
        return serialization.read_state_bytes(self._database.conn, name)

    def write_state_bytes(self, name: str, value: bytes) -> None:
        if self.staged_state is not None:
            self.staged_state[name] = value
            return
        self._database.execute("insert or replace into state values (?, ?)", [name, value])
        self.is_modified = True
