import json
import mailbox
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from spamfilter import Settings, SpamFilter
from spamfilter.cli.group import commands

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

CORPORA = Path(__file__).parent.parent / "corpora"


@pytest.fixture(scope="session")
def cache_directory(tmp_path_factory):
    """All tests share it, since the English lexicon takes seconds to build."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, cache_directory, monkeypatch):
    """No test sees the user's own database, settings or cache."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_directory))
    for name in (
        "XDG_DATA_HOME",
        "XDG_CONFIG_HOME",
        "SPAMFILTER_DB",
        "SPAMFILTER_CONFIG",
        "NO_COLOR",
    ):
        monkeypatch.delenv(name, raising=False)
    return home


class Cli:
    def __init__(self, database):
        self.database = database

    def __call__(self, *arguments, input=None, status=0):
        arguments = ["--db", self.database, *arguments]
        result = CliRunner().invoke(
            commands, list(map(str, arguments)), input, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    def read_records(self, *arguments, input=None):
        output = self(*arguments, "--format", "jsonl", input=input).stdout_bytes
        return [json.loads(line) for line in output.splitlines()]


@pytest.fixture
def cli(tmp_path):
    """The command line, on an empty database."""
    return Cli(tmp_path / "test.db")


@pytest.fixture(scope="session")
def corpora():
    return CORPORA


@pytest.fixture(scope="session")
def sample():
    """The messages of each sample mailbox, as Python's own reader finds them."""
    boxes = {name: mailbox.mbox(CORPORA / f"{name}.mbox") for name in ("Inbox", "Junk", "New")}
    return {name: list(map(box.get_bytes, box.iterkeys())) for name, box in boxes.items()}


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A filter that has learned the sample. Tests share it, so they only read."""
    spamfilter = SpamFilter(tmp_path_factory.mktemp("trained") / "sample.db", Settings())
    spamfilter.train(spam=CORPORA / "Junk.mbox", ham=CORPORA / "Inbox.mbox")
    return spamfilter


@pytest.fixture(scope="session")
def trained_cli(trained):
    return Cli(trained.database)
