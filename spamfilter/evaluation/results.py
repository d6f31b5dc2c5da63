"""The result types of an evaluation."""

from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.evaluation.metrics import CalibrationBin, ClassScores
from spamfilter.evaluation.roc import Estimate


class Mistake(NamedTuple):
    source: str
    position: int
    truth: str
    label: str
    verdict: str
    probability: float  # of the wrong label
    sender: str
    subject: str


class Verdicts(NamedTuple):
    good_called_spam: int | None  # false positives; None if no class is spam
    spam_called_good: int | None  # false negatives; None if no class is spam
    wrong: int
    unsure: int


class LearningPoint(NamedTuple):
    training_size: int
    accuracy: float
    roc_error: float | None


@dataclass(frozen=True)
class ModelMetrics:
    """One model's metrics. Only `verdicts` and `false_positive_rate` account for unsure."""

    model: str
    accuracy: float
    roc_error: Estimate | None  # 1−ROCA%; None if all scored documents are of one class
    calibration_error: float
    verdicts: Verdicts
    false_positive_rate: Estimate | None  # None without a spam class, or without scored ham
    by_class: dict[str, ClassScores]
    confusion: list[list[int]]  # [true class][predicted class]
    mistakes: list[Mistake]  # the most confident first
    roc: list[tuple[float, float]]  # (false positive rate, true positive rate)
    calibration: list[CalibrationBin]
    learning: list[LearningPoint]  # empty unless a report was requested
    estimate: dict[str, float | None] | None = None  # as in a training report; only for mail


@dataclass(frozen=True)
class Evaluation:
    protocol: str  # blocks, folds or test
    splits: int
    classes: tuple[str, ...]
    positive: str | None  # of two classes, the one that the curves are drawn for
    documents: int  # in the test set, if there is one
    scored: int
    copies: int  # not scored, because the training set has a duplicate
    skipped: int  # empty, unreadable, with two labels, or in a mail folder that training excludes
    models: list[ModelMetrics]
