"""Opens the daemon's listening socket."""

import grp
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamfilter.errors import SpamfilterError

_BACKLOG = 1024


def listen_on_tcp(host: str, port: int) -> socket.socket:
    """Return a socket that listens on `port` at the first address of `host`."""
    with _translate_listen_errors(f"{host} port {port}"):
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=_BACKLOG)


@contextmanager
def listen_on_unix_socket(path: str, group: str | None) -> Iterator[socket.socket]:
    """Yield a socket at `path` that only this user and `group` can use, and remove it on exit."""
    group_id = None if group is None else _resolve_group_id(group)
    with socket.socket(socket.AF_UNIX) as listener:
        with _translate_listen_errors(path):
            os.makedirs(os.path.dirname(path) or ".", 0o711 if group else 0o700, exist_ok=True)
            if os.path.lexists(path):
                _remove_stale_socket(path)
            previous_umask = os.umask(0o177)
            try:
                listener.bind(path)
            finally:
                os.umask(previous_umask)
            bound_stat = os.stat(path)
        try:
            with _translate_listen_errors(path):
                if group_id is not None:
                    os.chown(path, -1, group_id)
                    os.chmod(path, 0o660)
                listener.listen(_BACKLOG)
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(bound_stat, os.stat(path)):  # a new daemon may own the path
                    os.remove(path)


def _resolve_group_id(group: str) -> int:
    try:
        return int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except KeyError:
        raise SpamfilterError(f"--group: there is no group named {group}.") from None


def _remove_stale_socket(path: str) -> None:
    """Remove `path` if it is the socket of a daemon that was killed, and raise otherwise."""
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise SpamfilterError(f"{path} exists and is not a socket; pass another path to --socket.")
    with socket.socket(socket.AF_UNIX) as probe, suppress(ConnectionRefusedError):
        probe.settimeout(1)
        probe.connect(path)
        raise SpamfilterError(f"Another daemon is listening on {path}.")
    os.remove(path)


@contextmanager
def _translate_listen_errors(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SpamfilterError(f"Cannot listen on {address}: {reason}.") from None
