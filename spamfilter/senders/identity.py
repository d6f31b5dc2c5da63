"""Who a message says it is from, and how far its arrival confirms that."""

import re
from collections.abc import Collection
from typing import NamedTuple

from spamfilter.features.extraction import get_sender
from spamfilter.features.fields import Fields
from spamfilter.features.mail.authentication import Authentication, get_authentication
from spamfilter.features.mail.envelope import get_from_address, get_header_values, parse_address

_RECIPIENT_LINE = re.compile(r"\n(?:to|cc):(.*)")
_LIST_ID = re.compile(r"\nlist-id:(?:.*<)?([^>\n]*)")
_ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=-]{1,64}@[\w.-]+\w")
_MESSAGE_ID = re.compile(r"<([^<>\s]+)>")


class Sender(NamedTuple):
    address: str  # in lower case
    display_name: str
    authentication: Authentication
    list_id: str

    @property
    def host(self) -> str:
        return self.address.rpartition("@")[2]

    @property
    def is_authenticated(self) -> bool:
        return self.authentication.status == "pass"

    @property
    def route(self) -> str:
        """The list and the authenticated domain that relayed the message, if any did."""
        relay = "" if self.is_authenticated else self.authentication.domain
        return f"{self.list_id} {relay}".strip()


def identify_sender(fields: Fields, trusted_servers: Collection[str]) -> Sender:
    """Return the sender of `fields`, with the results of the servers in `trusted_servers`."""
    decoded = get_sender(fields)
    # Decoding can make a display name look like an address, so the raw header is preferred.
    address = get_from_address(fields.envelope) if fields.envelope else parse_address(decoded)
    # An ambiguous From is never authenticated, and must not evade the rules against forgery.
    address = address or "".join(find_addresses(decoded)[:1])
    name = decoded.rpartition("<")[0] if "<" in decoded else decoded.partition("(")[2].rstrip(")")
    list_id = match[1].strip() if (match := _LIST_ID.search(fields.headers)) else ""
    return Sender(address, name.strip("\"' "), get_authentication(fields, trusted_servers), list_id)


def find_recipients(fields: Fields) -> list[str]:
    """Return the addresses in the To and Cc headers of `fields`."""
    return find_addresses(" ".join(_RECIPIENT_LINE.findall(fields.headers)))


def find_addresses(text: str) -> list[str]:
    return _ADDRESS.findall(text.lower())


def find_message_ids(fields: Fields, *header_names: str) -> list[str]:
    """Return the Message-IDs in the envelope headers of `fields` that are in `header_names`."""
    values = (value for name in header_names for value in get_header_values(fields.envelope, name))
    return _MESSAGE_ID.findall(" ".join(values))
