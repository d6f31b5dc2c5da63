import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.features.extraction import extract_digests_and_fields, extract_fields

HEADERS = (
    b"Received: from out.example.com (out.example.com [192.0.2.1]) by mx.example.net id 77;\n"
    b" Mon, 5 Jan 2026 10:00:00 +0000\n"
    b"From: Ann <ann@example.com>\nTo: bo@example.net\nMessage-ID: <20260105.1@example.com>\n"
)
MESSAGE = HEADERS + b"Subject: Re: lunch\n\nShall we eat?\nFrom noon on.\n"


def parse_fields(content):
    return extract_fields([content])[0]


def compute_digest(content):
    return extract_digests_and_fields([content])[0][0]


def parse_html(html):
    return parse_fields(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode())


def build_multipart(*parts, headers=b""):
    body = b"".join(b"--b\n" + part + b"\n" for part in parts)
    return headers + b"Content-Type: multipart/mixed; boundary=b\n\n" + body + b"--b--\n"


@pytest.mark.parametrize(
    "header",
    [
        "X-Spam-Flag: YES",
        "X-Spam-Status: Yes, score=9\n\ttests=BAYES_99",
        "X-Bogosity: Spam",
        "X-Forefront-Antispam-Report: SFV:SPM",
        "X-Some-New-Filter: junk",
        "X-Gmail-Labels: Spam,Unread",
        "X-Mozilla-Status: 0001",
        "Status: RO",
        "Delivery-Date: Tue, 6 Jan 2026 10:00:00 +0000",
        "Content-Length: 12",
        "From ann@example.com Mon Jan  5 10:00:00 2026",
    ],
)
def test_verdict_and_mailbox_headers_are_ignored(header):
    assert extract_digests_and_fields(
        [header.encode() + b"\n" + MESSAGE]
    ) == extract_digests_and_fields([MESSAGE])


@pytest.mark.parametrize("subtype", [b"plain", b"html"])
def test_line_endings_do_not_affect_fields(subtype):
    message = b"To: a,\n b\nContent-Type: text/%s\n\n" % subtype + b"<p\n>one line\n" * 2_000
    assert parse_fields(message.replace(b"\n", b"\r\n")) == parse_fields(message)


def test_dates_are_not_features():
    earlier = parse_fields(b"Date: Mon, 5 Jan 2026 10:00:00 +0000\n" + MESSAGE)
    later = MESSAGE.replace(b"5 Jan 2026 10", b"9 Feb 2031 23").replace(b"20260105", b"20310209")
    later = parse_fields(b"Date: Sun, 9 Feb 2031 23:00:00 +0000\n" + later)
    assert later._replace(envelope="") == earlier._replace(envelope="")


@pytest.mark.parametrize(
    "subject",
    [
        "[SPAM] Re: lunch",
        "Re: [Spam] lunch",
        "*****SPAM***** Re: lunch",
        "*** SPAM *** Re: lunch",
        "***SPAM(7.5)*** Re: lunch",
        "[SPAM score: 12.1] Re: lunch",
        "{Spam?} Re: lunch",
        "[Possible Spam] Re: lunch",
        "SPAM: Re: lunch",
        "[SPAM]: Re: lunch",
        "[Norton AntiSpam] Re: lunch",
        "*** GMX Spamverdacht *** Re: lunch",
        "[!!SPAM] Re: lunch",
        "++SPAM++ Re: lunch",
        "(Spam) Re: lunch",
        "-SPAM- Re: lunch",
        "***SPAM*** Score: 7.1 Re: lunch",
        "***UNCHECKED*** [PHISHING] Re: lunch",
    ],
)
def test_a_subject_tag_is_dropped(subject):
    assert parse_fields(MESSAGE.replace(b"Re: lunch", subject.encode())) == parse_fields(MESSAGE)


@pytest.mark.parametrize("saved_subject", [b"(nonexistent)", b"now"])
def test_a_forged_previous_subject_hides_nothing(saved_subject):
    message = b"Subject: Cheap pills now\nX-Spam-Prev-Subject: %s\n\nx" % saved_subject
    assert parse_fields(message).subject == "Cheap pills now"


def test_a_copy_with_a_custom_subject_tag_has_the_digest_of_the_original():
    tagged = MESSAGE.replace(b"Re: lunch", b"~~ours~~ Re: lunch\nX-Spam-Prev-Subject: Re: lunch")
    (digest, _), (expected, _) = extract_digests_and_fields([tagged, MESSAGE])
    assert digest == expected


@pytest.mark.parametrize("subject", ["[spambayes] news", "Spam and eggs", "Is this spam?"])
def test_a_subject_about_spam_is_kept(subject):
    assert parse_fields(f"Subject: {subject}\n\nx".encode()).subject == subject


