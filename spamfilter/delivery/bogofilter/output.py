"""A verdict in the forms that bogofilter prints."""

import re
from typing import NamedTuple

from spamfilter.delivery.spam_headers import find_body_offset
from spamfilter.labels import SPAM, UNSURE

# The version whose interface this is. The fourth number tells `train` that the verdict is our own.
# KMail searches the header for the word "spam", so the program's name cannot be in it.
VERSION = "1.2.5.0"
# By exit status: the name, and the spamicities to which bogofilter's cutoffs give that name.
_CLASSES = (("Spam", 0.99, 1.0), ("Ham", 0.0, 0.449999), ("Unsure", 0.450001, 0.989999))
_EXISTING_HEADER = re.compile(rb"(?im)^X-Bogosity[ \t]*:.*\n?(?:[ \t].*\n?)*")


class Bogosity(NamedTuple):
    exit_status: int
    name: str
    spamicity: float

    @classmethod
    def from_verdict(cls, verdict: str, spam_probability: float) -> Bogosity:
        exit_status = {SPAM: 0, UNSURE: 2}.get(verdict, 1)
        name, lower, upper = _CLASSES[exit_status]
        return cls(exit_status, name, min(max(spam_probability, lower), upper))

    def format_header(self) -> str:
        details = f"tests=bogofilter, spamicity={self.spamicity:.6f}, version={VERSION}"
        return f"X-Bogosity: {self.name}, {details}"

    def format_line(self, fixed_terse_count: int, is_terse: bool, is_verbose: bool) -> str | None:
        """Return the line that the flags -T, -t and -v request, or None without any of them."""
        if fixed_terse_count > 1:
            return f"{self.spamicity:.16f}"
        if fixed_terse_count or is_terse:
            return f"{self.name[0]} {self.spamicity:{'.6g' if fixed_terse_count else '.6f'}}"
        return self.format_header() if is_verbose else None


def add_bogosity_header(message: bytes, bogosity: Bogosity) -> bytes:
    """Return `message` with `bogosity` as its last header, in place of any earlier X-Bogosity."""
    body_offset = find_body_offset(message)
    head, body = _EXISTING_HEADER.sub(b"", message[:body_offset]), message[body_offset:]
    line_ending = b"\r\n" if body.startswith(b"\r") or head.endswith(b"\r\n") else b"\n"
    if head and not head.endswith(b"\n"):
        head += line_ending
    return b"".join([head, bogosity.format_header().encode(), line_ending, body])
