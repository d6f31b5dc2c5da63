import re

import pytest

from spamfilter import Columns
from spamfilter.sources.dispatch import read_path, validate_paths


class PathReader:
    """Reads paths as the commands do, and records the warnings."""

    def __init__(self):
        self.warnings = []

    def __call__(self, *paths, requires_labels=False, **columns):
        return [
            document
            for path in validate_paths(paths)
            for chunk in read_path(
                path,
                self.warnings.append,
                columns=Columns(**columns),
                requires_labels=requires_labels,
            )
            for document in chunk.read()
        ]

    def list_labeled(self, path, **columns):
        return [
            (document.label, document.content)
            for document in self(path, requires_labels=True, **columns)
        ]

    def list_roles(self, *paths):
        """Return the subject and the role of each message in `paths`."""
        return [
            (re.search(rb"Subject: (\S*)", document.content)[1].decode(), document.role)
            for document in self(*paths)
        ]


class MailFactory:
    @staticmethod
    def make_message(subject, headers="", body="Hello.\n"):
        return f"{headers}From: ann@example.com\nSubject: {subject}\n\n{body}".encode()

    @classmethod
    def make_mbox(cls, *messages, separator=b"From ann@example.com Mon Jan  1 00:00:00 2024\n"):
        """Return an mbox of `messages`. A string stands for a message with that subject."""
        contents = (cls.make_message(m) if isinstance(m, str) else m for m in messages)
        return b"".join(separator + message + b"\n" for message in contents)

    @staticmethod
    def make_emlx(message, flags=0, excess_length=0):
        properties = f"<key>flags</key>\n<integer>{flags}</integer>"
        plist = f'<?xml version="1.0"?>\n<plist><dict>{properties}</dict></plist>\n'
        return b"%-10d\n" % (len(message) + excess_length) + message + plist.encode()


@pytest.fixture
def read():
    return PathReader()


@pytest.fixture(scope="session")
def mail():
    return MailFactory


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def write_tree(tmp_path, write):
    def write_tree(files, root="account"):
        for name, content in files.items():
            write(f"{root}/{name}", content)
        return tmp_path / root

    return write_tree
