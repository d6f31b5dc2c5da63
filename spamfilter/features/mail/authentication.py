"""Reads the Authentication-Results (RFC 8601) of the user's servers, and learns their names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from spamfilter.features.fields import Fields
from spamfilter.features.mail.domains import find_registrable_domain
from spamfilter.features.mail.envelope import (
    get_delivering_server,
    get_from_address,
    get_header_values,
    strip_comments_and_quotes,
)

_UNNAMED_SERVER = "outlook.com"  # Microsoft's servers omit the authserv-id
_MIN_SENDER_DOMAINS = 3
_MIN_HAM_FRACTION, _MIN_SPAM_FRACTION = 0.5, 0.9
_RESULT = re.compile(r"; ?(spf|dkim|dmarc|arc)(?: ?/ ?\d+)? ?= ?([a-z]{1,20})([^;]*)")
_IDENTITY_PATTERNS = {
    method: re.compile(rf" {properties} ?= ?(?:\S*@)?([^\s@]+)")
    for method, properties in {
        "spf": r"smtp\.mailfrom",
        "dkim": r"header\.[di]",
        "dmarc": r"header\.from",
    }.items()
}
_DIGITS = re.compile(r"\d+")


class Authentication(NamedTuple):
    """What the user's servers verified about a message."""

    # "pass" is a pass aligned with From, "fail" is dmarc=fail, "unaligned" is trusted results
    # with neither, and "unknown" is no trusted results.
    status: Literal["pass", "fail", "unaligned", "unknown"] = "unknown"
    # From's registrable domain for "pass". Otherwise that of a passing signer or else envelope
    # sender, such as a mailing list, or "" if nothing passed.
    domain: str = ""
    results: tuple[str, ...] = ()  # distinct and sorted, such as ("dkim=pass", "spf=none")


_UNKNOWN = Authentication()


class _Result(NamedTuple):
    method: str
    outcome: str
    domain: str  # the registrable domain that the method checked, or ""


def get_authentication(fields: Fields, trusted_servers: Collection[str]) -> Authentication:
    """Return what the servers named in `trusted_servers` report in the envelope of `fields`."""
    if not trusted_servers or "authentication-results: " not in fields.envelope:
        return _UNKNOWN
    return _read_envelope(fields.envelope, tuple(trusted_servers))


@lru_cache(maxsize=2**10)  # the views, the excerpts and the sender rules each ask for a batch
def _read_envelope(envelope: str, trusted_servers: tuple[str, ...]) -> Authentication:
    if not (results := _parse_results(envelope, trusted_servers)):
        return _UNKNOWN
    pairs = tuple(sorted({f"{method}={outcome}" for method, outcome, _ in results}))
    from_domain = find_registrable_domain(get_from_address(envelope).rpartition("@")[2])
    passes = sorted(result for result in results if result.outcome == "pass")
    domains = [domain for method, _, domain in passes if method != "dmarc" and domain]
    if "dmarc=fail" in pairs:
        return Authentication("fail", domains[0] if domains else "", pairs)
    if from_domain and any(
        domain == from_domain or (method == "dmarc" and not domain) for method, _, domain in passes
    ):
        return Authentication("pass", from_domain, pairs)
    return Authentication("unaligned", domains[0] if domains else "", pairs)


def is_failure_reported(fields: Fields) -> bool:
    """Return whether the topmost results in `fields`, whoever wrote them, have dmarc=fail."""
    values = get_header_values(fields.envelope, "authentication-results")[:1]
    results = (result for value in values for result in _RESULT.findall(_split_header(value)[1]))
    return any(result[:2] == ("dmarc", "fail") for result in results)


def learn_trusted_servers(documents: Iterable[tuple[Fields, bool]]) -> tuple[str, ...]:
    """Return the authserv-ids of the user's servers, from (fields, is_spam) pairs.

    Mail is grouped by the server that delivered it, whose Received header no sender can forge, so
    that each of several accounts is recognized.
    """
    accounts: defaultdict[str, list[_Observation]] = defaultdict(list)
    for fields, is_spam in documents:
        values = get_header_values(fields.envelope, "authentication-results")
        host = get_delivering_server(fields.envelope)
        if values or host is not None:  # otherwise it passed through no server
            server = find_registrable_domain(host or "")
            sender = find_registrable_domain(get_from_address(fields.envelope).rpartition("@")[2])
            names = {_split_header(value)[0] for value in values}
            accounts[server].append(_Observation(sender, names, is_spam))
    return tuple(sorted({name for item in accounts.items() for name in _select_names(*item)}))


class _Observation(NamedTuple):
    sender_domain: str
    names: set[str]
    is_spam: bool


def _select_names(server: str, observations: list[_Observation]) -> set[str]:
    """Return the authserv-ids that the account with the delivering `server` adds to its mail.

    A receiving server reports on mail from every domain, and a sender's server only on its own.
    Spam may be forged alike in bulk, so it counts only where there is too little good mail.
    """
    ham = [observation for observation in observations if not observation.is_spam]
    has_ham = len({observation.sender_domain for observation in ham}) >= _MIN_SENDER_DOMAINS
    sample = ham if has_ham else observations
    senders_by_name, senders_by_domain = defaultdict(set), defaultdict(set)
    for sender, names, _ in sample:
        for name in names:
            senders_by_name[name].add(sender)
            senders_by_domain[find_registrable_domain(name)].add(sender)
    sender_count = len({observation.sender_domain for observation in sample})
    selected = set()
    for name, senders in senders_by_name.items():
        domain = find_registrable_domain(name)
        domain_size, is_own = len(senders_by_domain[domain]), domain == _DIGITS.sub("0", server)
        if has_ham:  # the account's own server may have begun to report only recently
            is_common = is_own or domain_size >= _MIN_HAM_FRACTION * sender_count
        else:
            is_common = (is_own or not server) and domain_size >= _MIN_SPAM_FRACTION * sender_count
        if is_common and domain_size >= _MIN_SENDER_DOMAINS and len(senders) > domain_size / 10:
            selected.add(name)
    return selected


def _parse_results(envelope: str, trusted_servers: Collection[str]) -> list[_Result]:
    """Return the results of the topmost trusted server, each method's from its topmost header.

    A server adds its headers above a sender's, so a forged copy of its name overrides nothing.
    """
    results: list[_Result] = []
    server = None
    for value in get_header_values(envelope, "authentication-results"):
        name, text = _split_header(value)
        if name not in trusted_servers or server not in (None, find_registrable_domain(name)):
            continue
        server, reported_methods = find_registrable_domain(name), {r.method for r in results}
        for method, outcome, properties in _RESULT.findall(text):
            if method not in reported_methods:
                pattern = _IDENTITY_PATTERNS.get(method)
                identity = pattern.search(properties) if pattern else None
                domain = find_registrable_domain(identity[1]) if identity else ""
                results.append(_Result(method, outcome, domain))
    return results


def _split_header(value: str) -> tuple[str, str]:
    """Return the normalized authserv-id of the header `value`, and its results after a ";"."""
    text = " ".join(strip_comments_and_quotes(value.lower()).split())
    head, separator, rest = text.partition(";")
    if "=" in head:
        return _UNNAMED_SERVER, f";{text}"
    return _normalize_server_name(head), separator + rest


@lru_cache(maxsize=256)
def _normalize_server_name(head: str) -> str:
    """Drop a version or a queue ID, and unify the numbered hosts of one cluster."""
    return _DIGITS.sub("0", re.split("[ /]", head)[0])
