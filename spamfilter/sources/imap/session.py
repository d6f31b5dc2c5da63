"""An IMAP session that retries read-only commands on a new connection, and waits if throttled."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

from imapclient import IMAPClient

from spamfilter.errors import SourceError, TransientSourceError
from spamfilter.progress import Warn
from spamfilter.sources.document import MAX_MESSAGE_BYTES
from spamfilter.sources.imap.commands import (
    MAX_BATCH_MESSAGES,
    FetchResponse,
    fetch_items,
    search_undeleted,
    try_command,
)
from spamfilter.sources.imap.connection import connect_client, disconnect_client, translate_errors
from spamfilter.sources.imap.credentials import Credential
from spamfilter.sources.imap.responses import ThrottlingError
from spamfilter.sources.imap.url import ImapUrl

_MAX_BATCH_BYTES = 8 * 2**20
_RETRY_DELAYS_SECONDS = (0, 1, 4)
_MAX_THROTTLED_ATTEMPTS = 12  # an hour at Microsoft's usual backoff
_PROBE_COUNT = 3


class UidValidityError(TransientSourceError):
    """A folder's UIDVALIDITY changed, which invalidates the UIDs listed earlier."""


class FolderVersion(NamedTuple):
    name: str
    uid_validity: int  # a UID is meaningful only together with this value


