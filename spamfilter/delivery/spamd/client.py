"""A client of the daemon that serves a given database. It imports nothing slow."""

import os
import socket
from urllib.parse import quote

_TIMEOUT_SECONDS = 8


def get_default_socket_path(database: str) -> str:
    """Delivery agents run without XDG_RUNTIME_DIR, so the path cannot depend on it."""
    return os.path.join(os.path.dirname(os.path.abspath(database)), "spamd.sock")


def send_request(database: str, verb: str, message: bytes, *headers: str) -> dict[str, str] | None:
    """Return the reply's headers, or None unless a daemon for `database` answers with success."""
    path = quote(os.path.realpath(database), errors="surrogateescape")
    lines = [f"{verb} SPAMC/1.5", f"Database: {path}", f"Content-length: {len(message)}", *headers]
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
            connection.settimeout(_TIMEOUT_SECONDS)
            connection.connect(get_default_socket_path(database))
            connection.sendall("\r\n".join([*lines, "", ""]).encode() + message)
            status_line, *reply_lines = stream.read().decode("latin-1").split("\r\n")
    except OSError:
        return None
    fields = (line.partition(": ") for line in reply_lines)
    return {name: value for name, _, value in fields} if " 0 EX_OK" in status_line else None
