"""The rules that turn what is known of a sender into bounds on a message's log-odds of spam."""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from operator import is_
from typing import NamedTuple
from weakref import proxy

from spamfilter.features.fields import Fields
from spamfilter.features.mail.authentication import is_failure_reported
from spamfilter.features.mail.domains import find_registrable_domain
from spamfilter.senders.address_book import ALLOW, BLOCK, AddressBook
from spamfilter.senders.history import Key, SenderHistory, get_identity_key
from spamfilter.senders.identity import Sender, find_recipients, identify_sender
from spamfilter.senders.imitation import describe_imitation
from spamfilter.senders.shared_domains import is_shared_domain

_DECISIVE_LOG_ODDS = 12.0
# Just past even odds, the most probable class is settled under any costs.
_MARGINAL_LOG_ODDS = 0.01
_MIN_JUNKED_COUNT = 3
_MIN_PASS_COUNT = 2  # before "always passed" means anything
_MIN_UNVERIFIED_HAM_COUNT = 2
_MAX_RECIPIENT_FRACTION = 0.1  # an address that receives more is the user's or a list's
_CACHE_SIZE = 2**13
_FAILURES = frozenset(("dmarc=fail", "spf=fail", "spf=softfail", "dkim=fail"))
_TEMPORARY_ERRORS = frozenset(("dmarc=temperror", "spf=temperror", "dkim=temperror"))


class SenderEvidence(NamedTuple):
    """A reason, in words, why the log-odds of spam lie between `lower` and `upper`."""

    reason: str
    lower: float = -math.inf
    upper: float = math.inf

    @property
    def is_decisive(self) -> bool:
        """Whether the verdict follows from the sender alone."""
        return max(self.lower, -self.upper) >= _DECISIVE_LOG_ODDS


# Later batches and requests have the same senders, so the rules keep their caches between calls.
_latest_rules: _Rules | None = None


def find_sender_evidence(
    documents: Sequence[Fields],
    history: SenderHistory,
    address_book: AddressBook,
    trusted_servers: Collection[str],
) -> list[SenderEvidence | None]:
    """Return the evidence about the sender of each of `documents`, or None where there is none."""
    global _latest_rules
    inputs = history, address_book, trusted_servers
    if not ((rules := _latest_rules) and all(map(is_, rules.inputs, inputs, strict=True))):
        rules = _latest_rules = _Rules(*inputs)
    return [rules.apply(fields) if fields.headers else None for fields in documents]


