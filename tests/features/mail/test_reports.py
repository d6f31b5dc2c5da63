import sqlite3
from contextlib import closing

import pytest
from features.mail.builders import (
    LETTER,
    OFFER,
    build_multipart,
    build_part,
    list_anomalies,
    parse_fields,
    read_case,
)

from spamfilter.features.extraction import compute_digests, extract_digests_and_fields

HEADERS = "From: Ann <ann@example.com>\nSubject: Saturday\nMessage-ID: <1@example.com>\n"
ORIGINAL = f"{HEADERS}\n{LETTER}\n".encode()
LOCAL_HOP = "Received: from localhost by mx.example.org\n\twith SpamAssassin (version 4.0.1);\n"
REMOTE_HOP = "Received: from out.example.net (out.example.net [192.0.2.1]) by mx.example.org;\n"
SUMMARY = (
    "Spam detection software has identified this incoming email as possible spam.\n\n"
    " pts rule name              description\n 3.5 BAYES_99               BODY: Bayes\n"
)


def build_report(summary=SUMMARY, headers=HEADERS, hop=LOCAL_HOP, extra=(), kind="message/rfc822"):
    attachment = build_part(f"{kind}; x-spam-type=original", ORIGINAL)
    parts = build_part("text/plain", summary), *extra, attachment
    return build_multipart("mixed", *parts, headers=f"{hop}{headers}X-Spam-Flag: YES\n")


REAL_REPORTS = [
    build_report(),
    build_report(kind="text/plain"),
    build_report().replace(b"\n", b"\r\n"),
    build_report(headers=HEADERS.replace("Saturday", "*****SPAM***** Saturday")),
    build_report(headers=HEADERS.replace("Ann <", "(SPAM) Ann <")),
    build_report(hop=REMOTE_HOP + LOCAL_HOP),
    build_report(summary="This site thinks that the attached message is spam."),
]
FALSE_REPORTS = [
    build_report(summary=OFFER),
    build_report(summary=OFFER, kind="text/plain"),
    build_report(summary=f"This is not spam. {OFFER}", hop=REMOTE_HOP),
    build_report(headers=HEADERS.replace("ann@", "prize@")),
    build_report(headers=HEADERS.replace("Saturday", "Prize")),
    build_report(headers=HEADERS.replace("<1@", "<2@")),
    build_report(extra=[build_part("text/html", OFFER)]),
]


@pytest.mark.parametrize("report", REAL_REPORTS)
def test_a_real_report_teaches_its_original(report):
    assert extract_digests_and_fields([report]) == extract_digests_and_fields([ORIGINAL])


@pytest.mark.parametrize("report", FALSE_REPORTS)
def test_a_false_report_does_not_teach_its_attachment(report):
    ((digest, fields),) = extract_digests_and_fields([report])
    assert [digest] != compute_digests([ORIGINAL])
    assert "scarf" not in fields.body
    assert list_anomalies(report) == ["false-report"]


def test_classification_reads_the_summary_of_even_a_perfect_imitation():
    body = parse_fields(build_report(summary=OFFER + "\n" + SUMMARY)).body
    assert body.startswith(OFFER)
    assert LETTER in body


def test_a_false_report_is_spam_from_the_sender_that_the_reader_sees(trained):
    result = trained.classify_one(read_case("false-report-wrapper"))
    assert (result.verdict, result.sender) == ("spam", "Hashmoor <go@hashmoor.example>")


def test_learning_a_false_report_leaves_its_attachment_ham(cli):
    cli("train", "--ham", "-", input=ORIGINAL)
    cli("train", "--spam", "-", input=build_report(summary=OFFER))
    assert cli.read_records("status")[0]["documents"] == {"ham": 1, "spam": 1}


@pytest.mark.parametrize("is_format_1", [True, False])
def test_forgetting_a_false_report_erases_what_format_1_learned_from_it(cli, is_format_1):
    cli("train", "--spam", "-", input=ORIGINAL)
    if is_format_1:
        with closing(sqlite3.connect(cli.database)) as connection, connection:
            connection.execute("update documents set envelope = '', structure = ''")
    (report,) = cli.read_records("forget", "-", input=build_report(summary=OFFER))
    assert (report["forgotten"], report["unknown"]) == ((1, 0) if is_format_1 else (0, 1))
