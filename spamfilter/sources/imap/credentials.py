"""Finds an account's password or OAuth token. It is never an argument, which `ps` would show."""

import os
import subprocess
from dataclasses import dataclass, field

from spamfilter.errors import SourceError
from spamfilter.sources.imap.logins import Login, LoginMethod, load_login, read_secret, write_secret
from spamfilter.sources.imap.url import ImapUrl


@dataclass(frozen=True)
class Credential:
    type: str  # "token" or "password"
    secret: str = field(repr=False)
    command: str = field(default="", repr=False)  # the shell command that printed `secret`


def load_credential(url: ImapUrl) -> Credential:
    """Return the credential of the saved login for `url`, or else that of the environment.

    The environment comes second, so that one account's password is not sent to every server.
    A command runs on every call, so it can renew a token.
    """
    if login := load_login(url.login_key):
        return _load_saved_credential(url.login_key, login)
    if credential := read_environment_credential():
        return credential
    raise SourceError(
        "IMAP needs a password; run `spamfilter setup`, or set SPAMFILTER_IMAP_PASSWORD_COMMAND or "
        "SPAMFILTER_IMAP_PASSWORD (for OAuth, SPAMFILTER_IMAP_TOKEN_COMMAND or "
        "SPAMFILTER_IMAP_TOKEN)."
    )


def read_environment_credential() -> Credential | None:
    for credential_type in ("token", "password"):
        variable = f"SPAMFILTER_IMAP_{credential_type.upper()}"
        if command := os.getenv(f"{variable}_COMMAND"):
            return run_secret_command(credential_type, command, f"{variable}_COMMAND")
        if secret := os.getenv(variable):
            return Credential(credential_type, secret.rstrip("\r\n"))
    return None


def run_secret_command(credential_type: str, command: str, description: str) -> Credential:
    """Return the first line that `command` prints. Errors name it by `description`."""
    # It must not consume standard input, which may hold a message or the reply to a prompt.
    process = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    if process.returncode:
        raise SourceError(f"{description} failed with status {process.returncode}.")
    if not (first_line := process.stdout.partition(b"\n")[0].removesuffix(b"\r")):
        raise SourceError(f"{description} printed nothing.")
    return Credential(credential_type, os.fsdecode(first_line), command)


def _load_saved_credential(key: str, login: Login) -> Credential:
    if login.method == LoginMethod.KEYRING:
        return Credential("password", read_secret(key))
    if login.method == LoginMethod.OAUTH:
        from spamfilter.sources.imap.oauth import refresh_tokens  # msal is slow to import

        tokens = refresh_tokens(login, old_refresh_token := read_secret(key))
        if tokens.refresh_token != old_refresh_token:
            write_secret(key, tokens.refresh_token)
        return Credential("token", tokens.access_token)
    credential_type = "token" if login.method == LoginMethod.TOKEN_COMMAND else "password"
    return run_secret_command(credential_type, login.command, f"The {login.method} of {key}")
