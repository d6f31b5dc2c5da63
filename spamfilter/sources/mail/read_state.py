"""Finds whether the user has read a message, in whatever way its mail store records that."""

import os
import re
from contextlib import suppress
from functools import lru_cache

from spamfilter.sources.document import Document
from spamfilter.sources.mail import maildir
from spamfilter.sources.mail.folder_roles import normalize_name, parse_gmail_labels
from spamfilter.sources.mail.status_headers import find_header

# A client can flag, answer or forward a message without marking it as seen.
_READ_FLAGS = frozenset({"\\seen", "\\flagged", "\\answered", "$forwarded"})
_MOZILLA_READ_BITS = 0x0001 | 0x0002 | 0x0004  # read, replied, marked
_GMAIL_UNREAD_NAMES = """unread, ungelesen, non lus, non lu, no leídos, no leído, da leggere,
    non letti, não lida, não lidas, não lido, ongelezen, oläst, olästa, ulest, ulæst, ulæste,
    lukemattomat, lukematon, nieprzeczytane, nepřečtené, olvasatlan, okunmadı, okunmamış,
    непрочитанные, непрочитані, 未读, 未讀, 未読, 읽지 않음"""
_GMAIL_UNREAD_LABELS = frozenset(map(str.strip, _GMAIL_UNREAD_NAMES.split(",")))
_MH_UNSEEN_SEQUENCE = re.compile(r"(?im)^unseen:(.*(?:\n[ \t].*)*)")
_MH_RANGE = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?")


def has_read_flag(flags: frozenset[str]) -> bool:
    """Return whether the lower-case IMAP `flags` show that the user has seen the message."""
    return not _READ_FLAGS.isdisjoint(flags)


def get_store_read_state(document: Document) -> bool | None:
    """Return the read state that is recorded outside the content of `document`, if any."""
    if document.is_read is not None or isinstance(document.content, str):
        return document.is_read
    directory, name = os.path.split(document.source)
    if maildir.has_flags(name):
        return has_read_flag(maildir.parse_flags(name, {}))
    parent, subdirectory = os.path.split(os.path.abspath(directory))
    if subdirectory == maildir.NEW and (
        maildir.is_message_in(document.source, [maildir.NEW]) or maildir.is_maildir(parent)
    ):
        return False
    if name.isdecimal():
        with suppress(OSError):
            path = os.path.abspath(os.path.join(directory, ".mh_sequences"))
            unseen_ranges = _read_unseen_ranges(path, os.stat(path).st_mtime_ns)
            return not any(int(name) in numbers for numbers in unseen_ranges)
    return None


def get_header_read_state(message: bytes) -> bool | None:
    """Return the read state in the headers that an mbox client added to `message`, if any."""
    if (labels := find_header(message, b"X-Gmail-Labels")) is not None:
        return not _has_unread_label(labels)
    if re.fullmatch(rb"[0-9a-fA-F]{4}", flags := find_header(message, b"X-Mozilla-Status") or b""):
        return bool(int(flags, 16) & _MOZILLA_READ_BITS)
    status = find_header(message, b"Status")
    return b"R" in status if status is not None and re.fullmatch(rb"[RONU ]*", status) else None


@lru_cache(maxsize=4096)
def _has_unread_label(header: bytes) -> bool:
    return not _GMAIL_UNREAD_LABELS.isdisjoint(map(normalize_name, parse_gmail_labels(header)))


@lru_cache(maxsize=16)
def _read_unseen_ranges(path: str, mtime: int) -> list[range]:
    """Return the `unseen` sequence in the MH file `path`. `mtime` only invalidates the cache."""
    with open(path, errors="replace") as file:
        numbers = " ".join(_MH_UNSEEN_SEQUENCE.findall(file.read()))
    return [range(int(first), int(last or first) + 1) for first, last in _MH_RANGE.findall(numbers)]
