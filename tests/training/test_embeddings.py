"""`--embeddings`, with a real model. Its first run downloads 30 MB into the Hugging Face cache."""

import os
import pickle
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from spamfilter import Settings, SpamFilter, SpamfilterError, TextClassifier
from spamfilter.features.fields import Fields
from spamfilter.models.dense import cross_validate_dense, fit_softmax
from spamfilter.training import model_update
from spamfilter.training.embedding_loader import load_embeddings

# The hub client reads its environment on import, before the `home` fixture replaces HOME.
# Its connections raise OverflowError for a timeout above 2**31 milliseconds.
_timeout = min(int(os.getenv("HF_HUB_ETAG_TIMEOUT", "10")), 2_000_000)
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(_timeout)
model2vec = pytest.importorskip("model2vec")

HUB_NAME = "minishlab/potion-base-8M"
LEARNED_WORDS = {
    "animal": ["dog", "horse", "tiger", "sheep", "monkey"],
    "food": ["bread", "cheese", "soup", "pasta", "cake"],
    "music": ["guitar", "piano", "drums", "opera", "melody"],
}
NEW_WORDS = {
    "animal": ["wolf", "elephant", "zebra"],
    "food": ["pizza", "butter", "salad"],
    "music": ["violin", "jazz", "choir"],
}


def make_rows(words):
    return [(label, f"a note on {word}") for label in words for word in words[label]]


def write_table(path, rows):
    path.write_text("".join(f"{label},{text}\n" for label, text in [("label", "text"), *rows]))
    return path


def count_correct(database):
    labels, texts = zip(*make_rows(NEW_WORDS), strict=True)
    results = SpamFilter(database, Settings()).classify_many(texts)
    return sum(result.label == label for result, label in zip(results, labels, strict=True))


def assert_is_exact(explanation):
    total = explanation.baseline + sum(item.weight for item in explanation.contributions)
    assert total == pytest.approx(explanation.result.score, abs=1e-3)


@pytest.fixture(scope="module")
def pretrained():
    return model2vec.StaticModel.from_pretrained(HUB_NAME, force_download=False)


@pytest.fixture(autouse=True)
def connection_attempts(pretrained, monkeypatch):
    """Once the model is in the cache, no test may use the network."""
    attempts = []

    def reject_lookup(*arguments, **_):
        attempts.append(arguments)
        raise OSError("the network is disabled")

    monkeypatch.setattr(socket, "getaddrinfo", reject_lookup)
    yield
    assert attempts == []


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "table.csv", make_rows(LEARNED_WORDS))


@pytest.fixture
def spamfilter(cli, table):
    cli("train", table, "--embeddings", HUB_NAME)
    return SpamFilter(cli.database, Settings())


def test_words_that_were_never_learned_are_classified_until_embeddings_are_removed(cli, table):
    cli("train", table)
    expected = cli.read_records("classify", table)
    assert count_correct(cli.database) <= 5
    assert f"embeddings {HUB_NAME}, at weight 0." in cli("train", "--embeddings", HUB_NAME).stdout
    assert count_correct(cli.database) == 9
    assert HUB_NAME in cli("status").stdout
    assert cli.read_records("train", "--embeddings", "none")[0]["embeddings"] is None
    assert cli.read_records("classify", table) == expected


def test_the_database_needs_the_directory_only_once(cli, table, pretrained, tmp_path):
    pretrained.save_pretrained(directory := tmp_path / "private-directory" / "model")
    cli("train", table, "--embeddings", directory)
    shutil.rmtree(directory)
    spamfilter = SpamFilter(cli.database, Settings())
    assert spamfilter.learn("a note on rice", "food").embeddings["name"] == str(directory)
    spamfilter.undo()
    assert count_correct(cli.database) == 9

    cli("export", "--model-only", path := tmp_path / "table.model")
    assert count_correct(path) == 9
    assert b"private-directory" not in path.read_bytes()

    cli("export", tmp_path / "backup.jsonl")
    result = type(cli)(tmp_path / "new.db")("import", tmp_path / "backup.jsonl")
    assert "train --embeddings" in result.stderr


