"""The daemon's log, which has a line for each verdict and label, and never a message's text."""

import os
import re
import threading
from contextlib import suppress
from queue import SimpleQueue
from urllib.parse import quote

from spamfilter.text import make_printable

_MAX_QUEUED_LINES = 10_000
_MAX_VALUE_CHARACTERS = 200
_MAX_HEADER_BYTES = 2**15
_CLOSE_TIMEOUT_SECONDS = 2
_MESSAGE_ID_OR_BODY = re.compile(rb"\n(?:\r?\n|(?i:message-id):\s{0,9}(<[^<>\s]{1,200}>))")


class BackgroundLog:
    """Writes lines to standard error from a thread, so that a blocked reader delays no mail."""

    def __init__(self) -> None:
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._dropped_count = 0
        self._thread = threading.Thread(target=self._write_lines, daemon=True)
        self._thread.start()

    def write_line(self, text: str) -> None:
        if self._lines.qsize() >= _MAX_QUEUED_LINES:
            self._dropped_count += 1
            return
        if self._dropped_count:
            self._lines.put(f"{self._dropped_count} lines were dropped: the log was blocked.")
            self._dropped_count = 0
        self._lines.put(text)

    def close(self) -> None:
        self._lines.put("")
        self._thread.join(_CLOSE_TIMEOUT_SECONDS)

    def _write_lines(self) -> None:
        while text := self._lines.get():
            with suppress(OSError):  # unlike sys.stderr, this holds no lock that exit needs
                os.write(2, f"spamfilter: {make_printable(text)}\n".encode(errors="replace"))


def format_event(message: bytes, user: str | None, **fields: str) -> str:
    """Return `fields`, `user` and the identity of `message` as percent-encoded name=value pairs."""
    match = _MESSAGE_ID_OR_BODY.search(b"\n" + message[:_MAX_HEADER_BYTES])
    message_id = match[1].decode("latin-1") if match and match[1] else "-"
    fields |= {"user": user or "-", "bytes": str(len(message)), "message_id": message_id}
    return " ".join(
        f"{name}={quote(value[:_MAX_VALUE_CHARACTERS], safe='<>@+$')}"
        for name, value in fields.items()
    )
