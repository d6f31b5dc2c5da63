"""The body of a REPORT reply, which Exim may copy into a header."""

from spamfilter.delivery.spam_headers import SpamStatus
from spamfilter.delivery.spamd.protocol import escape_text
from spamfilter.scoring.explanation import Explanation

_MAX_CONTRIBUTIONS = 10


def format_report(status: SpamStatus, explanation: Explanation | None) -> bytes:
    """Return `status` and the largest contributions in `explanation`, as ASCII lines."""
    lines = [f"spamfilter: {status.format_header_value()}"]
    if explanation:
        if reason := explanation.result.reason:
            lines.append(f"Unsure: {reason}.")
        toward, against = explanation.toward, explanation.against
        lines.append(f"Strongest clues, + for {toward} and - for {against}:")
        for field, text, weight in explanation.contributions[:_MAX_CONTRIBUTIONS]:
            lines.append(f"{weight:+7.2f} {field:.25}: {text:.50}")
    return "".join(f"{escape_text(line)}\n" for line in lines).encode()
