import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest
from delivery.processes import TIMEOUT_SECONDS
from delivery.sorting.accounts import ImapMailbox, MaildirMailbox
from delivery.sorting.dovecot import IS_INSTALLED, PASSWORD, run_dovecot
from delivery.sorting.proxy import FaultProxy


@pytest.fixture(autouse=True)
def _clear_imap_credentials(monkeypatch):
    for name in ("PASSWORD", "PASSWORD_COMMAND", "TOKEN", "TOKEN_COMMAND"):
        monkeypatch.delenv(f"SPAMFILTER_IMAP_{name}", raising=False)


@pytest.fixture(scope="session")
def dovecot():
    if not IS_INSTALLED:
        pytest.skip("dovecot-imapd is not installed")
    with run_dovecot() as server:
        yield server


@pytest.fixture
def imap(dovecot, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
    monkeypatch.setenv("SPAMFILTER_IMAP_PASSWORD", PASSWORD)
    account = ImapMailbox(dovecot)
    yield account
    account.client.logout()


@pytest.fixture
def proxy(imap):
    """Route `imap.location` through a proxy that injects faults."""
    with FaultProxy(imap.server.port) as proxy:
        imap.location = f"imap://{imap.user}@127.0.0.1:{proxy.port}"
        yield proxy
        proxy.shutdown()
    assert not proxy.pending_faults, "the command that triggers a fault was never sent"


@pytest.fixture
def start_provider(imap):
    """A function that routes `imap.location` through a `ProviderProxy` with `attributes`."""
    with ExitStack() as stack:

        def start_provider(proxy_type, **attributes):
            proxy = stack.enter_context(proxy_type(imap.server.port))
            stack.callback(proxy.shutdown)
            vars(proxy).update(attributes)
            imap.location = f"imap://{imap.user}@127.0.0.1:{proxy.port}"
            return proxy

        yield start_provider


@pytest.fixture
def maildir(tmp_path):
    return MaildirMailbox(tmp_path / "Maildir")


@pytest.fixture(params=["maildir", "imap"])
def account(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cli(cli, trained):
    """The command line, with a private copy of the trained database."""
    source, copy = sqlite3.connect(trained.database), sqlite3.connect(cli.database)
    with closing(source), closing(copy):
        source.backup(copy)
    return cli


@pytest.fixture
def run_sort(cli):
    """A function that runs `sort` on an account and returns the action types."""
    return lambda account, *options: [
        record["action"] for record in cli.read_records("sort", account.location, *options)
    ]


@pytest.fixture
def count_learned(cli):
    """A function that returns the number of documents added to each class during the test."""
    before = cli.read_records("status")[0]["documents"]

    def count_learned():
        after = cli.read_records("status")[0]["documents"]
        return {
            label: after[label] - before[label] for label in after if after[label] != before[label]
        }

    return count_learned


@pytest.fixture
def start_sort(cli):
    """A function that starts `sort` in a subprocess, which first executes `preamble`."""
    processes = []
    # A test that blocks on missing output then fails instead of hanging.
    watchdog = threading.Timer(
        3 * TIMEOUT_SECONDS, lambda: [process.kill() for process in processes]
    )
    watchdog.start()

    def start_sort(account, *options, preamble=""):
        program = f"{preamble}\nfrom spamfilter.cli.main import main; main()"
        locations = [account.location] if account else []
        arguments = ["--db", cli.database, "sort", *locations, *options]
        command = [sys.executable, "-c", program, *arguments]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        return processes[-1]

    yield start_sort
    watchdog.cancel()
    for process in processes:
        process.kill()
        process.communicate()


def _make_unseen_messages(trained, messages, verdict):
    """Return variants of `messages` that get `verdict` and are not in the training set."""
    variants = [re.sub(rb"(?im)^(message-id: *<)", rb"\1new.", message) for message in messages]
    results = trained.classify_many(variants)
    return sorted(
        message
        for message, result in zip(variants, results, strict=True)
        if result.verdict == verdict and message not in messages
    )


@pytest.fixture(scope="session")
def spam(trained, sample):
    return _make_unseen_messages(trained, sample["Junk"], "spam")


@pytest.fixture(scope="session")
def ham(trained, sample):
    return _make_unseen_messages(trained, sample["Inbox"], "ham")
