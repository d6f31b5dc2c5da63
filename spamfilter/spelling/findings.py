"""The results of a spelling check."""

from collections.abc import Iterable
from typing import NamedTuple

# The kinds of finding: not a word, a valid word in place of another, and a doubled word.
MISSPELLING, CONFUSION, REPETITION = "misspelling", "confusion", "repetition"


class Suggestion(NamedTuple):
    word: str
    probability: float  # P(h|D)
    prior: float  # P(h), conditional on the adjacent words
    likelihood: float  # P(D|h)


class Finding(NamedTuple):
    word: str
    correct: bool
    suggestions: list[Suggestion]  # best first; includes the typed word if that is a valid word
    correction: str | None = None  # the first suggestion, if it is safe to apply
    line: int = 1
    column: int = 1
    offset: int = 0  # in characters from the start of the text
    kind: str = MISSPELLING


def apply_corrections(text: str, findings: Iterable[Finding]) -> str:
    """Return `text` with the correction of each of `findings`, which are sorted by offset."""
    segments, end = [], 0
    for finding in findings:
        if finding.correction:
            segments += [text[end : finding.offset], finding.correction]
            end = finding.offset + len(finding.word)
    return "".join([*segments, text[end:]])
