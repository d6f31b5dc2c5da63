"""Digests link stored messages to their copies, whatever has changed in the text that is read."""

import pytest
from features.mail.builders import read_case

from spamfilter.features.extraction import compute_digests

# As the released version, commit 22b6971, computes them.
DIGESTS_BY_CASE = {
    "base64-footer": "5348ca9b63bdc3983e3d586b8b587913",
    "calendar-only": "9c81b7e5aeb6c9266e920d5a3faf6b93",
    "external-banner": "fd0f4e0e90e5e53d1e062e02de6929de",
    "flowed-delsp": "2bd5fae73a9def0de7989d8ac9a76522",
    "gtube": "37a44d3523f2ed8712721855d0d59272",
    "jis-no-charset": "909bb4c545ad079c115967ccf2c15e75",
    "raw-byte-in-word": "9054f89a69576a4c94fad0297d972cfc",
    "safelinks": "36a8361dc6fe7521f8f51d7e8b11d96d",
    "smime-opaque": "5c604f56b80cce3618f954ada02b9aa4",
    "tnef-body": "f91727b661f623567f891f8aa2ad4471",
}
DIGESTS_BY_MESSAGE = {
    b"From: (x) A <a@b>\nSubject: [SPAM] [EXT] a\xe2\x80\x8bb\n\nc": (
        "1c5606a142413b074ad6ecbfa9dd171b"
    ),
    b"From: (x)a@b\nSubject: =?gbk?b?1g==?= =?gbk?b?0A==?=\n\n\xe9": (
        "db06051277c7f65d9cb79315a5713057"
    ),
    b"Content-Type: multipart/alternative; boundary=b\n\n--b\n\na\n--b\n\nb\n--b--": (
        "5ef26687cfde6351e290c313d916bd7f"
    ),
    b"Content-Type: message/rfc822\n\nSubject: a\n\nb": ("2e23680888787be916c8a6024106c7c5"),
}


@pytest.mark.parametrize(("name", "expected"), DIGESTS_BY_CASE.items())
def test_a_case_keeps_its_released_digest(name, expected):
    assert compute_digests([read_case(name)])[0].hex() == expected


@pytest.mark.parametrize(("message", "expected"), DIGESTS_BY_MESSAGE.items())
def test_a_message_keeps_its_released_digest(message, expected):
    assert compute_digests([message])[0].hex() == expected
