import email

import pytest
from delivery.processes import strip_spam_headers
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.delivery.spam_headers import add_spam_headers, compute_spam_status
from spamfilter.scoring.classification import Result


def make_status(verdict, score, probabilities=None):
    empty_result = Result(*[None] * len(Result._fields))
    probabilities = probabilities or {"spam": 0.5}
    return compute_spam_status(
        empty_result._replace(verdict=verdict, score=score, probabilities=probabilities)
    )


SPAM_STATUS = make_status("spam", 7.26)
HEADERS = (
    b"X-Spam-Flag: YES\n"
    b"X-Spam-Status: Yes, score=7.3 required=5.0 verdict=spam probability=0.5000\n"
)
HEADERS_CRLF = HEADERS.replace(b"\n", b"\r\n")


@pytest.mark.parametrize(
    ("prefix", "headers", "suffix"),
    [
        (b"", HEADERS, b"From: a\n\nbody\r\n"),
        (b"", HEADERS_CRLF, b"From: a\r\n\r\nbody\n"),
        (b"From a Mon\n", HEADERS, b"To: b\n\nFrom here\n"),
        (b"From a Mon\n>From b Mon\n", HEADERS_CRLF, b"To: b\r\n\r\n"),
        (b"\xef\xbb\xbfTo: b,\n c\n", HEADERS, b"Cc: d\n\n"),
        (b" verdict=ham\n", HEADERS, b"To: b\n\n"),
        (b"", HEADERS_CRLF, b"\r\nX-Spam-Flag: only a body"),
        (b"", HEADERS, b"Subject: no line end"),
    ],
)
def test_headers_are_inserted_first_with_the_line_ending_of_the_message(prefix, headers, suffix):
    assert add_spam_headers(prefix + suffix, SPAM_STATUS) == prefix + headers + suffix


def test_existing_spam_headers_are_renamed_outside_the_body_only():
    unchanged = b"X-Spam-Flagged: a\nTo: X-Spam-Flag: b\n\nX-Spam-Flag: NO\n"
    forged = b"X-Spam-Flag: NO\nx-spam-STATUS : No,\n folded\nX-Spam-Flag:NO\n"
    renamed = b"X-Spam-Prev-Flag: NO\nx-spam-Prev-STATUS : No,\n folded\nX-Spam-Prev-Flag:NO\n"
    assert add_spam_headers(forged + unchanged, SPAM_STATUS) == HEADERS + renamed + unchanged


FRAGMENTS = [b"\n", b"\r\n", b"\r", b" ", b"From ", b"To: a", b"X-Spam-Flag: NO", b"\0", b"\xff"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=20).map(b"".join))
def test_no_other_byte_changes(message):
    assert (
        strip_spam_headers(add_spam_headers(message, SPAM_STATUS)).replace(
            b"X-Spam-Prev-", b"X-Spam-"
        )
        == message
    )


@given(st.sampled_from(["spam", "ham", "unsure"]), st.floats())
def test_the_printed_score_agrees_with_the_verdict(verdict, score):
    score_text = make_status(verdict, score).format_header_value().split()[1].removeprefix("score=")
    assert (float(score_text) >= 5) == (verdict == "spam")
    assert len(score_text) <= 5


def test_a_class_name_cannot_add_a_header():
    name = "büro\nBcc: x"
    parsed = email.message_from_bytes(
        add_spam_headers(b"To: a\n\n", make_status(name, 30, {name: 1}))
    )
    assert parsed.keys() == ["X-Spam-Status", "To"]
    assert "No, score=0.0 required=5.0 verdict=b%C3%BCro%0ABcc%3A%20x " in parsed["X-Spam-Status"]
