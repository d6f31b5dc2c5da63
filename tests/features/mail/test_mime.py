import base64
import binascii
import struct

import pytest
from compressed_rtf import compress
from features.mail.builders import (
    LETTER,
    OFFER,
    build_base64_part,
    build_multipart,
    build_part,
    build_properties,
    build_signed_data,
    build_tnef,
    list_anomalies,
    parse_fields,
    read_case,
)
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.features.mail.mime import MAX_DEPTH, MAX_EMBEDDED_COUNT, MAX_PARTS

PLAIN_OFFER, HTML_OFFER = build_part("text/plain", OFFER), build_part("text/html", f"<p>{OFFER}")
PLAIN_LETTER, HTML_LETTER = build_part("text/plain", LETTER), build_part("text/html", LETTER)
INNER = b"From: a@example.org\nSubject: Prize\n" + HTML_OFFER
RTF = rb"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}}\f0 Pay \'f1\'f7\'e5\'f2\par now}"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("calendar-only", f"Payment on hold\n{OFFER} Claim now at http://claim.example/pay"),
        ("tnef-body", f"{OFFER} Claim now at http://claim.example/pay"),
        ("smime-opaque", "Hi Nora, are we still on for lunch on Saturday? I will bring the"),
        ("flowed-delsp", "Your wallet is on hold. Pay the release fee to receive your bitcoin"),
        ("jis-no-charset", "会議のお知らせです。"),
        ("base64-footer", "photos from the garden...\n\n\n-- \nGarden list: garden@lists."),
    ],
)
def test_the_body_is_read_wherever_mail_puts_it(name, expected):
    assert expected in parse_fields(read_case(name)).body


@pytest.mark.parametrize(
    "alternatives",
    [
        [PLAIN_LETTER, HTML_OFFER],
        [PLAIN_LETTER, PLAIN_OFFER],
        [HTML_LETTER, HTML_OFFER],
        [PLAIN_LETTER, build_multipart("related", HTML_OFFER, build_part("image/png", "x"))],
        [build_multipart("mixed", PLAIN_LETTER, HTML_LETTER), HTML_OFFER],
        [HTML_OFFER, build_part("text/watch-html", LETTER)],
        [build_part("text/x-amp-html", LETTER), HTML_OFFER],
    ],
)
def test_only_the_displayed_alternative_is_read_and_the_difference_is_evidence(alternatives):
    message = build_multipart("alternative", *alternatives)
    assert parse_fields(message).body == OFFER
    assert list_anomalies(message) == ["alternatives-differ"]


@pytest.mark.parametrize(
    "plain_text",
    [
        LETTER,
        LETTER.upper(),
        "See the web page.",
        f"Your mail program cannot show HTML. {OFFER * 4}",
    ],
)
def test_an_equivalent_alternative_or_a_stub_is_no_evidence(plain_text):
    message = build_multipart("alternative", build_part("text/plain", plain_text), HTML_LETTER)
    assert (parse_fields(message).body, list_anomalies(message)) == (LETTER, [])


@pytest.mark.parametrize(
    "alternatives",
    [
        [HTML_OFFER, PLAIN_LETTER],
        [HTML_LETTER, PLAIN_OFFER],
        [PLAIN_OFFER, build_part("text/plain", "Hello")],
        [PLAIN_OFFER, build_part("text/html", " \n")],
        [PLAIN_OFFER, build_part("application/x-unknown", LETTER)],
        [HTML_LETTER, build_part("text/calendar", f"BEGIN:VEVENT\nSUMMARY:{OFFER}")],
    ],
)
def test_an_alternative_that_some_client_displays_is_read(alternatives):
    assert OFFER in parse_fields(build_multipart("alternative", *alternatives)).body


@pytest.mark.parametrize("markup", ["<style>body{display:none}</style>", "<!--", "<div hidden>"])
def test_an_html_part_cannot_hide_another(markup):
    hiding_part = build_part("text/html", markup)
    attached = build_part("message/rfc822", hiding_part)
    for parts in ((hiding_part, HTML_OFFER), (HTML_OFFER, attached)):
        assert parse_fields(build_multipart("mixed", *parts)).body == OFFER


