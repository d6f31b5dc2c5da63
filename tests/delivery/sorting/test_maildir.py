"""Layouts and file names of a Maildir."""

import gzip
import os
import shutil

import pytest


def _create_maildirs(*directories):
    for directory in directories:
        for subdirectory in ("new", "cur", "tmp"):
            (directory / subdirectory).mkdir(parents=True)


@pytest.mark.parametrize(
    ("folders", "inbox_argument", "options", "junk"),
    [
        (["."], ".", [], ".Junk"),
        ([".", ".Spam", ".Archive.Junk"], ".", [], ".Spam"),
        ([".", ".INBOX.Spam"], ".", [], ".INBOX.Spam"),
        ([".Work", ".", ".Junk"], ".Work", [], ".Junk"),
        ([".", ".Junk", ".Dross"], ".", ["--junk-folder", "Dross"], ".Dross"),
        (["Inbox", "Spam"], "Inbox", [], "Spam"),
        (["INBOX"], ".", [], "Junk"),
    ],
)
def test_junk_folder_is_detected_in_each_layout(
    cli, tmp_path, spam, folders, inbox_argument, options, junk
):
    root = tmp_path / "mail"
    _create_maildirs(*(root / folder for folder in folders))
    (root / folders[0] / "new" / "1.a.host").write_bytes(spam[0])
    cli("sort", root / inbox_argument, "--all", "--yes", *options)
    assert [file.parent for file in root.glob("**/new/*")] == [root / junk / "new"]


def test_moved_file_keeps_flags_sizes_and_keywords_but_not_uid(run_sort, maildir, spam):
    (maildir.root / "dovecot-keywords").write_text("0 Work\n1 Later\n2 $NotJunk\n")
    (maildir.root / ".Junk" / "dovecot-keywords").write_text("0 Other\n3 Work\n")
    (maildir.root / "cur" / "1.a.host,U=7,S=10,W=11:2,Sab").write_bytes(spam[0])
    (maildir.root / "cur" / "2.a.host:2,c").write_bytes(spam[1])
    run_sort(maildir, "--all", "--yes")
    (moved,) = (maildir.root / ".Junk" / "cur").iterdir()
    assert moved.name.partition(",")[2] == "S=10,W=11:2,Sd"


def test_invalid_files_do_not_stop_sorting(cli, maildir, spam):
    new = maildir.root / "new"
    (new / "1.empty.host").touch()
    (new / "2.broken.host").write_bytes(gzip.compress(spam[0])[:40])
    (new / os.fsdecode(b"3.\xff.host")).write_bytes(compressed := gzip.compress(spam[1]))
    (maildir.root / "tmp" / "4.unfinished.host").write_bytes(spam[2])
    os.mkfifo(new / "5.pipe.host")
    assert "2.broken.host" in cli("sort", maildir.location, "--all", "--yes").stderr
    assert maildir.list_messages("Junk") == [compressed]
    assert "2.broken.host" not in cli("sort", maildir.location).stderr


def test_invalid_inbox_or_junk_folder_is_rejected(cli, maildir, corpora):
    assert "not a Maildir" in cli("sort", corpora / "Inbox.mbox", status=1).stderr
    assert "Junk folder" in cli("sort", maildir.root / ".Junk", status=1).stderr
    assert (
        "no Maildir folder" in cli("sort", maildir.root, "--junk-folder", "Jnuk", status=1).stderr
    )
    shutil.rmtree(maildir.root)
    assert "does not exist" in cli("sort", maildir.root, status=1).stderr


@pytest.mark.parametrize("is_learned_first", [True, False])
def test_rescue_persists_after_the_maildir_is_renamed(
    cli, run_sort, maildir, spam, is_learned_first
):
    maildir.deliver_messages(spam[0])
    assert run_sort(maildir, "--all", "--yes") == ["junk"]
    maildir.move_message(spam[0], "Junk", "INBOX")
    if is_learned_first:
        assert run_sort(maildir) == ["learn ham"]
        cli("undo")
    maildir.root = maildir.location = maildir.root.rename(maildir.root.with_name("Renamed"))
    maildir.deliver_messages(spam[1])
    assert run_sort(maildir, "--all", "--yes") == ["junk"]
    assert maildir.list_messages("INBOX") == [spam[0]]


def test_insufficient_training_is_reported(cli, maildir, spam, ham, tmp_path):
    cli.database = tmp_path / "small.db"
    cli("train", "--spam", "-", input=spam[0])
    cli("train", "--ham", "-", input=ham[0])
    maildir.deliver_messages(spam[1])
    stderr = cli("sort", maildir.location, "--all", "--dry-run").stderr
    assert "learn at least 9 more ham." in stderr
