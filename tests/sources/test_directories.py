import gzip
import os
from compression import zstd

import pytest

from spamfilter.errors import SourceError
from spamfilter.sources.dispatch import read_path


@pytest.fixture(params=[gzip, zstd])
def maildir(request, write_tree, mail):
    return write_tree(
        {
            "cur/1700000001.M1.host:2,S": mail.make_message("read"),
            "new/1700000002_0.7.host": mail.make_mbox("fresh", "forwarded"),
            "cur/1700000003.M3.host:2,S": request.param.compress(mail.make_message("packed")),
            "cur/1700000004.M4.host:2,STa": mail.make_message("trashed"),
            "tmp/1700000005.M5.host": mail.make_message("arriving"),
            "dovecot-uidlist": "3 V1 N5\n",
            "subscriptions": "Junk\n",
            ".Junk/cur/1700000006.M6.host:2,": mail.make_message("junk"),
            ".INBOX.Entw&APw-rfe/cur/1700000007.M7.host:2,": mail.make_message("draft"),
        }
    )


TOP_LEVEL_ROLES = [("read", None), ("fresh", None), ("packed", None), ("trashed", "Trash")]


def test_a_maildir_yields_each_delivered_file_once_with_its_role(read, maildir):
    assert read.list_roles(maildir) == [*TOP_LEVEL_ROLES, ("draft", "Drafts"), ("junk", "Junk")]
    assert not read.warnings


def test_a_shell_pattern_over_a_maildir_reads_only_its_messages(read, maildir):
    assert sorted(read.list_roles(*maildir.glob("[!.]*"))) == sorted(TOP_LEVEL_ROLES)


def test_a_message_renamed_after_the_listing_is_still_read(maildir, mail):
    chunks = list(read_path(str(maildir), pytest.fail))
    (maildir / "cur/1700000001.M1.host:2,S").rename(maildir / "cur/1700000001.M1.host:2,RS")
    (maildir / "new/1700000002_0.7.host").unlink()
    (renamed,), (missing,) = chunks[0].read(), chunks[1].read()
    assert renamed.content == mail.make_message("read")
    assert "does not exist" in missing.problem


def test_mh_messages_are_read_in_numeric_order(read, write_tree, mail):
    directory = write_tree(
        {name: mail.make_message(name) for name in ("10", "9", "100", ".mh_sequences")}
    )
    assert [subject for subject, _ in read.list_roles(directory)] == ["9", "10", "100"]


def test_deleted_mh_messages_and_backups_are_skipped(read, write_tree, mail):
    files = {name: mail.make_message(name) for name in ("1", ",13", "#14", "13~")}
    directory = write_tree({**files, ",15": mail.make_mbox("delivered by procmail")})
    assert read.list_roles(directory) == read.list_roles(*directory.iterdir()) == [("1", None)]
    assert not read.warnings


def test_a_thunderbird_profile_yields_only_its_mail(read, write_tree, mail):
    profile = write_tree(
        {
            "prefs.js": "// settings",
            "pkcs11.txt": "library=",
            "Mail/Local Folders/Inbox": mail.make_mbox("a"),
            "Mail/Local Folders/Inbox.msf": "// <!-- <mdb:mork",
            "Mail/Local Folders/Inbox.sbd/2019": mail.make_mbox("b", "c"),
            "Mail/Local Folders/Subscriptions": mail.make_mbox("d"),
            "Mail/Local Folders/Trash": "",
            "ImapMail/imap.example.com/[Gmail].sbd/Spam-1": mail.make_mbox("e"),
        }
    )
    inbox = [(subject, "Inbox") for subject in "abc"]
    assert read.list_roles(profile) == [("e", "Junk"), *inbox, ("d", None)]
    (warning,) = read.warnings
    assert "Spam-1.msf cannot be used (it is missing)" in warning


