import bz2
import gzip
import lzma
import random
import shutil
from compression import zstd

import pytest

CIPHERTEXT = random.Random(0).randbytes(400)
COMPRESSORS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}


@pytest.mark.parametrize("is_archived", [False, True])
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"CRYPTED\x03\x07\x02" + CIPHERTEXT, "encrypted by Dovecot's mail-crypt"),
        (b"-----BEGIN PGP MESSAGE-----\n\nhQEMA\n", "is encrypted"),
        (b"age-encryption.org/v1\n-> X25519 a\n", "is encrypted"),
        (b"Salted__" + CIPHERTEXT, "if it is encrypted"),
        (gzip.compress(CIPHERTEXT, mtime=0), "if it is encrypted"),
    ],
    ids=["dovecot", "pgp", "age", "openssl", "unknown"],
)
def test_an_encrypted_message_is_skipped(cli, write_tree, mail, content, reason, is_archived):
    path = write_tree({"cur/1.M1.a:2,S": content, "cur/2.M2.a:2,S": mail.make_message("a")})
    if is_archived:
        path = shutil.make_archive(path, "tar", path)
    assert reason in cli("train", "--spam", path).stderr
    assert cli.read_records("train", "--spam", path)[0]["documents"] == {"spam": 1}


@pytest.mark.parametrize(
    "content",
    [
        b"Subject: a\n\n" + CIPHERTEXT,
        b"Subject: a\n\n-----BEGIN PGP MESSAGE-----\n",
        b"\0\0\0\0\0\nSubject: a\n\nb",
        "会議\n".encode("iso2022-jp") * 50,
    ],
    ids=["binary body", "armored body", "binary prefix", "no headers"],
)
def test_an_unusual_message_is_not_mistaken_for_ciphertext(read, write, content):
    assert [document.content for document in read(write("a.eml", content))] == [content]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_eml_file_is_one_message_whatever_it_contains(read, write, mail, suffix):
    content = mail.make_mbox("a", "b")
    path = write(f"a.eml.{suffix}", COMPRESSORS[suffix].compress(content))
    assert [document.content for document in read(path, path.parent)] == [content] * 2


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_eml_files_belong_to_their_folder(cli, write_tree, mail, suffix):
    compress = COMPRESSORS[suffix].compress
    files = {f"{n}/a.eml.{suffix}": compress(mail.make_message(n)) for n in ("Inbox", "Junk")}
    assert cli.read_records("train", write_tree(files))[0]["documents"] == {"ham": 1, "spam": 1}
