"""Finds the mail that local programs keep in the home directory, and the servers that they use."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spamfilter.errors import SourceError
from spamfilter.sources.imap.url import format_imap_url, parse_imap_url
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name
from spamfilter.sources.mail.maildir import is_maildir

_THUNDERBIRD_DIRECTORIES = (
    ".thunderbird",
    ".config/thunderbird",
    "snap/thunderbird/common/.thunderbird",
    ".var/app/org.mozilla.Thunderbird/.thunderbird",
    "Library/Thunderbird/Profiles",
)
_MAILDIR_DIRECTORIES = ("Maildir", ".maildir", "Mail", "mail", ".mail", ".local/share/mail")
_OTHER_STORES = {
    "Library/Mail": "Apple Mail",
    ".local/share/evolution/mail/local": "Evolution",
    ".local/share/local-mail": "KMail",
}
_SERVER_PREFERENCE = re.compile(r'(?m)^user_pref\("mail\.server\.(\w+)\.(\w+)", (.*)\);\s*$')
_IMPLICIT_TLS_SOCKET_TYPE = 3


class LocalStore(NamedTuple):
    program: str
    path: str


def find_local_stores() -> list[LocalStore]:
    home = Path.home()
    stores = [
        LocalStore("Thunderbird", str(profile))
        for profile in _list_thunderbird_profiles()
        if any(os.path.isdir(profile / name) for name in ("ImapMail", "Mail"))
    ]
    stores += [
        LocalStore(program, str(home / name))
        for name, program in _OTHER_STORES.items()
        if os.path.isdir(home / name)
    ]
    for root in filter(None, (os.getenv("MAILDIR"), *(home / n for n in _MAILDIR_DIRECTORIES))):
        accounts = [Path(root)] if _has_inbox(Path(root)) else _list_children(Path(root))
        stores += [LocalStore("Maildir", str(path)) for path in accounts if _has_inbox(path)]
    # Two names may be one directory, through a link or on a case-insensitive file system.
    identities = [(stat.st_dev, stat.st_ino) for stat in (os.stat(path) for _, path in stores)]
    return [store for i, store in enumerate(stores) if identities.index(identities[i]) == i]


def find_configured_urls(path: str | None = None) -> list[str]:
    """Return the IMAP accounts of the Thunderbird profile at `path`, or of every profile."""
    profiles = [Path(path)] if path else _list_thunderbird_profiles()
    return list(dict.fromkeys(url for profile in profiles for url in _read_urls(profile)))


def _list_thunderbird_profiles() -> list[Path]:
    return [
        profile
        for name in _THUNDERBIRD_DIRECTORIES
        for profile in _list_children(Path.home() / name)
        if os.path.isfile(profile / "prefs.js")
    ]


def _list_children(directory: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(directory.iterdir())
    return []


def _has_inbox(directory: Path) -> bool:
    """Return whether `directory` is a Maildir++ tree, or has an inbox as in mbsync's layout."""
    children = _list_children(directory)
    inboxes = (path for path in children if get_role_from_name(path.name) is FolderRole.INBOX)
    return bool(children) and any(is_maildir(str(path)) for path in (directory, *inboxes))


def _read_urls(profile: Path) -> Iterator[str]:
    try:
        text = (profile / "prefs.js").read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return
    servers = defaultdict[str, dict[str, object]](dict)
    for server, name, value in _SERVER_PREFERENCE.findall(text):
        with suppress(ValueError):
            servers[server][name] = json.loads(value)
    for settings in servers.values():
        # Before version 102, an edited name was kept beside the original one.
        user = settings.get("realuserName") or settings.get("userName")
        host = settings.get("realhostname") or settings.get("hostname")
        implicit_tls = settings.get("socketType") == _IMPLICIT_TLS_SOCKET_TYPE
        port = settings.get("port")
        if settings.get("type") == "imap" and isinstance(user, str) and isinstance(host, str):
            with suppress(SourceError, UnicodeError):
                url = format_imap_url(
                    user, host, port if isinstance(port, int) else None, implicit_tls
                )
                parse_imap_url(url)
                yield url
