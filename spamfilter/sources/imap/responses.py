"""Recognizes the refusals that concern the account or the server's load, not one message."""

import re

from spamfilter.errors import SourceError, TransientSourceError

_DEFAULT_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 60, 3600
_THROTTLING = re.compile(r"is throttled|\[THROTTLED\]|rate limit|too many requests", re.IGNORECASE)
_BACKOFF = re.compile(r"Backoff Time:? *(\d{1,12}) *milliseconds", re.IGNORECASE)
# In response to a command that stores mail, OVERQUOTA means that the mailbox is full.
_DOWNLOAD_LIMIT = re.compile(r"bandwidth limit|^(?!move|copy|create).*\[OVERQUOTA\]", re.IGNORECASE)
_OAUTH_HINT = "run `spamfilter setup` with --client-id, or set SPAMFILTER_IMAP_TOKEN_COMMAND"
OAUTH_REQUIRED = f"{{host}} accepts no passwords, only OAuth; {_OAUTH_HINT}."
# The first pattern that matches the response to a login gives its error.
_LOGIN_FAILURES = [
    (
        r"too many.*connections|maximum number of connections|\[LIMIT\]",
        TransientSourceError,
        "{host} has too many simultaneous connections for {user}; close another mail program.",
    ),
    (
        r"app(lication)?[- ](specific )?password",
        SourceError,
        "{host} requires an app password for {user}; create one in the account's security "
        "settings, and use it in place of the usual password.",
    ),
    (r"BasicAuthBlocked|basic authentication is disabled", SourceError, OAUTH_REQUIRED),
    (
        r"\[WEBALERT|web ?login required|via your web browser",
        SourceError,
        "{host} blocked the login of {user}; sign in with a web browser, and try again.",
    ),
    (
        r"IMAP.{0,20}(disabled|not enabled)|not enabled for IMAP|authenticated but not connected",
        SourceError,
        "{host} refuses IMAP access for {user}; enable IMAP in the account's settings.",
    ),
    (r"\[EXPIRED\]", SourceError, "The password of {user} at {host} has expired."),
    (
        r"\[(UNAVAILABLE|INUSE|SERVERBUG)\]",
        TransientSourceError,
        "Login to {host} is temporarily unavailable.",
    ),
]


class ThrottlingError(TransientSourceError):
    """The server refuses all commands for the next `delay` seconds."""

    def __init__(self, host: str, delay: float) -> None:
        super().__init__(f"{host} is limiting the request rate; try again later.")
        self.delay = delay


class DownloadLimitError(SourceError):
    """The account has used up the provider's daily download limit."""


class AuthenticationError(SourceError):
    """The server rejected the password or token itself."""


def find_limit_error(host: str, response: str) -> SourceError | None:
    """Return the error for `response` if it reports a rate limit or a download limit."""
    if (backoff := _BACKOFF.search(response)) or _THROTTLING.search(response):
        delay = int(backoff[1]) / 1000 if backoff else _DEFAULT_BACKOFF_SECONDS
        return ThrottlingError(host, min(delay, _MAX_BACKOFF_SECONDS))
    if _DOWNLOAD_LIMIT.search(response):
        return DownloadLimitError(f"The daily download limit of {host} is used up.")
    return None


def find_login_error(host: str, user: str, response: str) -> SourceError | None:
    """Return the error for a failed login's `response`, unless it blames the credential.

    The error never quotes `response`, because some servers echo the secret.
    """
    if limit_error := find_limit_error(host, response):
        return limit_error
    for pattern, error_type, template in _LOGIN_FAILURES:
        if re.search(pattern, response, re.IGNORECASE):
            return error_type(template.format(host=host, user=user))
    return None
