"""Formats an evaluation's metrics, identically for the terminal and the HTML report."""

from spamfilter.evaluation.metrics import ClassScores
from spamfilter.evaluation.protocols import BLOCKS, FOLDS, TEST
from spamfilter.evaluation.results import Evaluation, ModelMetrics
from spamfilter.training.rate_estimates import describe_estimate

NO_VALUE = "-"


def describe_estimates(evaluation: Evaluation) -> list[str]:
    """Return a sentence for each model of `evaluation` that is calibrated on mail."""
    return [
        f"{metrics.model}: " * (len(evaluation.models) > 1) + describe_estimate(metrics.estimate)
        for metrics in evaluation.models
        if metrics.estimate
    ]


def describe_protocol(evaluation: Evaluation) -> list[str]:
    """Return sentences on how `evaluation` split the documents, and which it did not score."""
    splits = evaluation.splits
    descriptions = {
        BLOCKS: f"{splits + 1} blocks in arrival order, each scored after learning all before it",
        FOLDS: f"{splits} stratified folds, each scored after learning the others",
    }
    noun = "test documents" if evaluation.protocol == TEST else "documents"
    sentences = [
        f"Protocol: {descriptions.get(evaluation.protocol, 'the given test set')}.",
        f"Scored {evaluation.scored:,} of {evaluation.documents:,} {noun}"
        f" in {len(evaluation.classes)} classes.",
    ]
    if copy_count := evaluation.copies:
        noun = "copy of a document" if copy_count == 1 else "copies of documents"
        sentences.append(f"Not scored: {copy_count:,} {noun} already learned.")
    if evaluation.skipped:
        sentences.append(f"Skipped {evaluation.skipped:,} that training would leave out too.")
    return sentences


def format_summary_rows(evaluation: Evaluation) -> list[list[str]]:
    """Return a header and a row for each metric, with a column for each model of `evaluation`."""
    columns = [_format_metrics(metrics) for metrics in evaluation.models]
    header = ["", *(metrics.model for metrics in evaluation.models)]
    return [header, *([name, *(column[name] for column in columns)] for name in columns[0])]


def format_class_rows(by_class: dict[str, ClassScores], unit: str = "documents") -> list[list[str]]:
    """Return a header and a row for each class in `by_class`. `unit` heads the support column."""
    return [["class", "precision", "recall", "F1", unit]] + [
        [name, *map(format_percent, (precision, recall, f1)), f"{support:,}"]
        for name, (precision, recall, f1, support) in by_class.items()
    ]


def format_percent(fraction: float | None) -> str:
    return NO_VALUE if fraction is None else f"{fraction:.2%}"


def _format_metrics(metrics: ModelMetrics) -> dict[str, str]:
    error, verdicts = metrics.roc_error, metrics.verdicts
    cells = {
        "accuracy": format_percent(metrics.accuracy),
        "1−ROCA%": _format_roc_error(error.value) if error else NO_VALUE,
        "95% interval": "–".join(map(_format_roc_error, error[1:])) if error else NO_VALUE,
        "calibration error": f"{metrics.calibration_error:.4f}",
    }
    if verdicts.good_called_spam is None:
        cells["wrong verdicts"] = f"{verdicts.wrong:,}"
    else:
        cells["good called spam"] = f"{verdicts.good_called_spam:,}"
        cells["spam called good"] = f"{verdicts.spam_called_good:,}"
    if rate := metrics.false_positive_rate:
        cells["false-positive rate"] = format_percent(rate.value)
        cells["95% credible interval"] = f"{format_percent(rate.low)}–{format_percent(rate.high)}"
    return cells | {"unsure": f"{verdicts.unsure:,}"}


def _format_roc_error(value: float) -> str:
    """Use three decimals, as TREC does, or five if `value` would round to zero."""
    return f"{value:.5f}" if 0 < value < 0.001 else f"{value:.3f}"
