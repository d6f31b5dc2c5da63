"""Reads a whole IMAP account: which folders teach what, and their messages, newest first."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import batched
from operator import attrgetter
from typing import NamedTuple

from imapclient import IMAPClient

from spamfilter.progress import Observer, Warn
from spamfilter.sources.document import MAX_MESSAGE_BYTES, Document, DocumentChunk, make_chunk
from spamfilter.sources.imap.commands import MAX_BATCH_MESSAGES, try_command
from spamfilter.sources.imap.folders import Folder, list_folders
from spamfilter.sources.imap.session import FolderVersion, Session
from spamfilter.sources.imap.url import parse_imap_url
from spamfilter.sources.mail.account_layout import is_in_folder
from spamfilter.sources.mail.folder_roles import (
    FolderRole,
    get_role_from_name,
    is_ham_folder,
    may_be_junk,
)
from spamfilter.sources.mail.read_state import has_read_flag

# Gmail suspends IMAP after 2,500 MB in a day. The rest is left for the user's mail clients.
GMAIL_DAILY_BYTES = 2_000 * 10**6
_ATTRIBUTE_ROLES = {
    "\\junk": FolderRole.JUNK,
    "\\trash": FolderRole.TRASH,
    "\\drafts": FolderRole.DRAFTS,
    "\\sent": FolderRole.SENT,
}
_LEARNED_ROLES = (None, FolderRole.INBOX, FolderRole.JUNK, FolderRole.SENT)
# Exchange lists its other stores as folders.
_EXCHANGE_FOLDERS = {"calendar", "contacts", "conversation history", "journal", "notes", "tasks"}
_EXCHANGE_FOLDERS |= {"rss feeds", "rss subscriptions", "sync issues"}
_PRIORITY_MESSAGES_PER_ROLE = 100


class AccountFolder(NamedTuple):
    name: str
    source: str  # its URL
    role: FolderRole | None
    exclusion: str | None  # why its mail is not learned
    is_all_mail: bool


class AccountMessage(NamedTuple):
    folder: AccountFolder
    uid_validity: int
    uid: int
    position: int
    size: int
    arrival_time: int
    is_read: bool

    @property
    def download_size(self) -> int:
        return min(self.size, MAX_MESSAGE_BYTES)


def plan_folders(session: Session, url: str, junk_names: Collection[str]) -> list[AccountFolder]:
    """Return the folders of the account at `url`. `junk_names` are Junk, whatever they seem."""
    folders = list_folders(session)
    foreign_prefixes = session.query(_fetch_foreign_prefixes)
    sources = {name: f"{url.rstrip('/')}/{name.replace('%', '%25')}" for name in folders}
    named_junk = {name for name in folders if _match_names(sources[name], url, junk_names)}
    roles = {name: _get_role(folder) for name, folder in folders.items()}
    roles |= dict.fromkeys(named_junk, FolderRole.JUNK)
    is_exchange = {"calendar", "contacts"} <= set(map(str.lower, folders))

    def find_exclusion(folder: Folder) -> str | None:
        name, role, path = folder.name, roles[folder.name], folder.path
        if name in named_junk or folder.attributes & {"\\junk", "\\all"}:
            return None
        if role not in _LEARNED_ROLES:
            return str(role)
        if name.startswith(foreign_prefixes):
            return "shared"
        if folder.attributes & {"\\flagged", "\\important"}:
            return "copies"
        if is_exchange and path.partition(".")[0].lower() in _EXCHANGE_FOLDERS:
            return "not mail"
        is_ordinary = role is not None or _is_all_mail(folder) or is_ham_folder(path)
        return None if is_ordinary and not may_be_junk(name, role) else "perhaps junk"

    exclusions = {name: find_exclusion(folder) for name, folder in folders.items()}
    if not any(roles[name] is FolderRole.JUNK and not exclusions[name] for name in folders):
        # Junk may be any folder whose purpose is unknown.
        unknown = (name for name, f in folders.items() if not (roles[name] or _is_archive(f)))
        exclusions |= {name: exclusions[name] or "perhaps junk" for name in unknown}
    return [
        AccountFolder(name, sources[name], roles[name], exclusions[name], _is_all_mail(folder))
        for name, folder in sorted(folders.items(), key=lambda item: (item[0] != "INBOX", item[0]))
    ]


def has_junk_folder(folders: Iterable[AccountFolder]) -> bool:
    return any(folder.role is FolderRole.JUNK and not folder.exclusion for folder in folders)


def find_junk_names(folders: list[AccountFolder], url: str, names: Collection[str]) -> set[str]:
    """Return those of `names` that match one of `folders`."""
    return {name for folder in folders for name in _match_names(folder.source, url, names)}


def count_messages(session: Session, folder: AccountFolder) -> int | None:
    """Return the size of `folder`, or None if it is listed but inaccessible."""
    return session.fetch_status(folder.name, ["MESSAGES"]).get(b"MESSAGES")


def list_messages(
    session: Session, folders: list[AccountFolder], observer: Observer
) -> tuple[list[AccountMessage], Counter[AccountFolder]]:
    """Return the messages to learn from, newest first, and the number of others in each folder.

    Where folders are views of All Mail, a message is taken from only one of them.
    """
    has_views = any(folder.is_all_mail for folder in folders)
    messages, excluded_counts = [], Counter[AccountFolder]()
    seen = Counter[tuple[int, int]]()  # by size and arrival time, which copies share
    sizes = {
        folder: count_messages(session, folder) for folder in sorted(folders, key=_rank_folder)
    }
    # Proton's All Mail includes Trash and Drafts, so their copies must be recognized too.
    skipped = {f for f in folders if f.exclusion and not (has_views and f.role)}
    for folder in (f for f in folders if sizes[f] is None and not (f.role or f in skipped)):
        observer.warn(f"The server cannot open the folder {folder.name}.")
        skipped.add(folder)
    excluded_counts.update({folder: sizes[folder] or 0 for folder in skipped})
    observer.begin("Listing", lambda: sum(sizes[f] or 0 for f in folders if f not in skipped))
    for folder in (folder for folder in sizes if folder not in skipped):
        copy_counts = Counter[tuple[int, int]]()
        for message in _list_folder(session, folder):
            observer.advance(1)
            copy_counts[signature := (message.size, message.arrival_time)] += 1
            if folder.exclusion or (has_views and copy_counts[signature] <= seen[signature]):
                excluded_counts[folder] += 1
            else:
                messages.append(message)
        seen |= copy_counts
    return _sort_by_priority(messages), +excluded_counts


def fetch_messages(session: Session, messages: Iterable[AccountMessage]) -> Iterator[DocumentChunk]:
    """Yield `messages` approximately in order: each batch is grouped by folder."""
    for batch in batched(messages, MAX_BATCH_MESSAGES, strict=False):
        by_folder = defaultdict[FolderVersion, dict[int, AccountMessage]](dict)
        for message in batch:
            by_folder[FolderVersion(message.folder.name, message.uid_validity)][message.uid] = (
                message
            )
        for version, by_uid in by_folder.items():
            sizes = ((uid, message.size) for uid, message in by_uid.items())
            for uid, content in session.fetch_contents(version, sizes):
                message = by_uid[uid]
                origin = (message.folder.source, message.position, message.folder.role)
                chunk = make_chunk(Document(content, *origin, is_read=message.is_read))
                yield chunk._replace(size=message.download_size)


def get_daily_limit(session: Session) -> int | None:
    """Return how many bytes may be downloaded in a day, if the provider has a known limit."""
    is_gmail = session.query(lambda client: client.has_capability("X-GM-EXT-1"))
    return GMAIL_DAILY_BYTES if is_gmail else None


def read_account(url: str, warn: Warn, junk_names: Collection[str]) -> Iterator[DocumentChunk]:
    """Yield every message of the account at `url` that training would consider."""
    with closing(Session(parse_imap_url(url), warn)) as session:
        messages, _ = list_messages(session, plan_folders(session, url, junk_names), Observer())
        yield from fetch_messages(session, messages)


def _match_names(source: str, url: str, names: Collection[str]) -> list[str]:
    return [name for name in names if is_in_folder(Document(b"", source), url, name)]


def _get_role(folder: Folder) -> FolderRole | None:
    roles = (role for name, role in _ATTRIBUTE_ROLES.items() if name in folder.attributes)
    return next(roles, None) or get_role_from_name(folder.path)


def _is_all_mail(folder: Folder) -> bool:
    return "\\all" in folder.attributes or folder.path.rpartition(".")[2].lower() == "all mail"


def _is_archive(folder: Folder) -> bool:
    return "\\archive" in folder.attributes or folder.path.lower().startswith("archiv")


def _fetch_foreign_prefixes(client: IMAPClient) -> tuple[str, ...]:
    """Return the prefixes of other users' folders and of public folders."""
    namespaces = try_command(client.namespace) if client.has_capability("NAMESPACE") else None
    foreign = (*(namespaces.other or ()), *(namespaces.shared or ())) if namespaces else ()
    return tuple(prefix for prefix, _ in foreign if prefix)


