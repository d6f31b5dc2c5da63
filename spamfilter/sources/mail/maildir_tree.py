"""Finds the folders and the inbox of an account that is stored as Maildirs."""

import os

from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name
from spamfilter.sources.mail.maildir import is_maildir


def list_maildirs(directory: str) -> list[str]:
    names = filter(str.isprintable, sorted(os.listdir(directory)))
    return [name for name in names if is_maildir(os.path.join(directory, name))]


def find_inbox(path: str) -> str | None:
    """Return the real path of the Maildir `path`, or of the inbox directly inside `path`."""
    if is_maildir(path):
        return os.path.realpath(path)
    for name in list_maildirs(path) if os.path.isdir(path) else []:
        if get_role_from_name(name) is FolderRole.INBOX and "." not in name:
            return os.path.realpath(os.path.join(path, name))
    return None
