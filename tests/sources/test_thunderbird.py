"""`thunderbird_profile` was written by Thunderbird 153, connected to Dovecot.

Of ten messages in INBOX, some were moved to Junk and purged, one was moved to Junk and back, and
others were archived, or deleted by another client. The expected lists are Thunderbird's own.
"""

import re
import shutil
from email import message_from_bytes
from pathlib import Path

import pytest

PROFILE = Path(__file__).with_name("thunderbird_profile")
INBOX = [("read", True), ("unread", False), ("opened", True), ("rescued", False)]
INDEX_HEADER = (
    '// <!-- <mdb:mork:z v="1.4"/> -->\n< <(a=c)> // (f=iso-8859-1)\n'
    "(80=ns:msg:db:row:scope:msgs:all)(81=flags)(82=message-id)(83=storeToken)(84=msgOffset)"
    "(85=ns:msg:db:table:kind:msgs)>\n"
)


def list_read_flags(documents):
    return [(re.search(rb"Subject: (\S*)", d.content)[1].decode(), d.is_read) for d in documents]


@pytest.fixture
def account(tmp_path):
    return shutil.copytree(PROFILE / "uncompacted", tmp_path / "profile/ImapMail/example.org")


@pytest.mark.parametrize("state", ["uncompacted", "compacted"])
def test_only_indexed_messages_are_read_with_their_read_flags(read, state):
    assert list_read_flags(read(PROFILE / state / "INBOX")) == INBOX


def test_skipped_messages_are_counted_and_keep_their_positions(read, account):
    assert [document.position for document in read(account / "INBOX")] == [1, 2, 5, 11]
    assert read.warnings == [
        f"Skipped 7 messages in {account}/INBOX that Thunderbird no longer lists there."
    ]


@pytest.mark.parametrize("archive_format", [None, "zip", "tar", "gztar"])
def test_purged_spam_is_not_learned(cli, read, account, tmp_path, archive_format):
    path = tmp_path / "profile"
    if archive_format:
        path = shutil.make_archive(path, archive_format, path)
    assert list_read_flags(read(path)) == [*INBOX, ("junked", False)]
    # Too few messages are known to judge the two unread ones.
    assert cli.read_records("train", path)[0]["documents"] == {"ham": 2, "spam": 1}


@pytest.mark.parametrize("replaced_name", ["INBOX", "INBOX.msf"])
def test_an_index_with_stale_offsets_is_matched_by_message_id(read, account, replaced_name):
    shutil.copy(PROFILE / "compacted" / replaced_name, account)
    assert list_read_flags(read(account / "INBOX")) == INBOX


@pytest.mark.parametrize(
    ("corrupt", "reason"),
    [
        (None, "it is missing"),
        (lambda data: b"", "signature"),
        (lambda data: data[: data.index(b"[2(^88")], "truncated"),
        (lambda data: data[: data.index(b"{1:^80")], "no table"),
        (lambda data: data.replace(b"[2(^88", bytes(6)), "syntax error"),
    ],
)
def test_without_a_usable_index_no_message_counts_as_read(read, account, corrupt, reason):
    index = account / "INBOX.msf"
    index.write_bytes(corrupt(index.read_bytes())) if corrupt else index.unlink()
    assert [document.is_read for document in read(account / "INBOX")] == [False] * 11
    (warning,) = read.warnings
    assert "may contain moved and deleted mail" in warning
    assert reason in warning


@pytest.mark.parametrize(("folder", "label"), [("INBOX", "ham"), ("Junk", "spam")])
def test_a_folder_without_its_index_is_forgotten_but_not_learned(cli, account, folder, label):
    index = (account / f"{folder}.msf").rename(account.parent.parent / "index")
    for arguments in ([account], [f"--{label}", account / folder]):
        (report,) = cli.read_records("train", *arguments)
        assert report["left_out"]["no usable Thunderbird index"]
        assert label not in report["documents"]
    index.rename(account / f"{folder}.msf")
    learned_count = cli.read_records("train", account)[0]["documents"][label]
    (account / f"{folder}.msf").unlink()
    assert cli.read_records("forget", account / folder)[0]["forgotten"] >= learned_count