def test_apple_mail_is_read_without_its_container_or_attachments(read, write_tree, mail):
    a, b, c = map(mail.make_message, "abc")
    directory = write_tree(
        {
            "Export.mbox/mbox": mail.make_mbox(a),
            "Export.mbox/table_of_contents": b"\0\1",
            "INBOX.mbox/Data/Attachments/2/2/notes.txt": "attached",
            "INBOX.mbox/Data/Messages/1.emlx": mail.make_emlx(b, flags=1 << 24),
            "INBOX.mbox/Data/Messages/2.partial.emlx": mail.make_emlx(c, excess_length=30),
        }
    )
    assert [(d.content, d.role) for d in read(directory)] == [(a, None), (b, "Junk"), (c, "Inbox")]


def test_the_file_name_of_a_document_implies_no_role(read, write_tree, mail):
    directory = write_tree({"draft.txt": "Dear all", "1.spam.msg": mail.make_message("a")})
    assert [document.role for document in read(directory)] == [None, None]


def test_unsupported_files_are_counted_in_one_warning(read, write_tree, mail):
    directory = write_tree(
        {"a.eml": mail.make_message("a"), "b.pdf": "%PDF-1.4", "c.csv": "text\nhi\n"}
    )
    os.mkfifo(directory / "pipe")
    (directory / "loop").symlink_to(directory)
    assert read.list_roles(directory) == [("a", None)]
    (warning,) = read.warnings
    assert "Skipped 2 files" in warning


@pytest.mark.parametrize(
    ("name", "cause"), [("a.pdf", "contains no mail"), ("INBOX/dbox-Mails/u.1", "doveadm")]
)
def test_a_directory_without_readable_mail_is_rejected(read, write_tree, name, cause):
    with pytest.raises(SourceError, match=cause):
        read(write_tree({name: "%PDF-1.4"}))


def test_ham_on_an_account_excludes_junk_trash_sent_and_drafts(cli, write_tree, mail):
    names = ("Inbox", "Work", "Junk", "Trash", "Sent", "Drafts")
    account = write_tree({name: mail.make_mbox(name) for name in names})
    (report,) = cli.read_records("train", "--ham", account)
    assert report["documents"] == {"ham": 2}
    assert report["left_out"] == dict.fromkeys(names[2:], 1)
    assert cli.read_records("train", "--ham", account / "Sent")[0]["documents"] == {"ham": 3}


def test_class_directories_label_messages_mailboxes_and_texts(read, write_tree, mail):
    files = {
        "art/1": "From the start it was blue.\n",
        "art/deep/note": "Oil on canvas",
        "art/empty.txt": "",
        "work/a.eml": mail.make_message("a"),
        "work/box": mail.make_mbox("b"),
        "work/memo.txt": "Grüße".encode("utf-16"),
    }
    directory = write_tree({**files, ".git/HEAD": "ref"})
    expected = [
        ("art", "From the start it was blue.\n"),
        ("art", "Oil on canvas"),
        ("art", ""),
        ("work", mail.make_message("a")),
        ("work", mail.make_message("b")),
        ("work", "Grüße"),
    ]
    assert read.list_labeled(directory) == expected
    assert [document.content for document in read(directory)] == [text for _, text in expected]


def test_a_file_outside_every_class_is_reported(read, write_tree):
    assert read.list_labeled(write_tree({"about.txt": "Notes", "art/a.txt": "Oil"})) == [
        ("art", "Oil")
    ]
    assert "about.txt" in read.warnings[0]


@pytest.mark.parametrize("names", [["cur/1.a.b:2,"], ["Inbox", "Inbox.sbd/Work"], ["a.eml"]])
def test_a_mail_account_is_rejected_as_a_labeled_corpus(read, write_tree, mail, names):
    with pytest.raises(SourceError, match="--spam or --ham"):
        read(write_tree(dict.fromkeys(names, mail.make_mbox("a"))), requires_labels=True)


@pytest.mark.parametrize(("name", "role"), [("&BCEEPwQwBDw-", "Junk"), ("R&D-notes", None)])
def test_imap_utf7_names_are_decoded_if_valid(read, write_tree, mail, name, role):
    assert read.list_roles(write_tree({name: mail.make_mbox("a")})) == [("a", role)]


def test_maildir_flags_may_be_followed_by_other_fields(read, write_tree, mail):
    directory = write_tree({"cur/1700000001.M1.host:2,ST,U=5": mail.make_message("a")})
    assert read.list_roles(directory) == [("a", "Trash")]
