import gzip
import struct
import sys
from datetime import UTC, datetime
from email import message_from_bytes, policy

import compressed_rtf
import msgforge
import pytest
from sources.pst_writer import PstWriter, make_entry_id

from spamfilter.errors import SourceError

SUBJECT, HEADERS, CLASS, FLAGS, BODY, RTF, HTML = 0x37, 0x7D, 0x1A, 0xE07, 0x1000, 0x1009, 0x1013
READ, UNSENT = 1, 8


def parse_mime(document):
    return message_from_bytes(document.content, policy=policy.default)


def make_msg(subject, body="Hello."):
    sender, time = ("ann@example.com", "Änn Lee"), datetime(2027, 1, 5, 10, tzinfo=UTC)
    return msgforge.Message(subject, body, to=["nora@example.org"], sender=sender, sent=time)


@pytest.fixture
def account(write):
    pst = PstWriter()
    inbox, junk = pst.add_folder("Inbox"), pst.add_folder("Junk Email")
    for folder, subject, properties in [
        (inbox, "read", {FLAGS: READ}),
        (inbox, "unread", {FLAGS: 0}),
        (inbox, "draft", {FLAGS: READ | UNSENT}),
        (inbox, "contact", {CLASS: "IPM.Contact"}),
        (pst.add_folder("Family", inbox), "nested", {FLAGS: READ}),
        (junk, "pills", {FLAGS: 0}),
        (pst.add_folder("Sent Items"), "sent", {FLAGS: READ}),
        (pst.add_folder("Unread Mail", node_type=3), "search result", {}),
    ]:
        pst.add_message(folder, {SUBJECT: subject, BODY: f"About {subject}.", **properties})
    return write("nora.pst", pst.serialize())


@pytest.fixture
def write_message(write):
    def write_message(properties, **tables):
        pst = PstWriter()
        pst.add_message(pst.add_folder("Inbox"), properties, **tables)
        return write("a.pst", pst.serialize())

    return write_message


def test_a_pst_yields_its_mail_with_folders_roles_and_read_flags(read, account):
    assert [
        (parse_mime(d)["Subject"], d.source.removeprefix(str(account)), d.role, d.is_read)
        for d in read(account)
    ] == [
        ("read", "/Inbox", "Inbox", True),
        ("unread", "/Inbox", "Inbox", False),
        ("draft", "/Inbox", "Drafts", True),
        ("nested", "/Inbox/Family", "Inbox", True),
        ("pills", "/Junk Email", "Junk", False),
        ("sent", "/Sent Items", "Sent", True),
    ]


@pytest.mark.parametrize("is_directory", [False, True])
def test_a_pst_is_trained_as_an_account_and_recognized_again(cli, account, is_directory):
    path = account.parent / "Outlook Files" / account.name
    path.parent.mkdir()
    account.rename(path)
    for _ in range(2):
        (report,) = cli.read_records("train", path.parent if is_directory else path)
        assert report["documents"] == {"ham": 2, "spam": 1}  # without the unread message


def test_special_folders_have_their_roles_in_any_language(read, write):
    pst = PstWriter()
    junk, trash = pst.add_folder("Rämpspost"), pst.add_folder("Kustutatud")
    pst.store_properties[0x35E3] = make_entry_id(trash)
    entry_ids = struct.pack("<6I", 5, *[24] * 5) + make_entry_id(junk)
    pst.folders[pst.add_folder("Sisendkaust")][1][0x36D8] = 0x1102, entry_ids
    pst.add_message(junk, {SUBJECT: "a"})
    pst.add_message(trash, {SUBJECT: "b"})
    assert read.list_roles(write("a.pst", pst.serialize())) == [("a", "Junk"), ("b", "Trash")]


def test_the_original_headers_are_kept_around_a_rebuilt_body(read, write_message):
    headers = (
        "Microsoft Mail Internet Headers Version 2.0\r\nReceived: from a\r\n\tby b\r\n"
        "From: ann@example.com\r\nContent-Type: multipart/mixed;\r\n boundary=b\r\n\r\nTo: part\r\n"
    )
    properties = {HEADERS: headers, BODY: "Привет", HTML: "<p>Мир".encode("koi8-r"), 0x3FDE: 20866}
    attachment = {0x3705: 1, 0x3707: "счёт.pdf", 0x370E: "application/pdf", 0x3701: b"%PDF"}
    (document,) = read(write_message(properties, attachments=[attachment]))
    message = parse_mime(document)
    assert document.content.startswith(b"Received: from a\n\tby b\nFrom: ann@example.com\n")
    assert message["To"] is None
    assert message.get_body(["plain"]).get_content() == "Привет"
    assert message.get_body(["html"]).get_content() == "<p>Мир"
    attachments = [(a.get_filename(), a.get_content()) for a in message.iter_attachments()]
    assert attachments == [("счёт.pdf", b"%PDF")]


