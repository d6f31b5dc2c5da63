"""Formats text for a terminal and its columns."""

import os
import sys

from spamfilter.text import make_printable


def is_color_enabled() -> bool:
    return sys.stdout.isatty() and not os.getenv("NO_COLOR")


def measure_width(text: str) -> int:
    """Return the number of terminal cells that the printable `text` occupies."""
    if text.isascii():
        return len(text)
    import wcwidth  # slow to import

    return wcwidth.width(text)


def fit_to_width(text: str, width: int) -> str:
    """Return `text` made printable, and truncated or padded to exactly `width` cells."""
    text = make_printable(text)
    if measure_width(text) > width:
        if text.isascii():
            return f"{text[: width - 1]}…"
        import wcwidth

        text = f"{wcwidth.clip(text, 0, width - 1).rstrip()}…"
    return text + " " * (width - measure_width(text))


def format_counts(counts: dict[str, int]) -> str:
    """Return `3 ham, 2 spam`, or `3 in class "1", 2 in class "2"` if a name is like a number."""
    is_numeric = any(name.lstrip("+-")[:1].isdigit() for name in counts)
    template = '{:,} in class "{}"' if is_numeric else "{:,} {}"
    return ", ".join(template.format(count, make_printable(name)) for name, count in counts.items())
