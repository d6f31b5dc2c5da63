"""Logging in, finding folders, and reading them for `train` and `classify`."""

import os
from contextlib import closing

import pytest
from delivery.sorting.dovecot import PASSWORD

from spamfilter.sources.imap.session import Session
from spamfilter.sources.imap.url import ImapUrl, parse_imap_url


def test_classify_scores_an_imap_folder_like_files(cli, imap, maildir, spam, ham):
    imap.client.create_folder("Café & more")
    for account, folder in ((imap, "Café & more"), (maildir, "INBOX")):
        account.deliver_messages(spam[0], ham[0], folder=folder)
    imap.deliver_messages(ham[1], folder="Café & more", flags="T")
    before = imap.list_entries("Café & more")
    records = cli.read_records("classify", f"{imap.location}/Caf%C3%A9 & more")
    assert [(r["position"], r["verdict"]) for r in records] == [(1, "spam"), (2, "ham")]
    from_files = cli.read_records("classify", maildir.location)
    assert sorted(r["score"] for r in records) == sorted(r["score"] for r in from_files)
    assert imap.list_entries("Café & more") == before


def test_train_reads_folders_despite_a_dropped_connection(
    cli, count_learned, imap, proxy, spam, ham
):
    imap.deliver_messages(*spam[:3], folder="Junk")
    imap.deliver_messages(*ham[:2])
    proxy.disconnect_at(b"BODY.PEEK", after_execution=True)
    cli(
        "train",
        "--spam",
        f"{imap.location}/Junk",
        "--ham",
        imap.location,
        f"{imap.location}/Archive",
    )
    assert count_learned() == {"spam": 3, "ham": 2}


def test_mail_is_fetched_in_batches_and_only_once(run_sort, imap, proxy, spam, ham):
    imap.deliver_messages(*spam[:10], *ham[:10])
    for _ in range(2):
        run_sort(imap, "--all", "--yes")
    assert sum(b"BODY.PEEK" in command for command in proxy.commands) == 1
    assert sum(b"UID MOVE" in command for command in proxy.commands) == 1


def test_search_response_may_exceed_one_megabyte(imap, proxy, spam):
    imap.deliver_messages(spam[0])
    proxy.expunged_uids = range(100_000, 300_000)
    with closing(Session(parse_imap_url(imap.location), print)) as session:
        assert session.list_uids("INBOX")[1] == [1, *proxy.expunged_uids]


@pytest.mark.parametrize("scheme", ["imap", "imaps"])
def test_certificates_are_verified(cli, imap, monkeypatch, scheme):
    port = imap.server.port if scheme == "imap" else imap.server.tls_port
    url = f"{scheme}://{imap.user}@127.0.0.1:{port}"
    cli("sort", url)
    assert "not trusted" in cli("sort", url.replace("127.0.0.1", "localhost"), status=1).stderr
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "not trusted" in cli("sort", url, status=1).stderr


def test_password_is_not_sent_to_a_remote_host_without_tls(cli, imap, proxy, monkeypatch):
    monkeypatch.setattr(ImapUrl, "is_loopback", False)
    assert "STARTTLS" in cli("sort", imap.location, status=1).stderr
    assert PASSWORD.encode() not in b"".join(proxy.commands)


@pytest.mark.parametrize(
    ("variable", "value", "command"),
    [
        ("PASSWORD_COMMAND", f"printf '{PASSWORD}\\nnotes\\n'", b"LOGIN"),
        ("TOKEN", PASSWORD, b"XOAUTH2"),
        ("TOKEN_COMMAND", f"echo {PASSWORD}", b"XOAUTH2"),
    ],
)
def test_credential_is_read_from_each_variable(
    cli, imap, proxy, monkeypatch, variable, value, command
):
    monkeypatch.delenv("SPAMFILTER_IMAP_PASSWORD")
    assert "needs a password" in cli("sort", imap.location, status=1).stderr
    monkeypatch.setenv(f"SPAMFILTER_IMAP_{variable}", value)
    cli("sort", imap.location)
    assert any(command in sent for sent in proxy.commands)
    assert all(PASSWORD.encode() not in f.read_bytes() for f in cli.database.parent.iterdir())


