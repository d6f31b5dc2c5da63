import gzip
import os
import subprocess
import sys

import pytest

from spamfilter.errors import SourceError


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.mbox", b"%PDF-1.7", "a PDF"),
        ("a.eml", b"%PDF-1.7", "a PDF"),
        ("a.pst", b"!BDN\0", "corrupt or truncated"),
        ("u.1", b"2 M1e C5f000000\n", "doveadm"),
        ("a.xlsx", b"PK\x03\x04", "save it as CSV"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "not a mailbox"),
        ("a.py", b"import os\n", "not a mailbox"),
        ("Inbox.msf", b"// <!-- <mdb:mork", "mailbox beside it"),
    ],
)
def test_an_unsupported_file_causes_a_one_line_error(cli, write, name, content, expected):
    (line,) = cli("train", "--spam", write(name, content), status=1).stderr.splitlines()
    assert expected in line
    assert name in line


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "subjects"),
    [
        ("Subject: a\n\nHello\n", ["a"]),
        ("From -\nSubject: a\n\nHello\n\nFrom -\nSubject: b\n\nHello\n", ["a", "b"]),
        ("label,text\nham,a\nspam,b\n", ["a", "b"]),
        ("text\na\nb\n", ["a", "b"]),
        ("ham\ta\nspam\tb\n", ["a", "b"]),
        ('{"text": "a"}\n{"text": "b"}\n', ["a", "b"]),
        ("From now on, win money\n", ["From now on, win money"]),
    ],
)
def test_the_format_of_a_stream_is_detected_from_its_content(trained_cli, pack, content, subjects):
    data = pack(content.encode())
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    substituted = trained_cli.read_records("classify", f"/dev/fd/{reader}")
    os.close(reader)
    assert [record["subject"] for record in substituted] == subjects
    assert [r["subject"] for r in trained_cli.read_records("classify", "-", input=data)] == subjects


def test_an_index_labels_its_files_and_keeps_a_row_for_a_missing_one(read, write_tree, mail):
    index = "\ufeffSPAM ../data/a 1\r\n\r\nham ..\\data\\lost\r\n"
    directory = write_tree({"full/index": index, "data/a 1": mail.make_message("a")})
    existing, missing = read(directory / "full", requires_labels=True)
    assert (existing.label, existing.content) == ("spam", mail.make_message("a"))
    assert "lost does not exist" in missing.problem


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_message_saved_by_an_editor_loses_its_byte_order_mark(read, write, mail, encoding):
    (document,) = read(write("a.eml", mail.make_message("a").decode().encode(encoding)))
    assert document.content == mail.make_message("a")


def test_a_word_at_the_tar_signature_offset_is_not_an_archive(read, write, mail):
    message = mail.make_message("a").ljust(256) + b"mustard\n"
    assert [document.content for document in read(write("a", message))] == [message]


@pytest.mark.parametrize(
    "text", ["From Paris with love\n", "spam is a nuisance\n", "Hello, message\nme, soon, please\n"]
)
def test_a_txt_file_is_one_text_however_it_starts(read, write, text):
    assert [document.content for document in read(write("a.txt", text))] == [text]


def test_classifying_one_message_imports_no_other_reader(trained, write, mail):
    program = (
        "import sys, spamfilter; list(spamfilter.SpamFilter(sys.argv[1]).classify(sys.argv[2]));"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, trained.database, write("a", mail.make_message("a"))]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "spamfilter.sources.file_reader" in modules
    readers = ("archives", "directories", "imap", "mail.trec_index", "text.reader")
    assert not modules & {f"spamfilter.sources.{name}" for name in readers}
    assert not modules & {"chardet", "imapclient", "tarfile"}


def test_a_closed_standard_input_is_rejected(read, trained, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    for reader in (read, trained.import_):
        with pytest.raises(SourceError, match="Standard input is closed"):
            reader("-")
