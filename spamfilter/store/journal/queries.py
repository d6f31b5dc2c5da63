"""Operations on the sort journal from outside `sort`: for training, review and `accounts`."""

from typing import NamedTuple

from spamfilter.labels import SPAM
from spamfilter.store.journal.account import get_journal_path, query_journal
from spamfilter.store.journal.records import MessageState
from spamfilter.store.side_file import open_side_file


class Layout(NamedTuple):
    """How `sort` last reached an account."""

    location: str  # unlike the account's name, this has the URL's real scheme
    folders: dict[str, str]  # by label


def read_junked_digests(database: str) -> set[bytes]:
    """Return the digests that `sort` junked with `database` and the user has not confirmed."""
    query = (
        f"select digest from moves where label = '{SPAM}'"
        " except select digest from tracks where standing = ?"
    )
    return {digest for (digest,) in query_journal(database, query, MessageState.JUNKED_BY_USER)}


def read_filed_digests(database: str) -> set[bytes]:
    """Return the digests that `sort` filed with `database` and the user has not moved since."""
    query = "select digest from tracks where standing = ?"
    return {digest for (digest,) in query_journal(database, query, MessageState.FILED_BY_SORT)}


def read_layouts(database: str) -> dict[str, Layout]:
    """Return the layout of each account that `sort` has served with `database`, by name."""
    layouts: dict[str, Layout] = {}
    query = "select name, location, label, folder from layouts join accounts on id = account"
    for account, location, label, folder in query_journal(database, query):
        layouts.setdefault(account, Layout(location, {})).folders[label] = folder
    return layouts


def delete_layout(database: str, account: str) -> None:
    """Delete the folders of `account`, so that `review` no longer opens it."""
    if account in read_layouts(database):
        with open_side_file(get_journal_path(database)) as connection:
            account_id = "select id from accounts where name = ?"
            connection.execute(f"delete from layouts where account = ({account_id})", [account])
