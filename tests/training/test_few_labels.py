"""The default model on plain text with a few labels per class."""

import random
import string

import pytest

from spamfilter import Settings, SpamFilter
from spamfilter.features.fields import Fields
from spamfilter.features.terms import FeatureConfig, extract_occurrences
from spamfilter.features.views import get_view_indices


@pytest.fixture
def spamfilter(tmp_path):
    return SpamFilter(tmp_path / "test.db", Settings())


def list_form_terms(documents):
    _, groups = extract_occurrences(documents, FeatureConfig(3000, use_phrases=True))
    return [
        (int(index), name)
        for terms, group in groups
        if len(terms) and [terms[0] >> 48] == get_view_indices("form")
        for index, name in zip(group.document_indices, group.names, strict=True)
    ]


def test_punctuation_is_a_term_of_plain_text_only():
    documents = [
        Fields(body="Why? 😀\ud800"),
        Fields(headers="from: a@example.org", body="Mail!"),
        Fields(),
        Fields(body="《玄武》 视频 a b"),
    ]
    assert list_form_terms(documents) == [(0, "?"), (3, "《"), (3, "》"), (3, "␣"), (3, "␣")]


def test_punctuation_alone_separates_classes_and_is_explained(spamfilter):
    sentences = [f"order {word} shipped" for word in ("one", "two", "three", "four", "five", "six")]
    spamfilter.learn([f"{sentence}?" for sentence in sentences], "question")
    spamfilter.learn([f"{sentence}." for sentence in sentences], "statement")
    explanation = spamfilter.explain_one("it arrived?")
    assert explanation.result.label == "question"
    assert explanation.contributions[0][:2] == ("form", "?")
    assert spamfilter.classify_one("it arrived.").label == "statement"


def test_the_class_with_the_longest_documents_does_not_absorb_the_others(spamfilter):
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(3000)]
    frequencies = [1 / rank for rank in range(1, len(words) + 1)]
    topics = {f"topic{index}": rng.sample(words[500:], 12) for index in range(8)}

    def make_text(label, length):
        return " ".join(rng.choices(words, frequencies, k=length) + rng.sample(topics[label], 4))

    for label in topics:
        length = 300 if label == "topic0" else 40
        spamfilter.learn([make_text(label, length) for _ in range(5)], label)
    labels = list(topics)[1:] * 30
    results = spamfilter.classify_many(make_text(label, 100) for label in labels)
    assert sum(r.label == label for r, label in zip(results, labels, strict=True)) > 0.5 * 210