def test_import_restores_a_cached_model_and_downloads_no_other(spamfilter, tmp_path):
    spamfilter.export(backup := tmp_path / "backup.jsonl")
    assert SpamFilter(tmp_path / "new.db", Settings()).import_(backup).embeddings["weight"]
    assert count_correct(tmp_path / "new.db") == 9
    backup.write_text(backup.read_text().replace(HUB_NAME, "example/uncached"))
    assert SpamFilter(tmp_path / "other.db", Settings()).import_(backup).embeddings is None


def test_the_vectors_are_model2vecs(pretrained):
    texts = ["Where is my card?", "", "玄武 😀 naïve café"]
    vectors = load_embeddings(HUB_NAME).embed_documents([Fields(body=t) for t in texts], 3000)
    np.testing.assert_allclose(vectors, pretrained.encode(texts, normalize=True), atol=3e-3)


def test_an_explanation_attributes_the_embeddings_to_words(spamfilter):
    filler = "and so on, " * 100  # the word after it is in the remainder of the body
    texts = ["Xylophones!", f"İ ﬁ é {filler}xylophones", "zebra \ud800 😀", "", "玄"]
    explanations = list(map(spamfilter.explain_one, texts))
    for explanation in explanations:
        assert_is_exact(explanation)
    assert explanations[0].contributions[0][:2] == ("body", "xylophones")
    (passage,) = explanations[1].passages
    start, end, weight = passage.weighted_spans[-1]
    weights = {item.text: item.weight for item in explanations[1].contributions}
    assert weight == pytest.approx(weights[passage.text[start:end]])


def test_the_baseline_contains_no_part_of_the_embeddings(cli, tmp_path):
    cli("train", write_table(tmp_path / "t.csv", make_rows(LEARNED_WORDS)[:10]))
    spamfilter = SpamFilter(cli.database, Settings())
    spamfilter.train(embeddings=HUB_NAME)
    first, second = map(spamfilter.explain_one, ["pizza", "a salad, with butter"])
    assert first.baseline == pytest.approx(second.baseline, abs=1e-4)


def test_mail_is_calibrated_corrected_and_explained(cli, corpora, sample, monkeypatch):
    spamfilter = SpamFilter(cli.database, Settings(), jobs=2)
    mailboxes = {"spam": corpora / "Junk.mbox", "ham": corpora / "Inbox.mbox"}
    report = spamfilter.train(**mailboxes, embeddings=HUB_NAME)
    assert report.embeddings["reason"] == "decided by held-out labels"
    assert spamfilter.load_scorer().embedding_view
    monkeypatch.setattr(model_update, "_MAX_ALWAYS_REFITTED_DOCUMENTS", 0)
    spamfilter.learn(sample["New"][0], "spam")
    assert spamfilter.status().pending == 1
    explanations = list(spamfilter.explain(corpora / "New.mbox"))
    results = list(spamfilter.classify(corpora / "New.mbox"))
    assert results[0].verdict == "spam"
    assert {"ham", "spam"} <= {result.verdict for result in results[1:]}
    for explanation, result in zip(explanations, results, strict=True):
        assert_is_exact(explanation)
        assert explanation.result.score == pytest.approx(result.score, abs=1e-4)


def test_mail_without_spam_is_fitted_beside_a_custom_class(cli, corpora, sample):
    spamfilter = SpamFilter(cli.database, Settings())
    spamfilter.learn(sample["Inbox"][:60], "ham")
    spamfilter.learn(sample["Inbox"][60:], "work")
    spamfilter.train(embeddings=HUB_NAME)
    verdicts = [result.verdict for result in spamfilter.classify(corpora / "Junk.mbox")]
    assert verdicts.count("spam") > len(verdicts) / 4


def test_held_out_labels_reject_embeddings_that_do_not_help():
    # Word order decides the class, and a sum of vectors has none.
    words = [word for group in LEARNED_WORDS.values() for word in group]
    contexts = [f"{a} {b}" for a in words for b in words[:6]]
    texts = [f"{c} {pair}" for c in contexts for pair in ("man bites", "bites man")]
    labels = ["forward", "reverse"] * len(contexts)
    scorer = TextClassifier(embeddings=HUB_NAME).fit(texts, labels).scorer
    plain_scorer = TextClassifier().fit(texts, labels).scorer
    new = [Fields(body=f"zebra jazz {pair}") for pair in ("man bites", "bites man")]
    actual, expected = (np.diff(s.score_documents(new).logits) for s in (scorer, plain_scorer))
    np.testing.assert_allclose(actual, expected, rtol=0.3)


