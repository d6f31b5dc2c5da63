"""Runs the recipes of docs/delivery.md, as printed there, through the real programs."""

import os
import pwd
import re
import shlex
import shutil
from pathlib import Path

import pytest
from delivery.processes import SPAMFILTER, Daemon, find_program, run_command, strip_spam_headers

from spamfilter import Settings, SpamFilter

PAGE = Path(__file__).parents[2] / "docs" / "delivery.md"
# Mail servers refuse to deliver as root.
MAIL_USER = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
AS_MAIL_USER = (
    {"user": MAIL_USER.pw_uid, "group": MAIL_USER.pw_gid, "extra_groups": []}
    if os.getuid() == 0
    else {}
)


def install_recipes(prefix, root):
    """Write the blocks whose file name starts with `prefix` under `root`. Return the first path."""
    paths = []
    for block, name in re.findall(r"(?s)```\n((?:#![^\n]*\n)?# (\S+)\n.*?)```", PAGE.read_text()):
        if name.startswith(prefix):
            paths.append(path := root / name.lstrip("~/"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(re.sub(r"/(etc|run|var|usr/local)/", rf"{root}/\1/", block))
            path.chmod(0o700 if block.startswith("#!") else 0o600)
    return paths[0]


def chown_to_mail_user(*directories):
    for directory in directories:
        directory.mkdir(exist_ok=True)
        for path in [directory, *directory.rglob("*")]:
            os.chown(path, MAIL_USER.pw_uid, MAIL_USER.pw_gid)


def read_delivered_messages(maildir):
    return [path.read_bytes() for path in maildir.glob("new/*")]


@pytest.fixture
def mail_home(short_tmp_path, database, monkeypatch):
    """A home with spamfilter installed and trained, and a Maildir."""
    home = short_tmp_path / "home"
    for name in ("new", "cur", "tmp"):
        (home / "Maildir" / name).mkdir(parents=True)
        (home / "Maildir" / ".Junk" / name).mkdir(parents=True)
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/spamfilter").symlink_to(SPAMFILTER)
    (home / ".local/share/spamfilter").mkdir(parents=True)
    shutil.copy(database, home / ".local/share/spamfilter/spamfilter.db")
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def start_group_daemon(start_daemon, short_tmp_path):
    path = short_tmp_path / "run/spamfilter/spamd.sock"
    return lambda *options: start_daemon("--socket", path, "--group", MAIL_USER.pw_gid, *options)


def run_procmail(config_file, message):
    # With -m there is no system mailbox to fall back on.
    return run_command(
        find_program("procmail"), "-m", f"HOME={config_file.parent}", config_file, input=message
    )


def run_maildrop(config_file, message):
    # maildrop takes HOME from the password file, whatever the environment says.
    (wrapper := config_file.with_name("outer")).write_text(
        f'HOME="{config_file.parent}"\ninclude "{config_file}"\n'
    )
    wrapper.chmod(0o600)
    return run_command(find_program("maildrop"), wrapper, input=message)


@pytest.mark.parametrize(
    ("deliver_message", "name"), [(run_procmail, "~/.procm"), (run_maildrop, "~/.mailfilter")]
)
def test_a_delivery_agent_files_spam_in_junk(deliver_message, name, mail_home, spam, ham):
    config_file = install_recipes(name, mail_home)
    for message, mail_folder in [(spam, "Maildir/.Junk"), (b"X-Spam-Flag: YES\n" + ham, "Maildir")]:
        assert deliver_message(config_file, message).returncode == 0
        (stored,) = read_delivered_messages(mail_home / mail_folder)
        expected = message.replace(b"X-Spam-", b"X-Spam-Prev-")
        assert strip_spam_headers(stored).rstrip(b"\n") == expected.rstrip(b"\n")


@pytest.mark.parametrize("flags", [":0fw", ":0f"])
def test_procmail_delivers_despite_a_mistyped_recipe(flags, mail_home, spam):
    config_file = install_recipes("~/.procmailrc", mail_home)
    config_file.write_text(
        config_file.read_text().replace(" filter", " filter --oops").replace(":0fw", flags)
    )
    assert b"--oops" in run_procmail(config_file, spam).stderr
    assert [stored.rstrip() for stored in read_delivered_messages(mail_home / "Maildir")] == [
        spam.rstrip()
    ]


def test_sieve_files_spam_and_learns_from_moves(start_group_daemon, short_tmp_path, spam, ham):
    lda, imap, _, _ = map(find_program, ["dovecot-lda", "imap", "sievec", "spamc"])
    (user_directory := short_tmp_path / "users").mkdir()
    daemon = start_group_daemon("--user-databases", user_directory)
    home, config_file = short_tmp_path / "ann", short_tmp_path / "dovecot.conf"
    config_file.write_text(
        f"base_dir = {home}/run\nlog_path = {home}/log\nmail_location = maildir:{home}/Maildir\n"
        "ssl = no\nstats_writer_socket_path =\npostmaster_address = postmaster@example.com\n"
        "namespace inbox {\ninbox = yes\nmailbox Old {\nspecial_use = \\Trash\n}\n}\n"
        f"sendmail_path = /bin/false\n!include {install_recipes('/etc/dovecot', short_tmp_path)}\n"
    )
    chown_to_mail_user(home, short_tmp_path / "etc")
    as_ann = AS_MAIL_USER | {"env": {"USER": "ann", "HOME": home}, "cwd": home}

    def deliver_message(message):
        completed = run_command(lda, "-c", config_file, input=message, **as_ann)
        assert completed.returncode == 0, completed.stderr

    def move_first_message(source, target):
        """Move a message from `source` to `target`, and return the user's class counts."""
        session = f'a CREATE "{target}"\r\nb SELECT {source}\r\nc MOVE 1 "{target}"\r\nd LOGOUT\r\n'
        completed = run_command(imap, "-c", config_file, input=session.encode(), **as_ann)
        assert b"\nc OK" in completed.stdout, completed
        return SpamFilter(user_directory / "ann.db", Settings()).status().documents

    for message, mail_folder in [(spam, "Maildir/.Junk"), (ham, "Maildir")]:
        deliver_message(message)
        assert list(map(strip_spam_headers, read_delivered_messages(home / mail_folder))) == [
            message
        ], (home / "log").read_text()
    assert move_first_message("Junk", "Trash") == {}
    for target in ("Deleted Items", "Deleted Messages", "Spam", "Old"):
        deliver_message(spam)
        assert move_first_message("Junk", target) == {}
    assert move_first_message("INBOX", "Junk") == {"spam": 1}, (home / "log").read_text()
    assert move_first_message("Junk", "INBOX") == {"ham": 1}
    daemon.stop()
    deliver_message(spam)
    assert spam in read_delivered_messages(home / "Maildir")


def test_exim_marks_spam_and_accepts_mail_with_the_daemon_down(
    start_group_daemon, short_tmp_path, spam, ham
):
    exim, spool = find_program("exim4"), short_tmp_path / "spool"
    if b"Content_Scanning" not in run_command(exim, "-C", os.devnull, "-bV").stdout:
        pytest.skip("exim4-daemon-heavy is not installed")
    daemon = start_group_daemon()
    config_file = install_recipes("/etc/exim4", short_tmp_path)
    # With no router, nothing can leave the queue.
    config_file.write_text(
        f"spool_directory = {spool}\nlog_file_path = {spool}/%slog\n"
        f"exim_user = {MAIL_USER.pw_uid}\nexim_group = {MAIL_USER.pw_gid}\nkeep_environment =\n"
        f"primary_hostname = example.com\nqueue_only\nacl_smtp_rcpt = accept\n"
        + config_file.read_text()
    )
    chown_to_mail_user(spool, short_tmp_path / "etc")

    def queue_message(message):
        envelope = b"HELO example.com\nMAIL FROM:<a@example.com>\nRCPT TO:<b@example.com>\nDATA\n"
        session = (envelope + message + b"\n.\nQUIT\n").replace(b"\n", b"\r\n")
        completed = run_command(
            exim, "-C", config_file, "-bs", input=session, cwd=spool, **AS_MAIL_USER
        )
        accepted = re.search(r"250 OK id=(\S+)", completed.stdout.decode())
        assert accepted, completed
        return (spool / "input" / f"{accepted[1]}-H").read_bytes()

    header = queue_message(spam)
    assert b"X-Spam-Flag: YES" in header
    assert b"X-Spam-Report: spamfilter: Yes" in header
    assert b"X-Spam-Flag: YES" not in queue_message(ham)
    assert b"* X-Spam-Flag: YES" in queue_message(b"X-Spam-Flag: YES\n" + ham)  # * is "removed"
    daemon.stop()
    assert b"X-Spam-Flag" not in queue_message(spam)


def test_the_systemd_unit_is_valid_and_its_command_starts_a_daemon(mail_home, monkeypatch, spam):
    unit = install_recipes("~/.config/systemd", mail_home)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(mail_home))
    unit.chmod(0o644)
    verification = run_command(find_program("systemd-analyze"), "--user", "verify", unit)
    assert verification.returncode == 0
    assert unit.name.encode() not in verification.stderr
    line = re.search(r"ExecStart=(.*)", unit.read_text())[1].replace("%h", str(mail_home))
    daemon = Daemon(*shlex.split(line))
    try:
        assert daemon.address == f"{mail_home}/.local/share/spamfilter/spamd.sock"
        assert b"Spam: True" in daemon.send_request("CHECK", spam)
    finally:
        assert daemon.stop() == 0


def test_the_system_unit_is_hardened_and_its_command_starts_a_daemon(
    short_tmp_path, database, spam
):
    unit = install_recipes("/etc/systemd", short_tmp_path)
    unit.chmod(0o644)
    for name in ("usr/local/bin", "var/lib/spamfilter/users"):
        (short_tmp_path / name).mkdir(parents=True)
    (short_tmp_path / "usr/local/bin/spamfilter").symlink_to(SPAMFILTER)
    shutil.copy(database, short_tmp_path / "var/lib/spamfilter/site.db")
    for arguments in (["verify"], ["security", "--offline=yes", "--threshold=20"]):
        analysis = run_command(find_program("systemd-analyze"), *arguments, unit)
        assert analysis.returncode == 0, analysis
        assert unit.name.encode() not in analysis.stderr
    line = re.search(r"ExecStart=(.*)", unit.read_text())[1]
    daemon = Daemon(*shlex.split(line.replace("--group spamfilter", f"--group {os.getgid()}")))
    try:
        assert daemon.get_score(spam, "ann") >= 5
    finally:
        assert daemon.stop() == 0
