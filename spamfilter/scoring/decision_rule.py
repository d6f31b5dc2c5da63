"""The decision rule: a verdict is returned only if its expected cost is below that of unsure."""

import math

import numpy as np
from numpy.typing import NDArray

from spamfilter.labels import HAM, SPAM
from spamfilter.models.probability import compute_log_odds
from spamfilter.scoring.scorer import Scorer, Scores, TrainingStatistics
from spamfilter.settings import Settings
from spamfilter.text import quote_value, quote_values

MIN_CLASS_SIZE = 10
INSUFFICIENT_TRAINING = "too little training"
_WEAK_REASON = "the evidence is not strong enough"
_UNCOVERED_REASON = "it resembles your spam, but also legitimate mail of a kind that is not learned"
_SUFFICIENT_HAM_COUNT = 100
_MAX_MARGIN = 8  # in log-odds; naive Bayes gives hundreds, which no discount would offset


def describe_missing_training(class_sizes: dict[str, int]) -> str | None:
    """Describe how many documents the classes in `class_sizes` lack, or return None if none do."""
    deficits = [
        f"{MIN_CLASS_SIZE - size} more "
        + (name if name in (HAM, SPAM) else f"of class {quote_value(name)}")
        for name, size in class_sizes.items()
        if size < MIN_CLASS_SIZE
    ]
    if len(deficits) > 3:
        deficits = [f"{deficits[0]}, and {len(deficits) - 1} other classes"]
    return f"{INSUFFICIENT_TRAINING}: learn at least {' and '.join(deficits)}" if deficits else None


def get_training_hint(class_sizes: dict[str, int], has_starter: bool = False) -> str | None:
    """Return what to train on next if `class_sizes` are too small for verdicts, or else None.

    With `has_starter`, the starter corpus stands in for any missing spam.
    """
    if len(class_sizes) == 1 and not has_starter:
        (name,) = class_sizes
        option = {SPAM: "--ham", HAM: "--spam"}.get(name, "--label NAME")
        return (
            f"Only {name} is learned so far, and classifying needs two classes; "
            f"run `spamfilter train {option} PATH`."
        )
    small_classes = [name for name, size in class_sizes.items() if size < MIN_CLASS_SIZE]
    if small_classes and not has_starter and len(class_sizes) - len(small_classes) >= 2:
        return (
            f"There will be no verdicts of {quote_values(small_classes)}, since a class needs"
            f" {MIN_CLASS_SIZE} documents. The other classes are not affected."
        )
    description = describe_missing_training(_credit_starter(class_sizes, has_starter))
    return description and f"Verdicts will be unsure because of {description}."


def get_spam_threshold(statistics: TrainingStatistics, settings: Settings) -> float:
    """Return the log-odds above which a spam verdict is given."""
    if statistics.spam_threshold is not None:
        return statistics.spam_threshold
    # Whatever unsure costs, a spam verdict must also cost less than a ham verdict.
    break_even = math.log(settings.junked_good_cost / settings.mistake_cost)
    return max(_get_threshold(settings.junked_good_cost, settings), break_even)


def find_unsure_reasons(scorer: Scorer, settings: Settings, scores: Scores) -> NDArray[np.object_]:
    """Return for each row of `scores` why its verdict is unsure under `settings`, or None."""
    labels = scores.logits.argmax(axis=1)
    is_spam = labels == (scorer.classes.index(SPAM) if SPAM in scorer.classes else -1)
    log_odds = compute_log_odds(scores.logits, labels)
    spam_threshold = get_spam_threshold(scorer.statistics, settings)
    thresholds = np.where(is_spam, spam_threshold, _get_threshold(settings.mistake_cost, settings))

    reasons = np.full(len(labels), None, object)  # later assignments take precedence
    is_weak = log_odds <= thresholds
    if scorer.calibration:
        uncapped = np.where(is_spam, log_odds, -log_odds) + scores.cap_reductions
        reasons[is_weak & (uncapped > spam_threshold)] = _UNCOVERED_REASON
        is_weak &= uncapped <= spam_threshold
    elif is_spam.any():
        reasons[is_spam] = _check_uncalibrated(scorer, scores, is_spam, spam_threshold)
    reasons[is_weak] = _WEAK_REASON
    reasons[scores.override_labels == labels] = None
    class_sizes = _credit_starter(scorer.class_counts, bool(scorer.calibration))
    if reason_to_train := describe_missing_training(class_sizes):
        # If two classes are large enough, a small class blocks only the verdicts for itself.
        is_small = np.array(list(class_sizes.values())) < MIN_CLASS_SIZE
        reasons[is_small[labels] | ((~is_small).sum() < 2)] = reason_to_train
    return reasons


def _get_threshold(cost: float, settings: Settings) -> float:
    """A verdict's expected cost is (1 - p)·`cost`. At the threshold it equals that of unsure."""
    return math.log(max(cost / settings.unsure_cost - 1, 1e-300))


def _credit_starter(class_sizes: dict[str, int], has_starter: bool) -> dict[str, int]:
    return class_sizes | {SPAM: MIN_CLASS_SIZE} if has_starter else class_sizes


def _check_uncalibrated(
    scorer: Scorer, scores: Scores, is_spam: NDArray[np.bool_], threshold: float
) -> NDArray[np.object_]:
    """Return the reasons to distrust the rows `is_spam` of a model without a mail calibration.

    Its probabilities follow the stored class sizes, and it takes rare words for spam.
    """
    spam_indices = np.full(is_spam.sum(), scorer.classes.index(SPAM))
    log_odds = compute_log_odds(scores.logits[is_spam], spam_indices)
    (prior,) = compute_log_odds(scorer.model.prior[None], spam_indices[:1])
    spam_count = scorer.class_counts[SPAM]
    ham_count = sum(scorer.statistics.class_sizes) - spam_count
    # The imbalance is offset in full at first, and less as the ham grows.
    imbalance = math.log(max(spam_count / ham_count, 1))
    threshold += imbalance / (1 + (ham_count / _SUFFICIENT_HAM_COUNT) ** 2)
    discounted = np.minimum(log_odds, threshold + _MAX_MARGIN) * scores.familiarity[is_spam]
    deficit = min(spam_count, _SUFFICIENT_HAM_COUNT) - ham_count
    reasons = np.full(len(log_odds), None, object)
    reasons[log_odds <= prior] = "nothing in it points to spam"
    reasons[discounted <= max(threshold, 0)] = "its text is unlike anything learned"
    reasons[log_odds <= threshold] = (
        f"{INSUFFICIENT_TRAINING}: beside so much spam, learn {deficit} more ham"
        if deficit > 0
        else _WEAK_REASON
    )
    return reasons
