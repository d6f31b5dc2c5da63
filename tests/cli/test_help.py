import os
import re
import subprocess
import sys

import click
import pytest

from spamfilter.cli.group import commands


def iter_command_paths(command, path=()):
    yield path
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from iter_command_paths(command.get_command(context, name), (*path, name))


@pytest.mark.parametrize("path", list(iter_command_paths(commands)), ids=" ".join)
def test_every_help_has_an_example(cli, path):
    assert "spamfilter" in cli(*path, "--help").stdout.partition("Example")[2]


@pytest.mark.parametrize("path", list(iter_command_paths(commands)), ids=" ".join)
def test_every_path_parameter_has_path_completion(path):
    command = commands
    for name in path:
        command = command.get_command(click.Context(command), name)
    for parameter in command.params:
        if re.search("FILE|PATH|(?<!=)FOLDER|DIR", parameter.metavar or ""):
            types = getattr(parameter.type, "types", [parameter.type])
            assert isinstance(types[-1], click.Path), parameter.name


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("cla", "plain,classify"),
        ("train --model be", "plain,bernoulli"),
        ("train --spam a J", "file,J"),
        ("--db J", "file,J"),
        ("--config J", "file,J"),
        ("sort J", "file,J"),
        ("serve --socket J", "file,J"),
    ],
)
def test_the_shell_completes_commands_choices_and_paths(typed, expected):
    words = {"COMP_WORDS": f"spamfilter {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = os.environ | words | {"_SPAMFILTER_COMPLETE": "bash_complete"}
    output = subprocess.check_output(
        [sys.executable, "-m", "spamfilter"], env=environment, text=True
    )
    assert output.split() == [expected]


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert "'train'" in cli("trian", status=2).stderr
