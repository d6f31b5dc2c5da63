import bz2
import gzip
import io
import lzma
import re
from compression import zstd
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.errors import SourceError
from spamfilter.sources.document import MAX_MESSAGE_BYTES, Document
from spamfilter.sources.mail import mbox

SEPARATOR = "From bob@example.com Tue Jan  2 00:00:00 2024"
LINES = ["", "text", "From here on", ">From there", "From ", "From -", "Note: x", SEPARATOR]
bodies = st.lists(st.lists(st.sampled_from(LINES), max_size=6), min_size=1, max_size=6).map(
    lambda messages: ["".join(f"{line}\n" for line in ["Hello", *lines]) for lines in messages]
)
block_sizes = st.integers(5, 400)


def split_mbox(data, block_size):
    with patch.object(mbox, "_BLOCK_BYTES", block_size):
        chunks = list(mbox.read_mbox(io.BytesIO(data), Document(b"")))
    documents = [document for chunk in chunks for document in chunk.read()]
    assert [document.position for document in documents] == list(range(1, len(documents) + 1))
    return [document.content for document in documents]


@given(bodies, block_sizes, st.sampled_from([b"\n", b"\r\n"]))
def test_mboxrd_round_trips_at_any_block_size(mail, bodies, block_size, line_end):
    messages = [mail.make_message(number, body=body) for number, body in enumerate(bodies)]
    data = mail.make_mbox(*(re.sub(rb"(?m)^(>*From )", rb">\1", message) for message in messages))
    assert split_mbox(data.replace(b"\n", line_end), block_size) == [
        message.replace(b"\n", line_end) for message in messages
    ]


@given(bodies, block_sizes)
def test_content_length_keeps_unquoted_separators_in_their_message(mail, bodies, block_size):
    bodies = [body.replace(">", "") for body in bodies]
    messages = [mail.make_message("s", f"Content-Length: {len(body)}\n", body) for body in bodies]
    assert split_mbox(mail.make_mbox(*messages), block_size) == messages


@pytest.mark.parametrize("length", [0, 3, 40, 10**6, 10**11])
def test_an_incorrect_content_length_is_ignored(mail, length):
    messages = [mail.make_message("a", f"Content-Length: {length}\n"), mail.make_message("b")]
    assert split_mbox(mail.make_mbox(*messages), 64) == messages


def test_unquoted_prose_does_not_start_a_message(mail):
    message = mail.make_message("a", body="Films:\n\nFrom Russia with love\nYear: 1963\n\nEnd\n")
    assert split_mbox(mail.make_mbox(message), 2**20) == [message]


@pytest.mark.parametrize(
    "separator",
    [b"From \r\n", b"From -\n", b"From 17@xxx Mon Jan 01 00:00:00 +0000 2024\r\n", b"From ann\n"],
)
def test_a_separator_needs_no_sender_or_date(read, write, mail, separator):
    path = write("box", b"\xef\xbb\xbf\n" + mail.make_mbox("a", "b", separator=separator))
    assert read.list_roles(path) == [("a", None), ("b", None)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_oversized_message_is_truncated_and_its_neighbors_are_intact(read, write, mail, pack):
    oversized = mail.make_message("oversized", body=("x" * 99 + "\n") * 230_000)
    first, truncated, last = read(write("box", pack(mail.make_mbox("a", oversized, "b"))))
    assert (first.content, last.content) == (mail.make_message("a"), mail.make_message("b"))
    assert oversized.startswith(truncated.content)
    assert MAX_MESSAGE_BYTES - 100 < len(truncated.content) <= MAX_MESSAGE_BYTES


COMPRESSORS = [gzip.compress, lzma.compress, zstd.compress, lambda data: bz2.compress(data, 1)]


@pytest.mark.parametrize("pack", COMPRESSORS)
def test_a_corrupt_later_stream_is_not_treated_as_end_of_file(read, write, mail, pack):
    first, second = pack(mail.make_mbox("a")), pack(mail.make_mbox("b"))
    assert read.list_roles(write("valid", first + second)) == [("a", None), ("b", None)]
    with pytest.raises(SourceError, match="cannot be read"):
        read.list_roles(write("corrupt", first + second[:4] + b"\xff" * 8 + second[12:]))


@pytest.mark.parametrize("pack", COMPRESSORS)
def test_compression_is_detected_without_a_suffix(read, write, mail, pack):
    assert read.list_roles(write("box", pack(mail.make_mbox("a", "b")))) == [
        ("a", None),
        ("b", None),
    ]


def test_deleted_messages_and_imap_metadata_are_skipped(read, write, mail):
    content = mail.make_mbox(
        mail.make_message("bookkeeping", "X-IMAP: 1 2\n"),
        mail.make_message("kept", "X-Mozilla-Status: 0001\nX-Mozilla-Status: 0008\n"),
        mail.make_message("expunged", "X-Mozilla-Status: 0009\n"),
        mail.make_message("deleted", "X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n"),
        mail.make_message("quoting", body="X-Mozilla-Status: 0008\n"),
    )
    assert [subject for subject, _ in read.list_roles(write("box", content))] == ["kept", "quoting"]


@pytest.mark.parametrize(
    ("labels", "role"),
    [
        ("Inbox,Opened", "Inbox"),
        ("Unread,\n Spam", "Junk"),
        ("Inbox,Sent", "Sent"),
        ("=?UTF-8?Q?Ge=C3=B6ffnet,Entw=C3=BCrfe?=", "Drafts"),
        ('Archived,"eggs,spam,bacon"', None),
    ],
)
def test_takeout_labels_determine_the_role(read, write, mail, labels, role):
    content = mail.make_mbox(mail.make_message("a", f"X-Gmail-Labels: {labels}\n"))
    path = write("All mail Including Spam and Trash.mbox", content.replace(b"\n", b"\r\n"))
    assert read.list_roles(path) == [("a", role)]


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda data: data.replace(b"\n", b"\r"), "Mac line endings"),
        (lambda data: data.decode().encode("utf-16"), "UTF-16"),
        (lambda data: b"the end of a lost message\n\n" + data, "corrupt mbox"),
        (lambda data: gzip.compress(data)[:-20], "cannot be read"),
        (lambda data: zstd.compress(data)[:-20], "cannot be read"),
    ],
)
def test_an_mbox_that_cannot_be_split_is_rejected(read, write, mail, corrupt, cause):
    with pytest.raises(SourceError, match=cause):
        read(write("box", corrupt(mail.make_mbox("a", "b"))))
