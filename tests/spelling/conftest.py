import json

import pytest
from click.testing import CliRunner

from spamfilter.cli.group import commands
from spamfilter.spelling.speller import load_lexicon


@pytest.fixture(scope="session")
def english_lexicon(cache_directory):
    """Build the English lexicon once, in the cache directory that all tests use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache_directory))
        return load_lexicon(print)


@pytest.fixture(autouse=True)
def use_cached_lexicon(home, english_lexicon, monkeypatch):
    monkeypatch.delenv("SPAMFILTER_LEXICON", raising=False)


@pytest.fixture
def get_best_suggestion(cli):
    """Return a function that gives the first suggestion for a word."""
    return lambda *arguments: cli.read_records("spell", *arguments)[0]["suggestions"][0]["word"]


@pytest.fixture
def find_misspellings(cli):
    """Return a function that maps each flagged word of a text to its first suggestion."""

    def check_text(text, *options):
        arguments = ["spell", *options, "--format", "jsonl"]
        result = CliRunner().invoke(
            commands, ["--db", *map(str, [cli.database, *arguments])], text, catch_exceptions=False
        )
        records = list(map(json.loads, result.stdout.splitlines()))
        assert result.exit_code == bool(records), result.output
        return {r["word"]: r["suggestions"] and r["suggestions"][0]["word"] for r in records}

    return check_text
