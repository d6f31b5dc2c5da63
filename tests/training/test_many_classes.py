"""The default model on many classes, whose weights it stores sparsely."""

import random
import string

import pytest

from spamfilter import Settings, SpamFilter, TextClassifier
from spamfilter.errors import StoreError
from spamfilter.features.fields import Fields
from spamfilter.features.terms import extract_terms
from spamfilter.features.views import get_view_indices
from spamfilter.store.connection import open_connection
from spamfilter.store.model_serialization import load_scorer

CLASS_COUNT = 60


def make_words(rng, count):
    return ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(count)]


def make_rows(count, seed):
    """Return `count` pairs of a label and a text for each class."""
    rng = random.Random(0)
    common_words, topics = make_words(rng, 40), [make_words(rng, 15) for _ in range(CLASS_COUNT)]
    rng.seed(seed)
    return [
        (f"c{index}", " ".join(rng.sample(common_words, 4) + rng.sample(topic, 3)))
        for index, topic in enumerate(topics)
        for _ in range(count)
    ]


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "train.csv"
    path.write_text("label,text\n" + "".join(f"{a},{b}\n" for a, b in make_rows(40, 1)))
    SpamFilter(tmp_path / "test.db", Settings()).train(path)
    return tmp_path / "test.db"


def test_the_stored_model_is_small_and_scores_like_the_fitted_one(database):
    labels, texts = zip(*make_rows(40, 1), strict=True)
    classifier = TextClassifier().fit(texts, labels)
    cache = database.with_name("test.db.scorer")
    dense_size = classifier.scorer.vocabulary.size * 2 * CLASS_COUNT * 4
    assert cache.stat().st_size < dense_size / 3
    cache.unlink()
    spamfilter = SpamFilter(database, Settings())
    for label, text in make_rows(1, 2):
        explanation = spamfilter.explain_one(text)
        expected = dict(zip(classifier.classes, classifier.predict_proba([text])[0], strict=True))
        assert explanation.result.label == label
        assert explanation.result.probabilities == pytest.approx(expected, abs=1e-6)


def test_a_corrupt_compressed_model_is_reported(database):
    database.with_name("test.db.scorer").unlink()
    with open_connection(str(database)) as connection:
        connection.execute("update state set value = substr(value, 1, 999) where name = 'scorer'")
    with pytest.raises(StoreError, match="train --refit"):
        SpamFilter(database, Settings()).classify_one("text")


@pytest.mark.parametrize(("model", "is_limited"), [("fused", False), ("multinomial", True)])
def test_only_a_dense_model_gives_up_terms_for_its_many_classes(model, is_limited, monkeypatch):
    monkeypatch.setattr("spamfilter.training.fit._MAX_WEIGHTS", 100 * CLASS_COUNT)
    labels, texts = zip(*make_rows(5, 1), strict=True)
    assert (TextClassifier(model).fit(texts, labels).scorer.vocabulary.size <= 100) == is_limited


def test_unlabeled_texts_extend_a_sparse_model():
    labels, texts = zip(*make_rows(2, 1), strict=True)
    unlabeled = [text for _, text in make_rows(20, 3)]
    test_labels, test_texts = zip(*make_rows(5, 2), strict=True)
    supervised = TextClassifier().fit(texts, labels)
    extended = TextClassifier().fit([*texts, *unlabeled], [*labels, *[None] * len(unlabeled)])
    assert extended.scorer.model.tail
    assert extended.score(test_texts, test_labels) > supervised.score(test_texts, test_labels) + 0.1


@pytest.mark.parametrize(("class_size", "expected_count"), [(50, 700), (1000, 400)])
def test_a_large_set_of_texts_takes_4_grams_from_their_start(tmp_path, class_size, expected_count):
    rng, spamfilter = random.Random(0), SpamFilter(tmp_path / "test.db", Settings())
    for label in "ab":
        spamfilter.learn(make_words(rng, class_size), label)
    config = load_scorer(str(tmp_path / "test.db")).feature_config
    edges = extract_terms([Fields(body=" ".join(make_words(rng, 100)))] * 2, config).edges
    (view,) = get_view_indices("4-grams")
    assert edges[:, view + 1] - edges[:, view] == pytest.approx(expected_count, abs=10)
