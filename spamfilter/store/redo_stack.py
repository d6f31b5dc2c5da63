"""Keeps undone runs for `redo`.

Their rows leave the tables `runs`, `labels`, `documents` and `sent_messages`, so that no other
query sees them. They are kept in `undone_rows` as JSON objects, with whatever columns they have.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sqlite_utils import Database

type Row = dict[str, Any]


class RedoStack:
    """The undone runs of `database`. The run with the highest `depth` is redone first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def push_run(self, run_id: int, *, changes_model: bool) -> None:
        """Move the run `run_id`, its labels and the documents that only it has onto the stack."""
        depth = self._read_depth() + 1
        self._database.execute(  # format 1 derives this from the run's size, which may change
            "update labels set is_explicit = digest in (select digest from explicit_labels"
            " where run = ?1) where run = ?1 and is_explicit is null",
            [run_id],
        )
        conditions = {
            "documents": "digest in (select digest from labels group by digest"
            " having min(run) = ?1 and max(run) = ?1)",
            "labels": "run = ?",
            "sent_messages": "run = ?",
            "runs": "id = ?",
        }
        for table_name, condition in conditions.items():
            rows = self._database.table(table_name).rows_where(condition, [run_id], "rowid")
            if table_name == "runs" and not changes_model:
                rows = (row | {"model": None} for row in rows)
            self._database.conn.executemany(
                "insert into undone_rows values (?, ?, ?, ?)",
                ((depth, table_name, row.pop("digest", None), json.dumps(row)) for row in rows),
            )
            self._database.execute(f"delete from {table_name} where {condition}", [run_id])

    def pop_run(self, current_model: str) -> bool:
        """Restore the top run as the latest run. Return False if the stack is empty."""
        if not (depth := self._read_depth()):
            return False
        (run,) = self._read_rows("runs", depth)
        run |= {"id": None, "model": run["model"] or current_model}
        run_id = self._database.table("runs").insert(run).last_pk
        self._insert_rows("documents", self._read_rows("documents", depth))
        for table_name in ("labels", "sent_messages"):
            rows = self._read_rows(table_name, depth)
            self._insert_rows(table_name, (row | {"run": run_id} for row in rows))
        self._database.execute("delete from undone_rows where depth = ?", [depth])
        return True

    def discard_documents(self, digests: Iterable[bytes], *, keep_explicit: bool = False) -> None:
        """Delete the rows of `digests`, and the runs that are left without any effect.

        With `keep_explicit`, the labels that the user gave explicitly stay.
        """
        if not self._read_depth():
            return
        self._database.conn.executemany(
            "delete from undone_rows where digest = ?"
            " and not (? and json_extract(content, '$.is_explicit') is 1)",
            ((digest, keep_explicit) for digest in digests),
        )
        self._database.execute(
            "delete from undone_rows where table_name = 'runs'"
            " and json_extract(content, '$.model') is null"
            " and json_extract(content, '$.junk_folders') = '[]'"
            " and depth not in (select depth from undone_rows where table_name != 'runs')"
        )

    def read_digests(self) -> set[bytes]:
        query = "select digest from undone_rows where digest is not null"
        return {digest for (digest,) in self._database.execute(query)}

    def read_document_rows(self) -> Iterator[Row]:
        return self._read_rows("documents")

    def _read_depth(self) -> int:
        return self._database.execute("select max(depth) from undone_rows").fetchone()[0] or 0

    def _read_rows(self, table_name: str, depth: int | None = None) -> Iterator[Row]:
        query = (
            "select digest, content from undone_rows"
            " where table_name = ? and depth = coalesce(?, depth) order by rowid"
        )
        for digest, content in self._database.execute(query, [table_name, depth]):
            yield json.loads(content) | ({} if digest is None else {"digest": digest})

    def _insert_rows(self, table_name: str, rows: Iterable[Row]) -> None:
        for row in rows:
            names, placeholders = ", ".join(row), ", ".join("?" * len(row))
            statement = f"insert or ignore into {table_name} ({names}) values ({placeholders})"
            self._database.execute(statement, list(row.values()))
