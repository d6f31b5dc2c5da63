"""Remembers how to log in to each IMAP account. Secrets go to the system keyring, never a file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from spamfilter.errors import SourceError
from spamfilter.fileio.record_file import edit_records, read_records
from spamfilter.settings import get_config_path

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_KEYRING_SERVICE = "spamfilter"


class LoginMethod(StrEnum):
    """The values are stored."""

    KEYRING = "keyring"  # the keyring holds the password
    PASSWORD_COMMAND = "password command"
    TOKEN_COMMAND = "token command"
    OAUTH = "oauth"  # the keyring holds the refresh token


@dataclass(frozen=True)
class Login:
    method: str  # a LoginMethod
    command: str = ""
    client_id: str = ""
    authority: str = ""  # the URL of the OAuth authorization server

    def __post_init__(self) -> None:
        LoginMethod(self.method)  # raises ValueError

    @property
    def uses_keyring(self) -> bool:
        return self.method in (LoginMethod.KEYRING, LoginMethod.OAUTH)


def load_login(key: str) -> Login | None:
    """Return the saved login for `key`, which is an `ImapUrl.login_key`."""
    return read_records(_get_path(), Login).get(key)


def save_login(key: str, login: Login, secret: str | None = None) -> None:
    """Save `login` under `key`, and `secret` in the keyring."""
    if secret is None:
        delete_login(key)
    else:
        write_secret(key, secret)
    with edit_records(_get_path(), Login) as logins:
        logins[key] = login


def delete_login(key: str) -> None:
    """Delete the login for `key`, if there is one, and its secret."""
    if not (login := load_login(key)):
        return
    with edit_records(_get_path(), Login) as logins:
        logins.pop(key, None)
    if login.uses_keyring and has_keyring():
        from keyring.errors import PasswordDeleteError

        with _open_keyring() as backend, suppress(PasswordDeleteError):
            backend.delete_password(_KEYRING_SERVICE, key)


def has_keyring() -> bool:
    return _find_keyring() is not None


def read_secret(key: str) -> str:
    with _open_keyring() as backend:
        secret = backend.get_password(_KEYRING_SERVICE, key)
    if not secret:
        raise SourceError(f"The keyring has no secret for {key}; run `spamfilter setup` again.")
    return secret


def write_secret(key: str, secret: str) -> None:
    with _open_keyring() as backend:
        backend.set_password(_KEYRING_SERVICE, key, secret)


def _find_keyring() -> KeyringBackend | None:
    """Return the system keyring. A backend that writes files does not count, even in a chain."""
    import keyring.core  # slow to import

    with suppress(Exception):  # a configured backend may be missing, or fail to reach D-Bus
        backend = keyring.get_keyring()
        return next(filter(keyring.core.recommended, getattr(backend, "backends", [backend])), None)
    return None


@contextmanager
def _open_keyring() -> Iterator[KeyringBackend]:
    if not (backend := _find_keyring()):
        raise SourceError(
            "No system keyring is available; run this in your desktop session, "
            "or use `spamfilter setup --password-command COMMAND`."
        )
    try:
        yield backend
    except Exception as error:  # backends also raise the errors of their D-Bus libraries
        raise SourceError(f"The system keyring failed: {str(error).rstrip('.')}.") from None


def _get_path() -> str:
    return get_config_path("logins.json")
