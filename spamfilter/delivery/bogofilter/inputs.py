"""Splits bogofilter's inputs into messages."""

import os
from collections.abc import Iterator
from io import BytesIO

from spamfilter.progress import Warn
from spamfilter.sources.document import Chunks, Document


def read_named_messages(path: str, is_mbox: bool, warn: Warn) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each message in the file or the mail directory at `path`."""
    if os.path.isdir(path):
        from spamfilter.sources.dispatch import read_path

        yield from _iter_messages(read_path(path, warn))
        return
    with open(path, "rb") as file:
        content = file.read()
    yield from ((path, message) for message in split_messages(content, is_mbox))


def split_messages(content: bytes, is_mbox: bool) -> Iterator[bytes]:
    """Yield `content`, or with `is_mbox` its messages if it starts with a separator line."""
    if is_mbox and content.startswith(b"From "):
        from spamfilter.sources.mail.mbox import read_mbox

        chunks = read_mbox(BytesIO(content), Document(b""))
        yield from (message for _, message in _iter_messages(chunks))
    else:
        yield content


def split_verbatim(content: bytes) -> Iterator[bytes]:
    """Yield the entries of the mbox `content`, which together have every byte of it."""
    from spamfilter.sources.mail.mbox import find_separator

    start = 0
    while end := find_separator(content, start):
        yield content[start:end]
        start = end
    yield content[start:]


def _iter_messages(chunks: Chunks) -> Iterator[tuple[str, bytes]]:
    documents = (document for chunk in chunks for document in chunk.read())
    return ((d.source, d.content) for d in documents if isinstance(d.content, bytes))
