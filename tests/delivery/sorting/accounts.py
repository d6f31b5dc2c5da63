"""Simulates a mail client on a Maildir and over IMAP, so that one test can run on both."""

import itertools
import os
import time
from datetime import UTC, datetime

from delivery.sorting.dovecot import PASSWORD
from imapclient import IMAPClient

UNSURE_MESSAGE = "Subject: Καλημέρα\n\nΤι ώρα φεύγει το πλοίο αύριο;\n".encode()
_counter = itertools.count()
_IMAP_FLAGS = {"F": b"\\Flagged", "R": b"\\Answered", "S": b"\\Seen", "T": b"\\Deleted"}


class Mailbox:
    """Flags are specified as Maildir letters."""

    def list_entries(self, folder):
        """Return (content, flags, arrival time) for each message in `folder`."""
        return sorted(self._read_entries(folder).values())

    def list_messages(self, folder):
        return [message for message, _, _ in self.list_entries(folder)]

    def list_all_entries(self):
        return sorted(self.list_entries("INBOX") + self.list_entries("Junk"))

    def _find_key(self, folder, message):
        return next(key for key, entry in self._read_entries(folder).items() if entry[0] == message)


class MaildirMailbox(Mailbox):
    def __init__(self, root):
        self.root = self.location = root
        for folder in ("INBOX", "Junk", "Trash", "Archive"):
            self.create_folder(folder)

    def create_folder(self, folder):
        for subdirectory in ("new", "cur", "tmp"):
            (self._get_path(folder) / subdirectory).mkdir(parents=True)

    def deliver_messages(self, *messages, folder="INBOX", flags="", arrival_time=None):
        for message in messages:
            name = f"1700000000.{next(_counter)}.host"
            (temporary_file := self._get_path(folder) / "tmp" / name).write_bytes(message)
            if arrival_time:
                os.utime(temporary_file, (arrival_time, arrival_time))
            temporary_file.rename(
                self._get_path(folder) / (f"cur/{name}:2,{flags}" if flags else f"new/{name}")
            )

    def move_message(self, message, source, target):
        file = self._find_key(source, message)
        file.rename(
            self._get_path(target) / "cur" / f"{next(_counter)}.moved:2,{_parse_flag_letters(file)}"
        )

    def delete_message(self, message, folder):
        self._find_key(folder, message).unlink()

    def reassign_keys(self, folder):
        for file in self._read_entries(folder):
            file.rename(file.with_name(f"9{file.name}"))

    def _get_path(self, folder):
        return self.root if folder == "INBOX" else self.root / f".{folder}"

    def _read_entries(self, folder):
        while True:
            files = [*self._get_path(folder).glob("new/*"), *self._get_path(folder).glob("cur/*")]
            try:
                return {
                    f: (f.read_bytes(), _parse_flag_letters(f), int(f.stat().st_mtime))
                    for f in files
                }
            except FileNotFoundError:  # moved concurrently by `sort --watch`
                continue


class ImapMailbox(Mailbox):
    def __init__(self, server):
        self.server, self.user = server, f"user{next(_counter)}"
        self.location = f"imaps://{self.user}@127.0.0.1:{server.tls_port}"
        self._log_in()
        for folder in ("Junk", "Trash", "Archive"):
            self.create_folder(folder)

    def create_folder(self, folder):
        self.client.create_folder(folder)

    def deliver_messages(self, *messages, folder="INBOX", flags="", arrival_time=None):
        date = datetime.fromtimestamp(arrival_time or time.time(), UTC)
        names = [_IMAP_FLAGS.get(flag, flag) for flag in flags]
        for message in messages:
            self.client.append(folder, message, names, date)

    def move_message(self, message, source, target):
        self.client.move([self._find_key(source, message)], target)

    def delete_message(self, message, folder):
        self.client.delete_messages(uids := [self._find_key(folder, message)])
        self.client.uid_expunge(uids)

    def reassign_keys(self, folder):
        """Change the UIDVALIDITY of `folder`, as a server does when it loses its index."""
        old_uid_validity = self.client.folder_status(folder)[b"UIDVALIDITY"]
        self.client.logout()
        path = self.server.get_maildir(self.user) / ("" if folder == "INBOX" else f".{folder}")
        for index in path.glob("dovecot.*index*"):
            index.unlink()
        (path / "dovecot-uidlist").write_text(f"3 V{old_uid_validity + 1000} N1\n")
        self._log_in()
        assert self.client.select_folder(folder)[b"UIDVALIDITY"] != old_uid_validity

    def _log_in(self):
        self.client = IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=60)
        self.client.login(self.user, PASSWORD)

    def _read_entries(self, folder):
        self.client.select_folder(folder)
        response = self.client.fetch(self.client.search(), ["BODY.PEEK[]", "FLAGS", "INTERNALDATE"])
        return {
            uid: (
                items[b"BODY[]"].replace(b"\r\n", b"\n"),
                "".join(letter for letter, flag in _IMAP_FLAGS.items() if flag in items[b"FLAGS"]),
                int(items[b"INTERNALDATE"].timestamp()),
            )
            for uid, items in response.items()
            if items.get(b"BODY[]") is not None
        }


def _parse_flag_letters(file):
    return file.name.partition(":2,")[2]
