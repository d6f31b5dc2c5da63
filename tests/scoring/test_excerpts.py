"""Visible padding does not outvote the offer."""

import email
import email.policy

import pytest

from spamfilter.features.extraction import extract_fields
from spamfilter.scoring.excerpts import correct_with_excerpt, score_with_excerpts


def replace_body(raw, body):
    message = email.message_from_bytes(raw, policy=email.policy.default)
    message.clear_content()
    message.set_content(body)
    return message.as_bytes()


def is_scored_by_excerpt(explanation):
    return any("excerpt" in c.text and c.where == "caution" for c in explanation.contributions)


@pytest.fixture(scope="module")
def padding(sample):
    return "\n".join(fields.body for fields in extract_fields(sample["Inbox"][:40]))[:4_000]


@pytest.fixture(scope="module")
def outvoted_spam(trained, sample, padding):
    """Padded copies of caught spam, whose whole text does not score as spam."""
    pairs = zip(sample["Junk"], extract_fields(sample["Junk"]), strict=True)
    padded = [replace_body(raw, f"{padding}\n{fields.body}\n{padding}") for raw, fields in pairs]
    logits = trained.load_scorer().score_documents(extract_fields(padded)).logits
    return [raw for raw, (ham, spam) in zip(padded, logits, strict=True) if spam - ham < 3]


def test_padded_spam_is_caught_in_one_row_each(trained, outvoted_spam):
    verdicts = [result.verdict for result in trained.classify_many(outvoted_spam)]
    assert len(verdicts) == len(outvoted_spam) > 20
    assert verdicts.count("spam") > len(verdicts) / 2


def test_the_explanation_of_an_excerpt_is_exact(trained, outvoted_spam):
    explanations = list(filter(is_scored_by_excerpt, map(trained.explain_one, outvoted_spam[:20])))
    assert explanations
    for result, _, _, baseline, contributions, passages in explanations:
        assert baseline + sum(c.weight for c in contributions) == pytest.approx(result.score, 1e-4)
        # The baseline shrinks slightly with the text length, but must not absorb the penalty.
        assert baseline == pytest.approx(explanations[0].baseline, abs=0.05)
        assert all(len(passage.text) < 900 for passage in passages if passage.field == "body")


def test_ham_that_quotes_an_offer_is_not_junked(trained, sample, padding):
    offers = extract_fields(sample["Junk"][:40])
    messages = [
        replace_body(raw, f"{padding}\n{offer.body[:400]}")
        for raw, offer in zip(sample["Inbox"], offers, strict=False)
    ]
    assert "spam" not in {result.verdict for result in trained.classify_many(messages)}


def test_a_correction_also_corrects_the_excerpt_of_a_similar_message(trained, outvoted_spam):
    message = next(raw for raw in outvoted_spam if is_scored_by_excerpt(trained.explain_one(raw)))
    corrected, similar = extract_fields([message, message + b"\nZebras graze nearby.\n"])
    scorer = trained.load_scorer()
    assert score_with_excerpts(scorer, [similar])[1]
    assert not score_with_excerpts(correct_with_excerpt(scorer, corrected, "ham"), [similar])[1]
