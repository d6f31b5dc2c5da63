import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from delivery.processes import SPAMFILTER, Daemon


@pytest.fixture(scope="session")
def spam(trained, sample):
    return next(m for m in sample["New"] if trained.classify_one(m).verdict == "spam")


@pytest.fixture(scope="session")
def ham(trained, sample):
    return next(m for m in sample["New"] if trained.classify_one(m).verdict == "ham")


@pytest.fixture
def short_tmp_path():
    """Unlike tmp_path, it is short enough for a socket's path, and other users can enter it."""
    path = Path(tempfile.mkdtemp())
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def database(trained, short_tmp_path):
    """A trained database that the test may change."""
    path = short_tmp_path / "own.db"
    with (
        closing(sqlite3.connect(trained.database)) as source,
        closing(sqlite3.connect(path)) as destination,
    ):
        source.backup(destination)
    return path


@pytest.fixture
def start_daemon(database):
    """Return a function that starts a daemon, which is stopped after the test."""
    daemons = []

    def start_process(*options, database=database):
        daemons.append(Daemon(SPAMFILTER, "--db", database, "serve", *options))
        return daemons[-1]

    yield start_process
    for daemon in daemons:
        daemon.stop()


@pytest.fixture(scope="session")
def daemon(trained, tmp_path_factory):
    """A daemon shared by all tests, which must not train it."""
    settings = tmp_path_factory.mktemp("daemon") / "config.toml"
    settings.touch()
    with tempfile.TemporaryDirectory() as directory:
        options = ["--socket", f"{directory}/spamd.sock", "--max-size", 400_000]
        shared_daemon = Daemon(
            SPAMFILTER, "--db", trained.database, "--config", settings, "serve", *options
        )
        yield shared_daemon
        shared_daemon.stop()
