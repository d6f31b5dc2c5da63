"""Counts the labeled mail of each sender, by the keys that the rules look up."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from spamfilter.features.fields import Fields
from spamfilter.features.mail.domains import find_registrable_domain
from spamfilter.features.mail.envelope import get_header_values
from spamfilter.senders.identity import Sender, find_addresses, find_recipients, identify_sender
from spamfilter.senders.shared_domains import is_shared_domain
from spamfilter.senders.similarity import (
    compute_domain_skeleton,
    compute_name_skeleton,
    is_named_after,
    list_variants,
)
from spamfilter.senders.table import Counts, CountTable, hash_key


class Key(StrEnum):
    """The prefixes of the keys. They are hashed into stored models, so they never change."""

    AUTHENTICATED = "pass "  # + an address or "@domain", with an aligned pass
    UNAUTHENTICATED = "other "  # + an address, with anything else
    UNALIGNED = "unaligned "  # + an address or "@domain", with results but no pass and no list
    RELAYED = "relayed "  # + an address and the route of its mail without a pass
    ROUTE = "route "  # + a route
    ORGANIZATION = "organization "  # + a domain, with a pass and named in the display name
    NAME = "name "  # + the skeleton of a display name
    VARIANT = "variant "  # + a variant of a domain's skeleton
    DOMAIN = "domain "  # + a domain
    RECIPIENT = "recipient "  # + an address in To or Cc
    MAILBOX = "mailbox "  # + an address in Delivered-To
    TOTAL = "total"


class SenderHistory(NamedTuple):
    """The counts of the last fit, and the changes that corrections have made since."""

    fitted: CountTable
    corrections: CountTable | None = None

    def get_counts(self, key: str) -> Counts:
        counts = self.fitted.get_counts(key_hash := hash_key(key))
        if self.corrections is None:
            return counts
        changes = self.corrections.get_counts(key_hash)
        return Counts(*(max(a + b, 0) for a, b in zip(counts, changes, strict=True)))

    def count_ham(self, address: str) -> int:
        """Return the number of good messages from `address`, authenticated or not."""
        ham_count = self.get_counts(Key.AUTHENTICATED + address).ham
        return ham_count + self.get_counts(Key.UNAUTHENTICATED + address).ham

    def get_owner(self, key: str) -> str:
        owner = self.fitted.get_owner(key_hash := hash_key(key))
        return owner or (self.corrections.get_owner(key_hash) if self.corrections else "")

    def add_label(
        self, fields: Fields, trusted_servers: Collection[str], is_spam: bool, is_relabeled: bool
    ) -> SenderHistory:
        """Count `fields` as the latest message. If `is_relabeled`, it leaves the other class."""
        sender, removed = identify_sender(fields, trusted_servers), -is_relabeled
        owners = _build_sender_keys(sender)
        changes = {
            key: Counts(removed, 1, 1)
            if is_spam
            else Counts(1, removed, -self.get_counts(key).recent_spam)
            for key in [*owners, *_build_recipient_keys(fields)]
        }
        table = CountTable.from_counts(changes, {} if is_spam else owners)
        return self._replace(
            corrections=self.corrections.concatenate(table) if self.corrections else table
        )


class HistoryBuilder:
    """Accumulates labeled messages, and compiles them to a `SenderHistory`."""

    def __init__(self, trusted_servers: Collection[str]) -> None:
        self._trusted_servers = trusted_servers
        self._dates: defaultdict[tuple[Sender, bool], list[str]] = defaultdict(list)
        self._recipient_counts: tuple[Counter[str], Counter[str]] = Counter(), Counter()

    def observe(self, documents: Iterable[Fields], spam_flags: Iterable[bool]) -> Iterator[Fields]:
        """Yield `documents`, and count each as spam or ham, so that a fit reads them only once."""
        for fields, is_spam in zip(documents, spam_flags, strict=True):
            if fields.headers:
                dates = get_header_values(fields.envelope, "date")
                sender = identify_sender(fields, self._trusted_servers)
                self._dates[sender, is_spam].append(dates[0] if dates else "")
                self._recipient_counts[is_spam].update(_build_recipient_keys(fields))
            yield fields

    def build(self) -> SenderHistory:
        ham_counts, spam_counts = class_counts = tuple(map(Counter.copy, self._recipient_counts))
        dates_by_key: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
        owners: dict[str, str] = {}
        # The most frequent sender comes last, and so owns the keys that several have.
        for (sender, is_spam), dates in sorted(self._dates.items(), key=lambda i: len(i[1])):
            keys = _build_sender_keys(sender, include_imitated=not is_spam)
            for key in keys:
                class_counts[is_spam][key] += len(dates)
            owners |= {key: owner for key, owner in keys.items() if owner}
            if sender.address:
                dates_by_key[get_identity_key(sender), is_spam] += dates
        counts = {
            key: Counts(
                ham_counts[key], spam_counts[key], 0 if ham_counts[key] else spam_counts[key]
            )
            for key in ham_counts.keys() | spam_counts.keys()
        }
        for (key, is_spam), dates in dates_by_key.items():
            if is_spam and (ham_dates := dates_by_key.get((key, False))):
                counts[key] = counts[key]._replace(recent_spam=_count_later(dates, ham_dates))
        return SenderHistory(CountTable.from_counts(counts, owners))


def get_identity_key(sender: Sender) -> str:
    """Return the key of `sender`'s own mail. Forgeries of an address do not count against it."""
    return (Key.AUTHENTICATED if sender.is_authenticated else Key.UNAUTHENTICATED) + sender.address


