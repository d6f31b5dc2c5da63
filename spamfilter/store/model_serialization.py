"""Serializes a scorer for the database, and loads it from there or from its cache file.

The format is a checksum, a line of JSON with the arrays' offsets, and the arrays. An overlay and
an address book have the same format, but are small enough to be read from the database each time.
"""

import json
import mmap
import sqlite3
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spamfilter.errors import StoreError
from spamfilter.features.terms import FeatureConfig
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.models.linear import LinearModel, narrow_values
from spamfilter.models.sparse_rows import SparseRows
from spamfilter.scoring.calibration import Calibration, StarterModel
from spamfilter.scoring.embedding_view import EmbeddingView
from spamfilter.scoring.overlay import LabelOverrides, Overlay
from spamfilter.scoring.refinement import Refinement, Sketches
from spamfilter.scoring.scorer import Scorer, TrainingStatistics
from spamfilter.senders.address_book import AddressBook
from spamfilter.senders.history import SenderHistory
from spamfilter.senders.table import CountTable
from spamfilter.store.connection import open_snapshot
from spamfilter.store.scorer_cache import read_scorer_cache, write_scorer_cache

if TYPE_CHECKING:
    from spamfilter.features.embeddings import StaticEmbeddings

CHECKSUM_BYTES = 32
_ALIGNMENT = 64
_ZSTD_SIGNATURE = b"\x28\xb5\x2f\xfd"  # no checksum starts with it


def serialize_scorer(scorer: Scorer) -> bytes:
    *feature_options, feature_version, trusted_servers, max_4_grams = scorer.feature_config
    header = {"classes": scorer.classes, "recipe": feature_options, "grounds": scorer.statistics}
    table, bias, tail = scorer.model
    table = narrow_values(table) if tail else table
    arrays: tuple[NDArray[Any], ...] = (*scorer.vocabulary, table, bias, *scorer.label_overrides)
    features = {"feature_version": feature_version, "trusted_servers": trusted_servers}
    features["max_4_grams"] = max_4_grams
    if starter := scorer.starter_model:
        arrays += (*starter.vocabulary, starter.model.table, starter.model.bias)
    if history := scorer.sender_history:
        arrays += history.fitted
    options = {"calibration": scorer.calibration, "has_sender_history": bool(history)}
    if view := scorer.embedding_view:  # the pretrained vectors do not change, and are stored apart
        arrays += (view.weights,)
        options["has_embedding_view"] = True
    if tail:
        arrays += tail
        options["has_tail"] = True
    return _serialize(header | features | options, arrays)


def compress_scorer(scorer: Scorer | None, content: bytes) -> bytes:
    """Return `content`, the serialized `scorer`, compressed if it has many classes' zeros."""
    if not (scorer and scorer.model.tail):
        return content
    from compression import zstd

    return zstd.compress(content, level=1)


def serialize_overlay(scorer: Scorer) -> bytes:
    """Return what corrections have changed in `scorer` since its fit, which may be no bytes."""
    if not (overlay := scorer.overlay):
        return b""
    arrays = (*overlay.vocabulary, overlay.weights, *overlay.label_overrides)
    sender_corrections = scorer.sender_history.corrections if scorer.sender_history else None
    return _serialize({}, (*arrays, *(sender_corrections or ())))


def serialize_address_book(address_book: AddressBook) -> bytes:
    return _serialize({}, address_book)


def serialize_embeddings(embeddings: StaticEmbeddings) -> bytes:
    name, tokenizer_json, vectors, scales = embeddings
    return _serialize({"name": name}, [np.frombuffer(tokenizer_json, np.uint8), vectors, scales])


def read_embeddings(connection: sqlite3.Connection, database_path: str) -> StaticEmbeddings | None:
    if not (content := read_state_bytes(connection, "embeddings")):
        return None
    from spamfilter.features.embeddings import StaticEmbeddings

    _verify_checksum(content, database_path, "train --embeddings MODEL")
    header, (tokenizer_json, vectors, scales) = _deserialize(content)
    return StaticEmbeddings(header["name"], tokenizer_json.tobytes(), vectors, scales)


