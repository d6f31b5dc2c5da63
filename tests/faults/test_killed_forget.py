import shutil
import signal
import subprocess
import sys

import pytest

from spamfilter import SpamFilter

SECRET = b"From: zed@example.com\nSubject: xylophonic\n\n" + b"The quetzalcoatl sleeps. " * 400
KILL_BEFORE_STATEMENT = """
import os, signal, sys
from spamfilter import SpamFilter
from spamfilter.store import cleanup

def execute_or_kill(connection, statement):
    if statement.startswith(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    connection.execute(statement)

cleanup.execute_with_retry = execute_or_kill
SpamFilter(sys.argv[1]).unlearn(sys.stdin.buffer.read())
"""


@pytest.mark.parametrize("statement", ["vacuum", "pragma wal_checkpoint"])
@pytest.mark.parametrize("is_new_message", [False, True])
def test_the_next_write_finishes_a_killed_forget(cli, trained, corpora, statement, is_new_message):
    def has_trace():
        return any(b"quetzalcoatl" in path.read_bytes() for path in cli.database.parent.iterdir())

    shutil.copy(trained.database, cli.database)
    SpamFilter(cli.database).learn(SECRET, "ham")
    command = [sys.executable, "-c", KILL_BEFORE_STATEMENT, cli.database, statement]
    assert subprocess.run(command, input=SECRET).returncode == -signal.SIGKILL
    assert has_trace()
    cli("train", "--spam", corpora / ("New.mbox" if is_new_message else "Junk.mbox"))
    assert not has_trace()
    content = cli.database.read_bytes()
    cli("train", "--spam", corpora / "Junk.mbox")
    assert cli.database.read_bytes() == content  # the wipe is not repeated
