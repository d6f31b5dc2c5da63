"""Gets OAuth access tokens for Microsoft accounts, through the device flow of MSAL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msal
import requests

from spamfilter.errors import SourceError, TransientSourceError
from spamfilter.sources.imap.logins import Login

MICROSOFT_AUTHORITY = "https://login.microsoftonline.com/common"
_SCOPES = ["https://outlook.office.com/IMAP.AccessAsUser.All"]  # MSAL adds offline_access
_TIMEOUT_SECONDS = 60
_TRANSIENT_ERRORS = ("temporarily_unavailable", "server_error")


class Tokens(NamedTuple):
    access_token: str
    refresh_token: str

    def __repr__(self) -> str:
        return "Tokens(...)"


def run_device_flow(login: Login, show_instructions: Callable[[str], None]) -> Tokens:
    """Pass the URL and code to `show_instructions`, and block until the user has signed in."""
    with _open_application(login) as application:
        flow = application.initiate_device_flow(_SCOPES)
        if "user_code" not in flow:
            raise _make_error(flow, "check --client-id, and allow it public client flows")
        show_instructions(
            f"To sign in, open {flow['verification_uri']} and enter the code {flow['user_code']}."
        )
        response = application.acquire_token_by_device_flow(flow)
    if not {"access_token", "refresh_token"} <= response.keys():
        raise _make_error(response, "run `spamfilter setup` again")
    return Tokens(response["access_token"], response["refresh_token"])


def refresh_tokens(login: Login, refresh_token: str) -> Tokens:
    """Exchange `refresh_token` for new tokens. The server may replace the refresh token too."""
    with _open_application(login) as application:
        response = application.acquire_token_by_refresh_token(refresh_token, _SCOPES)
    if "access_token" not in response:
        raise _make_error(response, "run `spamfilter setup` to sign in again")
    return Tokens(response["access_token"], response.get("refresh_token", refresh_token))


@contextmanager
def _open_application(login: Login) -> Iterator[Any]:
    host = urlsplit(login.authority).hostname
    try:
        # Instance discovery would contact Microsoft even if the authority is another host.
        yield msal.PublicClientApplication(
            login.client_id,
            authority=login.authority,
            instance_discovery=False,
            timeout=_TIMEOUT_SECONDS,
        )
    except (requests.RequestException, msal.exceptions.MsalServiceError) as error:
        cause = type(error).__name__
        raise TransientSourceError(f"The sign-in server {host} is unavailable ({cause}).") from None
    except ValueError, RuntimeError, KeyError:  # their messages may quote a response with tokens
        raise SourceError(
            f"{login.authority} is not a valid OAuth authority; "
            f"it has the format {MICROSOFT_AUTHORITY}."
        ) from None


def _make_error(response: dict[str, Any], hint: str) -> SourceError:
    code = response.get("error", "no refresh token")
    reason = str(response.get("error_description") or code).splitlines()[0].rstrip(".")
    if code in _TRANSIENT_ERRORS:
        return TransientSourceError(f"The sign-in is temporarily unavailable: {reason}.")
    return SourceError(f"The sign-in failed ({reason}); {hint}.")
