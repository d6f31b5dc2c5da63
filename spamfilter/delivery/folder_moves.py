"""Decides what a user's move of a message between two mail folders teaches."""

import re

from spamfilter.labels import HAM, SPAM
from spamfilter.sources.mail.folder_roles import is_ham_folder, select_junk_folder

# spamc cannot send other request headers, so the Sieve recipe puts these before the message.
_MOVE_HEADERS = re.compile(rb"X-Spamfilter-Moved-From: (.*)\nX-Spamfilter-Moved-To: (.*)\n")


def split_move(content: bytes) -> tuple[str, str, bytes] | None:
    """Return the source folder, the target folder and the message, if `content` names a move."""
    if not (match := _MOVE_HEADERS.match(content)):
        return None
    source, target = (name.decode(errors="replace").strip() for name in match.groups())
    return source, target, content[match.end() :]


def choose_move_label(source: str, target: str) -> str | None:
    """Return the label that a move from the IMAP folder `source` to `target` gives, if any."""
    source, target = (name.replace("/", ".") for name in (source, target))
    if not select_junk_folder([source]):
        return SPAM if select_junk_folder([target]) else None
    return HAM if is_ham_folder(target) else None
