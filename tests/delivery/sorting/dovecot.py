"""A real Dovecot on loopback, in a temporary directory. Every user name accepts PASSWORD."""

import grp
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

PASSWORD = "c0rrect-h0rse"
EXECUTABLE = shutil.which("dovecot", path=f"{os.getenv('PATH', '')}:/usr/sbin")
IS_INSTALLED = bool(EXECUTABLE) and any(Path("/usr").glob("lib*/dovecot/imap-login"))

_CONFIG = """
base_dir = {directory}/run
state_dir = {directory}/state
log_path = {directory}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{directory}/certificate.pem
ssl_key = <{directory}/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {login_user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = {fsync}
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={directory}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
_OAUTH_CONFIG = """
introspection_mode = post
introspection_url = {url}
username_attribute = username
active_attribute = active
active_value = true
"""


class Dovecot(NamedTuple):
    directory: Path
    port: int
    tls_port: int

    @property
    def certificate(self):
        """The self-signed certificate, which is valid only for 127.0.0.1."""
        return self.directory / "certificate.pem"

    def get_maildir(self, user):
        return self.directory / "mail" / user / "Maildir"


@contextmanager
def run_dovecot(fsync="never", introspection_url=None):
    """With `introspection_url`, it also accepts the OAuth tokens that are valid there."""
    # Dovecot does not handle mail as root, and other users cannot access pytest's directories.
    is_root = os.geteuid() == 0
    owner = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="dovecot", ignore_cleanup_errors=True) as name:
        server = Dovecot(directory := Path(name), *_find_free_ports(2))
        directory.chmod(0o755)
        (directory / "mail").mkdir()
        os.chown(directory / "mail", owner.pw_uid, owner.pw_gid)
        openssl_command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
            " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out"
        )
        subprocess.run(
            [*openssl_command.split(), server.certificate],
            cwd=directory,
            check=True,
            capture_output=True,
        )
        config = _CONFIG.format(
            **server._asdict(),
            user=owner.pw_name,
            group=grp.getgrgid(owner.pw_gid).gr_name,
            login_user="dovenull" if is_root else owner.pw_name,
            password=PASSWORD,
            fsync=fsync,
        )
        if introspection_url:
            (directory / "oauth2.conf").write_text(_OAUTH_CONFIG.format(url=introspection_url))
            config += f"passdb {{\n driver = oauth2\n args = {directory}/oauth2.conf\n}}\n"
        (directory / "dovecot.conf").write_text(config)
        command = [EXECUTABLE, "-F", "-c", directory / "dovecot.conf"]
        with subprocess.Popen(command, process_group=0) as process:
            try:
                _wait_for_greeting(server, process)
                yield server
            finally:
                # After SIGTERM, it takes seconds to exit.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _find_free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in sockets]


def _wait_for_greeting(server, process):
    while process.poll() is None:
        try:
            with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
                assert connection.recv(4) == b"* OK", (server.directory / "log").read_text()
                return
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise RuntimeError("Dovecot did not start.")
