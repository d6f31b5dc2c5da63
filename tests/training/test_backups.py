import bz2
import gzip
import lzma
import sqlite3
from compression import zstd
from contextlib import closing

import pytest

from spamfilter import Observer, SpamFilter
from spamfilter.store.cleanup import remove_new_database_on_error


@pytest.fixture(scope="module")
def export(trained_cli):
    return trained_cli("export").stdout_bytes


@pytest.mark.parametrize("state", ["missing", "zero bytes", "undone"])
def test_a_database_without_documents_never_replaces_a_backup(cli, export, tmp_path, state):
    if state == "zero bytes":
        cli.database.touch()
    elif state == "undone":
        cli("train", "--spam", "-", input="Subject: pills\n\ncheap pills")
        cli("undo")
    backup = tmp_path / "backup.jsonl"
    backup.write_bytes(export)
    assert str(cli.database) in cli("export", backup, status=1).stderr
    assert backup.read_bytes() == export
    assert cli("export", status=1).stdout == ""
    assert cli.database.exists() == (state != "missing")


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
@pytest.mark.parametrize("is_piped", [False, True])
def test_a_compressed_export_is_imported(cli, export, tmp_path, module, is_piped):
    path = tmp_path / "backup"
    path.write_bytes(module.compress(export))
    cli("import", "-" if is_piped else path, input=path.read_bytes())
    assert cli("export").stdout_bytes == export


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda export: b"", "not a complete export"),
        (lambda export: export[:-40], "corrupt"),
        (lambda export: b"Subject: hello\n", "not from `spamfilter export`"),
        (lambda export: gzip.compress(export)[:-4], "cannot be read"),
        (lambda export: lzma.compress(export)[:9000], "cannot be read"),
        (
            lambda export: export.splitlines()[0] + b'\n{"type": "end", "documents": 0}',
            "no documents",
        ),
    ],
)
def test_a_failed_import_leaves_no_new_file(cli, export, corrupt, message):
    assert message in cli("import", input=corrupt(export), status=1).stderr
    assert not list(cli.database.parent.iterdir())


def test_an_interrupted_import_leaves_no_new_file(export, tmp_path):
    class InterruptingObserver(Observer):
        def begin(self, *_):
            raise KeyboardInterrupt

    backup = tmp_path / "backup.jsonl"
    backup.write_bytes(export)
    with pytest.raises(KeyboardInterrupt):
        SpamFilter(tmp_path / "new.db", observer=InterruptingObserver()).import_(backup)
    assert list(tmp_path.iterdir()) == [backup]


def test_a_new_database_that_another_process_uses_is_kept(cli):
    with pytest.raises(KeyError), remove_new_database_on_error(str(cli.database)):
        other_connection = sqlite3.connect(cli.database)
        other_connection.execute("pragma journal_mode = wal")
        other_connection.execute("select * from sqlite_master")
        raise KeyError
    with closing(other_connection):
        assert cli.database.exists()
