import math
import random

import pytest

from spamfilter.senders.similarity import is_lookalike
from spamfilter.training import model_update

BANK, RUTH = "Northbank <alerts@northbank.example>", "Ruth Lee <ruth@gmail.com>"
REPLY = "In-Reply-To: <quote-1@home.example>\n"
LIST = "List-Id: Choir <choir.relay.example>\n"


@pytest.mark.parametrize(
    ("sender", "results", "headers", "reason"),
    [
        (RUTH, "pass", "", "ruth@gmail.com has sent you good mail"),
        ("new@mail.northbank.example", "pass", "", "northbank.example has sent you good mail"),
        ("sales@solar.example", "pass", "", "you have written to sales@solar.example"),
        ("hidden@solar.example", "pass", "", "you have written to hidden@solar.example"),
        ("boss@other.example", "none", REPLY, "it replies to a message that you sent"),
        ("tom@isp.example", "relay", LIST, "tom@isp.example has sent you good mail"),
    ],
)
def test_a_known_sender_is_never_junked_on_content(
    account_filter, build_message, sender, results, headers, reason
):
    message = build_message(sender, results, is_scam=True, headers=headers)
    result = account_filter.classify_one(message)
    assert result.sender_evidence == reason
    assert result.verdict != "spam"
    assert result.probabilities["spam"] < 0.5


@pytest.mark.parametrize(
    ("sender", "results", "headers"),
    [
        ("stranger@gmail.com", "pass", ""),
        ("stranger@isp.example", "pass", ""),
        ("sales@solar.example", "none", ""),
        ("sales@solar.example", "third party", ""),
        ("ann@home.example", "pass", ""),
        (RUTH, None, ""),
        (RUTH, "timeout", ""),
        (RUTH, "relay", LIST),
        ("boss@other.example", "fail", REPLY),
    ],
)
def test_other_mail_is_judged_on_content(account_filter, build_message, sender, results, headers):
    message = build_message(sender, results, is_scam=True, headers=headers)
    assert account_filter.classify_one(message).sender_evidence is None


@pytest.mark.parametrize(
    ("sender", "results", "headers"),
    [
        (BANK, "fail", ""),
        (BANK, "fail", LIST),
        (BANK, "fail", REPLY),
        ("new@northbank.example", "fail", ""),
        ("ann@home.example", "fail", ""),
    ],
)
def test_failing_the_usual_authentication_is_spam(
    account_filter, build_message, sender, results, headers
):
    result = account_filter.classify_one(build_message(sender, results, headers=headers))
    assert (result.verdict, result.reason) == ("spam", None)
    assert "has always passed" in result.sender_evidence


@pytest.mark.parametrize(
    ("sender", "imitated"),
    [
        ("a@n0rthbank.example", "northbank.example"),
        ("a@northbnak.example", "northbank.example"),
        ("a@northbanks.example", "northbank.example"),
        ("a@northbank.top", "northbank.example"),
        ("a@northbank.cm", "northbank.example"),
        ("a@northbank.uk.com", "northbank.example"),
        ("a@north-bank.it", "northbank.example"),
        ("Ruth Lee <ruth@northbank.it>", RUTH),
        ("a@north-bank-secure.example", "northbank.example"),
        ("a@northbanklogin.example", "northbank.example"),
        ("a@northbank.example.evil.example", "northbank.example"),
        ("a@" + "n\u043erthb\u0430nk.example".encode("idna").decode(), "northbank.example"),
        ("Northbank Security Team <a@evil.example>", "alerts@northbank.example"),
        ('"alerts@northbank.example" <a@evil.example>', "alerts@northbank.example"),
        ("Ruth Lee <ruth8841@gmail.com>", RUTH),
        ('"LEE, Ruth" <a@evil.example>', RUTH),
        ("Tom Okafor <tom2@isp.example>", "tom@isp.example"),
    ],
)
def test_an_imitation_is_never_ham(account_filter, build_message, sender, imitated):
    result = account_filter.classify_one(build_message(sender))
    assert result.verdict != "ham"
    assert imitated in result.reason


@pytest.mark.parametrize(
    "sender",
    ["Support <a@southbank.example>", "Ruth Ortiz <a@ymail.com>", "a@northbankrupt.example"],
)
def test_a_stranger_imitates_nobody(account_filter, build_message, sender):
    assert account_filter.classify_one(build_message(sender)).sender_evidence is None


@pytest.mark.parametrize("host", ["northbank.it", "mail.northbank.co.uk", "northbank.com"])
def test_a_known_brand_in_another_country_is_no_imitation_unless_forged(
    account_filter, unverified_filter, build_message, host
):
    sender = f"Northbank <alerts@{host}>"
    assert account_filter.classify_one(build_message(sender)).sender_evidence is None
    assert unverified_filter.classify_one(build_message(sender, None)).sender_evidence is None
    assert "imitates" in account_filter.classify_one(build_message(sender, "fail")).reason


