from urllib.parse import quote

import pytest
from features.mail.builders import LETTER, build_part, parse_fields, read_case

HEADERS = "From: Ann <ann@example.com>\nSubject: Re: Saturday\n"
LINK = "https://parcel-fee.example/pay_now?id=1&n=a+b#top"


def wrap_in_safelinks(link):
    host = "eur01.safelinks.protection.outlook.com"
    return (
        f"https://{host}/?url={quote(link, safe='')}&data=05%7C02%7Cn%40a.org&sdata=A%3D&reserved=0"
    )


PROOFPOINT_2 = (
    "https://urldefense.proofpoint.com/v2/url?u=https-3A__parcel-2Dfee.example_pay-5Fnow-3Fid-3D1"
    "-26n-3Da-2Bb-23top&d=DwMFaQ&c=euGZ_s-t&r=x&m=y&s=z&e="
)
REWRITTEN_LINKS = [
    wrap_in_safelinks(LINK),
    wrap_in_safelinks(LINK).replace("outlook.com/", "office365.us/ap/w-59584e83/"),
    f"https://urldefense.proofpoint.com/v1/url?u={quote(LINK)}&k=a%3D%0A&r=b&m=c&s=d",
    PROOFPOINT_2,
    "https://urldefense.com/v3/__https://parcel-fee.example/pay_now?id=1&n=a*b*top__;KyM!!A-b!c_d$",
    "https://urldefense.us/v3/__https:/parcel-fee.example/pay_now?id=1&n=**Ctop__;YStiIw!!A!c$",
    wrap_in_safelinks(PROOFPOINT_2),
]
BANNERS = [
    "CAUTION: This email originated from outside the organization. Do not click links or open\n"
    "attachments unless you recognize the sender and know the content is safe.",
    "[EXTERNAL EMAIL] DO NOT CLICK links or attachments unless you recognize the sender.",
    "WARNING: This message was sent from outside of Tarnwick County Council. Please do not click "
    "links or open attachments unless you recognise the source of this email.",
    "*** External email: use caution ***",
    "This Message Is From an External Sender\nThis message came from outside your organization.",
    "You don't often get email from ann@example.com. Learn why this is important",
    "[You don't often get email from ann@example.com. Learn why this is important at "
    "https://aka.ms/LearnAboutSenderIdentification ]",
    "ACHTUNG: Diese E-Mail stammt von einem externen Absender. Klicken Sie nicht auf Links.",
    "ATTENTION : Ce courriel provient de l'extérieur de votre organisation. Ne cliquez pas sur les "
    "liens.",
]


@pytest.mark.parametrize("rewritten", REWRITTEN_LINKS)
def test_a_rewritten_link_has_the_fields_of_its_target(rewritten):
    def parse_with_link(link):
        page = f'<a href="{link.replace("&", "&amp;")}">Confirm</a>'
        parts = build_part("text/plain", f"Pay at <{link}> now."), build_part("text/html", page)
        return [parse_fields(HEADERS.encode() + part) for part in parts]

    (plain, html), (expected_plain, expected_html) = map(parse_with_link, (rewritten, LINK))
    assert plain == expected_plain
    assert html.markup.replace("&amp;", "&") == expected_html.markup.replace("&amp;", "&")


def test_the_gateway_host_is_not_a_feature():
    fields = parse_fields(read_case("safelinks"))
    assert "://parcel-fee.example/pay" in fields.markup
    assert "outlook" not in "".join(fields)


def test_the_target_of_a_rewritten_link_cannot_inject_markup():
    link = wrap_in_safelinks('http://a.example/"><!--')
    assert (
        parse_fields(build_part("text/html", f'<a href="{link}">cheap</a> pills')).body
        == "cheap pills"
    )


@pytest.mark.parametrize(
    "tag",
    [
        "[EXTERNAL]",
        "[Ext]",
        "EXTERNAL:",
        "**External**",
        "[External Sender]",
        "[EXTERN]",
        "(EXT)",
        "[CAUTION: External Email]",
        "{External} -",
    ],
)
def test_an_external_tag_changes_no_field(tag):
    message = f"{HEADERS}\nSee you at ten."
    for tagged in (f"{tag} Re: Saturday", f"Re: {tag} Saturday", f"{tag} Re: {tag} Saturday"):
        tagged_message = message.replace("Re: Saturday", tagged)
        assert parse_fields(tagged_message.encode()) == parse_fields(message.encode())


@pytest.mark.parametrize(
    "subject", ["External drives", "Next: [text]", "Dinner (outside)", "ext4: fix"]
)
def test_a_subject_without_a_tag_is_kept(subject):
    assert parse_fields(f"Subject: {subject}\n\nx".encode()).subject == subject


@pytest.mark.parametrize("banner", BANNERS)
@pytest.mark.parametrize("text", ["See you at ten.", "Please click the link.", LETTER * 9])
@pytest.mark.parametrize(
    ("content_type", "template", "banner_template"),
    [
        ("text/plain", "{banner}{text}", "{}\n\n"),
        ("text/plain", "{text}{banner}", "\n\n{}"),
        (
            "text/html",
            "<html><body>{banner}<p>{text}</p>",
            '<table bgcolor="#ffeb9c"><td><b>{}</b></td></table><br>',
        ),
    ],
    ids=["start", "end", "html"],
)
def test_an_external_banner_changes_no_field(banner, text, content_type, template, banner_template):
    with_banner, without_banner = (
        parse_fields(build_part(content_type, template.format(banner=b, text=text), HEADERS))
        for b in (banner_template.format(banner), "")
    )
    assert with_banner == without_banner


@pytest.mark.parametrize(
    "text",
    [
        "This email came from outside to offer cheap pills, replica watches and bitcoin prizes.",
        "The message about the external drive is in your office.",
        "Do not click links or open attachments unless you recognize the sender.",
    ],
)
def test_other_text_is_not_removed_as_a_banner(text):
    assert parse_fields(f"{HEADERS}\n{text}".encode()).body == text


def test_a_banner_does_not_hide_the_text_beside_it():
    offer = "Claim your bitcoin prize today"
    assert parse_fields(f"{HEADERS}\n{BANNERS[3]}\n{offer}".encode()).body == offer
    assert parse_fields(f"{HEADERS}\n{BANNERS[0]} {offer}".encode()).body == offer


def test_good_mail_with_a_tag_and_a_banner_is_ham(trained):
    result = trained.classify_one(read_case("external-banner"))
    assert (result.verdict, result.subject) == ("ham", "Saturday")
