"""The IMAP commands that need more than one IMAPClient call to work with every provider."""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

from imapclient import IMAPClient
from imapclient.response_parser import parse_fetch_response

from spamfilter.errors import TransientSourceError
from spamfilter.sources.imap.responses import find_limit_error

type FetchResponse = dict[int, dict[bytes, Any]]

MAX_BATCH_MESSAGES = 500  # servers limit a command to about 8 KB
# Messages may be expunged between two commands, and some servers count items that are not mail.
_MIN_LISTED_FRACTION = 0.9


def try_command[Response](command: Callable[[], Response]) -> Response | None:
    """Return the response to `command`, or None if the server rejects only this command."""
    try:
        return command()
    except IMAPClient.Error as error:
        if isinstance(error, IMAPClient.AbortError) or find_limit_error("", str(error)):
            raise
        return None


def fetch_items(client: IMAPClient, uids: Sequence[int], items: list[str]) -> FetchResponse:
    """Fetch `items` of `uids`, also in UIDONLY mode (RFC 9586), which IMAPClient does not know."""
    try:
        response = dict(client.fetch(uids, items))
    finally:  # the partial data of a failed command must not be taken for the next one's
        client._imap.response("FETCH")
        uid_only_data = client._imap.response("UIDFETCH")[1]
    response |= parse_fetch_response(uid_only_data, normalise_times=False)
    return {uid: response[uid] for uid in sorted(uids) if uid in response}


def search_undeleted(client: IMAPClient, message_count: int) -> list[int]:
    """Return the sorted, undeleted UIDs of the selected folder, which has `message_count`.

    A server may truncate a search result without saying so, so its length is verified.
    """
    uids = client.search(["UNDELETED", "UID", "1:*"]) if message_count else []
    if len(uids) >= message_count or len(uids) + len(client.search("DELETED")) >= message_count:
        return sorted(uids)
    all_uids = _search_in_pages(client)
    if len(all_uids) < _MIN_LISTED_FRACTION * message_count:
        raise TransientSourceError(
            f"{client.host} lists only {len(all_uids):,} of a folder's {message_count:,} messages."
        )
    deleted = {
        uid
        for page in batched(all_uids, MAX_BATCH_MESSAGES, strict=False)
        for uid in client.search(["DELETED", "UID", f"{page[0]}:{page[-1]}"])
    }
    return [uid for uid in all_uids if uid not in deleted]


def _search_in_pages(client: IMAPClient) -> list[int]:
    """Return all UIDs, searching again below and above those found until there are no more."""
    uids = set(client.search(["UID", "1:*"]))
    while (
        uids and min(uids) > 1 and (page := {*client.search(["UID", f"1:{min(uids) - 1}"])} - uids)
    ):
        uids |= page
    while uids and (page := {*client.search(["UID", f"{max(uids) + 1}:*"])} - uids):
        uids |= page
    return sorted(uids)
