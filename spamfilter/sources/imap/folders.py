"""Lists a server's folders, and reads one as a stream of documents."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from spamfilter.errors import SourceError
from spamfilter.progress import Warn
from spamfilter.sources.document import Document, DocumentChunk, make_chunk
from spamfilter.sources.imap.session import Session
from spamfilter.sources.imap.url import INBOX, parse_imap_url
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name, get_role_from_path
from spamfilter.sources.mail.read_state import has_read_flag
from spamfilter.text import find_nearest_name


class Folder(NamedTuple):
    name: str
    path: str  # the name with "." as the hierarchy delimiter, as `get_role_from_name` expects
    attributes: frozenset[str]  # in lower case, such as `\junk`


def list_folders(session: Session) -> dict[str, Folder]:
    """Return the selectable folders of `session`, by name."""
    folders = {}
    for flags, delimiter, name in session.query(lambda client: client.list_folders()):
        name = INBOX if name.upper() == INBOX else name
        attributes = frozenset(flag.decode(errors="replace").lower() for flag in flags)
        if attributes.isdisjoint({"\\noselect", "\\nonexistent"}):
            path = name.replace(delimiter.decode(), ".") if delimiter else name
            folders[name] = Folder(name, path, attributes)
    return folders


def get_folder(folders: dict[str, Folder], name: str) -> Folder:
    """Return `folders[name]`, or raise a `SourceError` that suggests the nearest name."""
    if name not in folders:
        nearest = find_nearest_name(name, folders) or INBOX
        raise SourceError(f"The server has no folder {name}; the nearest is {nearest}.")
    return folders[name]


def read_imap(url: str, warn: Warn) -> Iterator[DocumentChunk]:
    """Yield the messages at `url` in UID order, changing no flags. `warn` gets unreadable ones."""
    address = parse_imap_url(url)
    with closing(Session(address, warn)) as session:
        name, path, attributes = get_folder(list_folders(session), address.folder)
        is_junk = "\\junk" in attributes or get_role_from_name(path) is FolderRole.JUNK
        role = FolderRole.JUNK if is_junk else get_role_from_path(url)
        version, uids = session.list_uids(name)
        positions = {uid: position for position, uid in enumerate(uids, 1)}
        metadata = list(session.fetch_metadata(version, uids))
        read_uids = {uid for uid, _, _, flags in metadata if has_read_flag(flags)}
        sizes = ((uid, size) for uid, size, *_ in metadata)
        for uid, content in session.fetch_contents(version, sizes):
            yield make_chunk(Document(content, url, positions[uid], role, is_read=uid in read_uids))
