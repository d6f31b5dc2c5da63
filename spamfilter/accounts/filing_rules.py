"""The folders that `sort --save` stored for each account, in the file `DATABASE.folders`."""

from collections.abc import Mapping
from dataclasses import dataclass

from spamfilter.fileio.paths import get_side_path
from spamfilter.fileio.record_file import edit_records, read_records

type FilingRules = Mapping[str, str]  # a custom class or UNSURE -> its folder


@dataclass(frozen=True)
class _SavedRules:
    folders: dict[str, str]


def load_filing_rules(database: str, identity: str) -> FilingRules:
    """Return the rules that are saved with `database` for the account `identity`."""
    saved = read_records(_get_path(database), _SavedRules).get(identity)
    return saved.folders if saved else {}


def save_filing_rules(database: str, identity: str, rules: FilingRules) -> None:
    """Replace the rules of the account `identity`. Empty `rules` delete its record."""
    with edit_records(_get_path(database), _SavedRules) as records:
        records.pop(identity, None)
        if rules:
            records[identity] = _SavedRules(dict(rules))


def _get_path(database: str) -> str:
    return get_side_path(database, "folders")