@pytest.mark.parametrize("words", [("собака", "хлеб"), ("狗猫虎", "饼汤粥")])
def test_a_model_for_another_script_gets_no_weight(cli, tmp_path, words):
    rows = [(f"class{i}", f"{word} {n}") for i, word in enumerate(words) for n in range(5)]
    path = write_table(tmp_path / "table.csv", rows)
    (report,) = cli.read_records("train", path, "--embeddings", HUB_NAME)
    assert (report["embeddings"]["weight"], "lack" in report["embeddings"]["reason"]) == (0, True)


def test_naive_bayes_says_that_it_ignores_them(spamfilter):
    decision = spamfilter.train(model="multinomial").embeddings
    assert decision["reason"] == "the multinomial model does not use them"
    assert spamfilter.train(model="fused").embeddings["weight"] > 0


def test_evaluate_uses_the_databases_embeddings_unless_told_otherwise(spamfilter, cli, tmp_path):
    arguments = "evaluate", "--test", write_table(tmp_path / "new.csv", make_rows(NEW_WORDS))
    assert cli.read_records(*arguments)[0]["accuracy"] == 1
    assert cli.read_records(*arguments, "--embeddings", "none")[0]["accuracy"] < 0.6


def test_the_estimator_learns_from_unlabeled_texts_and_pickles():
    labels, texts = zip(*make_rows(LEARNED_WORDS), strict=True)
    new_labels, new_texts = zip(*make_rows(NEW_WORDS), strict=True)
    unlabeled = [f"a note on {word}" for word in ("lion", "deer", "rice", "stew", "flute", "song")]
    classifier = TextClassifier(embeddings=HUB_NAME)
    classifier.fit([*texts, *unlabeled], [*labels, *[None] * len(unlabeled)])
    assert pickle.loads(pickle.dumps(classifier)).score(new_texts, new_labels) == 1


def test_softmax_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    vectors = (rng.normal(size=(300, 5)) + np.eye(3, 5)[labels]).astype(np.float32)
    model = fit_softmax(vectors, np.eye(3, dtype=np.float32)[labels], cost=0.5)
    expected = LogisticRegression(alpha=2).fit(vectors, labels)
    np.testing.assert_allclose(model.weights, expected.coef_.T, atol=0.03)


def test_em_moves_the_boundary_between_the_clusters():
    rng = np.random.default_rng(0)
    labels = np.arange(1006) % 2
    vectors = rng.normal(size=(1006, 50)).astype(np.float32)
    vectors[:, 0] += 4 * labels
    one_hot, folds = np.eye(2, dtype=np.float32)[labels[:6]], [np.arange(2)]

    def measure_accuracy(unlabeled):
        model, _ = cross_validate_dense(vectors[:6], one_hot, unlabeled, folds)
        return np.mean(model.compute_scores(vectors[6:]).argmax(axis=1) == labels[6:])

    assert measure_accuracy(vectors[6:]) > measure_accuracy(vectors[:0]) + 0.03


@pytest.mark.parametrize("name", ["potion", "./missing", "/missing/model", "existing/missing", ""])
def test_a_mistyped_path_is_an_error_and_learns_nothing(cli, table, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "existing").mkdir()
    result = cli("train", table, "--embeddings", name, status=1)
    assert "embeddings must be a directory" in result.stderr
    assert not cli.database.exists()


def test_a_directory_without_a_model_is_an_error(cli, table, tmp_path):
    result = cli("train", table, "--embeddings", tmp_path, status=1)
    assert f"{tmp_path} cannot be loaded as a model2vec model" in result.stderr


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "model2vec", None)
    with pytest.raises(SpamfilterError, match=r"spamfilter\[embeddings\]"):
        SpamFilter(cli.database, Settings()).train(embeddings=HUB_NAME)


def test_classifying_imports_only_the_tokenizer_and_only_for_embeddings(spamfilter, trained):
    def list_imports(database):
        code = (
            "import sys, spamfilter; spamfilter.SpamFilter(sys.argv[1]).classify_one('wolf');"
            "print(*sys.modules)"
        )
        modules = subprocess.check_output([sys.executable, "-c", code, database], text=True)
        return {"tokenizers", "model2vec", "huggingface_hub", "scipy"} & set(modules.split())

    assert list_imports(trained.database) == set()
    assert list_imports(spamfilter.database) == {"tokenizers"}
