"""Finds a credential that an IMAP server accepts, and saves the way to get it again."""

from typing import NamedTuple

from spamfilter.accounts.dialog import Dialog
from spamfilter.accounts.providers import find_provider
from spamfilter.errors import SourceError, TransientSourceError
from spamfilter.sources.imap import credentials, logins
from spamfilter.sources.imap.connection import connect_client, disconnect_client
from spamfilter.sources.imap.credentials import Credential
from spamfilter.sources.imap.logins import Login, LoginMethod
from spamfilter.sources.imap.responses import AuthenticationError
from spamfilter.sources.imap.url import ImapUrl

_MAX_PASSWORD_ATTEMPTS = 3
_COMMAND_HINT = "--password-command with a command that prints it, such as 'pass show mail'"


class LoginOptions(NamedTuple):
    password_command: str | None = None
    client_id: str | None = None  # selects OAuth
    authority: str | None = None  # None is Microsoft's, for any kind of account


def set_up_login(url: ImapUrl, options: LoginOptions, dialog: Dialog) -> None:
    """Make later connections to `url` work. A saved login is replaced only by one that works."""
    provider = find_provider(url)
    hint = provider.login_hint if provider else ""
    if _has_working_login(url, options, dialog):
        return
    if options.client_id:
        _set_up_oauth(url, options, dialog)
        return
    credential: Credential | None
    if command := options.password_command:
        credential = credentials.run_secret_command("password", command, "--password-command")
    else:
        credential = credentials.read_environment_credential()
    if provider and provider.requires_oauth and not (credential and credential.type == "token"):
        if not dialog.is_interactive:
            raise SourceError(hint)
        dialog.say(hint)
        _set_up_oauth(url, options._replace(client_id=dialog.ask("Client ID").strip()), dialog)
    elif credential:
        _verify_credential(url, credential, hint)
        _save_credential(url, credential, dialog, is_in_environment=not command)
    elif dialog.is_interactive:
        _save_credential(url, _ask_for_password(url, hint, dialog), dialog, is_in_environment=False)
    else:
        raise SourceError(
            f"{url.user} needs a password; leave out --yes to type it, or use {_COMMAND_HINT}. "
            f"{hint}".rstrip()
        )


def _has_working_login(url: ImapUrl, options: LoginOptions, dialog: Dialog) -> bool:
    """Return whether the saved login agrees with `options`, and the server accepts it."""
    if not (login := logins.load_login(url.login_key)):
        return False
    saved_values = (login.command, login.client_id, login.authority)
    if any(given not in (None, saved) for given, saved in zip(options, saved_values, strict=True)):
        return False
    try:
        disconnect_client(connect_client(url))
    except TransientSourceError:
        raise
    except SourceError as error:
        if login.method == LoginMethod.OAUTH and not options.client_id:
            dialog.say("The saved sign-in has expired.")
            _set_up_oauth(url, LoginOptions(None, login.client_id, login.authority), dialog)
            return True
        dialog.say(f"The saved login does not work. {error}")
        return False
    return True


def _set_up_oauth(url: ImapUrl, options: LoginOptions, dialog: Dialog) -> None:
    from spamfilter.sources.imap import oauth  # msal is slow to import

    if not logins.has_keyring():
        raise SourceError(
            "OAuth needs a system keyring for its token, and none is available; run this in your "
            "desktop session, or set SPAMFILTER_IMAP_TOKEN_COMMAND in place of --client-id."
        )
    authority = options.authority or oauth.MICROSOFT_AUTHORITY
    login = Login(LoginMethod.OAUTH, client_id=options.client_id or "", authority=authority)
    tokens = oauth.run_device_flow(login, dialog.say)
    hint = f"Sign in as {url.user}, and check that IMAP is enabled for it."
    _verify_credential(url, Credential("token", tokens.access_token), hint)
    logins.save_login(url.login_key, login, tokens.refresh_token)
    dialog.say("Signed in. The token is in your system keyring.")


def _ask_for_password(url: ImapUrl, hint: str, dialog: Dialog) -> Credential:
    if hint:
        dialog.say(hint)
    if not (has_keyring := logins.has_keyring()):
        dialog.say("There is no system keyring here, and a password is never saved in a file.")
    remaining_attempts = _MAX_PASSWORD_ATTEMPTS
    while True:
        if has_keyring:
            password = dialog.ask(f"Password for {url.user}", is_secret=True)
            credential = Credential("password", password)
        else:
            command = dialog.ask("A command that prints it, such as `pass show mail`")
            credential = credentials.run_secret_command("password", command, "The command")
        try:
            _verify_credential(url, credential, hint)
            return credential
        except AuthenticationError as error:
            if not (remaining_attempts := remaining_attempts - 1):
                raise
            dialog.say(str(error))


def _verify_credential(url: ImapUrl, credential: Credential, hint: str) -> None:
    try:
        disconnect_client(connect_client(url, credential))
    except AuthenticationError as error:
        raise AuthenticationError(f"{error} {hint}".rstrip()) from None


def _save_credential(
    url: ImapUrl, credential: Credential, dialog: Dialog, *, is_in_environment: bool
) -> None:
    key, is_password = url.login_key, credential.type == "password"
    # A command such as `echo SECRET` would put the secret into a file.
    if credential.command and credential.secret not in credential.command:
        method = LoginMethod.PASSWORD_COMMAND if is_password else LoginMethod.TOKEN_COMMAND
        logins.save_login(key, Login(method, credential.command))
        return
    if is_password and logins.has_keyring():
        try:
            logins.save_login(key, Login(LoginMethod.KEYRING), credential.secret)
            dialog.say("The password is in your system keyring.")
            return
        except SourceError:
            if not is_in_environment:
                raise
    if not is_in_environment:
        raise SourceError(
            "The command contains the password, which is never saved in a file; "
            "use one that reads it from elsewhere, such as 'pass show mail'."
        )
    logins.delete_login(key)
    dialog.say(
        f"The {credential.type} is not saved, so its environment variable must stay set. "
        + (f"To avoid that, use {_COMMAND_HINT}." if is_password else "")
    )