@pytest.mark.parametrize("content_type", [b"message/rfc822", b"text/plain"])
def test_a_spamassassin_report_is_unwrapped_for_training(content_type):
    original = (
        b"Content-Type: "
        + content_type
        + b"; x-spam-type=original\nContent-Disposition: inline\n\n"
    )
    headers = b"Subject: ***SPAM*** Re: lunch\nX-Spam-Flag: YES\n"
    report = build_multipart(b"\nThis is spam.", original + MESSAGE, headers=headers)
    assert extract_digests_and_fields([report]) == extract_digests_and_fields([MESSAGE])
    forged = report.replace(b"***SPAM*** Re: lunch", b"Cheap pills")
    assert parse_fields(forged).subject == "Cheap pills"


@pytest.mark.parametrize(
    ("charset", "text"),
    [
        *(("koi8-r", "привет"), ("gb2312", "发票"), ("iso-2022-jp", "迷惑")),
        *(("iso-8859-1", "café"), ("cp932", "明日の会議は午後三時から始まります")),
        *(("cp936", "本公司代开各类发票，欢迎来电咨询"), ("cp949", "내일 회의는 세 시입니다")),
    ],
)
def test_any_charset_is_decoded(charset, text):
    encoded = base64.b64encode(text.encode(charset)).decode()
    fields = parse_fields(
        f"Subject: =?{charset}?B?{encoded}?=\nContent-Type: text/plain; charset={charset}\n"
        f"Content-Transfer-Encoding: base64\n\n{encoded}\n".encode()
    )
    assert (fields.subject, fields.body) == (text, text)


@pytest.mark.parametrize(
    ("subject", "expected"),
    [("=?unicode_escape?Q?\\ud800?=", "\\ud800"), ("=?utf-7?Q?+2AA-?=", "?")],
)
def test_a_subject_never_decodes_to_a_surrogate(subject, expected):
    assert parse_fields(f"Subject: {subject}\n\nHello".encode()).subject == expected


SENTENCES = {
    "utf-8": "Schöne Grüße, 发票",
    "cp1252": "Schöne Grüße für die “Prüfung”",
    "gbk": "本公司代开各类发票，欢迎来电咨询",
    "big5": "明天的會議下午三點開始，請準時參加",
    "shift_jis": "明日の会議は午後三時から始まります",
    "koi8-r": "Завтра встреча в три часа",
}


@pytest.mark.parametrize("charset", SENTENCES)
@pytest.mark.parametrize(
    "headers",
    [
        "",
        "Content-Type: text/plain\n",
        'Content-Type: text/html;\n charset="US-ASCII"\n',
        "Content-Type: multipart/mixed; boundary=never\n",
        "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain\n",
        "Content-Type: text/plain; charset={}\nContent-Transfer-Encoding: base64\n",
        "Content-Type: text/plain; charset={}\nContent-Transfer-Encoding: quoted-printable\n",
        "Content-Transfer-Encoding: base64\n",
        "Content-Type: text/plain; charset=unknown-8bit\n",
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n"
        'Content-Type: text/html;\n Charset="DEFAULT_CHARSET"\n',
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n"
        "Content-Transfer-Encoding: Quoted-Printable\n",
    ],
)
def test_text_is_decoded_despite_missing_or_wrong_headers(charset, headers):
    text = SENTENCES[charset]
    fields = parse_fields(f"Subject: {text}\n{headers.format(charset)}\n{text}\n".encode(charset))
    assert (fields.subject, fields.body) == (text, text)


@pytest.mark.parametrize(
    "message",
    [
        b"Content-Transfer-Encoding: base64\n\nY2hlYXAgcGlsbHM*\n--\n",
        b"Content-Type: multipart/mixed; boundary=never\n\ncheap pills",
        b"Content-Type: multipart/mixed\n\ncheap pills",
        b"Content-Type: text/html charset=x\n\n<b>cheap</b> pills",
        b"Content-Type: text/plain; charset=no-such\n\ncheap pills",
        b" stray\nSubject: x\n\ncheap pills",
        b"Subject: x\nno colon here\nTo: y\n\ncheap pills",
        b"Subject: x\ncheap pills",
        b"Subject: x\r\rcheap pills",
        b"Subject: a\0b\n\n\0cheap pills",
        b"cheap pills",
        build_multipart(b"Content-Type: message/rfc822\n\nSubject: inner\n\ncheap pills"),
        build_multipart(b"\ncheap pills", b"Content-Transfer-Encoding: base64\n\n*!*a"),
    ],
)
def test_text_is_recovered_from_a_malformed_message(message):
    assert "cheap pills" in parse_fields(message).body