def test_a_related_resource_is_not_read_as_text():
    resource = build_part("text/plain", LETTER, "Content-ID: <2>\n")
    assert parse_fields(build_multipart("related", HTML_OFFER, resource)).body == OFFER
    root = b"Content-ID: <1>\n" + HTML_OFFER
    message = build_multipart('related; start="<1>"', resource, root)
    assert parse_fields(message).body == OFFER


@pytest.mark.parametrize(
    "part",
    [
        build_part("message/rfc822", INNER),
        build_part("Message/Global", INNER),
        build_part("message/news", INNER),
        build_part("message/partial; number=1; total=2", INNER),
        build_base64_part("message/rfc822", INNER),
        build_base64_part('application/octet-stream; name="Prize.EML"', INNER),
        build_part("message/rfc822", build_part("message/rfc822", INNER)),
        build_multipart("digest", *[b"\nSubject: other\n\nother"] * 5, b"\n" + INNER),
        build_base64_part("application/x-pkcs7-mime", build_signed_data(INNER[:50], INNER[50:])),
    ],
)
def test_every_type_of_attached_message_is_read(part):
    fields = parse_fields(build_multipart("mixed", b"\nSee below.", part, headers="Subject: Fwd\n"))
    assert fields.subject == "Fwd"
    assert all(text in fields.body for text in ("See below.", "Prize", OFFER))


@pytest.mark.parametrize("content_type", ["text/rfc822-headers", "message/global-headers"])
def test_a_bounce_yields_its_status_and_the_returned_subject(content_type):
    status = build_part("message/delivery-status", "Diagnostic-Code: smtp; 550 No such user")
    returned = build_part(content_type, "To: a@example.org\nSubject: =?utf-8?q?Cheap_pills?=\n")
    body = parse_fields(build_multipart("report", status, returned)).body
    assert body == "Diagnostic-Code: smtp; 550 No such user\nCheap pills"


def test_encrypted_smime_has_no_text():
    enveloped = build_signed_data(INNER).replace(b"\1\7\2", b"\1\7\3")
    assert parse_fields(build_base64_part("application/pkcs7-mime", enveloped)).body == ""


def test_a_calendar_is_unfolded_and_unescaped():
    calendar = (
        b"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:1\r\n"
        b"summary;LANGUAGE=de:Gr\xc3\r\n \xbc\xc3\x9fe\r\n"
        b'DESCRIPTION;ALTREP="cid:a;b":one\\, two\\nthree\r\n'
        b"BEGIN:VALARM\r\nDESCRIPTION:REMINDER\r\nEND:VALARM\r\n"
        b"X-ALT-DESC;FMTTYPE=text/html:<b>four</b>\r\nLOCATION:Room 5\r\nEND:VEVENT\r\n"
    )
    part = build_base64_part('application/octet-stream; name="invite.ics"', calendar)
    assert parse_fields(part).body == "Grüße\none, two\nthree\nfour\nRoom 5"


NAMED_PROPERTY = struct.pack("<HH16sII4sII", 0x1003, 0x8000, b"", 1, 2, b"n", 1, 7)


@pytest.mark.parametrize(
    "attribute",
    [
        (1, 0x800C, "Pay счет now\0".encode("cp1251")),
        (1, 0x9003, build_properties((0x1F, 0x1000, "Pay счет now\0".encode("utf-16le")))),
        (1, 0x9003, build_properties(NAMED_PROPERTY, (0x102, 0x1013, "<p>Pay счет now".encode()))),
        (1, 0x9003, build_properties((0x102, 0x1009, compress(RTF)))),
        (1, 0x9003, build_properties((0x102, 0x1009, compress(RTF, compressed=False)))),
    ],
)
def test_each_form_of_a_tnef_body_is_read(attribute):
    tnef = build_tnef((1, 0x9007, struct.pack("<II", 1251, 0)), attribute)
    body = parse_fields(build_base64_part("application/vnd.ms-tnef", tnef)).body
    assert body.split() == ["Pay", "счет", "now"]


