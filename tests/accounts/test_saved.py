"""Saving, listing and removing accounts."""

import stat
from pathlib import Path

import keyring
import pytest
from keyring.backends.chainer import ChainerBackend

from spamfilter.accounts.saved import SavedAccount, find_account, load_accounts, save_account
from spamfilter.sources.imap.credentials import load_credential
from spamfilter.sources.imap.logins import Login, LoginMethod, has_keyring, load_login, save_login
from spamfilter.sources.imap.url import parse_imap_url

URL = "imaps://ann@example.com@127.0.0.1"


def test_account_is_saved_once_in_a_private_file(cli):
    database = str(cli.database)
    assert save_account(database, SavedAccount(URL)) == "ann@example.com"
    updated = SavedAccount("imap://ann%40example.com@127.0.0.1/inbox", "Spam")
    assert save_account(database, updated) == "ann@example.com"
    assert load_accounts(database) == {"ann@example.com": updated}
    assert find_account(database, URL) == ("ann@example.com", updated)
    assert stat.S_IMODE(Path(f"{database}.accounts").stat().st_mode) == 0o600


def test_accounts_are_listed_under_distinct_names(cli, tmp_path):
    assert "No account is saved" in cli("accounts").stdout
    for location in (URL, f"{URL}:1993", str(tmp_path)):
        save_account(str(cli.database), SavedAccount(location))
    assert [(r["name"], r["login"]) for r in cli.read_records("accounts")] == [
        ("ann@example.com", "environment"),
        (f"{URL}:1993", "environment"),
        (str(tmp_path), None),
    ]


def test_login_is_deleted_with_the_last_account_that_uses_it(cli):
    key = parse_imap_url(URL).login_key
    save_login(key, Login(LoginMethod.PASSWORD_COMMAND, "true"))
    for location in (URL, f"{URL}/Lists"):
        save_account(str(cli.database), SavedAccount(location))
    assert "'ann@example.com'" in cli("accounts", "remove", "bob", status=1).stderr
    cli("accounts", "remove", "ann@example.com")
    assert load_login(key)
    cli("accounts", "remove", f"{URL}/Lists")
    assert (load_login(key), cli.read_records("accounts")) == (None, [])


def test_saved_login_takes_precedence_over_the_environment(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_IMAP_PASSWORD", "other")
    url = parse_imap_url(URL)
    save_login(url.login_key, Login(LoginMethod.PASSWORD_COMMAND, "echo saved"))
    assert load_credential(url).secret == "saved"
    assert load_credential(url._replace(user="bob")).secret == "other"


@pytest.mark.parametrize("content", ["", "[]", '{"a": 1}', '{"a": {"location": 1}}', '{"a": {}}'])
def test_invalid_accounts_file_is_named_in_the_error(cli, content):
    Path(f"{cli.database}.accounts").write_text(content)
    assert "test.db.accounts is invalid" in cli("accounts", status=1).stderr


def test_chain_of_file_backends_is_no_keyring(secrets, monkeypatch):
    backend = keyring.get_keyring()
    monkeypatch.setattr(ChainerBackend, "backends", [backend, backend])
    monkeypatch.setattr(keyring.core, "_keyring_backend", ChainerBackend())
    assert has_keyring()
    monkeypatch.setattr(type(backend), "priority", 0.5)  # as the plain-text backend has
    assert not has_keyring()
