"""The digests of the messages that got a header with a spam verdict, in `DATABASE.verdicts`.

Any sender can write such a header, and this log tells the genuine ones from forgeries. It is a text
file that is only appended to, so that a delivery never waits for a lock.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from spamfilter.features.extraction import compute_digests

_MAX_FILE_BYTES = 2**23  # about 250,000 digests; the previous file is kept too
_ROTATED_SUFFIX = ".old"
_DIGEST = re.compile(rb"([0-9a-f]{32})\n")  # a full disk may leave part of a line before it


def log_spam_verdict(database: str, message: bytes) -> None:
    """Record that the model in `database` gave `message` the verdict spam."""
    append_verdict_digests(database, compute_digests([message]))


def append_verdict_digests(database: str, digests: Iterable[bytes]) -> None:
    """Append `digests` to the log. A failure is ignored, since it must not stop a delivery."""
    path, lines = _get_path(database), "".join(f"{digest.hex()}\n" for digest in digests)
    if not (lines and os.path.exists(database)):
        return
    with suppress(OSError):
        if os.path.exists(path) and os.path.getsize(path) > _MAX_FILE_BYTES:
            os.replace(path, path + _ROTATED_SUFFIX)
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as file:
            file.write(lines.encode())


def read_verdict_digests(database: str) -> set[bytes]:
    """Return the digests in the log. A missing or unreadable file has none."""
    digests: set[bytes] = set()
    for suffix in ("", _ROTATED_SUFFIX):
        with suppress(OSError), open(_get_path(database) + suffix, "rb") as file:
            digests.update(bytes.fromhex(line.decode()) for line in _DIGEST.findall(file.read()))
    return digests


def _get_path(database: str) -> str:
    return f"{os.path.realpath(database)}.verdicts"
