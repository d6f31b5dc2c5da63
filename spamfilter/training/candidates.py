"""The facts about a message that the label policy decides on."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import PurePath
from typing import NamedTuple

from spamfilter.sources.mail import maildir
from spamfilter.sources.mail.folder_roles import FolderRole

# In an mbox with status headers on fewer messages than this, they were copied in with the mail.
_MIN_STATUS_HEADER_FRACTION = 0.25


class Candidate(NamedTuple):
    """A document that was read, with the label that it gets unless it is excluded."""

    digest: bytes
    source: str
    position: int
    role: FolderRole | None
    label: str | None
    junk_folders: tuple[str, ...]  # the --junk-folder names that match its folder
    is_loose_text: bool  # a plain text that was only found inside a directory or archive
    is_read: bool | None = None  # None if its store does not record that
    header_read_state: bool | None = None  # what its own headers say, which may not count
    has_spam_verdict: bool = False  # in a header like that of `filter`; a sender may forge it
    report_digest: bytes | None = None  # of the message that forwarded it as an attachment
    is_explicit: bool = False  # the user labeled this very message, not its folder
    account: str = ""  # the path of its input, if that is a whole account
    folder: str = ""  # its row in the report, if its folder gave the label
    is_text: bool = False  # not a mail message
    format_1_digest: bytes | None = None  # differs from `digest` for a false SpamAssassin report
    may_be_deleted: bool = False  # as in `Document`


def resolve_read_states(candidates: list[Candidate]) -> Iterator[Candidate]:
    """Yield `candidates`, with the read state of their headers where a mail client maintains it.

    Mail that was appended to such an mbox since the client last wrote it has no header yet.
    """
    for source, group in groupby(candidates, attrgetter("source")):
        messages = list(group)
        indices = [i for i, c in enumerate(messages) if c.header_read_state is not None]
        is_maintained = (
            indices
            and messages[0].is_read is None
            and len(indices) >= _MIN_STATUS_HEADER_FRACTION * (indices[-1] + 1)
            # A saved message keeps the headers that it had at the time.
            and (
                len(messages) > 1 or messages[0].role or PurePath(source).parent.name == maildir.CUR
            )
        )
        for candidate in messages:
            is_read = bool(candidate.header_read_state)
            yield candidate._replace(is_read=is_read) if is_maintained else candidate
