"""The Maildir format: its subdirectories, and file names of the form `UNIQUE:2,FLAG_LETTERS`."""

import os
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from spamfilter.fileio.streams import list_directory

CUR, NEW, TMP = SUBDIRECTORIES = ("cur", "new", "tmp")
# In this order, a message that moves from `new` to `cur` during a listing is not missed.
MESSAGE_SUBDIRECTORIES = (NEW, CUR)
DRAFT, DELETED = "\\draft", "\\deleted"
_FLAGS = {
    "D": DRAFT,
    "F": "\\flagged",
    "P": "$forwarded",
    "R": "\\answered",
    "S": "\\seen",
    "T": DELETED,
}
# Clients use `;` or `!` where a file name may not contain a colon.
_INFO = re.compile(r"[:;!]2,([A-Za-z]*)(?:,.*)?$")
_MESSAGE_NAME = re.compile(r"(?:\d+\.\w+\.|\d{9})(?!.*\.txt$)|.*[:;!]2,")


def find_subdirectories(directory: str) -> set[str]:
    """Return which of `cur`, `new` and `tmp` exist in `directory`."""
    return {name for name in SUBDIRECTORIES if os.path.isdir(os.path.join(directory, name))}


def is_maildir(directory: str) -> bool:
    names = find_subdirectories(directory)
    return CUR in names or names == {NEW, TMP}


def is_tmp_directory(path: str) -> bool:
    parent, name = os.path.split(os.path.abspath(path))
    return name == TMP and find_subdirectories(parent) >= {CUR, NEW}


def is_message_in(path: str, subdirectories: Collection[str]) -> bool:
    """Return whether `path` has a Maildir message name and its parent is in `subdirectories`."""
    directory, name = os.path.split(path)
    return os.path.basename(directory) in subdirectories and bool(_MESSAGE_NAME.match(name))


def list_messages(directory: str) -> list[str]:
    """Return the relative path of each message in the Maildir `directory`, by unique name."""
    paths = {
        name.partition(":")[0]: os.path.join(subdirectory, name)
        for subdirectory in MESSAGE_SUBDIRECTORIES
        if os.path.isdir(os.path.join(directory, subdirectory))
        for name in list_directory(os.path.join(directory, subdirectory))
        if not name.startswith(".")
    }
    return [paths[unique_name] for unique_name in sorted(paths)]


def find_current_path(path: str) -> str:
    """Return `path`, or its new name in `cur` if a mail client has since changed its flags."""
    if os.path.exists(path):
        return path
    parent, old_name = os.path.split(path)
    directory, unique_name = os.path.join(os.path.dirname(parent), CUR), old_name.partition(":")[0]
    for name in os.listdir(directory) if os.path.isdir(directory) else []:
        if name.partition(":")[0] == unique_name:
            return os.path.join(directory, name)
    return path


def parse_unique_name(name: str) -> str:
    """Return the part of the file `name` that flags do not change, as text SQLite can store."""
    if (unique_name := _INFO.sub("", name)).isascii():
        return unique_name
    from urllib.parse import quote

    return quote(os.fsencode(unique_name))


def has_flags(name: str) -> bool:
    """Return whether the file `name` has a list of flags, even an empty one."""
    return bool(_INFO.search(name))


def parse_flag_letters(name: str) -> str:
    return info[1] if (info := _INFO.search(name)) else ""


def parse_flags(name: str, keywords: Mapping[str, str]) -> frozenset[str]:
    """Return the IMAP flags in the file `name`. `keywords` is the result of `read_keywords`."""
    flags = (_FLAGS.get(letter) or keywords.get(letter) for letter in parse_flag_letters(name))
    return frozenset(filter(None, flags))


def read_keywords(directory: str) -> dict[str, str]:
    """Return the keyword that Dovecot assigns to each lowercase flag letter in `directory`."""
    path = os.path.join(directory, "dovecot-keywords")
    with suppress(OSError), open(path, errors="replace") as file:
        entries = re.findall(r"(?m)^(1?[0-9]|2[0-5]) (\S+)$", file.read())
        return {chr(ord("a") + int(index)): keyword.lower() for index, keyword in entries}
    return {}


def make_moved_name(
    name: str, source_keywords: Mapping[str, str], target_keywords: Mapping[str, str]
) -> str:
    """Return a new unique name for the file `name`, so that it overwrites none and has no UID.

    Its flags are kept, except those of `source_keywords` that are not in `target_keywords`.
    """
    sizes = "".join(re.findall(r",[SW]=\d+", name))
    unique_name = f"{int(time.time())}.R{os.urandom(12).hex()}.spamfilter{sizes}"
    if not (info := _INFO.search(name)):
        return unique_name
    keywords = {source_keywords.get(letter) for letter in info[1]}
    letters = [letter for letter in info[1] if letter.isupper()]
    letters += [letter for letter, keyword in target_keywords.items() if keyword in keywords]
    return unique_name + info[0][:3] + "".join(sorted(letters))
