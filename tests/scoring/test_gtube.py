import pytest
from features.mail.builders import LETTER, build_base64_part, build_multipart, build_part, read_case

from spamfilter.features.mail.gtube import GTUBE

SENDER = "From: Mum <ruth.velling@example.net>\nSubject: Scarf\n"


@pytest.mark.parametrize(
    "content",
    [
        read_case("gtube"),
        GTUBE,
        f"Subject: {GTUBE}\n\n{LETTER}".encode(),
        f"{SENDER}\n{LETTER * 99}\n{GTUBE}\n{LETTER * 99}".encode(),
        f"{LETTER * 99}\n{GTUBE}\n{LETTER * 99}",
        SENDER.encode() + build_base64_part("text/html", f"{LETTER}<p>{GTUBE}".encode()),
        build_multipart("alternative", f"\n{GTUBE}".encode(), build_part("text/html", LETTER)),
    ],
    ids=["message", "text", "subject", "long message", "long text", "base64", "alternative"],
)
def test_gtube_is_spam_and_the_explanation_says_why(trained, content):
    explanation = trained.explain_one(content)
    result, contributions = explanation.result, explanation.contributions
    assert result == trained.classify_one(content)._replace(position=result.position)
    assert (result.verdict, result.reason, result.probabilities["spam"]) == ("spam", None, 1)
    assert contributions[0].where == "test"
    total = explanation.baseline + sum(contribution.weight for contribution in contributions)
    assert total == pytest.approx(result.score, abs=1e-3)


def test_gtube_is_spam_even_after_it_is_labeled_ham(cli, corpora):
    cli("train", "--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox")
    cli("train", "--ham", "-", input=read_case("gtube"))
    assert b"X-Spam-Flag: YES" in cli("filter", input=read_case("gtube")).stdout_bytes