class _Rules:
    def __init__(
        self, history: SenderHistory, address_book: AddressBook, trusted_servers: Collection[str]
    ) -> None:
        self.inputs = history, address_book, trusted_servers
        self._history, self._address_book, self._trusted_servers = self.inputs
        self._get_counts = lru_cache(_CACHE_SIZE)(history.get_counts)
        self._count_ham = lru_cache(_CACHE_SIZE)(history.count_ham)
        # A bound method would form a cycle, and keep a replaced model in memory.
        self._evaluate = lru_cache(_CACHE_SIZE)(partial(_Rules._evaluate_sender, proxy(self)))

    def apply(self, fields: Fields) -> SenderEvidence | None:
        sender = identify_sender(fields, self._trusted_servers)
        if not sender.address:
            return None
        # Lists rewrite From to their own address, and spammers forge the recipient's.
        is_self_addressed = sender.address in fields.headers.partition("\n")[2] and (
            sender.address in find_recipients(fields)
        )
        evidence = self._evaluate(sender, is_self_addressed)
        is_unverified = sender.authentication.status == "unknown"
        if evidence and evidence.upper < 0 and is_unverified and is_failure_reported(fields):
            return None  # the server's name is not learned yet, but no sender forges a failure
        if evidence and (evidence.is_decisive or evidence.upper < 0):
            return evidence
        if not _has_failed(sender) and self._address_book.is_replied_to(fields):
            if evidence:  # neither ham nor spam
                return evidence._replace(upper=evidence.lower)
            return SenderEvidence(
                "it replies to a message that you sent", upper=-_MARGINAL_LOG_ODDS
            )
        return evidence

    def _evaluate_sender(self, sender: Sender, is_self_addressed: bool) -> SenderEvidence | None:
        action, pattern = self._address_book.find_rule(sender.address) or (None, "")
        if action == BLOCK:
            return SenderEvidence(f"you blocked {pattern}", lower=_DECISIVE_LOG_ODDS)
        if evidence := self._detect_forgery(sender):
            return evidence
        if action == ALLOW and self._may_be_allowed(sender):
            return SenderEvidence(f"you allowed {pattern}", upper=-_DECISIVE_LOG_ODDS)
        if not self._is_open_address(sender, is_self_addressed):
            if junked_sender := self._find_junked_sender(sender):
                return SenderEvidence(f"you keep junking {junked_sender}", lower=_DECISIVE_LOG_ODDS)
            if reason := self._describe_acquaintance(sender):
                return SenderEvidence(reason, upper=-_MARGINAL_LOG_ODDS)
        if self._is_own_address(sender.address) or not self._is_strange(sender.address):
            return None
        reason = describe_imitation(sender, self._history)
        return SenderEvidence(reason, lower=_MARGINAL_LOG_ODDS) if reason else None

    def _detect_forgery(self, sender: Sender) -> SenderEvidence | None:
        """Return evidence if `sender` lacks the authentication that it always had."""
        status, _, results = sender.authentication
        if status in ("pass", "unknown") or not _TEMPORARY_ERRORS.isdisjoint(results):
            return None
        if self._is_known_relay(sender):
            return None
        name, domain = sender.address, find_registrable_domain(sender.host)
        if not self._has_always_passed(name):
            is_organization = self._get_counts(Key.ORGANIZATION + domain).ham > 0
            if not (
                is_organization and _has_failed(sender) and self._has_always_passed(f"@{domain}")
            ):
                return None
            name = domain
        if _has_failed(sender):
            reason = f"it fails the authentication that {name} has always passed"
            return SenderEvidence(reason, lower=_DECISIVE_LOG_ODDS)
        reason = f"it lacks the authentication that {name} has always had"
        return SenderEvidence(reason, lower=_MARGINAL_LOG_ODDS)

    def _has_always_passed(self, name: str) -> bool:
        pass_count = self._get_counts(Key.AUTHENTICATED + name).ham
        return pass_count >= _MIN_PASS_COUNT and not self._get_counts(Key.UNALIGNED + name).ham

    def _is_known_relay(self, sender: Sender) -> bool:
        """Return whether a list or a forwarder that has carried good mail relayed the message."""
        ham_count = self._get_counts(Key.ROUTE + sender.route).ham
        return ham_count > 0 and (bool(sender.list_id) or not is_shared_domain(sender.route))

    def _may_be_allowed(self, sender: Sender) -> bool:
        """A domain that publishes no authentication can be allowed, though it never passes."""
        if sender.is_authenticated:
            return True
        is_third_party = bool(sender.authentication.domain) and not self._has_usual_route(sender)
        return not (_has_failed(sender) or is_third_party)

    def _has_usual_route(self, sender: Sender) -> bool:
        return self._get_counts(f"{Key.RELAYED}{sender.address} {sender.route}").ham > 0

    def _is_open_address(self, sender: Sender, is_self_addressed: bool) -> bool:
        """Return whether From is the user's address or a list's, which any spammer knows."""
        address = sender.address
        if self._is_own_address(address):
            return True
        if sender.is_authenticated:
            return is_self_addressed and bool(sender.list_id)
        ham_count, spam_count, _ = self._get_counts(Key.RECIPIENT + address)
        is_frequent = ham_count > _MAX_RECIPIENT_FRACTION * self._get_counts(Key.TOTAL).ham
        return is_self_addressed or is_frequent or spam_count > 0

    def _find_junked_sender(self, sender: Sender) -> str | None:
        """Return the address or the organization that the user keeps junking, or None."""
        _, spam_count, recent_count = self._get_counts(get_identity_key(sender))
        if not (sender.is_authenticated or self._is_strange(sender.address)):
            return None  # the spam may have been forged
        if recent_count >= _MIN_JUNKED_COUNT and 2 * recent_count > spam_count:
            return sender.address
        if sender.is_authenticated and not self._address_book.has_recipient(sender.address):
            domain = sender.authentication.domain
            is_junked = self._get_counts(Key.ORGANIZATION + domain).spam >= _MIN_JUNKED_COUNT
            if is_junked and not self._get_counts(Key.DOMAIN + domain).ham:
                return domain
        return None

    def _describe_acquaintance(self, sender: Sender) -> str | None:
        """Describe how the user knows `sender`, if the message can be believed to be theirs."""
        domain, ham_count = sender.authentication.domain, self._count_ham(sender.address)
        spam_count = self._get_counts(get_identity_key(sender)).spam
        if sender.is_authenticated:
            is_believed, has_good_record = True, ham_count > spam_count
        elif not self._trusted_servers:  # the address is all that there is to go by
            is_believed = not spam_count
            has_good_record = ham_count >= _MIN_UNVERIFIED_HAM_COUNT
        else:
            is_believed = bool(domain) and not spam_count and self._has_usual_route(sender)
            has_good_record = True
        if is_believed and self._address_book.has_recipient(sender.address):
            return f"you have written to {sender.address}"
        if is_believed and has_good_record:
            return f"{sender.address} has sent you good mail"
        if (
            sender.is_authenticated
            and self._get_counts(Key.ORGANIZATION + domain).ham
            and not self._get_counts(f"{Key.AUTHENTICATED}@{domain}").spam
        ):
            return f"{domain} has sent you good mail"
        return None

    def _is_own_address(self, address: str) -> bool:
        is_mailbox = self._get_counts(Key.MAILBOX + address).ham > 0
        return is_mailbox or self._address_book.has_sender(address)

    def _is_strange(self, address: str) -> bool:
        return not (self._count_ham(address) or self._address_book.has_recipient(address))


def _has_failed(sender: Sender) -> bool:
    return not sender.is_authenticated and not _FAILURES.isdisjoint(sender.authentication.results)
