"""Training on an account again every week never makes the filter materially worse."""

import random
from statistics import fmean

import pytest
from training.account_simulation import simulate_weeks

from spamfilter.features.extraction import extract_fields, get_sender

WEEK_COUNT, MESSAGE_COUNT = 6, 800
# The held-out spams are variants of few messages, so one spam that the user reads and keeps changes
# several verdicts. One user's catch rate thus varies by 0.1, and the mean of n users by 0.1 / √n.
SEEDS = (0, 1)
CATCH_RATE_TOLERANCE = 0.1 / len(SEEDS) ** 0.5


@pytest.fixture(scope="module")
def corpus(sample):
    """Variants of the sample's messages, each with half of the words. New ones keep appearing."""
    generator = random.Random(0)
    templates = [
        (label, fields)
        for label, name in (("ham", "Inbox"), ("spam", "Junk"))
        for fields in extract_fields(sample[name])
    ]
    generator.shuffle(templates)

    def make_entry(index):
        label, fields = generator.choice(templates[: 30 + index * len(templates) // MESSAGE_COUNT])
        body = " ".join(word for word in fields.body.split() if generator.random() < 0.5)
        headers = f"From: {get_sender(fields)}\nSubject: {fields.subject}\nMessage-ID: <{index}@a>"
        return label, f"{headers}\n\n{body}\n".encode()

    return list(map(make_entry, range(MESSAGE_COUNT)))


@pytest.mark.parametrize("delivery", ["sort", "filter"])
def test_weekly_retraining_is_never_materially_worse(corpus, tmp_path, delivery):
    def simulate_users(is_retrained):
        """Return, for each week, the score of each user."""
        options = {"delivery": delivery, "week_count": WEEK_COUNT, "is_retrained": is_retrained}
        users = [
            simulate_weeks(corpus, tmp_path / f"{is_retrained}-{seed}", seed=seed, **options)
            for seed in SEEDS
        ]
        return list(zip(*users, strict=True))

    baseline, retrained = simulate_users(is_retrained=False), simulate_users(is_retrained=True)
    assert all(0.2 < score.catch_rate < 0.95 for score in baseline[0])  # both folders get spam
    for old_scores, new_scores in zip(baseline, retrained, strict=True):
        pairs = list(zip(old_scores, new_scores, strict=True))
        assert fmean(old.catch_rate - new.catch_rate for old, new in pairs) <= CATCH_RATE_TOLERANCE
        assert all(new.junked_ham_count <= old.junked_ham_count + 1 for old, new in pairs)
