"""Programs read the JSON Lines and CSV keys, many of which come from field names."""

import json
from pathlib import Path

from click.testing import CliRunner
from compatibility.output_keys import collect_output_keys

from spamfilter.cli.group import commands

RELEASED_KEYS = json.loads((Path(__file__).parent / "format1" / "output_keys.json").read_text())


def run_command(*arguments):
    arguments = ["--db", "mail.db", *arguments]
    return CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout


def test_every_released_key_is_written_in_its_released_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    current_keys = collect_output_keys(run_command)
    assert all(RELEASED_KEYS.values())
    assert {
        command: [key for key in current_keys[command] if key in released]
        for command, released in RELEASED_KEYS.items()
    } == RELEASED_KEYS
