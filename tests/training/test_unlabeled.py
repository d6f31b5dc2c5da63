import random

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from spamfilter import BernoulliNB, MultinomialNB, Settings, SpamFilter
from spamfilter.models.naive_bayes_em import fit_em

RNG = random.Random(0)
WORDS = ["".join(RNG.choices("bcdfghjklmnpqrstvwxz", k=6)) for _ in range(900)]


def make_texts(count, seed, *groups):
    """Return `count` texts with words from the thirds of the vocabulary indexed by `groups`."""
    rng = random.Random(seed)
    words = [word for group in groups for word in WORDS[300 * group : 300 * group + 300]]
    return [" ".join(rng.choices(words, k=16)) for _ in range(count)]


def compute_roc_error(spamfilter):
    scores = [
        r.score
        for r in spamfilter.classify_many(make_texts(200, 8, 0, 2) + make_texts(200, 9, 1, 2))
    ]
    return 1 - roc_auc_score([0] * 200 + [1] * 200, scores)


def train_with_few_labels(path, model, count=10):
    spamfilter = SpamFilter(path, Settings())
    spamfilter.train(model=model)
    spamfilter.learn(make_texts(count, 1, 0, 2), "ham")
    spamfilter.learn(make_texts(count, 2, 1, 2), "spam")
    return spamfilter


@pytest.mark.parametrize("variant", [MultinomialNB, BernoulliNB])
@pytest.mark.parametrize("weight", [1.0, 0.1])
@pytest.mark.parametrize("seed", range(4))
def test_the_textbook_objective_never_decreases(variant, weight, seed):
    rng = np.random.default_rng(seed)
    rates = rng.gamma(2, 0.15, (3, 40))
    labels, hidden_labels = np.arange(9) % 3, rng.choice(3, 200, p=[0.7, 0.2, 0.1])
    labeled, unlabeled = (csr_array(rng.poisson(rates[rows])) for rows in (labels, hidden_labels))
    objectives = fit_em(
        variant(0.5), labeled, np.eye(3)[labels], unlabeled, weight, tolerance=0
    ).objectives
    assert np.diff(objectives).min() > -1e-8
    assert objectives[-1] > objectives[0] + 1


def test_em_estimates_a_separate_prior_for_unlabeled_documents():
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.5, 1, (2, 60))
    labels, hidden_labels = np.arange(20) % 2, (np.arange(1000) < 20).astype(int)
    labeled, unlabeled = (csr_array(rng.poisson(rates[rows])) for rows in (labels, hidden_labels))
    _, log_prior = fit_em(MultinomialNB(), labeled, np.eye(2)[labels], unlabeled, 1).state
    assert np.exp(log_prior) == pytest.approx([0.98, 0.02], abs=0.003)


@pytest.mark.parametrize("model", ["fused", "multinomial", "bernoulli"])
def test_unlabeled_text_helps_and_undo_removes_it(tmp_path, model):
    spamfilter = train_with_few_labels(tmp_path / "db", model)
    supervised_error = compute_roc_error(spamfilter)
    report = spamfilter.learn(make_texts(600, 3, 0, 2) + make_texts(600, 4, 1, 2), None)
    assert (report.documents, report.unlabeled) == ({"ham": 10, "spam": 10}, 1200)
    assert "cautious" in report.em["reason"]
    assert compute_roc_error(spamfilter) < supervised_error / 2
    explained = spamfilter.explain_one(make_texts(1, 5, 0, 1, 2)[0])
    total = explained.baseline + sum(
        contribution.weight for contribution in explained.contributions
    )
    assert total == pytest.approx(explained.result.score, abs=1e-4)
    spamfilter.undo()
    assert compute_roc_error(spamfilter) == supervised_error


@pytest.mark.parametrize("model", ["fused", "multinomial"])
def test_held_out_labels_reject_misleading_unlabeled_text(tmp_path, model):
    spamfilter = train_with_few_labels(tmp_path / "db", model, 150)
    supervised_error = compute_roc_error(spamfilter)
    # Here half of each class's words always come with half of the other's.
    rng = random.Random(3)
    mixes = WORDS[:150] + WORDS[300:450], WORDS[150:300] + WORDS[450:600]
    report = spamfilter.learn(
        [" ".join(rng.choices(mixes[n % 2], k=30)) for n in range(3000)], None
    )
    assert "held-out" in report.em["reason"]
    assert report.em["weight"] <= 0.1
    assert compute_roc_error(spamfilter) <= supervised_error + 0.001


def test_textbook_em_is_a_setting(tmp_path):
    guided = train_with_few_labels(tmp_path / "db", "multinomial")
    supervised_error = compute_roc_error(guided)
    guided.learn(make_texts(600, 3, 0, 2) + make_texts(600, 4, 1, 2), None)
    before = guided.classify_one(WORDS[0]).score
    textbook = SpamFilter(guided.database, Settings(em="textbook"))
    textbook.train()
    assert textbook.classify_one(WORDS[0]).score != before
    assert compute_roc_error(textbook) < supervised_error / 2


def test_unlabeled_never_replaces_a_label_and_a_label_replaces_it(cli, corpora):
    junk, inbox = corpora / "Junk.mbox", corpora / "Inbox.mbox"
    assert (
        "88 unlabeled, not used yet"
        in cli("train", "--spam", junk, "--unlabeled", junk, inbox).stdout
    )
    (report,) = cli.read_records("train", "--ham", inbox, "--unlabeled", junk)
    assert (report["new"], report["known"], report["unlabeled"]) == (88, 87, 0)
    assert report["documents"] == {"ham": 88, "spam": 87}


def test_one_unlabeled_text_without_common_terms_is_ignored(tmp_path):
    spamfilter = SpamFilter(tmp_path / "db", Settings())
    for text, label in (("aaa", "ham"), ("bbb", "spam"), ("ccc", None)):
        spamfilter.learn(text, label)
    assert spamfilter.classify_one("bbb x").label == "spam"