class Session:
    """Connects to `url` on first use, and calls `warn` for each unreadable message.

    `credential` overrides the one that is configured for `url`.
    """

    def __init__(self, url: ImapUrl, warn: Warn, credential: Credential | None = None) -> None:
        self._url, self._warn, self._credential = url, warn, credential
        self._backoff_seconds = 0.0  # to wait before the next command
        self._probe_uids: dict[FolderVersion, list[int]] = {}
        self._client: IMAPClient | None = None
        self._selected: tuple[FolderVersion, bool] | None = None  # and whether it is writable
        self._has_connected = False

    def close(self) -> None:
        """Disconnect without CLOSE, which would expunge every message flagged as deleted."""
        if self._client is not None:
            disconnect_client(self._client)
        self._client = self._selected = None

    @contextmanager
    def use_client(self) -> Iterator[IMAPClient]:
        """Yield the connected client, for commands that are not safe to retry."""
        if delay := self._backoff_seconds:
            self._warn(f"{self._url.host} is limiting the request rate; waiting {delay:.0f} s.")
            time.sleep(delay)
            self._backoff_seconds = 0
        try:
            if self._client is None:
                self._client = connect_client(self._url, self._credential)
                self._has_connected = True
            with translate_errors(self._url.host):
                yield self._client
        except BaseException as error:
            self.close()  # part of a response may still be unread
            self._backoff_seconds = error.delay if isinstance(error, ThrottlingError) else 0
            raise

    def query[Response](self, command: Callable[[IMAPClient], Response]) -> Response:
        """Return the response to the read-only `command`, retrying after a transient error."""
        delays, throttled_count = list(_RETRY_DELAYS_SECONDS), 0
        while True:
            try:
                with self.use_client() as client:
                    return command(client)
            except ThrottlingError:
                if (throttled_count := throttled_count + 1) == _MAX_THROTTLED_ATTEMPTS:
                    raise
            except TransientSourceError as error:
                if isinstance(error, UidValidityError) or not (delays and self._has_connected):
                    raise
                time.sleep(delays.pop(0))

    def ensure_selected(self, client: IMAPClient, folder: FolderVersion, writable: bool) -> None:
        """Select `folder` unless it is selected, and verify that its UIDVALIDITY is unchanged."""
        is_selected = self._selected in ((folder, writable), (folder, True))
        if not is_selected and self._select_folder(client, folder.name, writable)[0] != folder:
            raise UidValidityError(f"The UIDVALIDITY of {folder.name} changed; try again.")

    def list_uids(self, name: str, min_uid: int = 1) -> tuple[FolderVersion, list[int]]:
        """Return the version of folder `name`, and its undeleted UIDs from `min_uid` up."""

        def search_folder(client: IMAPClient) -> tuple[FolderVersion, list[int]]:
            folder, message_count = self._select_folder(client, name, writable=False)
            uids = search_undeleted(client, message_count)
            self._probe_uids[folder] = uids[:: max(1, len(uids) // (_PROBE_COUNT + 1))]
            return folder, [uid for uid in uids if uid >= min_uid]

        return self.query(search_folder)

    def fetch_status(self, name: str, items: list[str]) -> dict[bytes, int]:
        """Return the STATUS `items` of folder `name`, or nothing if it is inaccessible."""
        return self.query(lambda c: try_command(lambda: c.folder_status(name, items))) or {}

    def fetch_metadata(
        self, folder: FolderVersion, uids: Sequence[int]
    ) -> Iterator[tuple[int, int, int, frozenset[str]]]:
        """Yield (UID, size, arrival time, lower-case flags) for each of `uids` in `folder`."""
        for batch in batched(uids, MAX_BATCH_MESSAGES, strict=False):
            names = ["FLAGS", "INTERNALDATE", "RFC822.SIZE"]
            for uid, items in self._fetch_items(folder, batch, names).items():
                yield uid, items[b"RFC822.SIZE"], _parse_arrival_time(items), _parse_flags(items)

    def fetch_contents(
        self, folder: FolderVersion, sizes: Iterable[tuple[int, int]]
    ) -> Iterator[tuple[int, bytes]]:
        """Yield (UID, content) for each (UID, size) of `sizes` in `folder`, leaving it unread."""
        for batch in _iter_uid_batches(sizes):
            response = self._fetch_items(folder, batch, [f"BODY.PEEK[]<0.{MAX_MESSAGE_BYTES}>"])
            for uid, items in response.items():
                # Undo IMAP's CRLF conversion, so that the score is the same as from a file.
                yield uid, _get_content(items).replace(b"\r\n", b"\n")

    def _select_folder(
        self, client: IMAPClient, name: str, writable: bool
    ) -> tuple[FolderVersion, int]:
        """Select folder `name`, and return its version and message count."""
        self._selected = None
        status = client.select_folder(name, readonly=not writable)
        if b"UIDVALIDITY" not in status:
            raise SourceError(f"{self._url.host} reports no UIDVALIDITY for {name}.")
        self._selected = (FolderVersion(name, status[b"UIDVALIDITY"]), writable)
        return self._selected[0], status[b"EXISTS"]

    def _fetch_items(
        self, folder: FolderVersion, uids: Sequence[int], items: list[str]
    ) -> FetchResponse:
        """Fetch `items`. One corrupt message fails its whole batch, which is then bisected."""
        response, missing = self.query(partial(self._try_fetch, folder, uids, items))
        if missing and len(uids) == 1:
            response, missing = self.query(partial(self._retry_fetch, folder, uids[0], items))
            if missing:
                self._warn(
                    f"The server cannot return the message with UID {uids[0]} in {folder.name}."
                )
            return response
        for part in filter(None, (missing[: len(missing) // 2], missing[len(missing) // 2 :])):
            response |= self._fetch_items(folder, part, items)
        return dict(sorted(response.items())) if missing else response

    def _try_fetch(
        self, folder: FolderVersion, uids: Sequence[int], items: list[str], client: IMAPClient
    ) -> tuple[FetchResponse, list[int]]:
        """Return the complete responses, and the other `uids` unless all of them are expunged."""
        self.ensure_selected(client, folder, writable=False)
        if (response := try_command(lambda: fetch_items(client, uids, items))) is None:
            return {}, list(uids)
        response = {uid: values for uid, values in response.items() if _is_complete(values, items)}
        missing = [uid for uid in uids if uid not in response]
        may_exist = missing and client.search(["UID", ",".join(map(str, missing))])
        return response, missing if may_exist else []

    def _retry_fetch(
        self, folder: FolderVersion, uid: int, items: list[str], client: IMAPClient
    ) -> tuple[FetchResponse, list[int]]:
        """Fetch `uid` again. If other messages are refused too, the server is at fault."""
        probes = [other for other in self._probe_uids.get(folder, ()) if other != uid]
        if len(probes) >= _PROBE_COUNT and all(
            self._try_fetch(folder, [probe], items, client)[1] for probe in probes
        ):
            raise TransientSourceError(
                f"{self._url.host} refuses to return the mail in {folder.name}; try again later."
            )
        return self._try_fetch(folder, [uid], items, client)


def _is_complete(values: dict[bytes, Any], items: list[str]) -> bool:
    """A server may answer with NIL, or only with an unsolicited change of flags."""
    if "RFC822.SIZE" in items:
        return isinstance(values.get(b"RFC822.SIZE"), int)
    return isinstance(_get_content(values), bytes)


def _get_content(values: dict[bytes, Any]) -> Any:
    return values.get(b"BODY[]<0>", values.get(b"BODY[]"))


def _iter_uid_batches(sizes: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    batch, batch_bytes = [], 0
    for uid, size in sizes:
        batch.append(uid)
        batch_bytes += size
        if batch_bytes >= _MAX_BATCH_BYTES or len(batch) == MAX_BATCH_MESSAGES:
            yield batch
            batch, batch_bytes = [], 0
    if batch:
        yield batch


def _parse_arrival_time(items: dict[bytes, Any]) -> int:
    """Return INTERNALDATE, or 0 if it is invalid, so that the message counts as old."""
    with suppress(AttributeError, KeyError, OverflowError, ValueError):
        return int(items[b"INTERNALDATE"].timestamp())
    return 0


def _parse_flags(items: dict[bytes, Any]) -> frozenset[str]:
    # IMAPClient parses an all-digit keyword as an integer.
    names = (flag for flag in items.get(b"FLAGS", ()) if isinstance(flag, bytes))
    return frozenset(name.decode(errors="replace").lower() for name in names)
