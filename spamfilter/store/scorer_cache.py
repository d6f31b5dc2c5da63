"""Caches the serialized scorer in a file beside the database, from which it loads faster.

The file is the serialized scorer followed by a hash of it, which every load verifies. The scorer's
own SHA-256 checksum would take ten times as long to verify.
"""

import mmap
import os
from contextlib import suppress

import stringzilla

from spamfilter.fileio.paths import get_side_path

_HASH_BYTES = 8


def read_scorer_cache(
    database_path: str, checksum: bytes, *, memory_map: bool
) -> bytes | mmap.mmap | None:
    """Return the cached scorer, or None if it is missing, corrupt or lacks `checksum`.

    `memory_map` avoids a copy, but is only for short-lived use: overwriting the file in place
    changes a mapping after its verification, and truncating the file raises SIGBUS.
    """
    with suppress(OSError, ValueError), open(_get_cache_path(database_path), "rb", 0) as file:
        content = (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if memory_map else file.read()
        )
        if content[: len(checksum)] == checksum:
            expected_hash = _compute_hash(memoryview(content)[:-_HASH_BYTES])
            return content if content[-_HASH_BYTES:] == expected_hash else None
    return None


def write_scorer_cache(database_path: str, content: bytes) -> None:
    """Replace the cache file atomically. It only saves time, so a failure is ignored."""
    from spamfilter.fileio.atomic_write import open_atomic

    with suppress(OSError), open_atomic(_get_cache_path(database_path)) as file:
        file.writelines([content, _compute_hash(memoryview(content))])


def remove_caches(database_path: str, *, include_scorer: bool) -> None:
    """Delete the speller's cache of the user's words, and optionally the scorer's cache."""
    import glob

    paths = [get_side_path(database_path, "words")]
    paths += [_get_cache_path(database_path)] * include_scorer
    # A killed process may have left a temporary file.
    paths += [temporary for path in paths for temporary in glob.glob(f"{glob.escape(path)}.*.tmp")]
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)


def _get_cache_path(database_path: str) -> str:
    return get_side_path(database_path, "scorer")


def _compute_hash(content: memoryview) -> bytes:
    return int(stringzilla.hash(content)).to_bytes(_HASH_BYTES)