def _build_sender_keys(sender: Sender, include_imitated: bool = True) -> dict[str, str]:
    """Return the keys that a message from `sender` counts under, each with its owner or ""."""
    if not sender.address:
        return {}
    domain = find_registrable_domain(sender.host)
    is_private = not is_shared_domain(domain)
    is_organization = is_private and is_named_after(sender.display_name, domain)
    keys = [get_identity_key(sender), Key.DOMAIN + domain]
    if sender.is_authenticated:
        keys += [f"{Key.AUTHENTICATED}@{domain}"] * is_private
        keys += [Key.ORGANIZATION + domain] * is_organization
    else:
        if sender.route:
            keys += [Key.ROUTE + sender.route, f"{Key.RELAYED}{sender.address} {sender.route}"]
        if sender.authentication.status != "unknown" and (is_organization or not sender.list_id):
            keys += [Key.UNALIGNED + sender.address, f"{Key.UNALIGNED}@{domain}"]
    owners = dict.fromkeys(keys, "")
    if include_imitated and (is_organization or not sender.list_id):
        # A list's mail bears the names of its members, whom the user may not know.
        if name := compute_name_skeleton(sender.display_name):
            owners[Key.NAME + name] = f"{sender.display_name} <{sender.address}>"
        variants = list_variants(compute_domain_skeleton(domain)) if is_private else []
        owners |= {Key.VARIANT + variant: domain for variant in variants}
    return owners


def _build_recipient_keys(fields: Fields) -> set[str]:
    mailboxes = find_addresses(" ".join(get_header_values(fields.envelope, "delivered-to")))
    keys = {Key.RECIPIENT + address for address in find_recipients(fields)}
    return {Key.TOTAL, *keys, *(Key.MAILBOX + address for address in mailboxes)}


def _count_later(dates: list[str], other_dates: list[str]) -> int:
    """Count the `dates` that follow all `other_dates`. An invalid date precedes all others."""
    from email.utils import mktime_tz, parsedate_tz

    def parse_timestamp(date: str) -> float:
        try:
            return mktime_tz(parts) if (parts := parsedate_tz(date)) else 0
        except ValueError, OverflowError:
            return 0

    latest = max(map(parse_timestamp, other_dates))
    return sum(parse_timestamp(date) > latest for date in dates)
