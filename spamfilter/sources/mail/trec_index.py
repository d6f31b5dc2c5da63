"""Reads a corpus in TREC layout: an `index` file with a `spam PATH` or `ham PATH` per line."""

import io
import os

from spamfilter.errors import SourceError
from spamfilter.labels import HAM, SPAM
from spamfilter.sources.document import Chunks, Document, ReadOptions
from spamfilter.sources.format_detection import InputFile
from spamfilter.sources.mail.message_file import make_message_chunk

_MAX_LINE_CHARACTERS = 2**13  # longer than any path


def read_index(file: InputFile, options: ReadOptions) -> Chunks:
    """Yield a chunk for each message that the index `file` lists, relative to its directory."""
    directory = os.path.dirname(file.source)
    with io.TextIOWrapper(file.stream, encoding="utf-8-sig", errors="surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE_CHARACTERS), ""), 1):
            if not (fields := line.split(maxsplit=1)):
                continue
            has_path = len(fields) == 2 and len(line) < _MAX_LINE_CHARACTERS and "\0" not in line
            if not has_path or (label := fields[0].lower()) not in (SPAM, HAM):
                raise SourceError(f"{file.source}, line {number}: write `spam PATH` or `ham PATH`.")
            path = os.path.join(directory, fields[1].strip().replace("\\", "/"))
            size = os.path.getsize(path) if os.path.isfile(path) else 0
            yield make_message_chunk(Document(b"", path, label=label), size)
