from pathlib import Path

import pytest
from features.mail.builders import parse_fields
from publicsuffixlist import PSLFILE, PublicSuffixList

from spamfilter.features.mail.domains import find_registrable_domain


def list_symbols(headers, html="<p>Hello</p>"):
    message = f"{headers}\nContent-Type: text/html\n\n{html}\n"
    return set(parse_fields(message.encode()).structure.splitlines())


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Reply-To: <help@mail.shop.co.uk>", "alignment:reply-to aligned"),
        ("Reply-To: <help@other.co.uk>", "alignment:reply-to foreign"),
        ("Return-Path:\n <bounce@relay.example.net>", "domain:return-path example.net"),
        ("DKIM-Signature: v=1; s=s1;\n\td=shop.co.uk; b=AAAA", "alignment:dkim aligned"),
        ("List-Unsubscribe: <https://shop.co.uk/u>", "header:list-unsubscribe"),
    ],
)
def test_headers_are_compared_with_the_senders_registrable_domain(header, expected):
    assert expected in list_symbols(f"From: Shop <news@e.shop.co.uk>\n{header}")


def test_an_image_without_text_has_symbols():
    html = '<a href="https://user@prize.example.org/a"><img src="https://cdn.example.net/b"></a>'
    assert list_symbols("From: Bank <a@example.com>", html) >= {
        "alignment:link foreign",
        "alignment:name not in domain",
        "domain:link example.org",
        "domain:image example.net",
        "form:images 1",
    }


def test_other_filters_headers_are_no_symbols():
    headers = "From: a@example.com"
    verdicts = "\nX-Spam-Flag: YES\nX-Rspamd-Score: 20\nX-Gmail-Labels: Spam"
    assert list_symbols(headers + verdicts) == list_symbols(headers)


def test_only_displayed_links_are_symbols():
    html = (
        '<html xmlns="http://namespace.example/x"><a href="https://shown.example/">Open</a>'
        ' or visit http://written.example/a <p hidden><a href="https://hidden.example/">News</a>'
    )
    symbols = list_symbols("From: a@example.com", html)
    assert {s for s in symbols if s.startswith("domain:link")} == {
        "domain:link shown.example",
        "domain:link written.example",
        "domain:link .example",
    }


def test_registrable_domains_equal_those_of_the_whole_suffix_list():
    whole_list = PublicSuffixList(accept_encoded_idn=False)
    lines = Path(PSLFILE).read_text(encoding="utf-8").splitlines()
    rules = [line.lstrip("!").replace("*", "any") for line in lines if line[:1] not in "/"]
    hosts = [f"{prefix}{rule}" for rule in [*rules, "unlisted"] for prefix in ("", "a.b.")]
    expected = [whole_list.privatesuffix(host) or host for host in hosts]
    assert list(map(find_registrable_domain, hosts)) == expected
