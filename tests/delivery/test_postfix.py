"""The Postfix recipe: SMTP on loopback, spamass-milter, LMTP into Dovecot, and a move by IMAP."""

import os
import pwd
import re
import shlex
import signal
import smtplib
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from delivery.processes import TIMEOUT_SECONDS, find_program, run_command, wait_until
from delivery.test_recipes import AS_MAIL_USER, MAIL_USER, chown_to_mail_user, install_recipes

from spamfilter import Settings, SpamFilter

USER = "ann@example.com"
# Debian's postfix conflicts with exim4, so .ci/run unpacks it here instead of installing it.
POSTFIX_ROOTS = (Path("/opt/postfix"), Path("/"))
# Without an SMTP client among these services, no mail can leave the machine.
POSTFIX_SERVICES = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
proxymap unix - - n - - proxymap
lmtp unix - - n - - lmtp
error unix - - n - - error
postlog unix-dgram n - n - 1 postlogd
"""
POSTFIX_SETTINGS = """
compatibility_level = 3.6
queue_directory = {root}/var/spool/postfix
data_directory = {root}/var/lib/postfix
daemon_directory = {postfix}/usr/lib/postfix/sbin
shlib_directory = {postfix}/usr/lib/postfix
meta_directory = {root}/etc/postfix
import_environment = MAIL_CONFIG LD_LIBRARY_PATH
maillog_file = {root}/postfix.log
maillog_file_prefixes = {root}
mail_owner = daemon
setgid_group = mail
myhostname = mx.example.com
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.1
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
mydestination =
alias_maps =
default_transport = error
virtual_mailbox_domains = example.com
"""
DOVECOT_SETTINGS = """
base_dir = {root}/dovecot
state_dir = {root}/dovecot
log_path = {root}/ann/log
protocols = lmtp
listen = 127.0.0.1
ssl = no
stats_writer_socket_path =
postmaster_address = postmaster@example.com
sendmail_path = /bin/false
mail_location = maildir:{root}/ann/Maildir
passdb {{
  driver = static
  args = password=unused
}}
userdb {{
  driver = static
  args = allow_all_users=yes uid={user.pw_uid} gid={user.pw_gid} home={root}/ann
}}
!include {root}/etc/dovecot/conf.d/*.conf
"""


class MailSystem:
    """Runs the three servers under `root`, until `stack` is closed."""

    def __init__(self, root, stack, milter_flags):
        self.root, self._stack, self._seen_paths = root, stack, set()
        self._spool = root / "var/spool/postfix"
        self._start_postfix()
        self._start_dovecot()
        defaults = install_recipes("/etc/default/spamass-milter", root).read_text()
        options = shlex.split(re.search(r'OPTIONS="(.*)"', defaults)[1])
        chown_to_mail_user(self._spool / "spamass")
        path = self._spool / "spamass/spamass.sock"
        command = [find_program("spamass-milter"), "-p", path, *milter_flags, *options]
        self.milter = self._start_process(command, umask=0, **AS_MAIL_USER)
        wait_until(path.exists)

    def send_message(self, message):
        with smtplib.SMTP("127.0.0.1", self._port, "example.org", TIMEOUT_SECONDS) as client:
            client.sendmail("bob@example.org", [USER], message.replace(b"\n", b"\r\n"))

    def deliver_message(self, message):
        """Return the name of the mail folder that `message` arrives in, and its stored content."""
        self.send_message(message)
        maildir = self.root / "ann/Maildir"

        def find_new_paths():
            paths = maildir.glob("**/new/*")
            return [path for path in paths if path.stat().st_ino not in self._seen_paths]

        (path,) = wait_until(find_new_paths)
        self._seen_paths.add(path.stat().st_ino)
        return path.parents[1].name, path.read_bytes()

    def move_first_message(self, source, target):
        session = f"a SELECT {source}\r\nb MOVE 1 {target}\r\nc LOGOUT\r\n".encode()
        command = [find_program("imap"), "-c", self.root / "dovecot.conf"]
        environment = {"USER": USER, "HOME": self.root / "ann"}
        completed = run_command(*command, input=session, env=environment, cwd="/", **AS_MAIL_USER)
        assert b"\nb OK" in completed.stdout, completed

    def _start_postfix(self):
        roots = [root for root in POSTFIX_ROOTS if (root / "usr/lib/postfix/sbin").exists()]
        if not roots or os.getuid():
            pytest.skip("postfix is not installed, or the tests do not run as root")
        owner = pwd.getpwnam("daemon")
        queues = "incoming active deferred defer bounce corrupt hold private public pid maildrop"
        for path in [self.root / "var/lib/postfix", *map(self._spool.joinpath, queues.split())]:
            path.mkdir(parents=True)
            os.chown(path, owner.pw_uid, owner.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
        config = install_recipes("/etc/postfix", self.root)
        settings = POSTFIX_SETTINGS.format(root=self.root, postfix=roots[0])
        config.write_text(settings + config.read_text())
        config.with_name("master.cf").write_text(POSTFIX_SERVICES.format(port=self._port))
        for path in config.parent.iterdir():
            path.chmod(0o644)
            os.utime(path, (0, 0))  # Postfix waits until a new file is a few seconds old
        libraries = roots[0] / "usr/lib/postfix"
        environment = {"MAIL_CONFIG": config.parent, "LD_LIBRARY_PATH": libraries}
        master = self._start_process([libraries / "sbin/master", "-d"], env=environment)
        wait_until(lambda: master.poll() is not None or (self._spool / "public/postlog").exists())
        assert master.poll() is None

    def _start_dovecot(self):
        install_recipes("/etc/dovecot", self.root)
        for name, old, new in [
            ("sieve/classify.sieve", 'filter "ask-spamfilter";', ""),
            ("conf.d/96-lmtp.conf", "user = postfix", "user = daemon"),
        ]:
            path = self.root / "etc/dovecot" / name
            path.write_text(path.read_text().replace(old, new))
        (self.root / "ann").mkdir()
        (self.root / "ann/log").touch()  # or root creates it, and the imap process cannot write it
        chown_to_mail_user(self.root / "ann", self.root / "etc/dovecot")
        config = self.root / "dovecot.conf"
        config.write_text(DOVECOT_SETTINGS.format(root=self.root, user=MAIL_USER))
        self._start_process([find_program("dovecot"), "-F", "-c", config])
        wait_until((self._spool / "private/dovecot-lmtp").exists)

    def _start_process(self, command, **options):
        process = self._stack.enter_context(subprocess.Popen(command, process_group=0, **options))
        self._stack.enter_context(suppress(ProcessLookupError))
        self._stack.callback(os.killpg, process.pid, signal.SIGKILL)
        return process


@pytest.fixture
def site_daemon(start_daemon, short_tmp_path):
    (short_tmp_path / "users").mkdir()
    options = ["--socket", short_tmp_path / "run/spamfilter/spamd.sock"]
    options += ["--group", MAIL_USER.pw_gid, "--user-databases", short_tmp_path / "users"]
    return start_daemon(*options)


@pytest.fixture
def start_mail_system(short_tmp_path, site_daemon):
    with ExitStack() as stack:
        yield lambda *milter_flags: MailSystem(short_tmp_path, stack, milter_flags)
    for path in map(short_tmp_path.joinpath, ("postfix.log", "ann/log")):
        print(path.read_text() if path.exists() else "")  # pytest shows this after a failure


def test_mail_is_filed_learned_from_a_move_and_delivered_during_an_outage(
    start_mail_system, site_daemon, short_tmp_path, spam, ham
):
    system = start_mail_system()
    mail_folder, content = system.deliver_message(b"X-Spam-Flag: YES\n" + ham)
    assert (mail_folder, b"X-Spam-Status: No" in content) == ("Maildir", True)
    assert system.deliver_message(spam)[0] == ".Junk"
    system.move_first_message("INBOX", "Junk")
    user_filter = SpamFilter(short_tmp_path / f"users/{USER}.db", Settings())
    assert user_filter.status().documents == {"spam": 1}
    assert system.deliver_message(ham)[0] == ".Junk"
    site_daemon.stop()
    assert system.deliver_message(spam)[0] == "Maildir"
    system.milter.kill()
    system.milter.wait()
    assert system.deliver_message(spam)[0] == "Maildir"


def test_a_rejecting_milter_rejects_only_spam(start_mail_system, spam, ham):
    system = start_mail_system("-r", "-1")
    assert system.deliver_message(ham)[0] == "Maildir"
    with pytest.raises(smtplib.SMTPDataError, match="550"):
        system.send_message(spam)
