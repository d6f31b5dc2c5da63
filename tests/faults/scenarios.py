"""Every command that writes, with the files that it starts from."""

import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from compatibility.sample_inputs import (
    CORPORA,
    create_maildir,
    deliver_messages,
    read_sample_messages,
)
from faults.injection import DATABASE_NAME, Scenario
from faults.trials import write_mbox

from spamfilter import Settings, SpamFilter
from spamfilter.accounts.filing_rules import save_filing_rules
from spamfilter.accounts.saved import SavedAccount, save_account

_FORMAT_1_FILES = Path(__file__).parents[1] / "compatibility/format1/files.tar.xz"
_SENT = b"From: ann@example.org\nTo: bob@example.com\nMessage-ID: <1@example.org>\n\nHello.\n"


def _write_account(directory):
    """Write a Maildir with read mail, spam and sent mail."""
    maildir = create_maildir(directory / "Maildir")
    shutil.copytree(maildir / ".Junk", maildir / ".Sent")
    for index, message in enumerate(read_sample_messages("Inbox")[:20]):
        (maildir / "cur" / f"1.{index}.example:2,S").write_bytes(message + b"Again.\n")
    deliver_messages(maildir / ".Junk", read_sample_messages("Junk")[:20])
    deliver_messages(maildir / ".Sent", [_SENT])
    return maildir


def _copy_database(directory, trained_path):
    for suffix in ("", ".scorer"):
        shutil.copy(f"{trained_path}{suffix}", directory / f"{DATABASE_NAME}{suffix}")
    return SpamFilter(directory / DATABASE_NAME, Settings())


def _extract_format_1_files(directory):
    """The unlabeled texts are deleted, since they would only slow each fit."""
    with tarfile.open(_FORMAT_1_FILES) as archive:
        members = [m for m in archive if m.name.startswith(("mail.db", "Maildir"))]
        archive.extractall(directory, members, filter="data")
    with closing(sqlite3.connect(directory / "mail.db.journal")) as connection, connection:
        connection.execute("update accounts set name = ?", [str((directory / "Maildir").resolve())])
    with closing(sqlite3.connect(directory / DATABASE_NAME)) as connection, connection:
        connection.execute("delete from labels where label is null")
        connection.execute("delete from documents where digest not in (select digest from labels)")


def _prepare_train(directory, trained_path):
    _copy_database(directory, trained_path)
    return Scenario(directory, "train", "--jobs=1", _write_account(directory))


def _prepare_forget(directory, trained_path):
    _copy_database(directory, trained_path)
    path = write_mbox(directory / "some.mbox", read_sample_messages("Junk")[:10])
    return Scenario(directory, "forget", "--jobs=1", path)


def _prepare_import(directory, trained_path):
    SpamFilter(trained_path, Settings()).export(directory / "export.jsonl")
    return Scenario(directory, "import", "export.jsonl")


def _prepare_undo(directory, trained_path):
    _copy_database(directory, trained_path).train(_write_account(directory))
    return Scenario(directory, "undo", "--yes")


def _prepare_redo(directory, trained_path):
    spamfilter = _copy_database(directory, trained_path)
    spamfilter.train(_write_account(directory))
    spamfilter.undo()
    return Scenario(directory, "redo")


def _prepare_sender_rule(directory, trained_path):
    _copy_database(directory, trained_path)
    return Scenario(directory, "senders", "block", "example.com", "example.org")


def _prepare_model_export(directory, trained_path):
    spamfilter = _copy_database(directory, trained_path)
    spamfilter.export(directory / "mail.model", model_only=True)
    spamfilter.learn(read_sample_messages("New")[0], "spam")
    return Scenario(directory, "export", "--model-only", "mail.model")


def _prepare_setup(directory, _trained_path):
    maildir = _write_account(directory)
    return Scenario(directory, "setup", maildir, "--yes", "--no-service", is_atomic=False)


def _prepare_account_removal(directory, trained_path):
    database, maildir = _copy_database(directory, trained_path).database, _write_account(directory)
    save_account(database, account := SavedAccount(str(maildir)))
    for identity in (account.identity, "/other"):
        save_filing_rules(database, identity, {"unsure": "Unsure"})
    return Scenario(directory, "accounts", "remove", maildir, is_atomic=False)


def _prepare_migration_by_train(directory, _trained_path):
    _extract_format_1_files(directory)
    return Scenario(directory, "train", "--jobs=1", "--ham", CORPORA / "New.mbox")


def _prepare_migration_by_classify(directory, _trained_path):
    _extract_format_1_files(directory)
    return Scenario(directory, "classify", "--jobs=1", CORPORA / "New.mbox", is_optional=True)


def _prepare_journal_migration(directory, _trained_path):
    _extract_format_1_files(directory)
    options = ["--put-back", "--since", "2027-01-01"]
    return Scenario(directory, "sort", "Maildir", *options, is_atomic=False)


def _prepare_sort(directory, trained_path):
    _copy_database(directory, trained_path)
    deliver_messages(maildir := _write_account(directory), read_sample_messages("New"))
    return Scenario(directory, "sort", maildir, "--all", "--yes", is_atomic=False)


SCENARIOS = {
    "train": _prepare_train,
    "forget": _prepare_forget,
    "import": _prepare_import,
    "undo": _prepare_undo,
    "redo": _prepare_redo,
    "senders block": _prepare_sender_rule,
    "export --model-only": _prepare_model_export,
    "setup": _prepare_setup,
    "accounts remove": _prepare_account_removal,
    "sort": _prepare_sort,
    "train on format 1": _prepare_migration_by_train,
    "classify on format 1": _prepare_migration_by_classify,
    "sort on format 1": _prepare_journal_migration,
}


def prepare_scenario(name, parent_directory, trained_path):
    """Return the scenario `name`. The database at `trained_path` has learned the sample."""
    (directory := Path(parent_directory, "files")).mkdir()
    return SCENARIOS[name](directory, trained_path)
