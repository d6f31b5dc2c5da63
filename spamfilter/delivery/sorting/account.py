"""The interface between the sorting policy and a mail store."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from spamfilter.sources.document import DocumentChunk

_PROTECTED_FLAGS = {"\\flagged", "\\answered", "\\draft", "\\deleted", "$forwarded"}
_NOT_JUNK_FLAGS = {"$notjunk", "notjunk", "nonjunk"}


class Envelope(NamedTuple):
    """The metadata of one copy of a message, available without reading its content."""

    key: str  # unique in its folder: `UIDVALIDITY/UID` in IMAP, the unique name in a Maildir
    size: int
    arrival_time: int  # preserved by a move
    flags: frozenset[str]  # IMAP names, in lower case

    @property
    def is_read(self) -> bool:
        return "\\seen" in self.flags

    def is_movable(self, include_read: bool) -> bool:
        """Return whether the flags allow a move to Junk. Read mail requires `include_read`."""
        is_marked_ham = self.flags & _NOT_JUNK_FLAGS and "$junk" not in self.flags
        is_protected = is_marked_ham or self.flags & _PROTECTED_FLAGS
        return not is_protected and (include_read or not self.is_read)


class JunkActivity(NamedTuple):
    """What two consecutive scans saw. Mail may have entered and left Junk between them."""

    junk_folder: str
    old_checkpoint: str
    new_checkpoint: str
    junk_keys: set[str]  # seen by either scan
    has_known_change: bool  # whether the scans saw different keys in Junk
    arrival_times: Mapping[str, int]  # of every message in the inbox, by key
    new_keys: set[str]  # of the messages in the inbox that no scan has seen before


class Account(Protocol):
    """A mail store. Every method skips messages that no longer exist."""

    name: str
    inbox: str
    location: str  # a path or URL that opens the account again

    def find_junk_folder(self) -> str:
        """Return the name of the Junk folder, which need not exist yet. Call this first."""

    def list_keys(self, folder: str) -> list[str]:
        """Return the keys in `folder`, oldest first, except those flagged as deleted."""

    def fetch_envelopes(self, folder: str, keys: Sequence[str]) -> list[Envelope]: ...

    def read_messages(self, folder: str, envelopes: Sequence[Envelope]) -> Iterator[DocumentChunk]:
        """Yield the contents of `envelopes`. Each document's `source` is its key in `folder`."""

    def move_messages(self, source: str, keys: Sequence[str], target: str) -> Mapping[str, str]:
        """Move `keys` from `source` to `target`. Return old key -> new key, where known."""

    def remove_originals(self, source: str, copy_keys: Mapping[str, str], target: str) -> None:
        """Complete interrupted moves. `copy_keys` maps keys in `source` to copies in `target`."""

    def get_checkpoints(self) -> dict[str, str]:
        """Return a checkpoint for `list_added_since` for each ham folder except the inbox."""

    def list_added_since(self, folder: str, checkpoint: str | None) -> list[Envelope]:
        """Return the messages added to `folder` since `checkpoint`, or all if that is None."""

    def resolve_folder(self, name: str) -> str:
        """Return the folder that the user calls `name`, which need not exist yet."""

    def list_sent_folders(self) -> list[str]: ...

    def get_checkpoint(self, folder: str) -> str | None:
        """Return a checkpoint for `list_added_since` that any addition to `folder` changes."""

    def find_possible_rescues(self, activity: JunkActivity) -> set[str]:
        """Return those of `activity.new_keys` that may have come from Junk."""

    def wait_for_change(self, timeout: float) -> None:
        """Block until the inbox differs from its last sorted state, or for `timeout` seconds."""

    def close(self) -> None: ...


def parse_uid_validity(key: str) -> str:
    """Return the UIDVALIDITY part of `key`, which is empty for a Maildir key."""
    return key.rpartition("/")[0]


def parse_uid(key: str) -> int:
    return int(key.rpartition("/")[2])