def _rank_folder(folder: AccountFolder) -> tuple[int, bool]:
    """Of a message's copies, the one whose folder says most about it comes first."""
    roles = [FolderRole.JUNK, FolderRole.SENT, *FolderRole, None]
    return roles.index(folder.role), folder.is_all_mail


def _list_folder(session: Session, folder: AccountFolder) -> Iterator[AccountMessage]:
    version, uids = session.list_uids(folder.name)
    positions = {uid: position for position, uid in enumerate(uids, 1)}
    for uid, size, arrival_time, flags in session.fetch_metadata(version, uids):
        if "\\draft" not in flags:
            details = (positions[uid], size, arrival_time, has_read_flag(flags))
            yield AccountMessage(folder, version.uid_validity, uid, *details)


def _sort_by_priority(messages: list[AccountMessage]) -> list[AccountMessage]:
    """Sort newest first, but start with some of each role, so that any prefix has both classes."""
    role_counts = Counter[FolderRole | None]()
    first, rest = list[AccountMessage](), list[AccountMessage]()
    for message in sorted(messages, key=attrgetter("arrival_time", "uid"), reverse=True):
        role = message.folder.role
        role_counts[role] += 1
        (first if role and role_counts[role] <= _PRIORITY_MESSAGES_PER_ROLE else rest).append(
            message
        )
    return first + rest
