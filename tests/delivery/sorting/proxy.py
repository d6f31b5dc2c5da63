"""A TCP proxy in front of the test's Dovecot, which hides capabilities and drops connections."""

import re
import select
import socket
import socketserver
import threading
from contextlib import suppress


class FaultProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _ProxyHandler)
        self.port, self.server_port = self.server_address[1], server_port
        self.hidden_capabilities = [b"STARTTLS"]
        self.sends_copyuid = True
        self.corrupt_uid = None
        self.expunged_uids = []  # returned by SEARCH, as if expunged just after it
        self.commands = []
        self.pending_faults = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def disconnect_at(self, command, *, after_execution, callback=lambda: None):
        """Drop the connection at the next `command`, and call `callback` just before that."""
        self.pending_faults.append((command, after_execution, callback))


class _ProxyHandler(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.request
        address = ("127.0.0.1", proxy.server_port)
        with suppress(ConnectionError), socket.create_connection(address) as server:
            while True:
                sender = select.select([client, server], [], [])[0][0]
                if not (data := sender.recv(2**20)):
                    return
                if sender is server:
                    client.sendall(self._rewrite_response(data))
                    continue
                proxy.commands.append(data)
                if proxy.pending_faults and proxy.pending_faults[0][0] in data:
                    self._inject_fault(proxy.pending_faults.pop(0), data, server)
                    return
                fetch = re.match(rb"(\w+) UID FETCH ([\d,]+) \(BODY", data)
                if fetch and proxy.corrupt_uid in map(int, fetch[2].split(b",")):
                    client.sendall(fetch[1] + b" NO The message cannot be read.\r\n")
                else:
                    server.sendall(data)

    def _rewrite_response(self, data):
        if b"CAPABILITY" in data:
            data = re.sub(rb" (%s)\b" % b"|".join(self.server.hidden_capabilities), b"", data)
        extra_uids = b"".join(b" %d" % uid for uid in self.server.expunged_uids)
        data = data.replace(b"* SEARCH", b"* SEARCH" + extra_uids)
        return data if self.server.sends_copyuid else re.sub(rb"\[COPYUID .*?\] ", b"", data)

    def _inject_fault(self, fault, command, server):
        _, after_execution, callback = fault
        if after_execution:
            server.sendall(command)
            with server.makefile("rb") as responses:
                next(line for line in responses if line.startswith(command.split()[0]))
        callback()
