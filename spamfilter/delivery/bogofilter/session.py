"""One run of `spamfilter-bogofilter`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from spamfilter.delivery.background import describe_error
from spamfilter.delivery.bogofilter.backend import NO_VERDICT, Backend
from spamfilter.delivery.bogofilter.inputs import (
    read_named_messages,
    split_messages,
    split_verbatim,
)
from spamfilter.delivery.bogofilter.output import Bogosity, add_bogosity_header
from spamfilter.delivery.pipe import write_all
from spamfilter.errors import SpamfilterError
from spamfilter.progress import Warn

ERROR_STATUS = 3


@dataclass
class Session:
    """Reads `source` or the files at `paths`, and writes to `sink`. Methods return the status."""

    backend: Backend
    source: BinaryIO
    sink: BinaryIO
    paths: Iterable[str] | None
    warn: Warn
    is_mbox: bool
    is_ham_success: bool
    use_syslog: bool
    has_failed: bool = False

    def register_messages(self, label: str, is_removal: bool) -> int:
        # bogofilter registers an mbox as such without -M.
        messages = (message for _, message in self._read_messages(is_mbox=True) if message)
        (self.backend.unlearn_messages if is_removal else self.backend.learn_messages)(
            messages, label
        )
        return ERROR_STATUS if self.has_failed else 0

    def print_verdicts(self, fixed_terse_count: int, is_terse: bool, is_verbose: bool) -> int:
        self.backend.require_database()
        bogosity = NO_VERDICT
        for name, message in self._read_messages(self.is_mbox):
            # Claws Mail waits for a line for each name, even that of an unreadable file.
            bogosity = NO_VERDICT if message is None else self._classify_message(message)
            if line := bogosity.format_line(fixed_terse_count, is_terse, is_verbose):
                has_name = name and (fixed_terse_count or not is_terse)
                write_all(self.sink, os.fsencode(f"{name} {line}\n" if has_name else f"{line}\n"))
        return self._get_exit_status(bogosity)

    def pass_through(self) -> int:
        """Copy the input with X-Bogosity headers. A message without a verdict is unchanged."""
        content, bogosity = self.source.read(), NO_VERDICT
        for message in split_verbatim(content) if self.is_mbox else [content]:
            try:
                bogosity = self._classify_message(message)
                if bogosity.name == "Spam":
                    self.backend.log_spam_verdict(message)
                message = add_bogosity_header(message, bogosity)
            except Exception as error:
                self._report_failure(f"The message was copied unchanged. {describe_error(error)}")
            write_all(self.sink, message)
        return self._get_exit_status(bogosity)

    def _read_messages(self, is_mbox: bool) -> Iterator[tuple[str, bytes | None]]:
        if self.paths is None:
            yield from (("", message) for message in split_messages(self.source.read(), is_mbox))
        for path in self.paths or ():
            try:
                yield from read_named_messages(path, is_mbox, self.warn)
            except (OSError, ValueError, SpamfilterError) as error:
                self._report_failure(f"{path} cannot be read: {getattr(error, 'strerror', error)}")
                yield path, None

    def _classify_message(self, message: bytes) -> Bogosity:
        bogosity = self.backend.classify_message(message)
        if self.use_syslog:
            import syslog

            syslog.syslog(syslog.LOG_MAIL | syslog.LOG_INFO, bogosity.format_header())
        return bogosity

    def _report_failure(self, text: str) -> None:
        self.warn(text)
        self.has_failed = True

    def _get_exit_status(self, last: Bogosity) -> int:
        return ERROR_STATUS if self.has_failed else 0 if self.is_ham_success else last.exit_status
