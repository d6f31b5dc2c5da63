"""`setup`, from an address, a URL, a path or nothing."""

import plistlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from delivery.sorting import providers
from delivery.sorting.accounts import MaildirMailbox
from delivery.sorting.dovecot import PASSWORD

from spamfilter.accounts import providers as provider_table
from spamfilter.accounts.discovery import find_configured_urls
from spamfilter.accounts.service import LaunchdService, SystemdService
from spamfilter.sources.imap.url import parse_imap_url

QUIET = ("--yes", "--no-service")


def assert_password_is_in_no_file(*directories):
    files = [path for directory in directories for path in directory.rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


def write_preferences(profile, **settings):
    profile.mkdir(parents=True, exist_ok=True)
    values = {name: v if isinstance(v, int) else f'"{v}"' for name, v in settings.items()}
    lines = [f'user_pref("mail.server.server1.{name}", {v});\n' for name, v in values.items()]
    (profile / "prefs.js").write_text("".join(lines))


@pytest.mark.parametrize("kind", ["imap", "maildir"])
def test_old_mail_stays_and_new_spam_is_sorted(cli, request, fill_account, sample, kind):
    account = fill_account(request.getfixturevalue(kind))
    before = account.list_entries("INBOX"), account.list_entries("Junk")
    output = cli("setup", account.location, *QUIET).output
    assert re.search(r"40 +spam +\.?Junk", output)
    assert "Catches about" in output
    assert not re.search(r"\b(ham|label|fused|corpus|UID)", output)
    assert (account.list_entries("INBOX"), account.list_entries("Junk")) == before
    account.deliver_messages(sample["Junk"][0].replace(b"Subject:", b"Subject: New"))
    assert [record["action"] for record in cli.read_records("sort")] == ["junk"]


@pytest.mark.parametrize("kind", ["imap", "maildir"])
def test_setup_can_be_repeated(cli, request, fill_account, kind):
    account = fill_account(request.getfixturevalue(kind))
    cli("setup", account.location, *QUIET)
    for arguments in ([account.location], []):
        assert "Learned 0 new messages" in cli("setup", *arguments, *QUIET).stdout
    assert len(cli.read_records("accounts")) == 1


@pytest.mark.parametrize("kind", ["imap", "maildir"])
def test_account_without_spam_is_set_up(cli, request, sample, kind):
    account = request.getfixturevalue(kind)
    account.deliver_messages(sample["Inbox"][0], flags="S")
    assert "too little" in cli("setup", account.location, *QUIET).stdout
    account.deliver_messages(*sample["Inbox"][1:40], flags="S")
    assert "40 good messages and 0 spam" in cli("setup", *QUIET).stdout
    cli("sort")


@pytest.mark.parametrize("kind", ["imap", "maildir"])
def test_empty_account_is_saved(cli, request, kind):
    assert "too little" in cli("setup", request.getfixturevalue(kind).location, *QUIET).stdout
    assert len(cli.read_records("accounts")) == 1


def test_unusual_junk_folder_is_named_and_remembered(cli, maildir, fill_account):
    (fill_account(maildir).root / ".Junk").rename(maildir.root / ".Rubbish")
    assert "only the inbox" in cli("setup", maildir.location, *QUIET).stdout
    cli("setup", maildir.location, "--junk-folder", "Rubish", *QUIET, status=1)
    cli("setup", maildir.location, "--junk-folder", "Rubbish", *QUIET)
    assert "40 spam" in cli("setup", *QUIET).stdout
    assert cli.read_records("accounts")[0]["junk_folder"] == "Rubbish"


def test_typed_password_goes_to_the_keyring(cli, imap, fill_account, secrets, home, monkeypatch):
    monkeypatch.delenv("SPAMFILTER_IMAP_PASSWORD")
    result = cli("setup", fill_account(imap).location, input=f"wrong\n{PASSWORD}\ny\ny\n")
    assert "rejected the password" in result.stdout
    assert PASSWORD not in result.output
    assert list(secrets.values()) == [PASSWORD]
    assert_password_is_in_no_file(home, cli.database.parent)
    cli("sort")
    cli("accounts", "remove", imap.location)
    assert not secrets


def test_declined_plan_saves_nothing(cli, imap, fill_account, secrets):
    cli("setup", fill_account(imap).location, input="n\n")
    assert (secrets, cli.read_records("accounts"), cli.database.exists()) == ({}, [], False)


@pytest.mark.parametrize("source", ["option", "environment", "prompt"])
def test_password_command_is_saved(cli, imap, fill_account, tmp_path_factory, monkeypatch, source):
    monkeypatch.delenv("SPAMFILTER_IMAP_PASSWORD")
    (file := tmp_path_factory.mktemp("secret") / "password").write_text(PASSWORD)
    options = ["--password-command", f"cat {file}", "--yes"] if source == "option" else []
    with monkeypatch.context() as patch:
        if source == "environment":
            patch.setenv("SPAMFILTER_IMAP_PASSWORD_COMMAND", f"cat {file}")
        answers = f"cat {file}\n" * (source == "prompt") + "y\n"
        cli("setup", fill_account(imap).location, "--no-service", *options, input=answers)
    assert cli.read_records("accounts")[0]["login"] == "password command"
    cli("sort")


def test_password_is_never_saved_without_a_keyring(cli, imap, home, manager_log):
    command = f"echo {PASSWORD}"
    result = cli("setup", imap.location, "--password-command", command, "--yes", status=1)
    assert "contains the password" in result.stderr
    assert "could not log in" in cli("setup", imap.location, "--yes").stdout
    assert_password_is_in_no_file(home, cli.database.parent)
    assert not manager_log.read_text()


def test_daily_limit_does_not_prevent_the_setup(cli, imap, fill_account, start_provider):
    fill_account(imap)
    start_provider(providers.GmailProxy, max_body_bytes=1)
    assert "again tomorrow" in cli("setup", imap.location, *QUIET, status=1).stderr
    assert len(cli.read_records("accounts")) == 1


@pytest.mark.parametrize(
    ("account", "expected_error"),
    [
        ("ann@gmail.com", "app password"),
        ("ann@hotmail.com", "--client-id"),
        ("ann@gmail.com.example", "imaps://ann@gmail.com.example@SERVER"),
        ("imaps//ann:hunter2@host", "must be an e-mail address"),
        (None, "No mail was found"),
    ],
)
def test_missing_information_is_named_without_connecting(cli, account, expected_error):
    result = cli("setup", *filter(None, [account]), "--yes", status=1)
    assert expected_error in result.stderr
    assert "hunter2" not in result.output


def test_every_provider_is_found_by_address_and_by_url():
    for provider in provider_table.PROVIDERS:
        for domain in provider.domains.split():
            url = parse_imap_url(provider_table.find_account_url(f"a+b@{domain.upper()}"))
            assert (url.user, url.host) == (f"a+b@{domain.upper()}", provider.host)
            assert provider_table.find_provider(url) == provider
    assert provider_table.find_provider(parse_imap_url("imap://ann@127.0.0.1")) is None


def test_local_stores_are_discovered(cli, home, fill_account):
    fill_account(MaildirMailbox(home / "Maildir"))
    (home / ".maildir").symlink_to("Maildir")
    profile = home / ".thunderbird" / "abcd.default"
    write_preferences(profile, type="imap", hostname="mail.example", userName="ann", socketType=3)
    mail = Path(__file__).parent.parent / "sources" / "thunderbird_profile" / "uncompacted"
    shutil.copytree(mail, profile / "ImapMail" / "mail.example")
    output = cli("setup", *QUIET).output
    assert output.count("Found") == 2
    assert "spamfilter setup imaps://ann@mail.example" in output
    assert "Warning" not in output
    assert [record["name"] for record in cli.read_records("accounts")] == [str(home / "Maildir")]


def test_server_of_an_address_is_read_from_thunderbird(cli, home, dovecot, imap):
    settings = {"type": "imap", "userName": "ann@own.example", "port": dovecot.port}
    write_preferences(home / ".thunderbird" / "a.default", hostname="127.0.0.1", **settings)
    write_preferences(home / ".thunderbird" / "b.default", hostname="a b/c", **settings)
    assert find_configured_urls() == [f"imap://ann@own.example@127.0.0.1:{dovecot.port}"]
    assert "Saved the account ann@own.example." in cli("setup", "ann@own.example", *QUIET).stdout


def test_server_of_an_unknown_address_is_asked_for(cli, dovecot, imap):
    cli("setup", "--no-service", input=f"bob@own.example\n127.0.0.1:{dovecot.tls_port}\ny\n")
    assert cli.read_records("accounts")[0]["name"] == "bob@own.example"


def test_one_failed_account_does_not_stop_the_others(cli, home, fill_account, maildir):
    cli("setup", maildir.location, *QUIET)
    shutil.rmtree(maildir.root)
    fill_account(MaildirMailbox(home / "Maildir"))
    assert "could not be set up" in cli("setup", *QUIET, status=1).stderr
    assert len(cli.read_records("accounts")) == 2


def test_systemd_unit_is_installed_and_removed(
    cli, maildir, fill_account, manager_log, monkeypatch
):
    monkeypatch.setattr("spamfilter.accounts.service.get_service", SystemdService)
    cli("setup", fill_account(maildir).location, "--yes")
    service = SystemdService(str(cli.database))
    assert f"systemctl --user enable {service.name}.service" in manager_log.read_text()
    command = shlex.split(re.search("ExecStart=(.*)", Path(service.path).read_text())[1])
    assert command[-2:] == ["sort", "--watch"]
    subprocess.run(command[:-1], check=True)
    cli("accounts", "remove", maildir.location)
    assert "disable --now" in manager_log.read_text()
    assert not service.is_installed


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_a_unit_with_special_characters(tmp_path):
    (service := SystemdService(str(tmp_path / '100% "é" $HOME\n\\.db'))).install()
    assert r"100%% \x22é\x22 $$HOME\x0a\x5c.db" in Path(service.path).read_text()
    process = subprocess.run(["systemd-analyze", "verify", service.path], capture_output=True)
    assert (process.returncode, service.name.encode() in process.stderr) == (0, False)


def test_launchd_agent_is_loaded(tmp_path, manager_log, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_IMAP_PASSWORD", PASSWORD)
    (service := LaunchdService(str(tmp_path / "a&b.db"))).install()
    content = Path(service.path).read_bytes()
    assert plistlib.loads(content)["ProgramArguments"][-3:] == [
        f"{tmp_path}/a&b.db",
        "sort",
        "--watch",
    ]
    assert PASSWORD.encode() not in content
    assert manager_log.read_text().splitlines()[-1].split()[1::2] == ["bootstrap", service.path]


def test_failure_of_the_service_manager_is_reported(cli, maildir, manager_log):
    for name in ("systemctl", "launchctl"):
        manager_log.with_name(name).write_text("#!/bin/sh\necho No bus >&2; exit 1\n")
    output = cli("setup", maildir.location, "--yes").stdout
    assert "could not be started" in output
    assert "No bus" in output


def test_misfiled_mail_is_listed_and_learned_once_it_is_moved(cli, maildir, sample):
    misfiled = sample["Junk"][0].replace(b"Subject:", b"Subject: Misfiled")
    maildir.deliver_messages(*sample["Inbox"], misfiled, flags="S")
    maildir.deliver_messages(*sample["Junk"], folder="Junk")
    assert re.search(r"looks like spam .*Misfiled", cli("setup", maildir.location, *QUIET).stdout)
    inbox = Path(maildir.location)
    (path,) = (path for path in inbox.glob("cur/*") if b"Misfiled" in path.read_bytes())
    path.rename(inbox / ".Junk" / "cur" / path.name)
    output = cli("setup", *QUIET).stdout
    assert "Learned 1 new message" in output
    assert "Misfiled" not in output


def test_end_of_input_at_a_question_suggests_yes(cli):
    assert "add --yes" in cli("setup", input="", status=1).stderr
