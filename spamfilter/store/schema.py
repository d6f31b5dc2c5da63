"""The training database's tables. Migration n converts format version n - 1 to version n."""

import sqlite3

from sqlite_utils import Database

from spamfilter.store.connection import APPLICATION_ID, FORMAT_VERSION

# Format 1 did not record where a label came from. A run of at most this many was a correction.
MAX_FORMAT_1_CORRECTION_LABELS = 5
FORMAT_1_MAIL_CONDITION = "structure = '' and envelope = '' and (headers != '' or markup != '')"


def _create_tables(database: Database) -> None:
    database.execute(f"pragma application_id = {APPLICATION_ID}")
    # The digest comes first, so that listing documents does not read through their text.
    columns = {"digest": bytes, "source": str, "position": int}
    columns |= dict.fromkeys(("headers", "subject", "body", "markup"), str)
    database.table("documents").create(columns, pk="digest", not_null=list(columns))
    database.table("runs").create({"id": int, "time": str, "model": str}, pk="id")
    # Labels are added and never overwritten. A document's label is that of its latest run.
    database.table("labels").create(
        {"digest": bytes, "run": int, "label": str},
        pk=("digest", "run"),
        foreign_keys=[("digest", "documents", "digest"), ("run", "runs", "id")],
    )
    database.create_view(
        "current_labels", "select digest, label, max(run) as run from labels group by digest"
    )
    database.table("state").create({"name": str, "value": bytes}, pk="name")


def _upgrade_to_format_2(database: Database) -> None:
    for name in ("structure", "envelope"):  # empty for plain texts, and for mail from format 1
        database.execute(f"alter table documents add column {name} text not null default ''")
    database.execute(
        f"create index format_1_mail on documents (digest) where {FORMAT_1_MAIL_CONDITION}"
    )
    # True for the user's explicit act, false for a folder's or corpus's label, null in format 1.
    database.execute("alter table labels add column is_explicit integer")
    database.create_view(
        "explicit_labels",
        "select digest, run from labels where label is not null"
        " and coalesce(is_explicit, run in (select run from labels group by run"
        f" having count(*) <= {MAX_FORMAT_1_CORRECTION_LABELS}))",
    )
    # The --junk-folder names that a run added, in JSON. Format 1's count as the first run's.
    database.execute("alter table runs add column junk_folders text not null default '[]'")
    database.execute(
        "update runs set junk_folders = cast(value as text) from state"
        " where name = 'junk_folders' and id = (select min(id) from runs)"
    )
    database.execute(
        "delete from state where name = 'junk_folders' and exists (select 1 from runs)"
    )
    sent_columns = {
        "digest": bytes,
        "run": int,
        "message_id": str,
        "sender": str,
        "recipients": str,
    }
    database.table("sent_messages").create(sent_columns, pk="digest")
    database.table("sender_rules").create({"pattern": str, "action": str}, pk="pattern")
    # For each table that a run read, the names of its text columns, in JSON.
    database.execute("alter table runs add column text_columns text not null default '[]'")
    undone_rows = database.table("undone_rows")
    undone_rows.create({"depth": int, "table_name": str, "digest": bytes, "content": str})
    undone_rows.create_index(["depth"]).create_index(["digest"])


# A migration may only add tables, views and columns with defaults, which readers can emulate.
MIGRATIONS = (_create_tables, _upgrade_to_format_2)


def migrate_schema(database: Database, version: int) -> None:
    """Upgrade `database` from `version`, atomically within the caller's transaction."""
    for migration in MIGRATIONS[version:]:
        migration(database)
    if version != FORMAT_VERSION:
        database.execute(f"pragma user_version = {FORMAT_VERSION}")


def emulate_current_schema(connection: sqlite3.Connection) -> None:
    """Shadow an older or empty schema with temporary views, since a reader cannot migrate."""
    with Database(memory=True, execute_plugins=False) as current:
        migrate_schema(current, 0)
        for table in current.tables:
            query = "select name from pragma_table_info(?, 'main')"
            stored_names = {name for (name,) in connection.execute(query, [table.name])}
            columns = ", ".join(
                f'{f'"{name}"' if name in stored_names else default or "null"} as "{name}"'
                for _, name, _, _, default, _ in table.columns
            )
            source = (
                f'rowid as rowid from main."{table.name}"' if stored_names else "0 as rowid where 0"
            )
            connection.execute(f'create temp view "{table.name}" as select {columns}, {source}')
        for view in current.views:
            connection.execute(view.schema.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
