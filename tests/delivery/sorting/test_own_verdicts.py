"""Mail that this filter junked is never learned, on this machine or after `import` on another."""

import json
import shutil

import pytest
from delivery.sorting.accounts import MaildirMailbox


def get_junk_path(account):
    location = account.location
    return f"{location}/Junk" if isinstance(location, str) else location / ".Junk"


@pytest.fixture
def migrate(cli, tmp_path):
    """A function that moves `cli`, and the account if it is a Maildir, to other paths."""

    def migrate(account, name="new"):
        exported = cli("export").stdout
        cli.database = tmp_path / f"{name}.db"
        cli("import", "-", input=exported)
        if isinstance(account, MaildirMailbox):
            account.root = account.location = shutil.copytree(account.root, tmp_path / name)

    return migrate


@pytest.fixture
def sorted_account(run_sort, account, spam):
    """`sort` junked three messages. The user rescued the third, and another filter junked one."""
    account.deliver_messages(*spam[:3])
    assert run_sort(account, "--all", "--yes") == ["junk"] * 3
    account.move_message(spam[2], "Junk", "INBOX")
    account.deliver_messages(spam[3], folder="Junk")
    assert run_sort(account) == ["learn ham"]
    return account


def test_junked_mail_is_not_learned_after_import(cli, migrate, sorted_account):
    migrate(sorted_account)
    (report,) = cli.read_records("train", "--spam", get_junk_path(sorted_account))
    assert (report["new"], report["left_out"]) == (1, {"junked by spamfilter sort": 2})
    assert cli.database.with_name("new.db.journal").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("is_sorted_first", [False, True])
def test_put_back_finds_imported_moves(
    cli, run_sort, migrate, sorted_account, spam, is_sorted_first
):
    migrate(sorted_account, "second")
    migrate(sorted_account, "third")
    if is_sorted_first:
        assert run_sort(sorted_account, "--all", "--yes") == []
    assert run_sort(sorted_account, "--journal") == ["junk"] * 3
    assert run_sort(sorted_account, "--put-back", "--since", "1d") == ["put back"] * 2
    assert sorted_account.list_messages("Junk") == [spam[3]]
    migrate(sorted_account, "fourth")
    assert run_sort(sorted_account, "--all", "--yes") == []


def test_importing_a_backup_again_adds_no_moves(cli, run_sort, sorted_account):
    cli("import", "-", input=cli("export").stdout)
    assert run_sort(sorted_account, "--journal") == ["junk"] * 3


@pytest.mark.parametrize("change", [{"time": "now"}, {"time": 1e300}, {"digest": "x"}, {"key": 1}])
def test_a_corrupt_move_imports_nothing(cli, run_sort, maildir, spam, tmp_path, change):
    maildir.deliver_messages(spam[0])
    run_sort(maildir, "--all", "--yes")
    records = map(json.loads, cli("export").stdout.splitlines())
    lines = [json.dumps(r | change if r["type"] == "move" else r) for r in records]
    cli.database = tmp_path / "new.db"
    assert "is corrupt" in cli("import", "-", input="\n".join(lines), status=1).stderr
    assert not list(tmp_path.glob("new.db*"))


def test_a_client_rule_that_acts_on_the_header_is_not_the_user(cli, run_sort, account, spam):
    marked = cli("filter", input=spam[0]).stdout_bytes
    account.deliver_messages(marked)
    run_sort(account)
    actions = []
    for source, target in [("INBOX", "Junk"), ("Junk", "INBOX"), ("INBOX", "Junk")]:
        account.move_message(marked, source, target)
        actions.append(run_sort(account))
    assert actions == [[], ["learn ham"], ["learn spam"]]


def test_unread_spam_in_the_inbox_is_not_learned_as_ham(cli, account, spam, ham):
    account.deliver_messages(*spam[:2], ham[0])
    account.deliver_messages(spam[2], flags="S")
    (report,) = cli.read_records("train", "--ham", account.location)
    assert (report["new"], report["left_out"]) == (2, {"unread and not clearly good": 2})
