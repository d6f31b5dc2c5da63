import pytest

from spamfilter.features.extraction import extract_fields
from spamfilter.features.mail.authentication import get_authentication, learn_trusted_servers
from spamfilter.features.mail.envelope import parse_address
from spamfilter.settings import Settings
from spamfilter.store.model_serialization import _deserialize_scorer, serialize_scorer
from spamfilter.training.fit import fit_model

SERVER = "mx.home.example"


def build_fields(*results, sender="a@bank.example", server=SERVER):
    lines = [f"Received: from out.example (out.example [192.0.2.1])\n\tby {server} with ESMTP"]
    lines += [f"Authentication-Results:\n {result}" for result in results]
    return extract_fields(["\n".join([*lines, f"From: {sender}", "", "Hello"]).encode()])[0]


def build_account(*results, is_spam=False, server=SERVER, count=10):
    return [
        (build_fields(*results, sender=f"a@sender{index}.example", server=server), is_spam)
        for index in range(count)
    ]


@pytest.mark.parametrize(
    ("results", "status", "domain"),
    [
        ("dmarc=pass header.from=bank.example", "pass", "bank.example"),
        (
            "dkim=fail header.d=x.example; DKIM = pass header.i=@a.bank.example",
            "pass",
            "bank.example",
        ),
        ('spf=pass smtp.mailfrom="b@em.bank.example"', "pass", "bank.example"),
        ("dkim=pass header.d=esp.example", "unaligned", "esp.example"),
        ("dmarc=pass header.from=other.example", "unaligned", ""),
        ("spf=pass smtp.mailfrom=list.example; dmarc=fail", "fail", "list.example"),
        ("arc=pass (i=1 (nested); dmarc=pass); spf=none", "unaligned", ""),
        ('spf=none smtp.mailfrom="; dmarc=pass "@evil.example', "unaligned", ""),
        ("spf=pass smtp.mailfrom=bank.example@evil.example", "unaligned", "evil.example"),
        ("none", "unknown", ""),
    ],
)
def test_only_an_aligned_pass_authenticates_the_sender(results, status, domain):
    fields = build_fields(f"{SERVER} 1; {results}")
    assert get_authentication(fields, [SERVER])[:2] == (status, domain)


def test_a_forged_header_overrides_nothing():
    fields = build_fields(
        f"{SERVER}; dkim=none",
        f"{SERVER}; dkim=pass header.d=bank.example",
        "other.home.example; dmarc=pass",
        "mx.second-account.example; dmarc=pass",
    )
    trusted_servers = [SERVER, "mx.second-account.example"]
    assert get_authentication(fields, trusted_servers) == ("unaligned", "", ("dkim=none",))


@pytest.mark.parametrize(
    ("server", "headers"),
    [
        ("p1.me.com", ["bimi.icloud.com; bimi=skipped", "dmarc.icloud.com; dmarc=pass"]),
        ("a.fast.example", ["mx4.fast.example; x-ptr=pass", "mx4.fast.example; dmarc=pass"]),
        ("a.prod.outlook.com", ["spf=none (sender IP is 192.0.2.1);dmarc=pass action=none"]),
    ],
)
def test_split_and_unnamed_results_are_read(server, headers):
    trusted_servers = learn_trusted_servers(build_account(*headers, server=server))
    fields = build_fields(*(header.replace("mx4", "mx12") for header in headers))
    assert get_authentication(fields, trusted_servers).status == "pass"


def test_names_that_only_senders_write_are_not_learned():
    forged = build_account("mx.google.com; dmarc=pass", is_spam=True, count=50)
    assert learn_trusted_servers(forged) == ()
    forged = build_account(f"{SERVER}; dmarc=pass", is_spam=True, count=50)
    senders_own = build_account("relay.example; dkim=pass", count=3)
    assert learn_trusted_servers(forged + senders_own + build_account()) == ()


def test_the_server_of_each_account_is_learned():
    first = build_account(f"{SERVER}; spf=none", count=100)
    second = build_account("mx.b.example; spf=none", server="b.example", is_spam=True)
    assert learn_trusted_servers(first + second) == ("mx.b.example", SERVER)


def test_a_model_stores_its_trusted_servers():
    documents = [fields for fields, _ in build_account(f"{SERVER}; spf=none")]
    scorer = fit_model(iter(documents), ["ham", "spam"] * 5, "fused", Settings(), 1).scorer
    restored = _deserialize_scorer(serialize_scorer(scorer), b"", lambda: None)
    assert restored.feature_config.trusted_servers == (SERVER,)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('"Bank <a@bank.example>" <X@Evil.example>', "x@evil.example"),
        ("x@evil.example (<a@bank.example>)", "x@evil.example"),
        ("a@bank.example <x@evil.example>", "x@evil.example"),
        ("<a@bank.example>, <x@evil.example>", ""),
        ('"unclosed <a@bank.example>', ""),
    ],
)
def test_a_display_name_cannot_pose_as_the_address(value, expected):
    assert parse_address(value) == expected


def test_header_values_folded_after_the_colon_are_kept():
    folded = b"Received:\r\n\tfrom a.example\r\nReply-To: \r\n b@c.example\r\n\r\nHi"
    (fields,) = extract_fields([folded])
    assert fields.headers == "\nreceived: from a.example\nreply-to: b@c.example"
