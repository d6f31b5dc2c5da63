"""The accounts that `sort` serves by default. They are kept in the file `DATABASE.accounts`.

It holds no credentials: an IMAP session finds the saved login for its URL by itself, so
`Sorter(spamfilter, account.location, listener, account.junk_folder)` opens any saved account.
"""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from spamfilter.accounts.filing_rules import save_filing_rules
from spamfilter.errors import SourceError
from spamfilter.fileio.paths import get_side_path
from spamfilter.fileio.record_file import edit_records, read_records
from spamfilter.sources.dispatch import is_imap_url
from spamfilter.sources.imap.logins import delete_login, load_login
from spamfilter.sources.imap.url import parse_imap_url
from spamfilter.sources.mail.maildir_tree import find_inbox
from spamfilter.text import quote_values


@dataclass(frozen=True)
class SavedAccount:
    """A field that is added later needs a default, so that existing files stay valid."""

    location: str  # the IMAP URL or the absolute Maildir path of the inbox
    junk_folder: str | None = None  # None selects detection

    @property
    def identity(self) -> str:
        """The same string for every spelling of `location`."""
        if is_imap_url(self.location):
            return parse_imap_url(self.location).canonical_url
        with suppress(OSError):  # sorting reports an unreadable directory
            if inbox := find_inbox(self.location):
                return inbox
        return os.path.realpath(self.location)


def load_accounts(database: str) -> dict[str, SavedAccount]:
    """Return the accounts of `database` by name, in the order in which they were added."""
    return read_records(_get_path(database), SavedAccount)


def describe_accounts(database: str) -> list[dict[str, Any]]:
    """Return a record for each account: its `name`, its fields, and its `login` method if any."""
    records = []
    for name, account in load_accounts(database).items():
        login_key = _get_login_key(account)
        method = login_key and (login.method if (login := load_login(login_key)) else "environment")
        records.append({"name": name, **asdict(account), "login": method})
    return records


def find_account(database: str, name_or_location: str) -> tuple[str, SavedAccount] | None:
    """Return the name and the account that `name_or_location` identifies, if it is saved."""
    return _find_entry(load_accounts(database), name_or_location)


def save_account(database: str, account: SavedAccount) -> str:
    """Add `account`, or replace the one at the same location. Return its name."""
    with edit_records(_get_path(database), SavedAccount) as accounts:
        entry = _find_entry(accounts, account.location)
        name = entry[0] if entry else next(n for n in _list_names(account) if n not in accounts)
        accounts[name] = account
    return name


def remove_account(database: str, name_or_location: str) -> str:
    """Remove an account, its login and its folders, and return its name. The labels stay."""
    from spamfilter.store.journal.queries import delete_layout  # a slow import

    accounts = load_accounts(database)
    if not (entry := _find_entry(accounts, name_or_location)):
        hint = f"the names are {quote_values(accounts)}" if accounts else "none is saved"
        raise SourceError(f"There is no account {name_or_location}; {hint}.")
    name, account = entry
    save_filing_rules(database, account.identity, {})
    delete_layout(database, account.identity)
    delete_unused_login(database, account, ignored_name=name)
    # This comes last, so that an interrupted removal can be repeated.
    with edit_records(_get_path(database), SavedAccount) as accounts:
        accounts.pop(name, None)
    return name


def delete_unused_login(database: str, account: SavedAccount, ignored_name: str = "") -> None:
    """Delete the login of `account`, unless a saved account other than `ignored_name` uses it."""
    others = (saved for name, saved in load_accounts(database).items() if name != ignored_name)
    if (login_key := _get_login_key(account)) and login_key not in map(_get_login_key, others):
        delete_login(login_key)


def _get_path(database: str) -> str:
    return get_side_path(database, "accounts")


def _get_login_key(account: SavedAccount) -> str | None:
    return parse_imap_url(account.location).login_key if is_imap_url(account.location) else None


def _find_entry(accounts: dict[str, SavedAccount], text: str) -> tuple[str, SavedAccount] | None:
    if text in accounts:
        return text, accounts[text]
    identity = SavedAccount(text).identity
    return next((entry for entry in accounts.items() if entry[1].identity == identity), None)


def _list_names(account: SavedAccount) -> list[str]:
    """Return the possible names of `account`, shortest first. The last one is unique."""
    if not is_imap_url(account.location):
        return [account.location]
    url = parse_imap_url(account.location)
    return [url.user if "@" in url.user else f"{url.user}@{url.host}", account.location]
