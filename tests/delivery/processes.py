"""Helpers for the delivery tests: the installed command, a daemon process and mail programs."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))
TIMEOUT_SECONDS = 60  # only prevents a broken test from hanging
SPAM_HEADERS = re.compile(
    rb"(?:X-Spam-Flag: YES\r?\nX-Spam-Status: Yes|X-Spam-Status: No)[ -~]+\r?\n"
)


def find_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/lib/dovecot")
    return path or pytest.skip(f"{name} is not installed")


def run_command(*command, input=b"", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(list(map(str, command)), input=input, timeout=TIMEOUT_SECONDS, **options)


def wait_until(condition):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def strip_spam_headers(message):
    original, count = SPAM_HEADERS.subn(b"", message, count=1)
    assert count == 1, message[:300]
    return original


def format_request(verb, message, *headers, version="1.5"):
    lines = [f"{verb} SPAMC/{version}", *headers, f"Content-length: {len(message)}", "", ""]
    return "\r\n".join(lines).encode() + message


def read_all(connection):
    with connection, connection.makefile("rb") as stream:
        return stream.read()


class Daemon:
    """`spamfilter serve` in its own process. It is ready once this is constructed."""

    def __init__(self, *command):
        self.process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        self.log = ""
        for line in self.process.stderr:
            self.log += line
            if match := re.search(r"Listening on (.+?)(?: port (\d+))?$", line):
                self.address = (match[1], int(match[2])) if match[2] else match[1]
                return
        pytest.fail(f"The daemon did not start: {self.stop()} {self.log}")

    def connect(self):
        is_tcp = isinstance(self.address, tuple)
        connection = socket.socket(socket.AF_INET if is_tcp else socket.AF_UNIX)
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(self.address)
        return connection

    def send_bytes(self, content):
        connection = self.connect()
        connection.sendall(content)
        connection.shutdown(socket.SHUT_WR)
        return connection

    def exchange_bytes(self, content):
        return read_all(self.send_bytes(content))

    def send_request(self, *arguments, **options):
        return self.exchange_bytes(format_request(*arguments, **options))

    def get_score(self, message, user="nobody"):
        reply = self.send_request("CHECK", message, f"User: {user}")
        return float(re.search(rb"; (\S+) /", reply)[1])

    def send_label(self, message, label, user="nobody"):
        """Return whether the database changed. The label "forget" erases `message`."""
        headers = ["Remove: local"] if label == "forget" else ["Set: local"]
        headers += [f"Message-class: {label}", f"User: {user}"]
        reply = self.send_request("TELL", message, *headers)
        assert reply.startswith(b"SPAMD/1.1 0 "), reply
        return b"Did" in reply

    def run_spamc(self, *options, input=b""):
        """Run spamc with -x, so that it reports an error instead of echoing the message."""
        address = self.address
        target = (
            ["-U", address] if isinstance(address, str) else ["-d", address[0], "-p", address[1]]
        )
        return run_command(
            find_program("spamc"), "-F", os.devnull, "-x", *target, *options, input=input
        )

    def stop(self):
        """Return the exit status. Standard error reaches EOF only after all workers exit."""
        if not self.process.stderr.closed:
            self.process.terminate()
            try:
                self.log += self.process.communicate(timeout=TIMEOUT_SECONDS)[1]
            finally:
                self.process.kill()
        return self.process.returncode
