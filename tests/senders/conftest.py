import mailbox
import shutil
from email.utils import formatdate, parseaddr
from itertools import count

import pytest

from spamfilter import Settings, SpamFilter

SCAM = (
    "Dear beneficiary, you have won the lottery prize of 5 million dollars. Click here to claim "
    "your money now, and send your bank account and password to verify. Urgent, free, guaranteed!"
)
CHAT = "Are we still on for dinner on Friday? I can bring the notes from the meeting. Thanks"
RESULTS = {
    "pass": "dkim=pass header.d={0}; dmarc=pass header.from={0}",
    "fail": "spf=fail smtp.mailfrom={0}; dmarc=fail header.from={0}",
    "none": "spf=none smtp.mailfrom={0}; dmarc=none header.from={0}",
    "third party": "spf=pass smtp.mailfrom=evil.example; dmarc=none header.from={0}",
    "relay": "spf=pass smtp.mailfrom=relay.example; dmarc=fail header.from={0}",
    "timeout": "spf=softfail smtp.mailfrom={0}; dkim=temperror header.d={0}",
}
_DIGIT_LETTERS = str.maketrans("0123456789", "bcdfghjkmn")  # the tokenizer merges numbers
_numbers = count()


def _build_message(sender, results="pass", *, is_scam=False, headers="", to="ann@home.example"):
    """Return a distinct message, later than all earlier ones. `results` is a key of RESULTS."""
    number, domain = next(_numbers), parseaddr(sender)[1].rpartition("@")[2]
    lines = f"Received: from out.{domain} (out [192.0.2.1]) by mx.home.example\n"
    if results:
        lines += f"Authentication-Results: mx.home.example; {RESULTS[results].format(domain)}\n"
    return (
        f"Delivered-To: ann@home.example\n{lines}{headers}From: {sender}\nTo: {to}\n"
        f"Date: {formatdate(1.8e9 + 60 * number)}\nMessage-ID: <{number}@{domain}>\n"
        f"Subject: {'Claim your prize' if is_scam else 'Dinner'}\n\n"
        f"{SCAM if is_scam else CHAT} reference {str(number).translate(_DIGIT_LETTERS)}\n"
    ).encode()


def _write_account(directory, results):
    """Write an account whose server gives `results` for honest mail."""
    contacts = [
        "Northbank <alerts@northbank.example>",
        "Ruth Lee <ruth@gmail.com>",
        "Tom Okafor <tom@isp.example>",
        "Ann Lee <ann@home.example>",
        *(f"Contact {letter * 4} <{letter}@{letter * 4}.example>" for letter in "abcdefgh"),
    ]
    inbox = [_build_message(contact, results) for contact in contacts * 10]
    list_header = "List-Id: <choir.relay.example>\n"
    inbox.append(_build_message(contacts[2], results and "relay", headers=list_header))
    junk = [_build_message(f"x@junk{i}.example", results, is_scam=True) for i in range(40)]
    headers = "Message-ID: <quote-1@home.example>\nBcc: hidden@solar.example\n"
    sent = _build_message(contacts[3], None, headers=headers, to="Sales <sales@solar.example>")
    directory.mkdir()
    for name, messages in {"Inbox": inbox, "Junk": junk, "Sent": [sent + b"zanzibar\n"]}.items():
        box = mailbox.mbox(directory / f"{name}.mbox")
        for message in messages:
            box.add(message)
        box.close()
    return directory


@pytest.fixture(scope="session")
def build_message():
    return _build_message


@pytest.fixture(scope="session")
def account(tmp_path_factory):
    return _write_account(tmp_path_factory.mktemp("senders") / "account", "pass")


@pytest.fixture(scope="session")
def account_database(account):
    SpamFilter(account.with_suffix(".db"), Settings()).train(account)
    return account.with_suffix(".db")


@pytest.fixture
def account_filter(cli, account_database):
    """A filter that has learned `account`, on the database of `cli`."""
    return SpamFilter(shutil.copy(account_database, cli.database), Settings())


@pytest.fixture
def unverified_filter(tmp_path):
    """A filter for an account whose server reports no authentication."""
    spamfilter = SpamFilter(tmp_path / "unverified.db", Settings())
    spamfilter.train(_write_account(tmp_path / "unverified", None))
    return spamfilter
