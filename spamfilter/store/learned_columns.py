"""Reads the names of the text columns that training used, without importing sqlite-utils."""

import json

from spamfilter.store.connection import open_snapshot


def read_learned_columns(database_path: str) -> list[tuple[str, ...]]:
    """Return the text columns of each table that was learned, the most recent first."""
    with open_snapshot(database_path) as connection:
        exists = "select 1 from pragma_table_info('runs') where name = 'text_columns'"
        if not connection or not connection.execute(exists).fetchone():  # format 1 lacks it
            return []
        query = "select text_columns from runs where text_columns != '[]' order by id desc"
        tables = (names for (value,) in connection.execute(query) for names in json.loads(value))
        return list(dict.fromkeys(map(tuple, tables)))