@pytest.mark.parametrize(
    ("transactions", "expected"),
    [
        ("", [("a", True), ("b", False)]),
        ("@$${1{@{1:^80 -1 }@$$}1}@", [("b", False)]),
        ("@$${1{@{1:^80 - [-2]}@$$}1}@", [("a", True)]),
        ("@$${1{@{-1:^80 2 ! 0 }@$$}1}@", [("b", False)]),
        ("@$${1{@[1:^80(^81=0)][2:^80(^81=81)]@$$}1}@", [("a", False), ("b", True)]),
        ("@$${1{@[1:^80(^81=200001)]@$$}1}@", [("b", False)]),
        ("@$${1{@{-1:^80 }@$$}~~}@", [("a", True), ("b", False)]),
        ("@$${1{@{-1:^80 ", [("a", True), ("b", False)]),
    ],
)
def test_only_committed_transactions_apply(read, write_tree, mail, transactions, expected):
    messages = [mail.make_message(name, f"Message-Id:\n <{name}$)@x>\n") for name in "ab"]
    rows = "<(90=a\\$\\)\\\n@x)>{1:^80 {(k^85:c)(s=9)} [1(^81=1)(^82^90)] [2(^82=b$24$29@x)]}"
    files = {"INBOX": mail.make_mbox(*messages), "INBOX.msf": INDEX_HEADER + rows + transactions}
    assert list_read_flags(read(write_tree(files, "ImapMail"))) == expected


@pytest.mark.parametrize("cell", ["(^83={:d})", "(^84={:x})"])
@pytest.mark.parametrize(("header", "message_id"), [("Message-ID: <1@x>\n", "1@x"), ("", "md5:a")])
def test_the_offset_selects_among_equal_ids(read, write_tree, mail, cell, header, message_id):
    spam, ham = (mail.make_mbox(mail.make_message(name, header)) for name in ("spam", "ham"))
    rows = f"{{1:^80 {{(k^85:c)}} [1(^82={message_id}){cell.format(len(spam))}]}}"
    root = write_tree({"INBOX": spam + ham, "INBOX.msf": INDEX_HEADER + rows}, "ImapMail")
    assert list_read_flags(read(root)) == [("ham", False)]


def test_the_index_of_a_local_folder_is_not_needed(read, write_tree, mail):
    files = {"Inbox": mail.make_mbox("a"), "Inbox.msf": INDEX_HEADER + "{1:^80 {(k^85:c)} }"}
    assert read.list_roles(write_tree(files, "Mail/Local Folders")) == [("a", "Inbox")]
    assert not read.warnings


def test_a_maildir_store_gets_its_read_flags_from_the_index(read, write_tree, mail):
    rows = "{1:^80 {(k^85:c)} [1(^81=1)(^83=a.eml)] [2(^81=0)(^83=b.eml)]}"
    files = {f"INBOX/cur/{name}.eml": mail.make_message(name) for name in "ab"}
    root = write_tree({**files, "INBOX.msf": INDEX_HEADER + rows}, "ImapMail")
    assert list_read_flags(read(root)) == [("a", True), ("b", False)]


def test_unread_spam_in_an_imap_inbox_is_not_learned_as_ham(trained_cli, write_tree, mail):
    corpus = Path(__file__).parents[2] / "corpora/Junk.mbox"
    spam = message_from_bytes(corpus.read_bytes().split(b"\nFrom ")[0])
    headers = "X-Mozilla-Status: 0001\nMessage-ID: <1@x>\n"
    message = mail.make_message(spam["Subject"], headers, spam.get_payload())
    rows = "{1:^80 {(k^85:c)} [1(^81=80)(^82=1@x)]}"
    root = write_tree({"INBOX": mail.make_mbox(message), "INBOX.msf": INDEX_HEADER + rows})
    result = trained_cli("train", "--ham", root.rename(root.with_name("ImapMail")))
    assert "unread and not clearly good" in result.output
