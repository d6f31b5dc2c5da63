"""An `Account` on an IMAP server. A key is `UIDVALIDITY/UID`."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from imapclient import IMAPClient

from spamfilter.delivery.sorting.account import (
    Account,
    Envelope,
    JunkActivity,
    parse_uid,
    parse_uid_validity,
)
from spamfilter.delivery.sorting.imap_rescues import infer_rescues
from spamfilter.errors import SourceError
from spamfilter.progress import Warn
from spamfilter.sources.document import Document, DocumentChunk, make_chunk
from spamfilter.sources.imap.folders import Folder, get_folder, list_folders
from spamfilter.sources.imap.session import FolderVersion, Session
from spamfilter.sources.imap.url import parse_imap_url
from spamfilter.sources.mail.folder_roles import (
    FolderRole,
    get_role_from_name,
    is_ham_folder,
    select_junk_folder,
)

_POLL_INTERVAL_SECONDS = 10
# A mail client may move by copying and then deleting. Both should finish before the next scan.
_DEBOUNCE_SECONDS = 0.5


class ImapAccount(Account):
    def __init__(self, url: str, junk_folder: str | None, warn: Warn) -> None:
        self.location = url
        address = parse_imap_url(url)
        self.name, self.inbox = address.canonical_url, address.folder
        self._junk_folder, self._session = junk_folder, Session(address, warn)
        self._folders: dict[str, Folder] = {}
        self._last_sorted_keys: list[str] | None = None

    def find_junk_folder(self) -> str:
        self._folders = folders = list_folders(self._session)
        get_folder(folders, self.inbox)  # raises if the inbox does not exist
        if self._junk_folder:
            return get_folder(folders, self._junk_folder).name
        special_use = [name for name, folder in folders.items() if "\\junk" in folder.attributes]
        name_by_path = {folders[name].path: name for name in special_use or folders}
        if path := select_junk_folder(name_by_path):
            return name_by_path[path]
        if special_use:
            return special_use[0]
        prefix, _ = self._session.query(_fetch_personal_namespace)
        return f"{prefix}Junk"

    def list_keys(self, folder: str) -> list[str]:
        if folder not in self._folders:
            return []
        version, uids = self._session.list_uids(folder)
        keys = [f"{version.uid_validity}/{uid}" for uid in uids]
        if folder == self.inbox and self._last_sorted_keys is None:
            self._last_sorted_keys = keys
        return keys

    def fetch_envelopes(self, folder: str, keys: Sequence[str]) -> list[Envelope]:
        return self._fetch_by_uid(*_parse_keys(folder, keys)) if keys else []

    def read_messages(self, folder: str, envelopes: Sequence[Envelope]) -> Iterator[DocumentChunk]:
        if envelopes:
            version, uids = _parse_keys(folder, [envelope.key for envelope in envelopes])
            sizes = zip(uids, (envelope.size for envelope in envelopes), strict=True)
            for uid, content in self._session.fetch_contents(version, sizes):
                yield make_chunk(Document(content, f"{version.uid_validity}/{uid}"))

    def move_messages(self, source: str, keys: Sequence[str], target: str) -> Mapping[str, str]:
        version, uids = _parse_keys(source, keys)
        originals = self._fetch_by_uid(version, uids) if len(uids) > 1 else []
        with self._session.use_client() as client:
            if not (client.has_capability("MOVE") or client.has_capability("UIDPLUS")):
                raise SourceError("The server has neither MOVE nor UIDPLUS, so no move is safe.")
            if target not in self._folders:
                client.create_folder(target)
                client.subscribe_folder(target)
                self._folders[target] = Folder(target, target, frozenset())
            self._session.ensure_selected(client, version, writable=True)
            has_move = client.has_capability("MOVE")
            (client.move if has_move else client.copy)(uids, target)
            new_keys = _read_copyuid(client)
            if new_keys and not has_move:  # delete only what the server reports as copied
                _delete_messages(client, list(new_keys))
        pairs = {f"{version.uid_validity}/{uid}": key for uid, key in new_keys.items()}
        if len(pairs) < 2:
            return pairs
        # Yahoo reports the right two sets of UIDs, but pairs them wrongly.
        old_keys = _index_unique_keys([e for e in originals if e.key in pairs])
        copy_keys = _index_unique_keys(self.fetch_envelopes(target, list(pairs.values())))
        return {key: copy_keys[value] for value, key in old_keys.items() if value in copy_keys}

    def remove_originals(self, source: str, copy_keys: Mapping[str, str], target: str) -> None:
        version, _ = self._session.list_uids(source)
        keys = [key for key in copy_keys if int(parse_uid_validity(key)) == version.uid_validity]
        originals = self._hash_messages(source, keys)
        copies = self._hash_messages(target, [copy_keys[key] for key in originals])
        if duplicates := [key for key in originals if copies.get(copy_keys[key]) == originals[key]]:
            with self._session.use_client() as client:
                self._session.ensure_selected(client, version, writable=True)
                _delete_messages(client, _parse_keys(source, duplicates)[1])

    def get_checkpoints(self) -> dict[str, str]:
        return {
            name: next_key
            for name, folder in self._folders.items()
            if name != self.inbox
            and is_ham_folder(folder.path, folder.attributes)
            and (next_key := self._fetch_next_key(name))
        }

    def list_added_since(self, folder: str, checkpoint: str | None) -> list[Envelope]:
        old_version, (min_uid,) = _parse_keys(folder, [checkpoint]) if checkpoint else (None, [1])
        version, uids = self._session.list_uids(folder, min_uid)
        return self._fetch_by_uid(version, uids) if old_version in (None, version) else []

    def resolve_folder(self, name: str) -> str:
        if name in self._folders:
            return name
        prefix, delimiter = self._session.query(_fetch_personal_namespace)
        full_name = prefix + name.replace("/", delimiter).removeprefix(prefix)
        spellings = {full_name.casefold(), name.casefold()}
        return next((f for f in self._folders if f.casefold() in spellings), full_name)

    def list_sent_folders(self) -> list[str]:
        return [
            name
            for name, path, attributes in self._folders.values()
            if "\\sent" in attributes
            or (get_role_from_name(path) is FolderRole.SENT and path.count(".") <= 1)
        ]

    def get_checkpoint(self, folder: str) -> str | None:
        return self._fetch_next_key(folder) if folder in self._folders else None

    def find_possible_rescues(self, activity: JunkActivity) -> set[str]:
        return infer_rescues(activity)

    def wait_for_change(self, timeout: float) -> None:
        last_sorted_keys, keys = self._last_sorted_keys, self.list_keys(self.inbox)
        self._last_sorted_keys = None
        if keys == last_sorted_keys:
            with self._session.use_client() as client:
                if client.has_capability("IDLE"):
                    client.idle()
                    client.idle_check(timeout)
                    client.idle_done()  # this call detects a dropped connection
                else:
                    time.sleep(min(timeout, _POLL_INTERVAL_SECONDS))
        time.sleep(_DEBOUNCE_SECONDS)

    def close(self) -> None:
        self._session.close()

    def _fetch_next_key(self, folder: str) -> str | None:
        """Return a key above all in `folder`, or None for a listed but inaccessible folder."""
        if not (status := self._session.fetch_status(folder, ["UIDVALIDITY", "UIDNEXT"])):
            return None
        if {b"UIDVALIDITY", b"UIDNEXT"} <= status.keys():
            return f"{status[b'UIDVALIDITY']}/{status[b'UIDNEXT']}"
        version, uids = self._session.list_uids(folder)  # NetEase omits UIDNEXT
        return f"{version.uid_validity}/{max(uids, default=0) + 1}"

    def _fetch_by_uid(self, version: FolderVersion, uids: Sequence[int]) -> list[Envelope]:
        return [
            Envelope(f"{version.uid_validity}/{uid}", size, arrival_time, flags)
            for uid, size, arrival_time, flags in self._session.fetch_metadata(version, uids)
        ]

    def _hash_messages(self, folder: str, keys: Sequence[str]) -> dict[str, tuple[int, int]]:
        """Return (size, content hash) by key. Unlike a digest, this covers attachments."""
        envelopes = {envelope.key: envelope for envelope in self.fetch_envelopes(folder, keys)}
        chunks = self.read_messages(folder, list(envelopes.values()))
        documents = (document for chunk in chunks for document in chunk.read())
        return {d.source: (envelopes[d.source].size, hash(d.content)) for d in documents}


def _parse_keys(folder: str, keys: Sequence[str]) -> tuple[FolderVersion, list[int]]:
    version = FolderVersion(folder, int(parse_uid_validity(keys[0])))
    return version, list(map(parse_uid, keys))


def _index_unique_keys(envelopes: list[Envelope]) -> dict[tuple[int, int], str]:
    """Return keys by (size, arrival time), which a move preserves, omitting ambiguous ones."""
    counts = Counter((envelope.size, envelope.arrival_time) for envelope in envelopes)
    keys = {(envelope.size, envelope.arrival_time): envelope.key for envelope in envelopes}
    return {value: key for value, key in keys.items() if counts[value] == 1}


def _delete_messages(client: IMAPClient, uids: list[int]) -> None:
    """Delete only `uids`. A plain EXPUNGE would also remove what the user flagged as deleted."""
    client.delete_messages(uids, silent=True)
    if client.has_capability("UIDPLUS"):
        client.uid_expunge(uids)


def _read_copyuid(client: IMAPClient) -> dict[int, str]:
    """Return source UID -> new key from COPYUID, which IMAPClient does not expose for MOVE."""
    new_keys = {}
    for response in filter(None, client._imap.response("COPYUID")[1]):
        uid_validity, old_uids, new_uids = response.decode().split()
        for old, new in zip(_expand_uid_set(old_uids), _expand_uid_set(new_uids), strict=True):
            new_keys[old] = f"{uid_validity}/{new}"
    return new_keys


def _expand_uid_set(uid_set: str) -> Iterator[int]:
    for uid_range in uid_set.split(","):
        bounds = [int(bound) for bound in uid_range.split(":")]
        yield from range(min(bounds), max(bounds) + 1)


def _fetch_personal_namespace(client: IMAPClient) -> tuple[str, str]:
    """Return the prefix, such as `INBOX.`, and the delimiter of the user's own folders."""
    personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
    return (personal[0][0], personal[0][1] or "/") if personal else ("", "/")
