"""Divides mail into kinds. Ham of one kind says little about the scores of another kind's ham."""

import re
from collections.abc import Collection

from spamfilter.features.fields import Fields
from spamfilter.features.mail.authentication import Authentication, get_authentication

# A calibration stores its values in this order.
KINDS = ("no sender", "mailing list", "unauthenticated", "ordinary")
NO_SENDER, MAILING_LIST, UNAUTHENTICATED, ORDINARY = range(len(KINDS))
_LIST_HEADER = re.compile(r"\nheader:(?:list-post|mailing-list|x-beenthere)\b")


def describe_origin(fields: Fields, trusted_servers: Collection[str]) -> tuple[int, list[str]]:
    """Return the kind of the message with `fields`, and its authentication results as symbols."""
    if not fields.structure.startswith("domain:"):
        return NO_SENDER, []
    authentication = get_authentication(fields, trusted_servers)
    # A small sender has `none` for every method. That is one fact, which the status already states.
    symbols = [result for result in authentication.results if not result.endswith("=none")]
    symbols += [authentication.status] * bool(authentication.results)
    if _LIST_HEADER.search(fields.structure):
        return MAILING_LIST, symbols
    return UNAUTHENTICATED if _is_unauthenticated(authentication) else ORDINARY, symbols


def _is_unauthenticated(authentication: Authentication) -> bool:
    """Any valid signature counts, since small senders often sign with their provider's domain."""
    has_failed = authentication.status in ("fail", "unaligned")
    return has_failed and "dkim=pass" not in authentication.results
