import gzip
import lzma
import tracemalloc
import zlib
from compression import zstd

import pytest
from faults import hostile
from faults.trials import MAX_MEGABYTES, measure_classify, write_mbox

from spamfilter.errors import SourceError
from spamfilter.features.extraction import extract_fields
from spamfilter.features.mail.mime import MAX_PARTS
from spamfilter.features.mail.parts import MAX_HEAD_BYTES
from spamfilter.sources.dispatch import read_path
from spamfilter.sources.document import MAX_CHUNK_DOCUMENTS, MAX_MESSAGE_BYTES

# These are expensive only at full size.
AT_FULL_SIZE = [
    "folded folder state",
    "part with parameters",
    "part with encoded words",
    "tiny parts, dashed boundary",
    "quoted separators",
    "forwarded invalid UTF-8",
]


def read_chunks(path):
    return read_path(str(path), print)


def test_hostile_messages_and_adjacent_messages_are_classified(trained, tmp_path):
    messages = [
        message(MAX_MESSAGE_BYTES - 2**12 if name in AT_FULL_SIZE else 600_000)
        for name, message in hostile.MESSAGES.items()
    ]
    path = write_mbox(tmp_path / "in.mbox", (m for h in messages for m in (h, hostile.ORDINARY)))
    run = measure_classify(trained.database, path)
    path.unlink()
    assert (run.status, run.ordinary_count) == (0, len(messages)), run.errors
    assert run.megabytes < MAX_MEGABYTES


def test_a_compressed_oversized_message_is_truncated_and_the_next_message_is_read(tmp_path):
    path = hostile.MAILBOXES["gzip bomb"](tmp_path, 2**21)
    _, oversized, last = (document for chunk in read_chunks(path) for document in chunk.read())
    assert len(oversized.content) <= MAX_MESSAGE_BYTES
    assert last.content == hostile.ORDINARY


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("zip bomb in bzip2", "unpack it first"),
        ("tar with an oversized name", "a header is too long"),
        ("table of one line", "line 2 passes the limit"),
        ("row of commas", "line 3 passes the limit"),
        ("JSON of one line", "line 1 passes the limit"),
        ("index of one line", "line 1: write"),
    ],
)
def test_input_that_cannot_be_read_within_the_limits_is_rejected(tmp_path, name, message):
    with pytest.raises(SourceError, match=message):
        list(read_chunks(hostile.REJECTED[name](tmp_path, 2**20 + 2**16)))


def test_a_text_of_one_oversized_line_is_read_in_bounded_memory(tmp_path):
    path = tmp_path / "in.txt.gz"
    path.write_bytes(gzip.compress(b"word " * 2**18) * 200)
    tracemalloc.start()
    try:
        (chunk,) = read_chunks(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert chunk.size == MAX_MESSAGE_BYTES
    assert peak < 8 * MAX_MESSAGE_BYTES


@pytest.mark.parametrize(
    ("name", "prefix", "unit"), [("in.mbox", b"", b"From -\n\n"), ("in.csv", b"text\n", b"a\n")]
)
def test_tiny_documents_come_in_bounded_batches(trained, tmp_path, name, prefix, unit):
    total = 3 * MAX_CHUNK_DOCUMENTS + 1
    (tmp_path / name).write_bytes(prefix + unit * total)
    batches = list(trained.classify_in_batches(tmp_path / name))
    assert max(map(len, batches)) < 2 * MAX_CHUNK_DOCUMENTS
    assert [result.position for batch in batches for result in batch] == [*range(1, total + 1)]


@pytest.mark.parametrize(
    ("prefix", "unit", "limit", "suffix"),
    [
        (b"", b"a: bcde\n", MAX_HEAD_BYTES // 8, b"Subject: late\n\n"),
        (
            b"Content-Type: multipart/mixed; boundary=b\n\n",
            b"--b\n\nsome text\n",
            MAX_PARTS,
            b"--b\n\nlate",
        ),
    ],
    ids=["headers", "parts"],
)
def test_reading_stops_at_the_stated_limit(prefix, unit, limit, suffix):
    within, beyond = extract_fields(
        [prefix + unit * count + suffix for count in (limit - 5, limit + 5)]
    )
    assert "late" in within.subject + within.body
    assert "late" not in beyond.subject + beyond.body


def test_an_xz_file_that_requires_a_gigabyte_is_rejected(tmp_path):
    compressed = bytearray(lzma.compress(hostile.wrap_in_mbox(b"")))
    (path := tmp_path / "in.mbox.xz").write_bytes(compressed + bytes(4) + compressed)
    assert sum(chunk.max_documents for chunk in read_chunks(path)) == 6
    compressed[16] = 36  # the first block's dictionary, of 2**(12 + 36 / 2) bytes
    compressed[20:24] = zlib.crc32(compressed[12:20]).to_bytes(4, "little")
    path.write_bytes(compressed)
    with pytest.raises(SourceError, match="Memory usage limit"):
        list(read_chunks(path))


def test_a_zstd_file_that_requires_a_gigabyte_is_rejected(tmp_path):
    with zstd.open(path := tmp_path / "in.mbox.zst", "wb") as file:
        file.write(hostile.wrap_in_mbox(b""))
    assert sum(chunk.max_documents for chunk in read_chunks(path)) == 3
    compressed = bytearray(path.read_bytes())
    compressed[5] = 20 << 3  # the frame's window, of 2**(10 + 20) bytes
    path.write_bytes(compressed)
    with pytest.raises(SourceError, match="too much memory"):
        list(read_chunks(path))