def test_tnef_attachments_are_named_and_read():
    assert "invoice.exe" in parse_fields(read_case("tnef-body")).markup
    long_name = build_properties((0x1F, 0x3707, "Счет 1.eml\0".encode("utf-16le")))
    inner_tnef = build_properties((0x0D, 0x3701, bytes(16) + build_tnef((1, 0x800C, b"nested"))))
    tnef = build_tnef(
        *[(2, 0x9002, b""), (2, 0x8010, b"A~1.EML\0"), (2, 0x800F, INNER), (2, 0x9005, long_name)],
        *[(2, 0x9002, b""), (2, 0x9005, inner_tnef)],
    )
    fields = parse_fields(build_base64_part("application/octet-stream; name=winmail.dat", tnef))
    assert "Счет 1.eml" in fields.markup
    assert OFFER in fields.body
    assert "nested" in fields.body


@pytest.mark.parametrize(
    ("content_type", "content", "expected"),
    [
        (
            "text/plain; format=flowed; DelSp=Yes",
            "> wal \r\n> let \r\nbit \r\n coin",
            "> wallet\nbitcoin",
        ),
        ("text/plain; format=flowed; delsp=yes", "a\n-- \nb", "a\n-- \nb"),
        ("text/plain; format=flowed", "cheap \npills", "cheap \npills"),
        ("text/enriched", "<color><param>red</param>ch<bold>eap</bold></color>", "cheap"),
        ("text/markdown", "*cheap*", "*cheap*"),
        ("text/rtf", RTF, "Pay счет\nnow"),
        ("text/plain; charset=utf-16", "cheap pills", "cheap pills"),
        ("text/plain; charset=utf-16", "дешево pills".encode("utf-16"), "дешево pills"),
        ("text/plain; charset=utf-16", "cheap".encode("utf-16be"), "cheap"),
        ("text/plain; charset=cp500", "cheap café", "cheap café"),
        ("text/plain; charset=iso-8859-1", "café", "café"),
        ('text/plain; a="; charset=koi8-r"; charset=cp1251', "счет".encode("cp1251"), "счет"),
    ],
)
def test_text_formats_and_charsets_are_decoded(content_type, content, expected):
    assert parse_fields(build_part(content_type, content)).body == expected


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (b"=?iso-8859-1?Q?Gr\xfc\xdfe_aus_K\xf6ln?=", "Grüße aus Köln"),
        (b"=?utf-8?q?Gr=C3?=\n =?UTF-8?B?vMOfZQ?=", "Grüße"),
        (b"=?utf-8?q?cheap pills?= now", "cheap pills now"),
        (b"ch=?utf-8*en?q?ea?=p", "cheap"),
        (b"=?utf-8?q?why?_now?=", "why? now"),
        (b"=?utf-8?b?Y2hlYXAgcGlsbHM", "cheap pills"),
        (b"=?utf-8?b?Y2hl\n YXA=?=", "cheap"),
        (b"=?utf-8?q?cheap =?utf-8?q?pills?=", "cheap pills"),
        (b"=?no-such?q?caf=C3=A9?=", "café"),
        (b"\x1b$B2q5D\x1b(B", "会議"),
        (b"Is 2+2=? four", "Is 2+2=? four"),
    ],
)
def test_broken_encoded_words_are_decoded(subject, expected):
    assert parse_fields(b"Subject: " + subject + b"\n\nHello").subject == expected


@pytest.mark.parametrize(
    "parameters",
    [
        "filename*=iso-8859-1''caf%E9%20a.exe",
        "filename*1=\" a.exe\";\n filename*0*=utf-8'fr'caf%C3%A9",
        'filename="=?utf-8?q?caf=C3=A9_a.exe?="',
        "filename=café a.exe",
    ],
)
def test_file_names_are_decoded(parameters):
    message = build_part("a/b", "", f"Content-Disposition: attachment; {parameters}\n")
    assert "a/b café a.exe" in parse_fields(message).markup


ENCODED = base64.b64encode(OFFER.encode())


