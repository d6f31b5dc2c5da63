"""Edits the allow and block lists. They take effect at once, and belong to no training run."""

from collections.abc import Iterable
from dataclasses import dataclass

from spamfilter.errors import SettingsError
from spamfilter.senders.address_book import ALLOW, normalize_pattern
from spamfilter.senders.shared_domains import is_shared_domain
from spamfilter.store.cleanup import remove_new_database_on_error
from spamfilter.store.training_database import open_for_reading, open_for_writing
from spamfilter.training.context import TrainingContext


@dataclass(frozen=True)
class SenderRule:
    pattern: str  # an address, or a domain with its subdomains
    action: str  # "allow" or "block"


def read_sender_rules(database_path: str) -> list[SenderRule]:
    with open_for_reading(database_path) as database:
        database.require_training_data()
        return [SenderRule(*rule) for rule in database.senders.read_rules().items()]


def add_sender_rules(
    context: TrainingContext, patterns: str | Iterable[str], action: str
) -> list[SenderRule]:
    """Give each of `patterns` the `action`, in place of any that it had."""
    rules = dict.fromkeys(_normalize_patterns(patterns, action), action)
    with open_for_writing(context.database_path) as database:
        database.senders.write_rules(database.senders.read_rules() | rules)
        scorer = database.read_scorer()
    for pattern in filter(is_shared_domain, rules):
        effect = "allowed, spammers too" if action == ALLOW else "blocked"
        context.observer.warn(f"Anybody can send from {pattern}, and all of them are now {effect}.")
    if scorer and not scorer.sender_history:
        context.observer.warn(
            "The lists have no effect yet: they need the fused model, fitted by this version on "
            "the classes spam and ham."
        )
    return [SenderRule(*rule) for rule in rules.items()]


def remove_sender_rules(
    context: TrainingContext, patterns: str | Iterable[str]
) -> list[SenderRule]:
    """Remove the rules for `patterns`, and return them. If one has no rule, none is removed."""
    path, normalized_patterns = context.database_path, _normalize_patterns(patterns)
    with remove_new_database_on_error(path), open_for_writing(path) as database:
        rules = database.senders.read_rules()
        if missing := [pattern for pattern in normalized_patterns if pattern not in rules]:
            raise SettingsError(f"{missing[0]} is on neither list; see `spamfilter senders list`.")
        removed = [SenderRule(pattern, rules.pop(pattern)) for pattern in normalized_patterns]
        database.senders.write_rules(rules)
    return removed


def _normalize_patterns(patterns: str | Iterable[str], action: str | None = None) -> list[str]:
    patterns = [patterns] if isinstance(patterns, str) else patterns
    return list(dict.fromkeys(normalize_pattern(pattern, action) for pattern in patterns))
