"""Recognizes the token databases of other spam filters, from which no model can be fitted."""

import re

from spamfilter.errors import UnsupportedFormatError

_SIGNATURES = {
    rb"v\t\d+\tdb_version|[\d. ]+non-token data: ": "a token dump of SpamAssassin",
    rb"(?:\S+ \d+ \d+ \d{8}\r?\n){2}|\.(?:ENCODING|MSG_COUNT) \d+ \d": "a token dump of bogofilter",
    rb"(?s).{12}(?:b1\x05\0|a\x15\x06\0)": "a Berkeley DB of bogofilter or SpamAssassin",
    rb"(?si)SQLite format 3\0.*CREATE TABLE (?:bogofilter|tokenizer) ?\(": "a token database",
    rb"REDIS\d{4}|[{\[\s]*\"RS\w*_-?\d{6}": "a Redis dump, as rspamd has",
}
TOKEN_DUMP_SIGNATURES = {
    signature: f"{description}; train from the mailboxes instead, as docs/migrating.md describes"
    for signature, description in _SIGNATURES.items()
}


def reject_token_dump(head: bytes, source: str) -> None:
    """Raise UnsupportedFormatError if `head`, the start of `source`, is that of a token dump."""
    for signature, description in TOKEN_DUMP_SIGNATURES.items():
        if re.match(signature, head):
            raise UnsupportedFormatError(f"{source} is {description}.")
