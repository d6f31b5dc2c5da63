"""Defines the metrics that `evaluate` prints."""

from collections.abc import Iterator

_DEFINITIONS = {
    "accuracy": "the share of documents whose most probable class is right",
    "1−ROCA%": "the percentage of pairs from two classes that are ranked wrongly; 0 is perfect",
    "calibration error": "the mean gap between a probability and the observed frequency",
    "wrong verdicts": "the mistakes that were confident enough not to be unsure",
    "precision": "of the documents labeled as the class, the share that belong to it",
    "recall": "of the documents of the class, the share labeled as it",
    "F1": "the harmonic mean of precision and recall",
}


def format_evaluation_legend(has_spam: bool) -> Iterator[str]:
    """Yield a blank line and the definitions. With `has_spam`, mistakes are counted by kind."""
    yield ""
    for name, definition in _DEFINITIONS.items():
        if not (has_spam and name == "wrong verdicts"):
            yield f"{name}: {definition}."
