"""IMAP URLs: `imaps://USER@HOST[:PORT][/FOLDER]`."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from spamfilter.errors import SourceError

INBOX = "INBOX"
_URL_PATTERN = re.compile(
    r"(?P<scheme>imaps?)://(?P<user>[^/]+)@(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[\w.-]+))"
    r"(?::(?P<port>[0-9]{1,5}))?(?:/(?P<folder>.*?)/?)?",
    re.IGNORECASE,
)


class ImapUrl(NamedTuple):
    implicit_tls: bool
    user: str
    host: str
    port: int
    folder: str

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def login_key(self) -> str:
        """The account's identity, which is the same with implicit TLS and with STARTTLS."""
        port = "" if self.port in (143, 993) else f":{self.port}"
        return f"imap://{quote(self.user)}@{self.host}{port}"

    @property
    def canonical_url(self) -> str:
        """The folder's identity."""
        return f"{self.login_key}/{quote(self.folder)}"


def format_imap_url(
    user: str, host: str, port: int | None = None, implicit_tls: bool = True
) -> str:
    """Return the URL of a whole account. `host` may end in a port, if `port` is None."""
    is_default_port = port in (None, 993 if implicit_tls else 143)
    server = (f"[{host}]" if host.count(":") > 1 else host) + (
        "" if is_default_port else f":{port}"
    )
    return f"{'imaps' if implicit_tls else 'imap'}://{quote(user, safe='@+')}@{server}"


def is_account_url(url: str) -> bool:
    """Return whether `url` is an IMAP URL that names no folder."""
    return bool((match := _URL_PATTERN.fullmatch(url)) and not match["folder"])


def parse_imap_url(url: str) -> ImapUrl:
    """Return the components of `url`. Errors omit it, because it may contain a password."""
    match = _URL_PATTERN.fullmatch(url)
    if match and ":" in match["user"]:
        raise SourceError(
            "Other users can see a password in a URL; set SPAMFILTER_IMAP_PASSWORD_COMMAND "
            "or SPAMFILTER_IMAP_PASSWORD instead."
        )
    if not match or int(match["port"] or 0) > 65535 or not unquote(url).isprintable():
        raise SourceError("An IMAP URL must have the format imaps://USER@HOST[:PORT][/FOLDER].")
    implicit_tls = match["scheme"].lower() == "imaps"
    user, host = unquote(match["user"]), (match["host"] or match["ipv6"]).lower()
    port = int(match["port"] or (993 if implicit_tls else 143))
    folder = unquote(match["folder"] or INBOX)
    return ImapUrl(implicit_tls, user, host, port, INBOX if folder.upper() == INBOX else folder)
