"""An `Account` in a Maildir. A move is a single rename, so it is atomic."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from spamfilter.delivery.sorting.account import Account, Envelope, JunkActivity
from spamfilter.errors import SourceError
from spamfilter.sources.document import Document, DocumentChunk
from spamfilter.sources.mail import folder_roles, maildir
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name, normalize_name
from spamfilter.sources.mail.maildir_tree import find_inbox, list_maildirs
from spamfilter.sources.mail.message_file import make_message_chunk

_ROOT_FOLDER = "INBOX"  # in Maildir++, the folder that contains all the others
_POLL_INTERVAL_SECONDS = 0.25
# File timestamps come from a coarse clock, which lags the precise one by up to a tick.
_CLOCK_TICK_NANOSECONDS = 10_000_000
_SAME_RENAME_NANOSECONDS = 1_000_000  # between the timestamps that one rename sets
_MAX_DELIVERY_NANOSECONDS = 2_000_000_000  # from writing a file to renaming it into `new`


class MaildirAccount(Account):
    """Its folders are Maildir++ subfolders, or siblings of the inbox as in mbsync's layout."""

    def __init__(self, path: str, junk_folder: str | None) -> None:
        inbox = _resolve_inbox(path)
        parent, name = os.path.split(inbox)
        is_subfolder = name.startswith(".") and maildir.is_maildir(parent)
        has_siblings = get_role_from_name(name) is FolderRole.INBOX and not any(
            child.startswith(".") for child in list_maildirs(inbox)
        )
        is_root = not (is_subfolder or has_siblings)
        self.root, self.inbox = (inbox, _ROOT_FOLDER) if is_root else (parent, name)
        self._is_nested = is_subfolder or is_root
        self.name = self.location = inbox.encode(errors="backslashreplace").decode()
        self._junk_folder = junk_folder
        self._path_cache: dict[str, dict[str, str]] = {}  # folder -> key -> path
        self._last_sorted_mtimes: list[int] | None = None

    def find_junk_folder(self) -> str:
        folders = list_maildirs(self.root)
        if not (name := self._junk_folder):
            default = ".Junk" if self._is_nested else "Junk"
            junk = folder_roles.select_junk_folder(folders) or default
        elif name in folders or f".{name}" in folders:
            junk = name if name in folders else f".{name}"
        elif maildir.is_maildir(name):
            junk = os.path.relpath(os.path.realpath(name), self.root)
        else:
            raise SourceError(f"--junk-folder: there is no Maildir folder {name} in {self.root}.")
        junk_path, inbox_path = (os.path.realpath(self._get_path(f)) for f in (junk, self.inbox))
        return self.inbox if junk_path == inbox_path else junk

    def resolve_folder(self, name: str) -> str:
        if not self._is_nested and maildir.is_maildir(self._get_path(name.lstrip("/"))):
            return name.strip("/")
        dotted = name.strip("./").replace("/", ".")
        if self._is_nested and dotted.upper() == _ROOT_FOLDER:
            return _ROOT_FOLDER
        for folder in list_maildirs(self.root):
            if normalize_name(folder.lstrip(".")) == normalize_name(dotted):
                return folder
        if not self._is_nested:
            return dotted
        if name == f".{dotted}" and name.isascii():  # already the name of a directory
            return name
        from imapclient import imap_utf7  # mail servers store names as IMAP transmits them

        return f".{imap_utf7.encode(dotted).decode()}"

    def list_sent_folders(self) -> list[str]:
        return [f for f in list_maildirs(self.root) if get_role_from_name(f) is FolderRole.SENT]

    def list_keys(self, folder: str) -> list[str]:
        if folder == self.inbox:
            _resolve_inbox(self._get_path(folder))  # an unmounted disk must raise, not look empty
            self._last_sorted_mtimes = self._last_sorted_mtimes or self._read_mtimes(folder)
        paths = self._scan_folder(folder)
        return sorted(key for key in paths if "T" not in maildir.parse_flag_letters(paths[key]))

    def fetch_envelopes(self, folder: str, keys: Sequence[str]) -> list[Envelope]:
        keywords = maildir.read_keywords(self._get_path(folder))
        return [
            Envelope(key, stat.st_size, int(stat.st_mtime), maildir.parse_flags(path, keywords))
            for key, path, stat in self._locate_files(folder, keys)
        ]

    def read_messages(self, folder: str, envelopes: Sequence[Envelope]) -> Iterator[DocumentChunk]:
        for key, path, stat in self._locate_files(folder, [envelope.key for envelope in envelopes]):
            chunk = make_message_chunk(Document(b"", path), stat.st_size)
            yield DocumentChunk(chunk.size, partial(_read_with_key, key, chunk))

    def move_messages(self, source: str, keys: Sequence[str], target: str) -> Mapping[str, str]:
        self._create_folder(target)
        keywords = [maildir.read_keywords(self._get_path(folder)) for folder in (source, target)]
        new_keys = {}
        for key in keys:
            directory, name = os.path.split(path := self._path_cache[source][key])
            new_name = maildir.make_moved_name(name, *keywords)
            # A file whose flags changed since they were checked has a new name, and is skipped.
            with suppress(FileNotFoundError):
                os.rename(path, self._get_path(target, os.path.basename(directory), new_name))
                new_keys[key] = maildir.parse_unique_name(new_name)
        _sync_directories(*self._list_directories(target), *self._list_directories(source))
        return new_keys

    def remove_originals(self, source: str, copy_keys: Mapping[str, str], target: str) -> None:
        """Do nothing, since a rename leaves no original."""

    def get_checkpoints(self) -> dict[str, str]:
        folders = list_maildirs(self.root) + [_ROOT_FOLDER] * self._is_nested
        now = str(time.time_ns() - _CLOCK_TICK_NANOSECONDS)
        return {f: now for f in folders if f != self.inbox and folder_roles.is_ham_folder(f)}

    def get_checkpoint(self, folder: str) -> str:
        return str(max(self._read_mtimes(folder), default=0))

    def find_possible_rescues(self, activity: JunkActivity) -> set[str]:
        """A rename out of Junk sets the directory's mtime and the file's ctime, not its mtime."""
        junk_mtimes = self._read_mtimes(activity.junk_folder)
        last_change = max(junk_mtimes, default=0) + _SAME_RENAME_NANOSECONDS
        files = list(self._locate_files(self.inbox, sorted(activity.new_keys)))
        # A client has handled a file in `cur`, and its renames overwrite the ctime.
        keys = {
            key
            for key, path, stat in files
            if os.path.basename(os.path.dirname(path)) == maildir.CUR
            and stat.st_mtime_ns <= last_change
        }
        is_unexplained = not (activity.has_known_change or keys)
        for key, _, stat in files:
            ctime = stat.st_ctime_ns
            is_simultaneous = any(abs(ctime - m) <= _SAME_RENAME_NANOSECONDS for m in junk_mtimes)
            is_renamed = ctime - stat.st_mtime_ns > _MAX_DELIVERY_NANOSECONDS
            # A delivery can show any one of these signs.
            if ctime <= last_change and is_unexplained + is_simultaneous + is_renamed >= 2:
                keys.add(key)
        return keys

    def list_added_since(self, folder: str, checkpoint: str | None) -> list[Envelope]:
        since = int(checkpoint or 0)
        if all(mtime < since for mtime in self._read_mtimes(folder)):
            return []
        # A rename preserves a file's mtime but updates its ctime.
        files = self._locate_files(folder, self.list_keys(folder))
        return self.fetch_envelopes(folder, [key for key, _, s in files if s.st_ctime_ns >= since])

    def wait_for_change(self, timeout: float) -> None:
        end = time.monotonic() + timeout
        while self._read_mtimes(self.inbox) == self._last_sorted_mtimes and time.monotonic() < end:
            time.sleep(_POLL_INTERVAL_SECONDS)
        self._last_sorted_mtimes = None
        time.sleep(_POLL_INTERVAL_SECONDS)  # a mail client may move by copying and then deleting

    def close(self) -> None:
        """Do nothing, since no resource is held open."""

    def _get_path(self, folder: str, *components: str) -> str:
        is_root = self._is_nested and folder == _ROOT_FOLDER
        return os.path.join(self.root, "" if is_root else folder, *components)

    def _list_directories(self, folder: str) -> list[str]:
        paths = (self._get_path(folder, name) for name in maildir.MESSAGE_SUBDIRECTORIES)
        return list(filter(os.path.isdir, paths))

    def _read_mtimes(self, folder: str) -> list[int]:
        return [os.stat(directory).st_mtime_ns for directory in self._list_directories(folder)]

    def _scan_folder(self, folder: str) -> dict[str, str]:
        paths = self._path_cache[folder] = {}
        for directory in self._list_directories(folder):
            with os.scandir(directory) as entries:
                for entry in entries:
                    if not entry.name.startswith(".") and entry.is_file(follow_symlinks=False):
                        paths[maildir.parse_unique_name(entry.name)] = entry.path
        return paths

    def _locate_files(
        self, folder: str, keys: Sequence[str]
    ) -> Iterator[tuple[str, str, os.stat_result]]:
        """Yield (key, path, stat). Clients rename files, so the first cache miss rescans."""
        paths, is_rescanned = self._path_cache.get(folder, {}), False
        for key in keys:
            if not is_rescanned and not os.path.exists(paths.get(key, "")):
                paths, is_rescanned = self._scan_folder(folder), True
            with suppress(KeyError, FileNotFoundError):
                yield key, paths[key], os.stat(paths[key])

    def _create_folder(self, folder: str) -> None:
        """Create `folder` with the inbox's mode and owner, so that the mail server can use it."""
        inbox_stat = os.stat(self._get_path(self.inbox))
        is_new = not os.path.isdir(self._get_path(folder))
        for name in ("", maildir.TMP, *maildir.MESSAGE_SUBDIRECTORIES):
            if not os.path.isdir(path := self._get_path(folder, name)):
                os.mkdir(path, inbox_stat.st_mode & 0o777)
                _copy_owner(inbox_stat, path)
        if is_new and self._is_nested:
            marker = self._get_path(folder, "maildirfolder")
            Path(marker).touch(inbox_stat.st_mode & 0o666)
            _copy_owner(inbox_stat, marker)
        if is_new:
            _sync_directories(self._get_path(folder), self.root)


def _resolve_inbox(path: str) -> str:
    if inbox := find_inbox(path):
        return inbox
    if not os.path.exists(path):
        raise SourceError(f"{path} does not exist; check the path.")
    raise SourceError(f"{path} is not a Maildir; sort requires a Maildir or an imaps:// URL.")


def _read_with_key(key: str, chunk: DocumentChunk) -> list[Document]:
    return [document._replace(source=key) for document in chunk.read()]


def _copy_owner(source_stat: os.stat_result, path: str) -> None:
    if os.geteuid() == 0:
        os.chown(path, source_stat.st_uid, source_stat.st_gid, follow_symlinks=False)


def _sync_directories(*directories: str) -> None:
    """Make renames durable, as they must be before the journal records them as complete."""
    for directory in directories:
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