@pytest.mark.parametrize(
    ("encoding", "content"),
    [
        ("Base64 (comment)", ENCODED.rstrip(b"=")),
        ("base-64", b"!".join(ENCODED[i : i + 7] for i in range(0, len(ENCODED), 7))),
        ("base64", b" ".join(ENCODED[i : i + 4] for i in range(0, len(ENCODED), 4))),
        ("base64", ENCODED[:37] + b"\n\n-- \n" + ENCODED[37:]),
        ("base64", base64.encodebytes(OFFER[:10].encode()) + base64.b64encode(OFFER[10:].encode())),
        ("base64", OFFER.encode()),
        ('"Quoted Printable"', OFFER.replace("wallet", "wal= \t\r\nl=65t").encode()),
        ("quoted-printable", OFFER.replace("wallet", "wal=\r=6cet").encode()),
        (
            "x-uuencode",
            b"begin 644 a\n%s%s`\nend\n"
            % tuple(binascii.b2a_uu(OFFER[i : i + 45].encode()) for i in (0, 45)),
        ),
        ("7-bits", OFFER.encode()),
    ],
)
def test_broken_transfer_encodings_are_decoded(encoding, content):
    message = build_part("text/plain", content, f"Content-Transfer-Encoding: {encoding}\n")
    assert parse_fields(message).body == OFFER


@pytest.mark.parametrize("padding", ["", "a", "ab"])
@pytest.mark.parametrize(
    "footer",
    [
        "\n-- \nGarden list\n",
        "_" * 47 + "\nGarden mailing list\nhttps://lists.example.org/mailman/listinfo/garden\n",
        "To leave the list, write to garden-leave@lists.example.org\n",
    ],
)
def test_a_footer_after_base64_is_kept_as_text(padding, footer):
    message = build_base64_part("text/plain", (OFFER + padding).encode()) + footer.encode()
    assert parse_fields(message).body.split() == f"{OFFER}{padding} {footer}".split()


@pytest.mark.parametrize(
    "message",
    [
        build_multipart("mixed", PLAIN_OFFER).replace(b'boundary="', b'boundary="wrong'),
        build_multipart("mixed", PLAIN_OFFER).replace(b"; boundary", b"\n boundary"),
        build_multipart("mixed", PLAIN_OFFER).rpartition(b"\n--")[0],
        build_multipart("mixed", OFFER.encode()),
        build_multipart(
            "mixed", b"A: b\nno colon\n" + build_base64_part("text/plain", OFFER.encode())
        ),
        build_multipart("mixed", b"\n") + OFFER.encode(),
        build_base64_part("multipart/mixed; boundary=b", b"--b\n\n%s\n--b--" % OFFER.encode()),
        build_part("multipart/mixed; boundary=b", b"--b (comment)\n" + PLAIN_OFFER + b"\n--b--"),
    ],
)
def test_a_broken_multipart_is_read(message):
    assert parse_fields(message).body == OFFER


def nest_parts(part, depth):
    for _ in range(depth):
        part = build_multipart("mixed", part)
    return part


@pytest.mark.parametrize(
    ("build_message", "limit", "anomaly"),
    [
        (lambda n: build_multipart("mixed", *[b"\na"] * n), MAX_PARTS, "part-limit"),
        (lambda n: nest_parts(PLAIN_OFFER, n), MAX_DEPTH, "nesting-limit"),
        (lambda n: b"Content-Type: message/rfc822\n\n" * n + b"a", MAX_DEPTH, "nesting-limit"),
        (lambda n: build_multipart("digest", *[b"\na"] * n), MAX_EMBEDDED_COUNT, "embedding-limit"),
        (lambda n: b"a: bcde\n" * n + b"\na", 2**15, "header-limit"),
        (lambda n: build_part("text/plain" + ";a=b" * n, "a"), 2**11, "header-limit"),
        (lambda n: b"\n" + "é".encode() * n, 2**21, "text-limit"),
    ],
)
def test_reaching_a_limit_is_evidence(build_message, limit, anomaly):
    assert anomaly not in list_anomalies(build_message(limit - 5))
    assert anomaly in list_anomalies(build_message(limit + 5))


@given(st.data(), st.sampled_from(["tnef-body", "smime-opaque"]))
def test_a_corrupt_container_does_not_affect_the_other_parts(data, name):
    encoded = read_case(name).partition(b"base64\n\n")[2].partition(b"\n\n")[0]
    content = bytearray(base64.b64decode(encoded))
    index = data.draw(st.integers(0, min(len(content), 250) - 1))
    content[index : index + data.draw(st.integers(1, 900))] = data.draw(st.binary(max_size=4))
    content_type = "application/ms-tnef" if "tnef" in name else "application/pkcs7-mime"
    message = build_multipart("mixed", PLAIN_LETTER, build_base64_part(content_type, content))
    assert LETTER in parse_fields(message).body
