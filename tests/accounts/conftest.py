import os
import socket

import keyring
import pytest
from delivery.sorting.conftest import (  # noqa: F401
    _clear_imap_credentials,
    dovecot,
    imap,
    maildir,
    start_provider,
)
from keyring.backend import KeyringBackend
from keyring.backends import fail


class MemoryKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get(username)

    def set_password(self, service, username, password):
        self.secrets[username] = password

    def delete_password(self, service, username):
        del self.secrets[username]


@pytest.fixture(autouse=True)
def _isolate_from_system(monkeypatch):
    """No test uses the user's keyring or Maildir, or resolves a host name."""
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    monkeypatch.delenv("MAILDIR", raising=False)
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"{host} must not be resolved")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)


@pytest.fixture
def secrets(_isolate_from_system, monkeypatch):
    """The contents of a keyring, by login key."""
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend := MemoryKeyring())
    return backend.secrets


@pytest.fixture(autouse=True)
def manager_log(tmp_path_factory, monkeypatch):
    """The file in which fakes of systemctl and launchctl record their arguments."""
    directory = tmp_path_factory.mktemp("bin")
    (log := directory / "log").touch()
    for name in ("systemctl", "launchctl"):
        (directory / name).write_text(f'#!/bin/sh\necho {name} "$@" >>"{log}"\n')
        (directory / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{directory}:{os.environ['PATH']}")
    return log


@pytest.fixture
def fill_account(sample):
    """A function that adds read ham and spam, and one unread spam that is already in the inbox."""

    def fill_account(account):
        account.deliver_messages(*sample["Inbox"][:40], flags="S")
        account.deliver_messages(*sample["Junk"][:40], folder="Junk", flags="S")
        account.deliver_messages(sample["Junk"][0].replace(b"Subject:", b"Subject: Old"))
        return account

    return fill_account
