"""Recognizes complete mail accounts: a Thunderbird profile, a Maildir++ tree or a Takeout."""

import os
import re
from collections.abc import Iterable

from spamfilter.fileio.streams import COMPRESSED_SUFFIXES, list_directory
from spamfilter.sources.document import Document
from spamfilter.sources.file_names import is_message_name
from spamfilter.sources.file_reader import Category, detect_category
from spamfilter.sources.mail.folder_roles import (
    FolderRole,
    get_role_from_name,
    is_named_for_spam,
    normalize_name,
    parse_gmail_labels,
)
from spamfilter.sources.mail.maildir import CUR, SUBDIRECTORIES, find_subdirectories
from spamfilter.sources.sidecars import PROTON_LABELS_NAME, PROTON_METADATA_SUFFIX

_PROFILE_NAMES = {"prefs.js", "profiles.ini", "ImapMail", "Takeout", "archive_browser.html"}
_MAX_SEARCH_DEPTH = 5  # Apple Mail's accounts are three levels below `Library`
_PATH_INSIDE_FOLDER = (
    r"/(?:(?:cur|new|Messages)/[^/]+|[^/]*-[^/]*/Data/.*|mbox|\d{1,3}"
    rf"|[^/]+\.(?i:eml|msg)(?:{'|'.join(map(re.escape, COMPRESSED_SUFFIXES))})?)$"
)
_FEED_DIRECTORY = re.compile(r"/Mail/Feeds(?:-\d+)?/")
_GMAIL_LABELS = re.compile(rb"(?m)^X-Gmail-Labels:(.*(?:\n[ \t].*)*)")


def is_account(path: str) -> bool:
    """Return whether `path` is a mail account, not a corpus that names its classes."""
    if not os.path.isdir(path):
        is_candidate = os.path.isfile(path) and not is_message_name(path)
        return is_candidate and detect_category(path) in Category.MAILBOX | Category.ARCHIVE
    names = list_directory(path)
    return "ham" not in map(str.lower, names) and (
        names == ["Mail"]
        or not {CUR, *_PROFILE_NAMES}.isdisjoint(names)
        or any(name.endswith((".msf", ".sbd", ".mbox", ".pst", ".ost")) for name in names)
        or _is_proton_export(names)
        or _has_inbox(path, names)
        or (not any(map(is_named_for_spam, names)) and _contains_account(path, _MAX_SEARCH_DEPTH))
    )


def _is_proton_export(names: list[str]) -> bool:
    stems = (
        n.removesuffix(PROTON_METADATA_SUFFIX) for n in names if n.endswith(PROTON_METADATA_SUFFIX)
    )
    return PROTON_LABELS_NAME in names and not {f"{stem}.eml" for stem in stems}.isdisjoint(names)


def _has_inbox(directory: str, names: list[str]) -> bool:
    # A plain directory called `inbox` is an ordinary class, unless Junk is beside it.
    paths = {get_role_from_name(name): os.path.join(directory, name) for name in names}
    if not (inbox := paths.get(FolderRole.INBOX)):
        return False
    return FolderRole.JUNK in paths or os.path.isfile(inbox) or CUR in find_subdirectories(inbox)


def _contains_account(directory: str, depth: int) -> bool:
    names = [name for name in list_directory(directory) if name not in SUBDIRECTORIES]
    paths = [os.path.join(directory, name) for name in names if not name.startswith(".")]
    return any(
        _has_account_markers(path) or (depth > 1 and _contains_account(path, depth - 1))
        for path in filter(os.path.isdir, paths)
    )


def _has_account_markers(directory: str) -> bool:
    if _is_proton_export(names := list_directory(directory)):
        return True
    names = [name for name in names if not (is_message_name(name) or name.endswith(".txt"))]
    if any(
        name in _PROFILE_NAMES or name.startswith(("[Gmail]", "[Google Mail]")) for name in names
    ):
        return True
    # A class may be a Maildir or contain mailboxes, but has no Junk or Sent beside an inbox.
    return not {FolderRole.JUNK, FolderRole.SENT}.isdisjoint(map(get_role_from_name, names)) and (
        CUR in names
        or _has_inbox(directory, names)
        or any(name.endswith(".msf") or name.lower() == "inbox.mbox" for name in names)
    )


def is_maildir_tree(root: str, sources: Iterable[str]) -> bool:
    """Return whether the message paths `sources` show a Junk or Sent Maildir inside `root`."""
    directories = map(os.path.split, {os.path.dirname(source) for source in sources})
    maildirs = {parent for parent, name in directories if name in SUBDIRECTORIES}
    return any(
        get_role_from_name(name) in (FolderRole.JUNK, FolderRole.SENT)
        and (name.startswith(".") or parent in maildirs)
        for parent, name in map(os.path.split, maildirs - {root.rstrip("/")})
    )


def has_junk_subfolder(path: str) -> bool:
    """Return whether `path` is a Maildir++ tree with a Junk folder, even an empty one."""
    names = list_directory(path) if CUR in find_subdirectories(path) else []
    return FolderRole.JUNK in (get_role_from_name(name) for name in names if name.startswith("."))


def is_in_takeout(source: str, root: str) -> bool:
    """Return whether `source` is in a Takeout directory at or below `root`, the path given."""
    return "/Takeout/" in _strip_ancestors(source, root)


def is_feed_article(source: str, root: str) -> bool:
    """Return whether `source` is in a Thunderbird RSS account below `root`, the path given."""
    return "Feeds" in source and bool(_FEED_DIRECTORY.search(_strip_ancestors(source, root)))


def _strip_ancestors(source: str, root: str) -> str:
    """Return the path `source`, starting from the last component of `root`."""
    return f"/{os.path.basename(root.rstrip('/'))}/{source.removeprefix(root).lstrip('/')}"


def is_in_folder(document: Document, root: str, name: str) -> bool:
    """Return whether `document` is in the folder `name` under `root`, or has that Gmail label."""
    folders, content = [document.source.removeprefix(root)], document.content
    if isinstance(content, bytes) and (labels := _GMAIL_LABELS.search(content, 0, 4096)):
        folders += parse_gmail_labels(labels[1].rstrip())
    return any(_normalize_path(name) in _normalize_path(folder) for folder in folders)


def _normalize_path(path: str) -> str:
    """Return `/a/b/` for each of `A.sbd/B`, `.A.B` and `A/B`."""
    names = map(normalize_name, re.split(r"[/\\.]", path))
    return f"/{'/'.join(name for name in names if name not in ('', 'sbd'))}/"


def get_folder_name(source: str, root: str, role: FolderRole | None) -> str:
    """Return the folder of `source` relative to `root`, plus `role` if the name does not show it.

    In a Takeout, only the role distinguishes folders.
    """
    path = source.removeprefix(root).replace(os.sep, "/")
    folder = re.sub(_PATH_INSIDE_FOLDER, "", path).strip("/") or os.path.basename(root.rstrip("/"))
    is_role_implied = not role or role in map(get_role_from_name, folder.split("/"))
    return folder if is_role_implied else f"{folder} ({role})"