@pytest.mark.parametrize(
    ("skeleton", "expected"),
    [("paywel", True), ("paywall", True), ("apywell", True), ("aywellp", False), ("pywel", False)],
)
def test_a_lookalike_is_at_most_one_edit_away(skeleton, expected):
    assert is_lookalike(skeleton, "paywell") == expected


@pytest.mark.parametrize("uses_overlay", [False, True])
@pytest.mark.parametrize("sender", ["deals@pushy.example", "alerts@northbank.example"])
def test_a_sender_is_junked_from_the_third_label_until_a_rescue(
    account_filter, build_message, monkeypatch, sender, uses_overlay
):
    if uses_overlay:
        monkeypatch.setattr(model_update, "_MAX_ALWAYS_REFITTED_DOCUMENTS", 0)

    def is_junked():
        result = account_filter.classify_one(build_message(sender))
        return (result.verdict, result.sender_evidence) == ("spam", f"you keep junking {sender}")

    for _ in range(3):
        assert not is_junked()
        account_filter.learn(build_message(sender), "spam")
    assert bool(account_filter.load_scorer().overlay) == uses_overlay
    assert is_junked()
    account_filter.undo()
    assert not is_junked()
    account_filter.redo()
    assert is_junked()
    account_filter.learn(build_message(sender), "ham")
    assert not is_junked()


def test_a_second_from_header_does_not_authenticate_the_first(account_filter, build_message):
    message = build_message("x@evil.example", headers=f"From: {RUTH}\n")
    assert "lacks the authentication" in account_filter.classify_one(message).reason


def test_junked_forgeries_do_not_count_against_the_real_sender(account_filter, build_message):
    account_filter.learn([build_message(BANK, "fail", is_scam=True) for _ in range(20)], "spam")
    assert "good mail" in account_filter.classify_one(build_message(BANK)).sender_evidence


def test_the_label_of_the_very_message_wins(account_filter, build_message):
    account_filter.learn(message := build_message(RUTH, is_scam=True), "spam")
    account_filter.allow_senders("ruth@gmail.com")
    assert account_filter.classify_one(message).verdict == "spam"


def test_without_results_an_address_vouches_unless_it_is_the_users(
    unverified_filter, build_message
):
    senders = (RUTH, "sales@solar.example", "ann@home.example")
    results = unverified_filter.classify_many(build_message(s, None, is_scam=True) for s in senders)
    assert [bool(result.sender_evidence) for result in results] == [True, True, False]


@pytest.mark.parametrize("results", ["pass", "fail"])
def test_an_explanation_names_the_evidence_and_adds_up(account_filter, build_message, results):
    explanation = account_filter.explain_one(
        build_message(BANK, results, is_scam=results == "pass")
    )
    result, contributions = explanation.result, explanation.contributions
    assert contributions[0][:2] == ("sender", result.sender_evidence)
    total = explanation.baseline + sum(contribution.weight for contribution in contributions)
    assert total == pytest.approx(result.score, abs=1e-3)
    assert result.probabilities["spam"] == pytest.approx(1 / (1 + math.exp(-result.score)))


def test_only_the_fused_model_of_mail_has_sender_evidence(account_filter, build_message):
    forgery = build_message(BANK, "fail")
    assert account_filter.classify_one(forgery.decode()).sender_evidence is None
    account_filter.train(model="multinomial")
    assert account_filter.classify_one(forgery).sender_evidence is None
    account_filter.undo()
    account_filter.learn(build_message(RUTH), "family")
    assert "fails the authentication" in account_filter.classify_one(forgery).sender_evidence


def test_a_failure_cancels_a_pass_before_the_server_is_learned(unverified_filter, build_message):
    unverified_filter.allow_senders("northbank.example")
    results = unverified_filter.classify_many(build_message(s, "fail") for s in (BANK, RUTH))
    assert [result.sender_evidence for result in results] == [None, None]


def test_mangled_headers_are_learned_and_classified(account_filter, build_message):
    generator = random.Random(0)
    fragments = [*map(str.encode, '()"\\<>@;=.,\0 '), b"\xff", b"\n ", b"xn--", b"9" * 3_000]
    messages = []
    for index in range(1_000):
        message = bytearray(
            build_message(BANK, "fail" if index % 3 else "pass", headers=REPLY + LIST)
        )
        for _ in range(12):
            offset = generator.randrange(message.index(b"\nSubject:"))
            message[offset:offset] = generator.choice(fragments)
        messages.append(bytes(message))
    account_filter.learn(messages[:250], "ham")
    account_filter.learn(messages[250:500], "spam")
    results = list(account_filter.classify_many(messages[500:]))
    assert all(math.isfinite(result.score) for result in results)
    assert any(result.sender_evidence for result in results)
