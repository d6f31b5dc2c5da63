import pytest

from spamfilter.features.extraction import extract_fields
from spamfilter.features.terms import FeatureConfig, extract_terms

COPIED = "Received: from friend.example (friend.example [198.51.100.7]) by mx.home.example\n"


def compute_fingerprint(headers):
    documents = extract_fields([f"{headers}To: a@home.example\n\nHello".encode()])
    return extract_terms(documents, FeatureConfig(1000)).compute_fingerprints()[0]


@pytest.mark.parametrize(
    ("client", "is_internal"),
    [
        ("localhost (localhost [127.0.0.1])", True),
        ("mx.home.example ([10.1.2.3])", True),
        ("mx (mx [IPv6:::1])", True),
        ("mx [192.168.0.2]", True),
        ("a.prod.outlook.com (2603:10b6:208:1a::2)", True),
        ("evil.example (evil.example [192.0.2.1])", False),
        ("[127.0.0.1] (unknown [192.0.2.1])", False),
        ("localhost (10.0.0.1.evil.example [192.0.2.1])", False),
        ("unknown (HELO [127.0.0.1]) (192.0.2.1)", False),
        ("[192.0.2.1] (port=25 helo=[10.0.0.1])", False),
        ("evil.example", False),
    ],
)
def test_a_received_line_counts_only_below_an_internal_client(client, is_internal):
    line = f"Received: from {client} by mx.home.example\n"
    assert (compute_fingerprint(line + COPIED) != compute_fingerprint(line)) == is_internal
