import math
import random

import pytest
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

from spamfilter import Settings, SpamFilter


def make_texts(words, count, seed):
    rng = random.Random(seed)
    return [
        " ".join(rng.choices(words.split(), k=6)) + f" {rng.getrandbits(40)}" for _ in range(count)
    ]


HAM_WORDS, SPAM_WORDS = (
    "lunch meeting notes agenda today the and you",
    "pills winner prize cash today the and you",
)


@pytest.mark.parametrize("model", ["multinomial", "bernoulli", "complement"])
def test_a_stored_textbook_model_gives_scikit_learns_probabilities(tmp_path, model):
    classes = {
        "a": make_texts(HAM_WORDS, 20, 1),
        "b": make_texts(SPAM_WORDS, 30, 2),
        "c": make_texts("goal match you", 9, 3),
    }
    spamfilter = SpamFilter(tmp_path / "db", Settings(alpha=0.5))
    spamfilter.train(model=model)
    for label, examples in classes.items():
        spamfilter.learn(examples, label)
    vectorizer = CountVectorizer()
    matrix = vectorizer.fit_transform([text for examples in classes.values() for text in examples])
    labels = [label for label, examples in classes.items() for _ in examples]
    reference = getattr(naive_bayes, f"{model.title()}NB")(alpha=0.5).fit(matrix, labels)
    tests = ["cash cash lunch unheard", "", "goal you"]
    expected = reference.predict_proba(vectorizer.transform(tests))
    for result, row in zip(spamfilter.classify_many(tests), expected, strict=True):
        assert list(result.probabilities.values()) == pytest.approx(row, abs=1e-9)
        assert result.score == pytest.approx(math.log(row.max() / (1 - row.max())))


@pytest.mark.parametrize("model", ["fused", "multinomial"])
def test_empty_or_foreign_text_is_not_spam_even_where_nearly_all_mail_is(tmp_path, model):
    spamfilter = SpamFilter(tmp_path / "db", Settings())
    spamfilter.train(model=model)
    spamfilter.learn(make_texts(HAM_WORDS, 12, 1), "ham")
    spamfilter.learn(make_texts(SPAM_WORDS, 1500, 2), "spam")
    unfamiliar = [
        "",
        b"",
        b"Subject:\n\n",
        "...",
        "Привет, как дела?",
        "你好，明天见",
        "Hyvää huomenta kaikille",
    ]
    assert "spam" not in {result.verdict for result in spamfilter.classify_many(unfamiliar)}
    assert spamfilter.classify_one("winner cash prize pills").verdict == "spam"


@pytest.mark.parametrize("model", ["fused", "multinomial", "complement"])
def test_a_few_spams_in_a_language_do_not_make_it_spam(tmp_path, model):
    french = "bonjour merci pour votre avec nous vous demain"
    spamfilter = SpamFilter(tmp_path / "db", Settings())
    spamfilter.train(model=model)
    spamfilter.learn(make_texts(HAM_WORDS, 600, 1), "ham")
    spamfilter.learn(make_texts(SPAM_WORDS, 600, 2) + make_texts(french, 8, 3), "spam")
    assert spamfilter.classify_one(french).verdict == "unsure"
    spamfilter.learn(make_texts(french, 60, 4), "spam")
    assert spamfilter.classify_one(french).verdict == "spam"


def test_class_imbalance_raises_the_spam_threshold_and_is_reported(tmp_path):
    spamfilter = SpamFilter(tmp_path / "db", Settings())
    spamfilter.train(model="multinomial")
    spamfilter.learn(make_texts(HAM_WORDS + " cash", 10, 1), "ham")
    spamfilter.learn(make_texts(SPAM_WORDS + " lunch", 400, 2), "spam")
    results = list(spamfilter.classify_many(make_texts(f"{HAM_WORDS} {SPAM_WORDS}", 300, 3)))
    base_threshold = math.log(Settings().junked_good_cost / Settings().unsure_cost - 1)
    raised_threshold = base_threshold + math.log(40) / 1.01
    assert min(r.score for r in results if r.verdict == "spam") > raised_threshold
    reasons = {r.reason for r in results if base_threshold < r.score < raised_threshold}
    assert reasons == {"too little training: beside so much spam, learn 90 more ham"}