def serialize_refinement(refinement: Refinement) -> bytes:
    site_checksum, keys, weights, sketches, overrides, sender_counts, _ = refinement
    arrays = (keys, weights, *sketches, *overrides, *sender_counts)
    return _serialize({"site_checksum": site_checksum}, arrays)


def load_refinement(database_path: str) -> tuple[Refinement | None, int]:
    """Return the database's refinement with its address book, and their size in bytes."""
    with open_snapshot(database_path) as connection:
        if not connection or not (refinement := read_refinement(connection, database_path)):
            return None, 0
        address_book = _read_address_book(connection, database_path)
        (size,) = connection.execute(
            "select sum(length(value)) from state where name in ('refinement', 'address_book')"
        ).fetchone()
    return refinement._replace(address_book=address_book), size


def read_refinement(connection: sqlite3.Connection, database_path: str) -> Refinement | None:
    """Return None if it is missing or corrupt, since the daemon then derives it again."""
    content = read_state_bytes(connection, "refinement")
    try:
        _verify_checksum(content, database_path)
    except StoreError:
        return None
    header, (keys, weights, *arrays) = _deserialize(content)
    tables = Sketches(*arrays[:4]), LabelOverrides(*arrays[4:6]), CountTable(*arrays[6:])
    return Refinement(header["site_checksum"], keys, weights, *tables)


def has_deferred_fit(connection: sqlite3.Connection) -> bool:
    """Return whether `TrainingDatabase.defer_fit` was called since the last full fit."""
    return b'"feature_version": null' in read_state_bytes(connection, "fit")


def is_model_only(connection: sqlite3.Connection) -> bool:
    """Return whether `export --model-only` wrote the database."""
    return bool(read_state_bytes(connection, "model_only"))


def load_scorer(database_path: str, *, memory_map: bool = False) -> Scorer | None:
    """Return the database's current scorer, or None if it has fewer than two classes.

    `memory_map` loads it faster, but is only for short-lived use: see `read_scorer_cache`.
    """
    with open_snapshot(database_path) as connection:
        return read_scorer(connection, database_path, memory_map=memory_map) if connection else None


def read_scorer(
    connection: sqlite3.Connection, database_path: str, *, memory_map: bool = False
) -> Scorer | None:
    """Use the cache file if it is current and intact. Otherwise rewrite it from the database."""
    if not (checksum := read_state_bytes(connection, "stamp")):
        return None
    if overlay := read_state_bytes(connection, "overlay"):
        _verify_checksum(overlay, database_path)
    if not (serialized := read_scorer_cache(database_path, checksum, memory_map=memory_map)):
        serialized = read_state_bytes(connection, "scorer")
        if serialized.startswith(_ZSTD_SIGNATURE):
            serialized = _decompress_scorer(serialized, connection, database_path)
        _verify_checksum(serialized, database_path)
        write_scorer_cache(database_path, serialized)
    scorer = _deserialize_scorer(
        serialized, overlay, lambda: read_embeddings(connection, database_path)
    )
    return scorer._replace(address_book=_read_address_book(connection, database_path))


def _decompress_scorer(content: bytes, connection: sqlite3.Connection, database_path: str) -> bytes:
    from compression import zstd

    try:
        return zstd.decompress(content)
    except zstd.ZstdError:
        remedy = "export it again" if is_model_only(connection) else "run `train --refit`"
        raise StoreError(f"The model in {database_path} is corrupt; {remedy}.") from None


def _read_address_book(connection: sqlite3.Connection, database_path: str) -> AddressBook:
    if not (content := read_state_bytes(connection, "address_book")):
        return AddressBook()
    _verify_checksum(content, database_path)
    return AddressBook(*_deserialize(content)[1])