@pytest.mark.parametrize(
    ("variable", "value", "expected_error"),
    [
        ("PASSWORD", "hunter2", "rejected the password"),
        ("PASSWORD", "hunter2 ü", "rejected the password"),
        ("TOKEN", "hunter2", "rejected the token"),
        ("PASSWORD_COMMAND", "echo hunter2; exit 3", "status 3"),
        ("PASSWORD_COMMAND", "true hunter2", "printed nothing"),
    ],
)
def test_failed_login_does_not_print_the_secret(
    cli, imap, monkeypatch, variable, value, expected_error
):
    monkeypatch.setenv(f"SPAMFILTER_IMAP_{variable}", value)
    (line,) = cli("sort", imap.location, "--watch", status=1).output.splitlines()
    assert expected_error in line
    assert "hunter2" not in line


@pytest.mark.parametrize("command", ["sort", "classify"])
@pytest.mark.parametrize("url", ["ann:hunter2@127.0.0.1", "ann:hunter2/x@127.0.0.1", "127.0.0.1"])
def test_invalid_url_is_rejected_without_being_printed(cli, command, url):
    (line,) = cli(command, f"imaps://{url}", status=1).output.splitlines()
    assert "URL" in line or "must have the format" in line
    assert "hunter2" not in line


def test_url_parser_accepts_common_variants():
    assert parse_imap_url("IMAPS://ann@example.com@Mail.Example.com/[Gmail]/Spam/") == ImapUrl(
        True, "ann@example.com", "mail.example.com", 993, "[Gmail]/Spam"
    )
    assert parse_imap_url("imap://a%40b@[::1]:1143/inbox") == ImapUrl(
        False, "a@b", "::1", 1143, "INBOX"
    )
    hosts = ("[::1]", "localhost", "localhost.example.com", "192.0.2.1")
    assert [parse_imap_url(f"imap://a@{host}").is_loopback for host in hosts] == [1, 1, 0, 0]


def test_junk_folder_is_detected_specified_or_created(cli, run_sort, imap, spam):
    imap.client.delete_folder("Junk")
    imap.client.create_folder("Archive.Spam")
    imap.deliver_messages(spam[0])
    run_sort(imap, "--all", "--yes")
    assert imap.list_messages("Junk") == [spam[0]]
    imap.client.close_folder()
    imap.client.rename_folder("Junk", "Courrier indésirable")
    imap.deliver_messages(spam[1])
    assert run_sort(imap) == ["junk"]
    assert imap.list_messages("Courrier indésirable") == spam[:2]
    imap.deliver_messages(spam[2])
    run_sort(imap, "--junk-folder", "Archive.Spam")
    assert imap.list_messages("Archive.Spam") == [spam[2]]
    assert (
        "nearest is Archive"
        in cli("sort", imap.location, "--junk-folder", "Archiv", status=1).stderr
    )
    assert (
        "is the Junk folder"
        in cli("sort", imap.location, "--junk-folder", "INBOX", status=1).stderr
    )


def test_mail_flagged_not_junk_is_not_moved(run_sort, imap, spam):
    imap.deliver_messages(spam[0], flags=["$NotJunk"])
    imap.deliver_messages(spam[1], flags=["$NotJunk", "$Junk"])
    run_sort(imap, "--all", "--yes")
    assert imap.list_messages("Junk") == [spam[1]]


def test_dovecot_detects_moves_made_in_its_maildir(cli, imap, spam, ham):
    imap.client.delete_folder("Junk")
    imap.deliver_messages(spam[0], ham[0], flags="S")
    before = imap.list_entries("INBOX")
    cli("sort", os.fspath(imap.server.get_maildir(imap.user)), "--all", "--yes")
    assert (imap.list_messages("Junk"), imap.list_all_entries()) == ([spam[0]], before)