FRAGMENTS = [
    *MESSAGE.splitlines(True),
    b"\n",
    b"\r",
    b"--b\n",
    b"\xff\0",
    b"=?x?B?",
    b"<table><td>",
]
FRAGMENTS += [b"Content-Type: multipart/mixed; boundary=b\n", b"Content-Type: text/html\n"]
FRAGMENTS += [b"Content-Transfer-Encoding: base64\n", b"Content-Type: message/rfc822\n"]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=9), max_size=30).map(b"".join))
def test_any_bytes_yield_encodable_text(message):
    ((digest, fields),) = extract_digests_and_fields([message])
    assert len(digest) == 16
    assert "".join(fields).encode().decode() == "".join(fields)


def test_attachments_and_links_are_markup():
    fields = parse_fields(
        build_multipart(
            b'Content-Type: text/html\n\n<a href="https://pay.example/now?id=1">here</a>',
            b'Content-Type: application/zip; name="invoice.zip"\n\nPK',
        )
    )
    assert fields.body == "here"
    assert "application/zip invoice.zip" in fields.markup
    assert "pay.example/now" in fields.markup


@pytest.mark.parametrize(
    "html",
    [
        "V<b>ia</b><!-- x -->gra<br>&#110;ow<script>no</script><style>p{}</style>",
        "<table><tr><td><table><tr><td>Viagra</td></tr></table>now</table>",
        "<table><tr><td><p>Viagra</p>now</table>",
        "<table><caption>Viagra</caption><tr><th>now</table>",
        "<table><tr><td>" * 300 + "Viagra now",
        "Via<span style='display: none'>x</span>gra now",
        "Viagra <i style='FONT-SIZE:1px'>good</i><p hidden>words</p> now",
        "<style>.a, .b {visibility:hidden}</style>Viagra <p class=b>good</p> now",
        "Viagra <font color=#FFFFFF>good</font><i style='color:white'>words</i> now",
        "Viagra <div style='max-height:0;overflow:hidden'>good</div> now",
        "Viagra <p style='display : none'>good</p><p style='display:\r\nnone'>words</p> now",
        "<style><!-- /* a */ .a{display:none} --></style>Viagra <p class=a>good</p> now",
        "<style>@media print{.a{display:none}} div.b>p{opacity:0}</style>"
        "<p class=a>Viagra</p><div class=b><p>good</p>now</div>",
        "Viagra <div style='font-size:0'><i style='font-family:Arial'>good</i></div> now",
        f"Viagra <p style='background:#000;color:#000'>{'good ' * 120}</p> now",
        f"<table bgcolor=#336699><td>Viagra <font color=#336699>{'good ' * 120}</font> now",
        "Viagra <i style='color:#f8f8f8'>good</i><i style='color:rgba(0,0,0,0)'>words</i> now",
        "Viagra <p style='width:0;overflow:hidden'>good</p><p style='font:0/0 a'>words</p> now",
        "Viagra <p style='clip:rect(0,0,0,0)'>good</p>"
        "<p style='position:absolute;left:-9999px'>words</p> now",
        "<font color=white>good <a href=x>Viagra</a></font> <font size=0>now</font>",
        "<style>.a{font-size:9pt}</style><div style='font-size:0'>good<p class=a>Viagra now",
        "<p style='margin-top:-100px'>Viagra <font color=#ff0000>now</font>",
        "<div style='font-size:0'><p style='font-size:14px'>Viagra now</p></div>",
        "<table bgcolor=black><td><font color=white>Viagra</font></table>now",
        "<p style='background-color:#fff;line-height:0;opacity:0.9;font-size:10px'>Viagra now",
    ],
)
def test_html_yields_only_visible_text(html):
    assert parse_html(html).body.split() == ["Viagra", "now"]


def test_copies_in_different_formats_have_one_digest():
    copies = [
        MESSAGE.replace(b"\n", b"\r\n"),
        MESSAGE.replace(b"\nFrom noon", b"\n>From noon"),
        MESSAGE + b"\n",
    ]
    copies.append(MESSAGE.replace(b"To: ", b"To: (SPAM) ").replace(b"From: ", b"From: (x) "))
    assert {compute_digest(copy) for copy in copies} == {compute_digest(MESSAGE)}


def test_different_messages_with_one_message_id_have_different_digests():
    long_message = MESSAGE + b"pad " * 9000
    attached = [
        build_multipart(b"\nhi", b"Content-Type: image/png\n\n" + data, headers=HEADERS)
        for data in (b"1", b"2")
    ]
    messages = [
        MESSAGE,
        MESSAGE.replace(b"eat", b"run"),
        long_message + b"a" + long_message,
        long_message + b"b" + long_message,
    ]
    assert len({compute_digest(message) for message in messages + attached}) == 6