def test_missing_headers_are_derived_and_cannot_be_injected(read, write_message):
    properties = {
        SUBJECT: (0x1E, "\x01\x05Re: Привет\r\nBcc: x".encode("cp1251")),
        0x3FFD: 1251,
        0x0C1A: 'Lee, "Ann"',
        0x0C1F: "/O=EXAMPLE/CN=ANN",
        0x5D01: "ann@example.com",
    }
    recipients = [{0x0C15: t, 0x3001: "Bo", 0x3003: f"{t}@example.org"} for t in (1, 2)]
    message = parse_mime(*read(write_message(properties, recipients=recipients)))
    assert message["Subject"] == "Re: Привет Bcc: x"
    assert message["From"] == '"Lee, \\"Ann\\"" <ann@example.com>'
    assert [message[name] for name in ("To", "Cc", "Bcc")] == [
        "Bo <1@example.org>",
        "Bo <2@example.org>",
        None,
    ]


def test_an_rtf_body_is_learned(cli, write_message, write, mail):
    path = write_message({RTF: compressed_rtf.compress(rb"{\rtf1\ansi Cheap {\b watches}}")})
    cli("train", "--ham", path, "--spam", write("a.eml", mail.make_message("a")))
    assert "Cheap watches" in cli("export", "-").stdout


@pytest.mark.parametrize("size", [600, 0x4500, -600])
def test_a_truncated_pst_is_rejected(read, account, size):
    account.write_bytes(account.read_bytes()[:size])
    with pytest.raises(SourceError, match=r"nora\.pst is a corrupt or truncated"):
        read(account)


def test_a_corrupt_message_does_not_stop_a_pst(read, account):
    data = bytearray(account.read_bytes())
    data[data.rindex(b"\xec\xbc", 0, data.index("About unread".encode("utf-16-le")))] = 0
    account.write_bytes(data)
    problems = [document.problem for document in read(account)]
    assert problems == [None, f"Message 2 of {account}/Inbox is corrupt.", *[None] * 4]


def test_a_compressed_pst_is_rejected(read, write, account):
    with pytest.raises(SourceError, match="unpack it first"):
        read(write("a.pst.gz", gzip.compress(account.read_bytes())))


def test_a_msg_file_is_rebuilt_as_mime(read, write):
    msg = make_msg("Grüße", "<p>Schöne <b>Grüße</b>")
    msg.attach_bytes("notes.txt", b"abc")
    message = parse_mime(*read(write("a.msg", msg.as_bytes())))
    assert [message[name] for name in ("From", "Subject", "Date")] == [
        "Änn Lee <ann@example.com>",
        "Grüße",
        "Tue, 05 Jan 2027 10:00:00 +0000",
    ]
    assert message["To"].addresses[0].addr_spec == "nora@example.org"
    assert "<b>Grüße</b>" in message.get_body(["html"]).get_content()
    assert [part.get_filename() for part in message.iter_attachments()] == ["notes.txt"]


def test_directories_of_msg_files_are_an_account(cli, read, write_tree):
    names = ["Inbox/a.msg", "Inbox/b.MSG", "Junk Email/c.msg"]
    root = write_tree({name: make_msg(name).as_bytes() for name in names})
    assert [document.is_read for document in read(root)] == [True] * 3
    assert cli.read_records("train", root)[0]["documents"] == {"ham": 2, "spam": 1}


def test_a_msg_file_is_classified_from_standard_input(trained_cli):
    (record,) = trained_cli.read_records("classify", "-", input=make_msg("Lunch").as_bytes())
    assert record["subject"] == "Lunch"


def test_a_corrupt_msg_file_does_not_stop_a_directory(read, write_tree):
    data = make_msg("a").as_bytes()
    corrupt, intact = read(write_tree({"a.msg": data[:600], "b.msg": data}))
    assert "a.msg is a corrupt .msg file" in corrupt.problem
    assert parse_mime(intact)["Subject"] == "a"


def test_without_the_extra_the_error_names_it(cli, account, write, monkeypatch):
    for library in ("pypff", "olefile"):
        monkeypatch.setitem(sys.modules, library, None)
    for path in (account, write("a.msg", make_msg("a").as_bytes())):
        (line,) = cli("train", "--ham", path, status=1).stderr.splitlines()
        assert f"{path} is an Outlook file" in line
        assert "spamfilter[outlook]" in line
