"""Proxies in front of the test's Dovecot that behave as the large providers document."""

import re
import socket
import socketserver
import threading
import time
from contextlib import suppress

_LITERAL = re.compile(rb"\{(\d+)\}\r\n$")
_UID_FETCH = re.compile(rb"^\* \d+ FETCH \((.*?)UID (\d+) ?", re.DOTALL)


class ProviderProxy(socketserver.ThreadingTCPServer):
    """Relays whole commands and responses. Subclasses override `execute_command`."""

    daemon_threads = True
    added_capabilities = b""
    hidden_capabilities = b"STARTTLS"

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port, self.server_port = self.server_address[1], server_port
        self.commands, self.body_count, self.body_bytes = [], 0, 0
        self.attributes = {}  # folder name -> SPECIAL-USE attribute
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def execute_command(self, connection, tag, command):
        """Return the response lines for `command`. A last line of `* BYE` disconnects."""
        return connection.forward_command(tag, command)

    def rewrite_line(self, line):
        if re.match(rb"\S+ (OK \[)?CAPABILITY ", line):
            line = re.sub(rb" (%s)(?=[ \]\r])" % self.hidden_capabilities, b"", line)
            return line.replace(b"IMAP4rev1", b"IMAP4rev1" + self.added_capabilities)
        if re.match(rb"\* \d+ (UID)?FETCH .*BODY\[\]", line):
            self.body_count, self.body_bytes = self.body_count + 1, self.body_bytes + len(line)
        for name, attribute in self.attributes.items():
            if line.startswith(b"* LIST") and line.rstrip(b'"\r\n').endswith(name):
                return line.replace(b"(", b"(%s " % attribute, 1)
        return line


class RefusingProxy(ProviderProxy):
    """Answers with `response` the commands that match `pattern`, after `allowed_count` of them."""

    pattern, response, allowed_count, refusal_count = rb"$^", b"", 0, 10**9

    def execute_command(self, connection, tag, command):
        if re.search(self.pattern, command):
            self.allowed_count -= 1
            if -self.refusal_count <= self.allowed_count < 0:
                return [self.response.replace(b"TAG", tag) + b"\r\n"]
        return connection.forward_command(tag, command)


class MicrosoftProxy(ProviderProxy):
    """Throttles at the first command that matches `pattern`, and counts requests in the backoff."""

    pattern, status, backoff_milliseconds = rb"BODY\.PEEK", b"TAG BAD", 300
    resume_time, early_request_count = None, 0

    def execute_command(self, connection, tag, command):
        if self.resume_time is None and re.search(self.pattern, command):
            self.resume_time = time.monotonic() + self.backoff_milliseconds / 1000
        elif self.resume_time and time.monotonic() < self.resume_time:
            self.early_request_count += 1
        else:
            return connection.forward_command(tag, command)
        text = b"Request is throttled. Suggested Backoff Time: %d milliseconds\r\n"
        return [b"%s %s" % (self.status.replace(b"TAG", tag), text % self.backoff_milliseconds)]


class GmailProxy(ProviderProxy):
    added_capabilities, max_body_bytes = b" X-GM-EXT-1", float("inf")

    def execute_command(self, connection, tag, command):
        if b"BODY.PEEK" in command and self.body_bytes >= self.max_body_bytes:
            return [b"* BYE [OVERQUOTA] Account exceeded command or bandwidth limits.\r\n"]
        return connection.forward_command(tag, command)


class NetEaseProxy(ProviderProxy):
    hidden_capabilities = b"STARTTLS|MOVE|IDLE"

    def execute_command(self, connection, tag, command):
        if command.startswith((b"SELECT", b"EXAMINE")) and b"ID" not in connection.command_names:
            return [tag + b" NO SELECT Unsafe Login. Please contact support for help\r\n"]
        if command.startswith(b"STATUS"):
            command = command.replace(b" UIDNEXT", b"")
        return connection.forward_command(tag, command)


class YahooProxy(ProviderProxy):
    """Shows `limit` messages at a time, has UIDONLY, and pairs COPYUID wrongly."""

    limit = 4
    added_capabilities = b" UIDONLY MESSAGELIMIT=4"

    def execute_command(self, connection, tag, command):
        if command.startswith(b"ENABLE"):
            return [b"* ENABLED UIDONLY\r\n", tag + b" OK Done.\r\n"]
        if (move := re.match(rb"UID MOVE ([\d,]+) (.*)", command, re.DOTALL)) and b"," in move[1]:
            return self._move_in_reverse(connection, tag, move[1].split(b","), move[2])
        *lines, status = connection.forward_command(tag, command)
        is_uid_only = b"ENABLE" in connection.command_names
        if command.startswith(b"UID FETCH"):
            lines = lines[-self.limit :]
        if command.startswith(b"UID SEARCH"):
            uids = next(line for line in lines if line.startswith(b"* SEARCH")).split()[2:]
            is_visible = is_uid_only or b"1:*" in command
            lines = [b" ".join([b"* SEARCH", *uids[-self.limit :] * is_visible]) + b"\r\n"]
        if is_uid_only:
            return [*(_UID_FETCH.sub(rb"* \2 UIDFETCH (\1", line) for line in lines), status]
        limit_count = lambda match: b"* %d EXISTS" % min(int(match[1]), self.limit)  # noqa: E731
        return [*(re.sub(rb"^\* (\d+) EXISTS", limit_count, line) for line in lines), status]

    def _move_in_reverse(self, connection, tag, uids, target):
        new_uids = []
        for uid in reversed(uids):
            lines = connection.forward_command(tag, b"UID MOVE %s %s" % (uid, target))
            uid_validity, new_uid = re.search(rb"COPYUID (\d+) \d+ (\d+)", b"".join(lines)).groups()
            new_uids.append(new_uid)
        code = b"COPYUID %s %s %s" % (uid_validity, b",".join(uids), b",".join(new_uids))
        return [
            b"* OK [%s]\r\n" % code,
            b"* VANISHED %s\r\n" % b",".join(uids),
            tag + b" OK Done.\r\n",
        ]


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        proxy, self.command_names = self.server, set()
        address = ("127.0.0.1", proxy.server_port)
        with (
            suppress(ConnectionError),
            socket.create_connection(address) as server,
            server.makefile("rwb") as self._upstream,
        ):
            self.wfile.write(proxy.rewrite_line(self._upstream.readline()))
            while line := self.rfile.readline():
                tag, command = line.split(b" ", 1)
                proxy.commands.append(command)
                self.command_names.add(command.split()[0])
                lines = proxy.execute_command(self, tag, command)
                self.wfile.write(b"".join(map(proxy.rewrite_line, lines)))
                if lines[-1].startswith(b"* BYE"):
                    return

    def forward_command(self, tag, command):
        """Return the server's response lines, each with its literals."""
        self._send_upstream(b"%s %s" % (tag, command))
        lines = []
        while not (lines and lines[-1].startswith(tag + b" ")):
            if not (line := self._upstream.readline()):
                raise ConnectionError
            while literal := _LITERAL.search(line[-30:]):
                line += self._upstream.read(int(literal[1])) + self._upstream.readline()
            if line.startswith(b"+"):
                self.wfile.write(line)
                self._send_upstream(self.rfile.readline())
            else:
                lines.append(line)
        return lines

    def _send_upstream(self, data):
        self._upstream.write(data)
        self._upstream.flush()
