import pytest

from spamfilter import Settings, SpamFilter
from spamfilter.store.model_serialization import read_model_checksum

SALES = "sales@solar.example"


def test_the_most_specific_rule_decides(cli, account_filter, build_message):
    checksum = read_model_checksum(cli.database)
    cli("senders", "block", "@Shop.example", ".top", "bücher.example")
    cli("senders", "allow", "Receipts <receipts@shop.example>")
    assert read_model_checksum(cli.database) != checksum
    expected = {
        "a@news.shop.example": "you blocked shop.example",
        "a@anything.top": "you blocked top",
        "a@xn--bcher-kva.example": "you blocked xn--bcher-kva.example",
        "receipts+1@shop.example": "you allowed receipts@shop.example",
        "a@workshop.example": None,
    }
    for sender, reason in expected.items():
        result = account_filter.classify_one(build_message(sender, is_scam="receipts" in sender))
        assert result.sender_evidence == reason
        assert not reason or result.verdict == ("spam" if "blocked" in reason else "ham")


@pytest.mark.parametrize(
    ("results", "is_allowed"),
    [("pass", True), ("none", True), ("fail", False), ("third party", False)],
)
def test_an_allowed_sender_must_not_fail_authentication(
    account_filter, build_message, results, is_allowed
):
    account_filter.allow_senders("dentist.example")
    result = account_filter.classify_one(build_message("a@dentist.example", results, is_scam=True))
    assert (result.verdict == "ham") == bool(result.sender_evidence) == is_allowed


def test_rules_are_listed_replaced_and_removed(cli):
    assert cli("senders", "list").output == "No senders are allowed or blocked.\n"
    assert not cli.database.exists()
    cli("senders", "allow", "a@b.example", "c.example")
    cli("senders", "block", "c.example")
    assert cli("senders", "list").output == "allow  a@b.example\nblock  c.example\n"
    assert "d.example" in cli("senders", "remove", "c.example", "d.example", status=1).output
    cli("senders", "remove", "A@b.example")
    assert cli.read_records("senders", "list") == [{"pattern": "c.example", "action": "block"}]


@pytest.mark.parametrize("pattern", ["", "a b", "a@", "bob", "*", "a@b@c", "co.uk", "\x1b@b.c"])
def test_an_invalid_pattern_is_rejected(cli, pattern):
    assert "pattern must be" in cli("senders", "allow", pattern, status=1).output


def test_allowing_a_shared_domain_warns(cli):
    assert "Anybody can send from gmail.com" in cli("senders", "allow", "gmail.com").stderr


def test_export_keeps_rules_and_sent_mail_but_never_its_text(
    account_filter, build_message, tmp_path
):
    account_filter.block_senders("shop.example")
    account_filter.export(path := tmp_path / "backup.jsonl")
    assert b"zanzibar" not in path.read_bytes() + (tmp_path / "test.db").read_bytes()
    restored = SpamFilter(tmp_path / "restored.db", Settings())
    restored.import_(path)
    assert restored.list_senders() == account_filter.list_senders()
    assert "written" in restored.classify_one(build_message(SALES)).sender_evidence


def test_sent_mail_follows_undo_and_redo(account_filter, build_message, account):
    account_filter.undo()
    account_filter.redo()
    assert account_filter.classify_one(build_message(SALES)).sender_evidence
    account_filter.undo()
    account_filter.train(spam=account / "Junk.mbox", ham=account / "Inbox.mbox")
    assert not account_filter.classify_one(build_message(SALES)).sender_evidence
    account_filter.train(account)
    assert account_filter.classify_one(build_message(SALES)).sender_evidence


@pytest.mark.parametrize("is_undone", [False, True])
@pytest.mark.parametrize("is_by_match", [False, True])
def test_forget_erases_sent_mail(
    cli, account_filter, account, build_message, is_by_match, is_undone
):
    if is_undone:
        account_filter.undo()
    arguments = ["--match", "Solar.example", "--yes"] if is_by_match else [account / "Sent.mbox"]
    assert "Forgot 1 message" in cli("forget", *arguments).output
    assert b"solar.example" not in cli.database.read_bytes()
    if is_undone:
        account_filter.redo()
    assert not account_filter.classify_one(build_message(SALES)).sender_evidence
