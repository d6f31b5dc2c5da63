"""The classifiers follow scikit-learn's contract, and the text API accepts pandas objects."""

import email
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import spamfilter
from spamfilter import SpamFilter, SpamfilterError, TextClassifier

TABLES = Path(__file__).parent / "data" / "tables"
MATRIX_CLASSIFIERS = ["MultinomialNB", "BernoulliNB", "ComplementNB"]
TABLE_CLASSIFIERS = ["MixedNB", "SPODE", "TAN", "AODE", "GaussianMixtureClassifier"]
TEXTS = ["please refund my invoice", "the app crashes", "where is my parcel"]


@pytest.fixture(scope="module")
def tickets():
    return pd.read_csv(TABLES / "tickets.csv").sample(frac=1, random_state=0)


@pytest.fixture
def empty_filter(tmp_path):
    return SpamFilter(tmp_path / "a.db")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name", [*MATRIX_CLASSIFIERS, *TABLE_CLASSIFIERS, "AutoClassifier", "TextClassifier"]
)
def test_the_estimator_checks_pass(name, monkeypatch):
    monkeypatch.setattr("spamfilter.tables.classifiers.selection._MAX_REPEATS", 1)
    results = estimator_checks.check_estimator(getattr(spamfilter, name)())
    assert {result["status"] for result in results} - {"skipped"} == {"passed"}


@pytest.mark.parametrize(
    "check_name",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
    ],
)
def test_the_text_classifier_passes_the_checks_that_need_no_numeric_data(check_name):
    getattr(estimator_checks, check_name)("TextClassifier", TextClassifier())


@pytest.mark.parametrize("name", MATRIX_CLASSIFIERS)
def test_naive_bayes_is_tuned_in_a_pipeline(tickets, name):
    pipeline = make_pipeline(CountVectorizer(), getattr(spamfilter, name)())
    search = GridSearchCV(pipeline, {f"{name.lower()}__alpha": [0.1, 1]}, cv=2)
    assert search.fit(tickets.text, tickets.label).best_score_ > 0.9


@pytest.mark.parametrize(
    "name", [*TABLE_CLASSIFIERS, "AutoClassifier", "BayesianNetworkClassifier"]
)
def test_table_classifiers_are_cross_validated_on_a_data_frame(name):
    labels = pd.Series(["a", "b"] * 20, dtype="category")
    rows = pd.DataFrame({"kind": ["x", "y"] * 20, "n": pd.array([1, 2, None, 2] * 10, "Int64")})
    scores = cross_val_score(getattr(spamfilter, name)(), rows, labels, cv=2, scoring="roc_auc")
    assert scores.tolist() == [1, 1]


def test_an_array_is_matched_by_position_and_a_data_frame_by_name():
    rows = pd.read_csv(TABLES / "tennis.csv")
    labels = rows.pop("Play")
    model = spamfilter.MixedNB().fit(rows=rows, labels=labels)
    expected = model.predict_proba(rows)
    assert (model.predict_proba(rows.to_numpy()) == expected).all()
    assert (model.predict_proba(rows.iloc[:, ::-1]) == expected).all()
    counts = pd.DataFrame({"x": [3, 0], "y": [0, 3]})
    assert spamfilter.MultinomialNB().fit(counts, [0, 1]).score(counts[["y", "x"]], [0, 1]) == 1


def test_the_text_classifier_matches_train(tickets, empty_filter):
    empty_filter.train(TABLES / "tickets.csv")
    expected = [list(r.probabilities.values()) for r in empty_filter.classify_many(TEXTS)]
    model = pickle.loads(pickle.dumps(TextClassifier().fit(tickets.text, tickets.label)))
    assert model.predict_proba(TEXTS) == pytest.approx(np.array(expected))
    assert model.explain(TEXTS[0]).result.label == "billing"
    assert not hasattr(clone(model), "classes_")


def test_the_text_classifier_is_tuned_on_a_data_frame(tickets):
    grid = {"textclassifier__model": ["fused", "multinomial"], "textclassifier__alpha": np.ones(1)}
    search = GridSearchCV(make_pipeline(TextClassifier()), grid, cv=2, scoring="neg_log_loss")
    labels = tickets.label.map({"billing": 10, "bug": 2, "shipping": 3})
    search.fit(tickets[["id", "text"]], labels)
    assert search.predict(TEXTS).tolist() == [10, 2, 3]


def test_the_text_classifier_accepts_missing_texts_and_labels(tickets):
    labels = tickets.label.astype("string").mask(np.arange(120) >= 60)
    model = TextClassifier().fit([*tickets.text[:-1], None], labels)
    assert model.classes_.tolist() == ["billing", "bug", "shipping"]
    assert model.score(tickets.text, tickets.label) > 0.9
    assert model.predict_proba([np.nan, pd.NA]).sum() == pytest.approx(2)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [("ab", [0, 1], "got str"), (TEXTS, [0, 1], "got 2 for 3"), (TEXTS, [0] * 3, "2 classes")],
)
def test_the_text_classifier_rejects_invalid_input(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier().fit(texts, labels)


def test_scikit_learn_and_pandas_are_not_required():
    code = "import sys; sys.modules.update(sklearn=None, pandas=None); import spamfilter\n"
    code += "print(spamfilter.TextClassifier().fit(['a b', 'c d'], [1, 2]).predict(['c d']))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[2]\n"


@pytest.mark.parametrize(
    ("labels", "counts", "unlabeled_count"),
    [
        (["x", "y", "x"], {"x": 2, "y": 1}, 0),
        (pd.Series([1, None, 2]), {"1": 1, "2": 1}, 1),
        (np.array(["x", "N/A", "y"]), {"x": 1, "y": 1}, 1),
        (0, {"0": 3}, 0),
        (np.int64(7), {"7": 3}, 0),
    ],
)
def test_learn_takes_one_label_or_one_for_each_text(empty_filter, labels, counts, unlabeled_count):
    report = empty_filter.learn(iter(TEXTS), labels)
    assert (report.documents, report.unlabeled) == (counts, unlabeled_count)


@pytest.mark.parametrize(
    ("contents", "labels", "message"),
    [
        (TEXTS, ["x", "y"], "2 entries for 3 documents"),
        (TEXTS, {"x", "y", "z"}, "got set"),
        (TEXTS, [["x"]] * 3, "got list"),
        ([Path("a.txt")], "x", "got .*Path"),
        ([("text", "x")], "x", "got tuple"),
        (pd.DataFrame({"text": TEXTS, "label": list("xyx")}), "label", "pass that column"),
    ],
)
def test_learn_rejects_ambiguous_arguments(empty_filter, contents, labels, message):
    with pytest.raises(SpamfilterError, match=message):
        empty_filter.learn(contents, labels)


def test_classify_many_reads_data_frames_and_missing_values(tickets, empty_filter):
    empty_filter.learn(tickets, tickets.label)
    for contents in tickets, tickets[["text"]].to_numpy(), tickets.text.to_frame("Notes"):
        assert [r.label for r in empty_filter.classify_many(contents)] == tickets.label.tolist()
    results = empty_filter.classify_many(pd.Series([None, TEXTS[1], np.nan, pd.NA]))
    assert [result.verdict for result in results] == ["unsure", "bug", "unsure", "unsure"]
    message = email.message_from_string("Subject: crash\n\nthe app crashes")
    assert [result.subject for result in empty_filter.classify_many(message)] == ["crash"]
