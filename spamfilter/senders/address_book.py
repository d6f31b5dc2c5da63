"""The senders that the user has named: by writing to them, or on the allow and block lists."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.errors import SettingsError
from spamfilter.features.fields import Fields
from spamfilter.features.mail.domains import find_registrable_domain
from spamfilter.features.mail.envelope import get_from_address, parse_address
from spamfilter.senders.identity import find_addresses, find_message_ids
from spamfilter.senders.table import find_row, hash_key

ALLOW, BLOCK = "allow", "block"
_MAX_HEADER_BYTES = 2**16
_MAX_LABELS = 12  # of a host name, so that a very long one costs no more lookups
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_RECIPIENT_HEADER = re.compile(rb"^(?:to|cc|bcc)[ \t]*:(.*(?:\n[ \t].*)*)", re.I | re.M)
_PATTERN = re.compile(r"(?:([^\s<>@,;:*\"()]+@)|\*?[@.])?((?:[\w-]+\.)*[\w-]+)")


class SentMessage(NamedTuple):
    """All that is stored of a message that the user sent."""

    digest: bytes
    message_id: str
    sender: str
    recipients: str  # separated by spaces

    @classmethod
    def from_content(cls, digest: bytes, content: bytes, fields: Fields) -> SentMessage:
        headers = _END_OF_HEADERS.split(content[:_MAX_HEADER_BYTES], maxsplit=1)[0]
        values = b" ".join(_RECIPIENT_HEADER.findall(headers)).decode(errors="replace")
        message_id = "".join(find_message_ids(fields, "message-id")[:1])
        recipients = " ".join(dict.fromkeys(find_addresses(values)))
        return cls(digest, message_id, get_from_address(fields.envelope), recipients)


class AddressBook(NamedTuple):
    hashes: NDArray[np.int64] = np.zeros(0, np.int64)  # sorted

    @classmethod
    def build(cls, sent_messages: Iterable[SentMessage], rules: Mapping[str, str]) -> AddressBook:
        """Compile `sent_messages`, and `rules`, which maps a pattern to ALLOW or BLOCK."""
        keys = {f"{action} {pattern}" for pattern, action in rules.items()}
        for _, message_id, sender, recipients in sent_messages:
            keys |= {f"id {message_id}", f"from {sender}", *(f"to {r}" for r in recipients.split())}
        return cls(np.sort(np.fromiter(map(hash_key, keys), np.int64, len(keys))))

    def find_rule(self, address: str) -> tuple[str, str] | None:
        """Return the action and the pattern of the most specific rule that matches `address`."""
        if not len(self.hashes):
            return None
        local_part, _, host = address.rpartition("@")
        labels = _encode_host(host).split(".")
        patterns = [f"{part}@{'.'.join(labels)}" for part in (local_part, local_part.split("+")[0])]
        patterns += [".".join(labels[i:]) for i in range(len(labels))[-_MAX_LABELS:]]
        rules = ((action, p) for p in dict.fromkeys(patterns) for action in (BLOCK, ALLOW))
        return next((rule for rule in rules if self._contains(" ".join(rule))), None)

    def has_recipient(self, address: str) -> bool:
        return self._contains(f"to {address}")

    def has_sender(self, address: str) -> bool:
        return self._contains(f"from {address}")

    def is_replied_to(self, fields: Fields) -> bool:
        """Return whether the message `fields` refers to one that the user sent."""
        names = ("in-reply-to", "references") if len(self.hashes) else ()
        return any(self._contains(f"id {value}") for value in find_message_ids(fields, *names))

    def _contains(self, key: str) -> bool:
        return len(self.hashes) > 0 and find_row(self.hashes, hash_key(key)) is not None


def normalize_pattern(pattern: str, action: str | None = None) -> str:
    """Return `pattern`, an address or a domain, as it is stored. Raise if it is invalid."""
    text = parse_address(pattern) if "<" in pattern else pattern.strip().lower().rstrip(".")
    if not (text.isprintable() and (match := _PATTERN.fullmatch(text))):
        raise SettingsError(
            f"pattern must be an address, such as ann@example.org, or a domain, such as "
            f"example.org; got {pattern!r}."
        )
    local_part, host = match[1] or "", _encode_host(match[2])
    # A bare word is more often a mistyped name than a top-level domain.
    is_bare_word = "." not in text and not local_part
    if (
        action
        and not local_part
        and (is_bare_word or (action == ALLOW and _is_public_suffix(host)))
    ):
        hint = f"; to block a top-level domain, give .{host}" if action == BLOCK else ""
        raise SettingsError(f"pattern must be an address or one domain; got {pattern!r}{hint}.")
    return local_part + host


def _encode_host(host: str) -> str:
    """Return `host` in Punycode, as most mail has it."""
    try:
        return host if host.isascii() else host.encode("idna").decode()
    except UnicodeError:
        return host


def _is_public_suffix(host: str) -> bool:
    return find_registrable_domain(f"subdomain.{host}") == f"subdomain.{host}"
