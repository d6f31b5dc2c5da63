import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter import Settings, SpamFilter
from spamfilter.features.views import VIEWS


def assert_weights_sum_to_score(explanation):
    contribution_sum = sum(term.weight for term in explanation.contributions)
    span_sum = sum(span[2] for passage in explanation.passages for span in passage.weighted_spans)
    assert explanation.baseline + contribution_sum == pytest.approx(
        explanation.result.score, abs=1e-4
    )
    symbol_views = {view.name for view in VIEWS if view.version > 1}
    symbol_sum = sum(t.weight for t in explanation.contributions if t.where in symbol_views)
    assert span_sum + symbol_sum == pytest.approx(contribution_sum, abs=1e-6)


def test_contributions_add_up_to_the_score_of_classify(trained_cli, corpora):
    classified = trained_cli.read_records("classify", corpora / "New.mbox")
    for row, explanation in zip(
        classified, trained_cli.read_records("explain", corpora / "New.mbox"), strict=True
    ):
        total = explanation["baseline"] + sum(
            term["weight"] for term in explanation["contributions"]
        )
        assert total == pytest.approx(row["score"], abs=1e-4)


@given(
    text=st.text(max_size=40)
    | st.lists(st.sampled_from(["free ", "a ", "发票", "ﬁ", "\n"])).map("".join)
)
def test_any_text_can_be_explained(trained, text):
    assert_weights_sum_to_score(trained.explain_one(text))


@pytest.mark.parametrize("model", ["fused", "multinomial", "bernoulli", "complement"])
def test_multiclass_weights_sum_to_the_score_for_every_model(tmp_path, sample, model):
    spamfilter = SpamFilter(tmp_path / "db", Settings(stemmer="english"))
    spamfilter.train(model=model)
    for label, messages in zip(
        "abc", (sample["Junk"], sample["Inbox"][:40], sample["Inbox"][40:]), strict=True
    ):
        spamfilter.learn(messages, label)
    for message in sample["New"][:4]:
        explanation = spamfilter.explain_one(message)
        assert explanation.toward == explanation.result.label
        assert_weights_sum_to_score(explanation)


def test_the_strongest_words_are_highlighted_in_their_original_spelling(cli):
    spamfilter = SpamFilter(cli.database)
    for label, word in (("spam", "viagra"), ("ham", "agenda")):
        spamfilter.learn([f"the {word} is here {number}" for number in range(20)], label)
    output = cli("explain", "-", input="Subject: x\n\nV1AGRA, and no agenda").stdout
    assert "[+V1AGRA+], " in output
    assert "[-agenda-]" in output


def test_a_position_selects_one_message(trained_cli, corpora):
    (row,) = trained_cli.read_records("explain", corpora / "New.mbox", "-n", 5)
    assert row["subject"] == "Earn 9% a day, guaranteed"
    assert (
        "no message at position 13"
        in trained_cli("explain", corpora / "New.mbox", "-n", 13, status=1).stderr
    )
