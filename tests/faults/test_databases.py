import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random

import pytest

from spamfilter import Settings, SpamFilter
from spamfilter.errors import StoreError
from spamfilter.store import cleanup, training_database

PAGE_BYTES = 16384
NOBODY_ID = 65534


@pytest.fixture
def copied_filter(trained):
    """The trained database without its scorer file, in a directory that any user can enter."""
    with tempfile.TemporaryDirectory() as directory:
        yield SpamFilter(shutil.copy(trained.database, directory), Settings())


@contextmanager
def make_read_only(directory, directory_mode):
    for path in directory.iterdir():
        path.chmod(0o444)
    directory.chmod(directory_mode)
    user, group = os.getuid(), os.getgid()
    if user == 0:  # root may write anything
        os.setresgid(NOBODY_ID, NOBODY_ID, group)
        os.setresuid(NOBODY_ID, NOBODY_ID, user)
    try:
        yield
    finally:
        os.setresuid(user, user, user)
        os.setresgid(group, group, group)
        directory.chmod(0o700)


def run_sql(spamfilter, statement):
    with closing(sqlite3.connect(spamfilter.database)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize(
    ("directory_mode", "has_wal"), [(0o555, False), (0o555, True), (0o777, False)]
)
def test_a_read_only_database_classifies_and_rejects_training(
    copied_filter, sample, directory_mode, has_wal
):
    expected = list(copied_filter.classify_many(sample["New"]))
    os.remove(f"{copied_filter.database}.scorer")
    if has_wal:
        Path(f"{copied_filter.database}-wal").touch()
    with make_read_only(Path(copied_filter.database).parent, directory_mode):
        assert list(copied_filter.classify_many(sample["New"])) == expected
        assert copied_filter.status().documents == {"ham": 88, "spam": 87}
        with pytest.raises(StoreError, match="check its permissions"):
            copied_filter.learn("new words", "spam")


@pytest.mark.parametrize("is_large", [False, True])
def test_corruption_in_an_unread_page_still_stops_training(copied_filter, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(training_database, "_MAX_ALWAYS_CHECKED_BYTES", 0)
    run_sql(copied_filter, "create table unread (a)")
    ((page,),) = run_sql(copied_filter, "select rootpage from sqlite_master where name = 'unread'")
    with open(copied_filter.database, "r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(bytes(PAGE_BYTES))
    before = Path(copied_filter.database).read_bytes()
    with pytest.raises(StoreError, match="is corrupt"):
        copied_filter.learn("new words", "spam")
    assert Path(copied_filter.database).read_bytes() == before


def test_corruption_anywhere_is_reported_or_harmless(copied_filter, sample):
    path, random = Path(copied_filter.database), Random(1)
    original, expected = path.read_bytes(), copied_filter.classify_one(sample["New"][0])
    for offset in random.sample(range(0, len(original), PAGE_BYTES), 25):
        for corrupt in (
            original[: offset + 100],
            original[:offset] + bytes(PAGE_BYTES) + original[offset + PAGE_BYTES :],
        ):
            Path(f"{path}.scorer").unlink(missing_ok=True)
            path.write_bytes(corrupt)
            with suppress(StoreError):
                assert copied_filter.classify_one(sample["New"][0]) == expected
                copied_filter.status()
            assert path.read_bytes() == corrupt


def test_a_corrupt_model_is_detected_and_a_refit_repairs_it(copied_filter, sample):
    path = Path(copied_filter.database)
    ((model,),) = run_sql(copied_filter, "select value from state where name = 'scorer'")
    fragment = model[len(model) // 2 :][:64]
    path.write_bytes(path.read_bytes().replace(fragment, bytes(byte ^ 1 for byte in fragment)))
    with pytest.raises(StoreError, match="train --refit"):
        copied_filter.classify_one(sample["New"][0])
    copied_filter.train(refit=True)
    assert Path(f"{path}.scorer").read_bytes().startswith(model)


@pytest.mark.parametrize(
    "statement",
    [
        "drop table runs",
        "delete from documents where rowid = 1",
        "update state set value = x'ff' where name = 'fit'",
        "update documents set body = cast(x'ff' as text)",
        "pragma user_version = 0",
    ],
)
def test_missing_or_invalid_rows_are_reported_as_corruption(copied_filter, statement):
    run_sql(copied_filter, statement)
    with pytest.raises(StoreError, match="is corrupt"):
        copied_filter.learn("new words", "spam")


def test_forget_reports_when_only_the_vacuum_fails(copied_filter, sample, monkeypatch):
    def fail_on_vacuum(connection, statement):
        if statement == "vacuum":
            raise sqlite3.OperationalError("database or disk is full")
        connection.execute(statement)

    monkeypatch.setattr(cleanup, "execute_with_retry", fail_on_vacuum)
    with pytest.raises(StoreError, match="are forgotten, but traces"):
        copied_filter.unlearn(sample["Junk"][0])
    assert copied_filter.status().documents["spam"] == 86