def read_model_checksum(database_path: str) -> str | None:
    """Return a string that changes whenever the scorer, its overlay or its address book does."""
    with open_snapshot(database_path) as connection:
        if not connection:
            return None
        names = ("stamp", "overlay", "address_book")
        values = [read_state_bytes(connection, name) for name in names]
    return b"".join(value[:CHECKSUM_BYTES] for value in values).decode(errors="replace") or None


def read_state_bytes(connection: sqlite3.Connection, name: str) -> bytes:
    row = connection.execute("select value from state where name = ?", [name]).fetchone()
    return bytes(row[0]) if row else b""


def _serialize(header: dict[str, Any], arrays: Sequence[NDArray[Any]]) -> bytes:
    descriptors, buffers, offset = [], [], 0
    for array in map(np.ascontiguousarray, arrays):
        descriptors.append((array.dtype.str, array.shape, offset))
        padding = bytes(-array.nbytes % _ALIGNMENT)
        buffers += [array.reshape(-1).view(np.uint8).data, memoryview(padding)]
        offset += array.nbytes + len(padding)
    line = json.dumps(header | {"arrays": descriptors})
    line += " " * (-(CHECKSUM_BYTES + len(line) + 1) % _ALIGNMENT) + "\n"
    buffers.insert(0, memoryview(line.encode()))
    return b"".join([_compute_checksum(buffers), *buffers])


def _deserialize(content: bytes | mmap.mmap) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    start = content.find(b"\n") + 1
    header = json.loads(content[CHECKSUM_BYTES:start])
    return header, [
        np.ndarray(shape, dtype, content, start + offset)
        for dtype, shape, offset in header["arrays"]
    ]


def _deserialize_scorer(
    content: bytes | mmap.mmap,
    serialized_overlay: bytes,
    load_embeddings: Callable[[], StaticEmbeddings | None],
) -> Scorer:
    overlay = corrections = history = embedding_view = tail = None
    if serialized_overlay:
        _, (terms, slots, weights, fingerprints, labels, *counts) = _deserialize(serialized_overlay)
        overlay = Overlay(Vocabulary(terms, slots), weights, LabelOverrides(fingerprints, labels))
        corrections = CountTable(*counts) if counts else None
    header, (terms, slots, table, bias, fingerprints, labels, *starter) = _deserialize(content)
    if header.get("has_tail"):
        *starter, values, columns, indptr = starter
        table, tail = table.astype(np.float32), SparseRows(values, columns, indptr)
    if header.get("has_embedding_view"):
        embeddings = load_embeddings()
        assert embeddings  # they are replaced only together with the scorer
        embedding_view = EmbeddingView(embeddings, starter.pop())
    if header.get("has_sender_history"):
        *starter, hashes, rows, owners = starter
        history = SenderHistory(CountTable(hashes, rows, owners), corrections)
    feature_version = header.get("feature_version", 1)
    trusted_servers = tuple(header.get("trusted_servers", ()))
    options = [*header["recipe"], feature_version, trusted_servers, header.get("max_4_grams")]
    return Scorer(
        tuple(header["classes"]),
        FeatureConfig._make(options),
        TrainingStatistics(*header["grounds"]),
        Vocabulary(terms, slots),
        LinearModel(table, bias, tail),
        LabelOverrides(fingerprints, labels),
        overlay,
        Calibration(*header["calibration"]) if starter else None,
        StarterModel(Vocabulary(*starter[:2]), LinearModel(starter[2], starter[3]))
        if starter
        else None,
        history,
        embedding_view=embedding_view,
    )


def _compute_checksum(buffers: Sequence[memoryview]) -> bytes:
    import hashlib

    digest = hashlib.sha256()
    for buffer in buffers:
        digest.update(buffer)
    return digest.hexdigest()[:CHECKSUM_BYTES].encode()


def _verify_checksum(content: bytes, database_path: str, remedy: str = "train --refit") -> None:
    """SQLite does not detect corruption inside a value, and a corrupt model would still score."""
    if content[:CHECKSUM_BYTES] != _compute_checksum([memoryview(content)[CHECKSUM_BYTES:]]):
        raise StoreError(f"The model in {database_path} is corrupt; run `{remedy}`.")
