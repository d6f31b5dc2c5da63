"""Connects and logs in to an IMAP server, and translates its errors to `SourceError`."""

import email.utils
import imaplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapclient import IMAPClient, exceptions

from spamfilter.errors import SourceError, TransientSourceError
from spamfilter.sources.imap.commands import try_command
from spamfilter.sources.imap.credentials import Credential, load_credential
from spamfilter.sources.imap.responses import (
    OAUTH_REQUIRED,
    AuthenticationError,
    find_limit_error,
    find_login_error,
)
from spamfilter.sources.imap.url import ImapUrl

_TIMEOUT_SECONDS = 120
# SEARCH returns all UIDs on one line, which exceeds imaplib's limit at 150,000 messages.
imaplib._MAXLINE = 2**26  # type: ignore[attr-defined]


def connect_client(url: ImapUrl, credential: Credential | None = None) -> IMAPClient:
    """Return a client that is logged in to `url`, by default with its configured credential."""
    credential = credential or load_credential(url)
    with translate_errors(url.host):
        # IMAPClient's default TLS context verifies the certificate and the host name.
        client = IMAPClient(url.host, url.port, ssl=url.implicit_tls, timeout=_TIMEOUT_SECONDS)
        client._imap.debug = 0  # IMAPClient's level formats every message for a log
        try:
            is_encrypted = url.implicit_tls or client.has_capability("STARTTLS")
            if not (is_encrypted or url.is_loopback):
                raise SourceError(f"{url.host} lacks STARTTLS; no password was sent. Try imaps://.")
            if is_encrypted and not url.implicit_tls:
                client.starttls()
            _log_in(client, url, credential, is_encrypted)
            _negotiate_extensions(client)
        except BaseException:
            disconnect_client(client)
            raise
    client.normalise_times = False  # local times without a zone are ambiguous
    return client


def disconnect_client(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


@contextmanager
def translate_errors(host: str) -> Iterator[None]:
    """Raise TLS, socket and IMAP errors as a `SourceError` that names `host`."""
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise SourceError(
            f"The certificate of {host} is not trusted ({error.verify_message.rstrip('.')}); "
            "for a private certificate authority, set SSL_CERT_FILE."
        ) from None
    except exceptions.IMAPClientReadOnlyError:
        raise SourceError(f"The folder on {host} is read-only.") from None
    except (OSError, exceptions.IMAPClientError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        if limit_error := find_limit_error(host, cause):
            raise limit_error from None
        if isinstance(error, OSError | exceptions.IMAPClientAbortError):
            raise TransientSourceError(f"The connection to {host} failed: {cause}.") from None
        error_type = TransientSourceError if "[UNAVAILABLE]" in cause else SourceError
        raise error_type(f"{host}: {cause}.") from None


def _log_in(client: IMAPClient, url: ImapUrl, credential: Credential, is_encrypted: bool) -> None:
    secret, is_login_allowed = credential.secret, not client.has_capability("LOGINDISABLED")
    is_plain_allowed = is_login_allowed or (is_encrypted and client.has_capability("AUTH=PLAIN"))
    if credential.type == "password" and not is_plain_allowed:
        reason = "{host} does not allow a password on this connection; try imaps://."
        reason = OAUTH_REQUIRED if client.has_capability("AUTH=XOAUTH2") else reason
        raise SourceError(f"{reason.format(host=url.host)} No password was sent.")
    try:
        if credential.type == "token":
            client.oauth2_login(url.user, secret)
        elif is_login_allowed and secret.isprintable() and f"{url.user}{secret}".isascii():
            # imaplib quotes the password but not the user name, which may be `DOMAIN\user`.
            client.login(f'"{email.utils.quote(url.user)}"', secret)
        else:  # LOGIN supports only printable ASCII
            client.plain_login(url.user, secret)
    except (exceptions.LoginError, UnicodeError) as error:
        # Gmail and Microsoft may give the reason in an untagged response.
        response = f"{error} {client._imap.response('NO')[1]}"
        if isinstance(error.__context__, exceptions.IMAPClientAbortError):
            response += " [UNAVAILABLE]"
        raise find_login_error(url.host, url.user, response) or AuthenticationError(
            f"{url.host} rejected the {credential.type} of {url.user}."
        ) from None


def _negotiate_extensions(client: IMAPClient) -> None:
    if client.has_capability("ID"):  # NetEase opens no folder for an anonymous client
        try_command(lambda: client.id_({"name": "spamfilter"}))
    if client.has_capability("UIDONLY"):  # without it, Yahoo shows only part of a large folder
        client.enable("UIDONLY")
