"""Makes `train` wait for its turn before it imports anything large, click included."""

import getopt
from importlib import import_module

from spamfilter.fileio.paths import resolve_database_path
from spamfilter.store.writer_queue import wait_for_write_turn


def wait_if_training(arguments: list[str]) -> None:
    """Return once the command in `arguments` is loaded and its database is free, if it trains."""
    try:
        options, command = getopt.getopt(arguments, "", ["db=", "config="])
    except getopt.GetoptError:  # click reports it
        return
    if command[:1] == ["train"] and not {"-h", "--help"} & set(command):
        with wait_for_write_turn(resolve_database_path(dict(options).get("--db"))):
            import_module("spamfilter.training.runs")
