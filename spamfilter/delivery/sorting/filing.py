"""The folders for unsure mail and for custom classes."""

from collections.abc import Iterable

from spamfilter.accounts.filing_rules import FilingRules
from spamfilter.delivery.sorting.account import Account
from spamfilter.errors import SettingsError, SourceError
from spamfilter.labels import HAM, SPAM, UNSURE, ClassNameNormalizer
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name

_RESERVED_ROLES = (FolderRole.TRASH, FolderRole.SENT, FolderRole.DRAFTS)


def parse_filing_rules(unsure_folder: str | None, assignments: Iterable[str]) -> FilingRules:
    """Return the rules for `unsure_folder` and `assignments`, which have the form CLASS=FOLDER."""
    rules, normalize_label = {}, ClassNameNormalizer()
    for assignment in assignments:
        name, _, folder = assignment.partition("=")
        if not (name.strip() and folder):
            raise SettingsError(f"--file-into must be CLASS=FOLDER; got {assignment!r}.")
        if name.strip().casefold() in (SPAM, HAM, UNSURE):
            raise SettingsError(
                f"--file-into needs a class of your own; got {name!r}. "
                "See --junk-folder and --unsure-folder."
            )
        if (label := normalize_label(name)) in rules:
            raise SettingsError(f"--file-into has two folders for the class {label}.")
        rules[label] = folder
    return rules if unsure_folder is None else rules | {UNSURE: unsure_folder}


def resolve_folders(account: Account, rules: FilingRules) -> dict[str, str]:
    """Return the folder in `account` for HAM, for SPAM and for each label in `rules`.

    A rule for SPAM replaces the detected folder. Unlike `--junk-folder`, it need not exist yet.
    """
    folders = {HAM: account.inbox, SPAM: rules.get(SPAM, account.find_junk_folder())}
    if folders[HAM] == folders[SPAM]:
        raise SourceError(f"{folders[SPAM]} is the Junk folder; specify the inbox to sort.")
    for label, name in ((label, name) for label, name in rules.items() if label != SPAM):
        if not (name.strip("./ ") and name.isprintable()) or ".." in name:
            raise SourceError(f"{name!r} is not a valid folder name for {label} mail.")
        if get_role_from_name(name.replace("/", ".")) in _RESERVED_ROLES:
            raise SourceError(f"{name} is a reserved folder; choose another for {label} mail.")
        if (folder := account.resolve_folder(name)) in folders.values():
            raise SourceError(f"{name} already holds other mail; choose another for {label} mail.")
        folders[label] = folder
    return folders
