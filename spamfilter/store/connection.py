"""Opens SQLite databases, and translates SQLite's errors into messages that name the cause."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from spamfilter.errors import StoreError

FORMAT_VERSION = 2
APPLICATION_ID = 0x5350414D  # "SPAM"
_BUSY_TIMEOUT_SECONDS = 3600
# SQLite's busy handler ignores Ctrl-C, so a long wait for the write lock is made of short ones.
_RETRY_TIMEOUT_MILLISECONDS = 100
# SQLite could not create the write-ahead log: the disk is full, or the directory is read-only.
_WAL_ERRORS = ("SQLITE_IOERR_SHM", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_FULL")
_SCHEMA_ERRORS = ("no such", "Could not decode", "unsupported file format")


def make_corruption_error(path: str) -> StoreError:
    return StoreError(f"{path} is corrupt; restore a backup, or train into a new file with --db.")


@contextmanager
def open_connection(
    path: str, failure_note: str = "Nothing was changed."
) -> Iterator[sqlite3.Connection]:
    """Connect to the existing file at `path`, in autocommit mode. `failure_note` ends errors."""
    try:
        with closing(
            _connect(path, "immutable=1" if _is_immutable(path) else "mode=rw")
        ) as connection:
            yield connection
    except sqlite3.Error as error:
        raise _translate_error(path, error, failure_note) from None


@contextmanager
def open_snapshot(path: str) -> Iterator[sqlite3.Connection | None]:
    """Yield a read transaction on the training database at `path`, or None if there is none."""
    if not os.path.exists(path):
        yield None
        return
    with open_connection(path) as connection, ExitStack() as stack:
        try:
            connection.execute("begin")
            version = read_format_version(connection, path)
        except sqlite3.OperationalError as error:
            if not _get_error_name(error).startswith(_WAL_ERRORS):
                raise
            connection = stack.enter_context(closing(_connect_without_writing(path)))
            version = read_format_version(connection, path)
        with check_integrity_on_error(connection, path):
            yield connection if version else None


def read_format_version(
    connection: sqlite3.Connection,
    path: str,
    application_id: int = APPLICATION_ID,
    max_version: int = FORMAT_VERSION,
    description: str = "a spamfilter database",
) -> int:
    """Return the format version, or 0 for an empty file.

    Raise StoreError if the file has another `application_id` or a version above `max_version`.
    """
    try:
        stored_id, version, table_count = connection.execute(
            "select *, (select count(*) from sqlite_master)"
            " from pragma_application_id, pragma_user_version"
        ).fetchone()
    except UnicodeDecodeError:  # SQLite's error message quotes the corrupt schema
        raise make_corruption_error(path) from None
    if stored_id != application_id and (stored_id or table_count):
        raise StoreError(
            f"{path} is not {description} but another program's; "
            "move it away, or name another file with --db."
        )
    if version > max_version:
        raise StoreError(f"{path} was written by a newer spamfilter; upgrade to open it.")
    if table_count and version < 1:
        raise make_corruption_error(path)
    return int(version) if table_count else 0


def create_private_file(path: str) -> None:
    """Create `path` with mode 0600, which SQLite then gives to its log files too."""
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), mode=0o700, exist_ok=True)
        if not os.path.exists(path):
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        elif os.path.isfile(path) and not os.path.getsize(path):
            os.chmod(path, 0o600)
    except OSError as error:
        raise StoreError(f"{path} cannot be created: {error.strerror}.") from None


def execute_with_retry(connection: sqlite3.Connection, statement: str) -> None:
    """Execute `statement`, waiting without a timeout for any other writer to finish."""
    while not _try_execute(connection, statement):
        time.sleep(0.02)  # when two processes request one lock, SQLite may fail one at once


def is_locked(path: str) -> bool:
    """Return whether another process holds the write lock of the database at `path`."""
    with open_connection(path) as connection:
        return not _try_execute(connection, "begin immediate")


def check_integrity(connection: sqlite3.Connection, path: str) -> None:
    """Read every page, and raise StoreError if one is corrupt."""
    if connection.execute("pragma quick_check(1)").fetchone() != ("ok",):
        raise make_corruption_error(path) from None


@contextmanager
def check_integrity_on_error(connection: sqlite3.Connection, path: str) -> Iterator[None]:
    """SQLite may return missing or mistyped rows from a corrupt page without any error."""
    try:
        yield
    except TypeError, ValueError, LookupError, AttributeError:
        check_integrity(connection, path)
        raise


def _connect(path: str, parameters: str) -> sqlite3.Connection:
    # Path.as_uri imports urllib.request, which would add 25 ms to every start.
    escaped = os.path.abspath(path).replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    uri = f"file:{escaped}?{parameters}"
    return sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True)


def _connect_without_writing(path: str) -> sqlite3.Connection:
    """Connect where SQLite cannot create the index of the write-ahead log. No lock is taken."""
    if not _has_wal_content(path):
        return _connect(path, "immutable=1")
    # The disk filled up between a commit and its checkpoint. In this mode the index is in memory.
    connection = _connect(path, "mode=ro&vfs=unix-none")
    connection.execute("pragma locking_mode = exclusive")
    return connection


def _try_execute(connection: sqlite3.Connection, statement: str) -> bool:
    """Return False if `statement` was not executed because the database is busy."""
    connection.execute(f"pragma busy_timeout = {_RETRY_TIMEOUT_MILLISECONDS}")
    try:
        row = connection.execute(statement).fetchone()
    except sqlite3.OperationalError as error:
        if not _get_error_name(error).startswith("SQLITE_BUSY"):
            raise
        return False
    finally:
        connection.execute(f"pragma busy_timeout = {_BUSY_TIMEOUT_SECONDS * 1000}")
    return not (row and row[0] == 1)  # a checkpoint reports "busy" in its first column


def _has_wal_content(path: str) -> bool:
    try:
        return os.path.getsize(f"{os.path.realpath(path)}-wal") > 0
    except FileNotFoundError:
        return False


def _is_immutable(path: str) -> bool:
    """SQLite reads a WAL database that it cannot write only in immutable mode."""
    real_path = os.path.realpath(path)
    is_writable = os.access(os.path.dirname(real_path), os.W_OK) and os.access(path, os.W_OK)
    return not is_writable and not os.path.exists(f"{real_path}-wal")


def _get_error_name(error: sqlite3.Error) -> str:
    return getattr(error, "sqlite_errorname", "")


def _translate_error(path: str, error: sqlite3.Error, note: str) -> StoreError:
    name = _get_error_name(error)
    if name.startswith("SQLITE_NOTADB"):
        return StoreError(f"{path} is not a spamfilter database; name another file with --db.")
    if name.startswith("SQLITE_CORRUPT") or str(error).startswith(_SCHEMA_ERRORS):
        return make_corruption_error(path)
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        problem = "is read-only" if "READONLY" in name else "cannot be opened"
        return StoreError(f"{path} {problem}; check its permissions and its directory's.")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return StoreError(f"{path}: {error}; check the disk's free space. {note}")
    return StoreError(f"{path}: {error}. {note}")
