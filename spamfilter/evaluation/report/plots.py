"""The data and axes of the report's charts, which chart.svg.jinja draws."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from spamfilter.evaluation.protocols import BLOCKS, FOLDS
from spamfilter.evaluation.results import Evaluation, LearningPoint
from spamfilter.labels import SPAM

_RATE_TICKS = {1e-4: "≤0.01%", 1e-3: "0.1%", 1e-2: "1%", 0.1: "10%", 1.0: "100%"}
# Positioned by the miss rate, so that each step up is ten times fewer misses.
_RECALL_TICKS = {1.0: "0%", 0.1: "90%", 1e-2: "99%", 1e-3: "99.9%", 1e-4: "≥99.99%"}
_PROBABILITY_TICKS = {step / 5: f"{step / 5:.0%}" for step in range(6)}
_TEST_SETS = {BLOCKS: "the last quarter of the documents", FOLDS: "a quarter of the documents"}


class Axis(NamedTuple):
    title: str
    ticks: dict[float, str]  # the axis runs from the first to the last
    is_logarithmic: bool = False

    def normalize_value(self, value: float) -> float:
        """Return the position of `value` along the axis, clipped to the range from 0 to 1."""
        first, *_, last = self.ticks
        scale = log10 if self.is_logarithmic else float
        clipped = sorted((first, value, last))[1]
        return (scale(clipped) - scale(first)) / (scale(last) - scale(first))


class Point(NamedTuple):
    x: float
    y: float
    radius: float = 0  # of its marker
    tooltip: str = ""


class Chart(NamedTuple):
    title: str
    caption: str
    x_axis: Axis
    y_axis: Axis
    lines: list[list[Point]]  # one for each model
    guide: Sequence[Point] = ()  # a dashed reference line


def build_charts(evaluation: Evaluation) -> list[Chart]:
    """Return the charts for which `evaluation` has data."""
    charts = [
        _build_roc_chart(evaluation),
        _build_calibration_chart(evaluation),
        _build_learning_chart(evaluation, "wrong labels, %", lambda p: 100 * (1 - p.accuracy)),
        _build_learning_chart(evaluation, "1−ROCA%", lambda point: point.roc_error),
    ]
    return [chart for chart in charts if chart]


def _build_roc_chart(evaluation: Evaluation) -> Chart | None:
    lines = [[Point(false, 1 - true) for false, true in model.roc] for model in evaluation.models]
    is_spam = evaluation.positive == SPAM
    x_axis = Axis("good mail called spam" if is_spam else "false positive rate", _RATE_TICKS, True)
    y_axis = Axis("spam caught" if is_spam else "true positive rate", _RECALL_TICKS, True)
    subject = "The mean of each class against the rest."
    if evaluation.positive:
        subject = f"Finding {evaluation.positive}, at every threshold."
    caption = f"{subject} Each grid line is a factor of ten in errors; top left is best."
    return Chart("ROC curve", caption, x_axis, y_axis, lines) if any(lines) else None


def _build_calibration_chart(evaluation: Evaluation) -> Chart:
    lines = [
        [
            Point(predicted, observed, 2 + 1.2 * log10(size), f"{model.model}: {size:,} documents")
            for predicted, observed, size in model.calibration
        ]
        for model in evaluation.models
    ]
    x_axis = Axis("stated probability", _PROBABILITY_TICKS)
    y_axis = Axis("share that came true", _PROBABILITY_TICKS)
    caption = (
        f"The probability of {evaluation.positive or 'the likeliest class'}. On the dashed line it"
        " can be taken at its word. Small dots hold few documents, and stray by chance."
    )
    return Chart("Calibration curve", caption, x_axis, y_axis, lines, [Point(0, 0), Point(1, 1)])


def _build_learning_chart(
    evaluation: Evaluation, metric: str, get_error: Callable[[LearningPoint], float | None]
) -> Chart | None:
    lines = [
        [
            Point(size, error, 3, f"{model.model}: {error:.3f} after {size:,}")
            for size, error in ((point.training_size, get_error(point)) for point in model.learning)
            if error is not None
        ]
        for model in evaluation.models
    ]
    if len(lines[0]) < 2:
        return None
    x_axis = Axis("documents learned", {point.x: f"{point.x:,}" for point in lines[0]}, True)
    y_axis = Axis(metric, _choose_error_ticks([point.y for line in lines for point in line]), True)
    caption = (
        f"Scored on {_TEST_SETS.get(evaluation.protocol, 'the test set')}, after learning ever"
        " larger samples of the rest. While a line still falls, more training helps."
    )
    return Chart(f"Learning curve: {metric.removesuffix(', %')}", caption, x_axis, y_axis, lines)


def _choose_error_ticks(errors: list[float]) -> dict[float, str]:
    """Return round ticks that span `errors`. Zero has no logarithm, so it takes the lowest tick."""
    positive_errors = [error for error in errors if error > 0] or [1.0]
    low, high = min(positive_errors), max(positive_errors)
    powers = range(floor(log10(low)) - 2, ceil(log10(high)) + 2)
    steps = (1, 2, 5) if high / low < 100 else (1,)
    values = [step * 10.0**power for power in powers for step in steps]
    values = values[bisect_left(values, low) - 1 : bisect_left(values, high) + 1]
    ticks = {value: f"{value:.6f}".rstrip("0").rstrip(".") for value in values}
    return ticks | {values[0]: "0"} if 0 in errors else ticks
