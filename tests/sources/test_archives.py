import gzip
import io
import tarfile
import zipfile

import pytest

from spamfilter.errors import SourceError


def make_zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def make_tgz(files):
    return gzip.compress(make_tar(files))


@pytest.mark.parametrize("pack", [make_zip, make_tar, make_tgz])
def test_a_takeout_archive_is_read_without_extraction(read, write, mail, pack):
    messages = [mail.make_message(name, f"X-Gmail-Labels: {name}\n") for name in ("Inbox", "Spam")]
    files = {
        "Takeout/archive_browser.html": b"<p>",
        "Takeout/Mail/All.mbox": mail.make_mbox(*messages),
    }
    assert read.list_roles(write("takeout", pack(files))) == [("Inbox", "Inbox"), ("Spam", "Junk")]
    assert not read.warnings


@pytest.mark.parametrize("pack", [make_zip, make_tgz])
def test_an_archive_skips_the_same_files_as_a_directory(read, write, mail, pack):
    files = {
        "Maildir/.Junk/cur/1.M1.host:2,S": gzip.compress(mail.make_message("a")),
        "Maildir/tmp/2.M2.host": mail.make_message("arriving"),
        "Data/Attachments/7/2.1/notes.txt": b"attached",
        "mh/inbox/,13": mail.make_message("deleted"),
        "__MACOSX/a.eml": b"\0",
    }
    assert read.list_roles(write("backup", pack(files))) == [("a", "Junk")]


@pytest.mark.parametrize(
    ("pack", "end"),
    [(make_zip, -30), (make_tgz, -4), (make_tgz, 100), (make_tar, 540), (make_tar, 1100)],
)
def test_a_truncated_archive_is_an_error(read, write, mail, pack, end):
    with pytest.raises(SourceError, match="fresh copy"):
        read(write("truncated", pack({"a": mail.make_mbox("a"), "b": mail.make_mbox("b")})[:end]))


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_without_the_utf8_flag_are_decoded(read, write, mail, encoding):
    name = "Courrier indésirable".encode(encoding)
    placeholder = "x" * len(name)
    archive = make_zip({placeholder: mail.make_mbox("a")}).replace(placeholder.encode(), name)
    assert read.list_roles(write("backup", archive)) == [("a", "Junk")]


def test_a_zip_on_standard_input_asks_for_its_path(trained_cli, mail):
    result = trained_cli("classify", "-", input=make_zip({"a": mail.make_mbox("a")}), status=1)
    assert "give the .zip file's path" in result.stderr
