"""The tables of the sort journal, and its migration. Their names are part of the file format."""

import sqlite3
from collections.abc import Iterable
from typing import Any

from sqlite_utils import Database

from spamfilter.labels import HAM, SPAM
from spamfilter.store.connection import read_format_version

FORMAT_VERSION = 2
_APPLICATION_ID = 0x534F5254  # "SORT"
# An imported account is kept apart, since its keys and its scans belong to another machine.
IMPORTED_PREFIX = "imported:"

# Each table's columns and primary key, after `account`. `surveys` holds each folder's first scan
# time. `marks` holds the checkpoints of ham folders, and `cursors` those of Junk and Sent.
# `layouts` holds the folder that was last used for each label.
TABLES: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "surveys": ({"folder": str, "first": float}, ("folder",)),
    "marks": ({"folder": str, "mark": str}, ("folder",)),
    "cursors": ({"folder": str, "mark": str}, ("folder",)),
    "layouts": ({"label": str, "folder": str}, ("label",)),
    "tracks": ({"digest": bytes, "standing": str, "arrival": int}, ("digest",)),
    "lessons": ({"digest": bytes, "label": str, "folder": str, "key": str}, ("digest",)),
    "sightings": (
        {"folder": str, "key": str, "digest": bytes, "arrival": int}
        | {"is_due": bool, "cleared_by": str},
        ("folder", "key"),
    ),
    "moves": (
        {"time": float, "digest": bytes, "source": str, "key": str, "target": str}
        | {"is_return": bool, "is_done": bool, "label": str},
        ("source", "key"),
    ),
}


def read_version(connection: sqlite3.Connection, path: str) -> int:
    return read_format_version(connection, path, _APPLICATION_ID, FORMAT_VERSION, "a sort journal")


def migrate_schema(connection: sqlite3.Connection, path: str) -> None:
    """Create or upgrade the tables of the journal at `path`, in the caller's transaction."""
    if (version := read_version(connection, path)) < FORMAT_VERSION:
        migrate = _upgrade_to_format_2 if version else _create_schema
        migrate(Database(connection, execute_plugins=False))


def _create_schema(database: Database) -> None:
    database.execute(f"pragma application_id = {_APPLICATION_ID}")
    database.execute(f"pragma user_version = {FORMAT_VERSION}")
    database.table("accounts").create({"id": int, "name": str, "location": str}, pk="id")
    database.table("accounts").create_index(["name"], unique=True)
    _create_tables(database, TABLES)
    database.table("moves").create_index(["digest"])


def _upgrade_to_format_2(database: Database) -> None:
    database.execute(f"alter table moves add column label text not null default '{SPAM}'")
    database.execute("update moves set label = ? where is_return", [HAM])
    database.execute("alter table accounts add column location text")
    _create_tables(database, ("cursors", "layouts"))
    database.execute("pragma user_version = 2")


def _create_tables(database: Database, names: Iterable[str]) -> None:
    for name in names:
        columns, primary_key = TABLES[name]
        database.table(name).create({"account": int} | columns, pk=("account", *primary_key))
