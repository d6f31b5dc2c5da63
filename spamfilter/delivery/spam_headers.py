"""A verdict in SpamAssassin's format, which mail software parses, and its X-Spam headers."""

import re
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from spamfilter.labels import SPAM, UNSURE

if TYPE_CHECKING:  # `filter` must copy its input even if numpy cannot be imported
    from spamfilter.scoring.classification import Result

REQUIRED_SCORE = 5.0
_SPAM_SCORE_RANGE, _OTHER_SCORE_RANGE = (REQUIRED_SCORE, 99.9), (-99.9, REQUIRED_SCORE - 0.1)
_MAX_VERDICT_CHARACTERS = 200

# Lines that must stay first: an mbox From line, a line with a byte order mark, and an indented
# line, which would otherwise continue an inserted header.
_PREAMBLE = re.compile(rb"(?:(?:>?From |\xef\xbb\xbf|[ \t]).*\n)*+")
_BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
_LINE_ENDING = re.compile(rb"\r?\n")
_EXISTING_HEADER = re.compile(rb"(?im)^((?:\xef\xbb\xbf)?X-Spam-)(?=(?:Flag|Status)[ \t]*:)")


class SpamStatus(NamedTuple):
    verdict: str  # a class name, percent-encoded into one ASCII word, or "unsure"
    is_spam: bool
    is_unsure: bool
    score: float  # at least REQUIRED_SCORE if and only if is_spam
    spam_probability: float

    def format_header_value(self) -> str:
        return (
            f"{'Yes' if self.is_spam else 'No'}, score={self.score:.1f} required={REQUIRED_SCORE}"
            f" verdict={self.verdict} probability={self.spam_probability:.4f}"
        )


def compute_spam_status(result: Result) -> SpamStatus:
    """Convert `result`, clamping its log-odds of spam to the verdict's side of REQUIRED_SCORE.

    Exim compares only the scores, but a verdict depends on more than the log-odds.
    """
    is_spam, is_unsure = result.verdict == SPAM, result.verdict == UNSURE
    verdict = quote(result.verdict, safe="")[:_MAX_VERDICT_CHARACTERS]
    min_score, max_score = _SPAM_SCORE_RANGE if is_spam else _OTHER_SCORE_RANGE
    score = min(max_score, max(min_score, result.score if SPAM in result.probabilities else 0.0))
    return SpamStatus(verdict, is_spam, is_unsure, score, result.probabilities.get(SPAM, 0.0))


def find_body_offset(message: bytes) -> int:
    """Return the offset of the blank line that ends the headers, or the length of `message`."""
    return blank_line.start() if (blank_line := _BLANK_LINE.search(message)) else len(message)


def add_spam_headers(message: bytes, status: SpamStatus) -> bytes:
    """Return `message` with `status` in its first headers, where no malformed line can hide it.

    The bytes are edited directly, because parsing and serializing would change other bytes.
    """
    body_offset = find_body_offset(message)
    blank_line = _LINE_ENDING.match(message, body_offset)
    head = _EXISTING_HEADER.sub(rb"\1Prev-", message[:body_offset])
    offset = preamble.end() if (preamble := _PREAMBLE.match(head)) else 0
    # A delivery agent's From line may have a different line ending from the message after it.
    line_ending = _LINE_ENDING.search(head, offset) or blank_line or _LINE_ENDING.search(head)
    flag = "X-Spam-Flag: YES\n" * status.is_spam  # spamass-milter takes any value for spam
    headers = f"{flag}X-Spam-Status: {status.format_header_value()}\n".encode()
    headers = headers.replace(b"\n", line_ending[0] if line_ending else b"\n")
    return b"".join([head[:offset], headers, head[offset:], memoryview(message)[body_offset:]])
