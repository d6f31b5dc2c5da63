"""Classifies files by their paths alone."""

import os
import re

from spamfilter.fileio.streams import COMPRESSED_SUFFIXES
from spamfilter.sources.mail import maildir

# Indexes and other metadata that mail clients and corpora store beside their mail.
_METADATA_NAME = (
    r"(?i).*\.(?:msf|plist|emlxpart|lock|cmeta|ibex\.index.*)|dovecot[-.].*|courier(?:imap|pop).*"
    r"|maildir(?:folder|size)|subscriptions|table_of_contents|msgFilterRules\.dat|popstate\.dat"
    r"|(?:filter|junk)log\.html|archive_browser\.html|thumbs\.db|desktop\.ini"
    r"|cmds|readme|copying|(?:\w+-)?licen[cs]e"
)


def is_stream(path: str) -> bool:
    """Return whether `path` is standard input or a shell's `<(command)`, so not a file name."""
    return path in ("-", "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))


def get_extension(path: str) -> str:
    """Return the lowercase extension of `path` before compression. `inmail.7` has none."""
    stem, extension = os.path.splitext(path.lower())
    if extension in COMPRESSED_SUFFIXES:
        extension = os.path.splitext(stem)[1]
    return "" if extension[1:].isdecimal() else extension


def is_metadata_name(path: str) -> bool:
    return re.fullmatch(_METADATA_NAME, os.path.basename(path)) is not None


def is_deleted_mh_name(path: str) -> bool:
    """Return whether `path` is a deleted MH message (`,13`, `#13`) or a backup of one (`13~`)."""
    name = os.path.basename(path)
    return not name.isdecimal() and name.strip(",#~").isdecimal()


def is_message_name(path: str) -> bool:
    """Return whether `path` alone identifies a single message, whatever the file contains."""
    is_eml = get_extension(path) in (".eml", ".emlx")
    return is_eml or maildir.is_message_in(path, maildir.MESSAGE_SUBDIRECTORIES)


def is_numbered(path: str) -> bool:
    """Return whether `path` is numbered as in MH, or is a Maildir file without an extension."""
    directory, name = os.path.split(path.replace("\\", "/"))
    is_in_maildir = os.path.basename(directory) in maildir.MESSAGE_SUBDIRECTORIES
    return (name.isdecimal() or (is_in_maildir and "." not in name)) and not is_stream(path)


def is_ignored_member(path: str) -> bool:
    """Return whether a walk of the extracted archive would skip its member `path`."""
    *directories, name = path.split("/")
    return (
        name.startswith(".")
        or not {"__MACOSX", ".git"}.isdisjoint(directories)
        or maildir.is_message_in(path, [maildir.TMP])
        or re.search(r"(?:^|/)Attachments/\d+/[\d.]+/", path) is not None
    )


def make_sort_key(path: str) -> list[str]:
    """Return a key that sorts `path` by name, but MH messages by number."""
    return [part.zfill(20) if part.isdecimal() else part for part in path.split("/")]
