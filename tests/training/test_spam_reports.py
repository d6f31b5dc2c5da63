"""Spam that is forwarded as an attachment is learned as the attached message."""

import json
from email.message import EmailMessage
from email.parser import BytesParser

import pytest

from spamfilter import SpamFilter

ORIGINAL = b"""From: Zorblat <news@zorblat.example>
To: nora@example.org
Subject: Garden seminar
Date: Tue, 05 Jan 2027 10:00:00 +0000
Message-ID: <z@example.com>

Hello, our Saturday garden seminar in March still has seats. Come and look at the roses.
"""
REPORTER = "Mum <ruth.velling@example.net>"


def make_report(*originals, subject="Fwd: junk", text="See attached.", sender=REPORTER):
    report = EmailMessage()
    report["From"], report["To"], report["Subject"] = sender, "nora@example.org", subject
    report.set_content(text)
    for original in originals:
        report.add_attachment(BytesParser().parsebytes(original))
    return report


def list_learned_subjects(cli):
    records = map(json.loads, cli("export").stdout.splitlines())
    return sorted(record["subject"] for record in records if record["type"] == "document")


def test_the_original_becomes_spam_and_the_reporter_stays_ham(cli, trained_cli):
    cli("import", "-", input=trained_cli("export").stdout)
    spamfilter, note = SpamFilter(cli.database), make_report(subject="Fwd: photos").as_bytes()
    verdict = spamfilter.classify_one(note).verdict
    cli("train", "--spam", "-", input=make_report(ORIGINAL).as_bytes())
    assert spamfilter.classify_one(ORIGINAL).verdict == "spam"
    assert spamfilter.classify_one(note).verdict == verdict == "ham"
    assert spamfilter.learn(ORIGINAL, "spam").known == 1


@pytest.mark.parametrize(
    "options",
    [
        {"subject": "Is this real?"},
        {"subject": "WG: Garden seminar", "text": "Sent from https://mail.example.net"},
    ],
)
def test_every_attached_message_is_learned_explicitly(cli, tmp_path, options):
    report = make_report(ORIGINAL, **options)
    second = ORIGINAL.replace(b"Garden seminar", b"Roses")
    report.add_attachment(second, maintype="application", subtype="octet-stream", filename="a.eml")
    cli("train", "--spam", "-", input=report.as_bytes())
    assert list_learned_subjects(cli) == ["Garden seminar", "Roses"]
    (tmp_path / "good").mkdir()
    (tmp_path / "good" / "1.eml").write_bytes(second)
    assert cli.read_records("train", "--ham", tmp_path / "good")[0]["kept"] == 1


@pytest.mark.parametrize(
    ("label", "options"),
    [
        ("--ham", {"subject": "Fwd: junk"}),
        ("--spam", {"subject": "Returned mail", "sender": "MAILER-DAEMON@example.net"}),
        ("--spam", {"subject": "Earn 9% a day", "text": "Invest at http://hashmoor.example/win"}),
    ],
)
def test_other_messages_with_attached_mail_are_learned_whole(cli, label, options):
    cli("train", label, "-", input=make_report(ORIGINAL, **options).as_bytes())
    assert list_learned_subjects(cli) == [options["subject"]]


def test_a_forward_that_was_corrected_to_ham_reports_nothing(cli, tmp_path):
    (junk := tmp_path / "Junk").mkdir()
    (junk / "1.eml").write_bytes(make_report(ORIGINAL).as_bytes())
    cli("train", "--ham", junk / "1.eml")
    assert cli.read_records("train", "--spam", junk)[0]["documents"] == {"ham": 1}


def test_forgetting_a_report_erases_the_attached_message(cli):
    report = make_report(ORIGINAL).as_bytes()
    cli("train", "--spam", "-", input=report)
    (result,) = cli.read_records("forget", "-", input=report)
    assert (result["forgotten"], result["documents"]) == (1, {})
