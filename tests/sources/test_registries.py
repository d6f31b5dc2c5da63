"""A new source needs only a reader and one entry in a registry."""

import pytest

from spamfilter.sources import dispatch, file_reader
from spamfilter.sources.dispatch import LocationReader
from spamfilter.sources.document import Document, make_chunk
from spamfilter.sources.file_reader import Category, FileReader

POSTS = {"spam": ["Win cheap pills", "Cheap loans now"], "ham": ["Lunch at noon"]}


def read_newsgroup(url, options):
    for position, text in enumerate(POSTS[url.removeprefix("news:")], 1):
        yield make_chunk(Document(text, url, position))


def read_pst(file, options):
    for position, text in enumerate(file.stream.read().decode().split("\0")[1:], 1):
        yield make_chunk(file.origin._replace(content=text, position=position))


def test_a_registered_location_can_be_trained_from(cli, monkeypatch):
    reader = LocationReader(lambda url: url.startswith("news:"), read_newsgroup)
    monkeypatch.setattr(dispatch, "LOCATION_READERS", [reader, *dispatch.LOCATION_READERS])
    (report,) = cli.read_records("train", "--spam", "news:spam", "--ham", "news:ham")
    assert report["documents"] == {"spam": 2, "ham": 1}


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_registered_file_format_can_be_trained_from(cli, monkeypatch, write_tree, is_nested):
    reader = FileReader(Category.MAILBOX, lambda file: file.head.startswith(b"!BDN"), read_pst)
    monkeypatch.setattr(file_reader, "FILE_READERS", [reader, *file_reader.FILE_READERS])
    root = write_tree({f"{label}/a.pst": "\0".join(["!BDN", *POSTS[label]]) for label in POSTS})
    paths = [root] if is_nested else ["--spam", root / "spam/a.pst", "--ham", root / "ham/a.pst"]
    (report,) = cli.read_records("train", *paths)
    assert report["documents"] == {"spam": 2, "ham": 1}