def test_many_classes_of_one_document_are_distinguished(tmp_path):
    table = tmp_path / "classes.csv"
    rows = (f"c{index},the word{index}x and thing{index}y\n" for index in range(160))
    table.write_text("label,text\n" + "".join(rows))
    spamfilter = SpamFilter(tmp_path / "db", Settings())
    spamfilter.train(table)
    results = spamfilter.classify_many(f"a word{index}x" for index in range(160))
    assert [result.label for result in results] == [f"c{index}" for index in range(160)]


def test_costs_determine_the_thresholds(trained, sample):
    def collect_verdicts(**costs):
        results = SpamFilter(trained.database, Settings(**costs)).classify_many(sample["New"])
        return {result.verdict for result in results}

    assert collect_verdicts(unsure_cost=50) == {"spam", "ham"}
    assert "spam" not in collect_verdicts(junked_good_cost=1e10)
    assert "ham" not in collect_verdicts(mistake_cost=1e10)


def test_a_high_unsure_cost_keeps_the_break_even_spam_threshold(tmp_path):
    settings = Settings(unsure_cost=1000, junked_good_cost=100, mistake_cost=1)
    spamfilter = SpamFilter(tmp_path / "db", settings)
    spamfilter.learn(make_texts(HAM_WORDS + " cash", 200, 1), "ham")
    spamfilter.learn(make_texts(SPAM_WORDS + " lunch", 200, 2), "spam")
    results = list(spamfilter.classify_many(make_texts(f"{HAM_WORDS} {SPAM_WORDS}", 200, 3)))
    assert min(r.probabilities["spam"] for r in results if r.verdict == "spam") > 100 / 101


@pytest.mark.parametrize("model", ["fused", "multinomial"])
def test_a_false_positive_budget_is_met_on_new_mail(tmp_path, model):
    ham_words, spam_words = (
        f"{HAM_WORDS} {HAM_WORDS} {SPAM_WORDS}",
        f"{HAM_WORDS} {SPAM_WORDS} {SPAM_WORDS}",
    )
    spamfilter = SpamFilter(tmp_path / "db", Settings(false_positive_budget=0.05))
    spamfilter.train(model=model)
    spamfilter.learn(make_texts(ham_words, 1000, 1), "ham")
    spamfilter.learn(make_texts(spam_words, 1000, 2), "spam")
    false_positive_count = sum(
        r.verdict == "spam" for r in spamfilter.classify_many(make_texts(ham_words, 3000, 3))
    )
    assert 0.02 < false_positive_count / 3000 < 0.07


def test_insufficient_training_reports_the_missing_count(cli, sample):
    spamfilter = SpamFilter(cli.database)
    spamfilter.learn(sample["Inbox"][:3], "ham")
    assert "7 more ham" in spamfilter.learn(sample["Junk"], "spam").hint
    assert {result.verdict for result in spamfilter.classify_many(sample["New"])} == {"unsure"}
    assert "7 more ham" in cli("classify", "-", input=sample["New"][0]).stderr


@pytest.mark.parametrize("pair", [("hello", "world"), ("...", "!!!"), ("same", "same.")])
def test_one_document_per_class_gives_probabilities(tmp_path, pair):
    spamfilter = SpamFilter(tmp_path / "db", Settings())
    for text, label in zip(pair, ("ham", "spam"), strict=True):
        spamfilter.learn(text, label)
    result = spamfilter.classify_one(pair[1])
    assert result.verdict == "unsure"
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert result.probabilities["spam"] >= 0.499


def test_the_hint_distinguishes_a_numeric_class_from_its_count(tmp_path):
    spamfilter = SpamFilter(tmp_path / "stars.db")
    spamfilter.learn(["superb food"], "5")
    hint = spamfilter.learn(["cold soup"], "1").hint
    assert "9 more of class '1' and 9 more of class '5'" in hint
