"""Finds the known sender whom a strange address imitates."""

from itertools import combinations

from spamfilter.features.mail.domains import find_registrable_domain
from spamfilter.senders.history import Key, SenderHistory
from spamfilter.senders.identity import Sender, find_addresses
from spamfilter.senders.shared_domains import is_shared_domain
from spamfilter.senders.similarity import (
    compute_domain_skeleton,
    compute_name_skeleton,
    is_lookalike,
    is_named_after,
    is_national_variant,
    list_variants,
    remove_generic_affixes,
)

_MIN_HAM_COUNT = 2  # after one message, the user hardly knows a name
_MAX_SUBDOMAIN_LABELS = 8


def describe_imitation(sender: Sender, history: SenderHistory) -> str | None:
    """Describe whom `sender`, whose address has sent no good mail, imitates, or return None."""
    domain = find_registrable_domain(sender.host)
    if history.get_counts(Key.DOMAIN + domain).ham:
        # An organization has many addresses, and one name for all of them.
        if is_named_after(sender.display_name, domain) and not is_shared_domain(domain):
            return None
        if sender.is_authenticated and history.get_counts(Key.ORGANIZATION + domain).ham:
            return None
    else:
        original = _find_imitated_domain(sender.host, domain, history)
        if original and not _may_be_affiliate(sender, domain, original):
            return f"its domain {sender.host} imitates {original}"
    if sender.list_id and history.get_counts(Key.ROUTE + sender.route).ham:
        return None  # the members of a list post from several addresses
    original = _find_imitated_name(sender, domain, history)
    return original and f"it uses the name of {original} on another address"


def _may_be_affiliate(sender: Sender, domain: str, known_domain: str) -> bool:
    """Return whether the owner of `known_domain` may own `domain` too. The content then decides."""
    is_genuine = sender.authentication.status in ("pass", "unknown")
    return is_genuine and is_national_variant(domain, known_domain)


def _find_imitated_name(sender: Sender, domain: str, history: SenderHistory) -> str | None:
    display_name = sender.display_name
    key = Key.NAME + compute_name_skeleton(display_name)
    if (ham_count := history.get_counts(key).ham) < _MIN_HAM_COUNT:
        addresses = find_addresses(display_name)
        return next((a for a in addresses if history.count_ham(a) >= _MIN_HAM_COUNT), None)
    owner = history.get_owner(key)
    address = owner.rpartition("<")[2].removesuffix(">")
    known_domain = find_registrable_domain(address.rpartition("@")[2])
    if _may_be_affiliate(sender, domain, known_domain) and is_named_after(display_name, domain):
        return None
    # Some newsletters have a new address for every issue.
    is_rotating = known_domain == domain and history.count_ham(address) < ham_count
    return None if is_rotating and not is_shared_domain(domain) else owner or "a known sender"


def _find_imitated_domain(host: str, domain: str, history: SenderHistory) -> str | None:
    skeleton = compute_domain_skeleton(domain)
    queries = [(skeleton, variant) for variant in list_variants(skeleton)]
    queries += [(stem, stem) for stem in remove_generic_affixes(skeleton)]
    originals = [
        original
        for query, variant in queries
        if (original := history.get_owner(Key.VARIANT + variant))
        and is_lookalike(query, compute_domain_skeleton(original))
    ]
    # A known domain can also pose as a subdomain, as in bank.example.evil.example.
    labels = host.removesuffix(domain).split(".")[:-1][:_MAX_SUBDOMAIN_LABELS]
    spans = combinations(range(len(labels) + 1), 2)
    originals += [".".join(labels[start:end]) for start, end in spans if end - start > 1]
    for original in originals:
        if history.get_counts(Key.DOMAIN + original).ham >= _MIN_HAM_COUNT:
            return None if is_shared_domain(domain) else original
    return None
