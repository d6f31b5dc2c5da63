import io

import pytest

from spamfilter.sources.document import Document
from spamfilter.sources.mail import mbox


def make_patch(subject, hash_length=40, headers=""):
    return (
        f"From {'3f' * (hash_length // 2)} Mon Sep 17 00:00:00 2001\n{headers}"
        f"From: Bob <bob@example.com>\nSubject: {subject}\n\n---\n a.c | 1 +\n\n"
    )


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("hash_length", [40, 64])
def test_patches_in_a_body_stay_in_their_message(read, write, mail, hash_length, newline):
    message = mail.make_message("b", body="Try:\n\n" + make_patch("patch", hash_length) * 2)
    documents = read(write("a.mbox", mail.make_mbox("a", message, "c").replace(b"\n", newline)))
    assert len(documents) == 3
    assert documents[1].content == message.replace(b"\n", newline)


def test_a_patch_at_any_block_boundary_stays_in_its_message(mail, monkeypatch):
    data = mail.make_mbox("a", mail.make_message("b", body=make_patch("patch")), "c")
    for block_size in range(5, len(data)):
        monkeypatch.setattr(mbox, "_BLOCK_BYTES", block_size)
        chunks = mbox.read_mbox(io.BytesIO(data), Document(b""))
        assert sum(len(list(chunk.read())) for chunk in chunks) == 3


def test_the_output_of_git_format_patch_is_split(read, write, mail):
    data = (make_patch("a") + make_patch("b")).encode() + mail.make_mbox("c")
    assert [subject for subject, _ in read.list_roles(write("series.patch", data))] == list("abc")


def test_a_delivered_patch_is_a_message_of_its_own(read, write, mail):
    data = mail.make_mbox("a") + make_patch("b", headers="Received: by a\n").encode()
    assert [subject for subject, _ in read.list_roles(write("a.mbox", data))] == list("ab")


def test_a_pasted_patch_with_trailing_spaces_stays_in_its_message(read, write, mail):
    message = mail.make_message("a", body=make_patch("patch").replace("\n", "  \n"))
    assert [d.content for d in read(write("a.mbox", mail.make_mbox(message)))] == [message]
