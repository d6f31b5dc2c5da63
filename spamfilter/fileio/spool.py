"""Holds large contents on disk instead of in memory."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import BinaryIO


def open_spool() -> BinaryIO:
    """Return a private file without a name, or a buffer if there is no temporary directory."""
    try:
        return TemporaryFile()
    except OSError:
        return io.BytesIO()


@contextmanager
def spool_contents(contents: Iterable[bytes]) -> Iterator[Iterator[bytes]]:
    """Consume all of `contents` now, and yield an iterator that reads them back one at a time."""
    with open_spool() as spool:
        sizes = list(map(spool.write, contents))
        spool.seek(0)
        yield map(spool.read, sizes)
