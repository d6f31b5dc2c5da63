"""Removes the characters that would use up a length limit without adding a word."""

import unicodedata
from functools import lru_cache

import numpy as np

from spamfilter.features.normalization import find_non_ascii, is_invisible

_MARGIN = 200  # lets a caller move its cut to a word boundary, and saves most second passes
_MAX_REPLACE_CALLS = 40
_BLANK_SYMBOLS = "\u2800\U0001d159"  # the empty Braille pattern and the null notehead
_IS_SEPARATOR = np.zeros(0x2029, bool)  # by code point; the last stands for all later ones
_IS_SEPARATOR[:128] = [not chr(code).isalnum() for code in range(128)]
_IS_SEPARATOR[0x2010:0x2028] = True


def compact_text(text: str) -> str:
    """Return `text` without invisible characters, and with short runs of blanks and punctuation."""
    if not text.isascii():
        replacements = {c: r for c in find_non_ascii(text) if (r := _replace_character(c)) != c}
        if len(replacements) > _MAX_REPLACE_CALLS:
            text = text.translate(str.maketrans(replacements))
        else:
            for character, replacement in replacements.items():
                text = text.replace(character, replacement)
    return _shorten_separator_runs(text)


def _shorten_separator_runs(text: str) -> str:
    """Keep the first two and the last two characters of each run of separators in `text`.

    Four remain, since the tokenizer joins spaced letters across three.
    """
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    is_separator = _IS_SEPARATOR.take(codes, mode="clip")
    is_pair = is_separator[:-1] & is_separator[1:]
    is_inner = is_pair[:-3] & is_separator[2:-2] & is_pair[3:]
    if not is_inner.any():
        return text
    middle = codes[2:-2][~is_inner].tobytes().decode("utf-32-le", "surrogatepass")
    return text[:2] + middle + text[-2:]


def compact_ends(text: str, head_length: int, tail_length: int) -> str:
    """Return `compact_text(text)`, possibly without what is between its head and its tail.

    The result starts with the same `head_length` characters, and ends with the same `tail_length`.
    """
    head = tail = ""
    start, end = 0, len(text)
    while start < end and len(head) <= head_length + _MARGIN:
        stop = min(start + head_length + 2 * _MARGIN, end)
        head, start = compact_text(head + text[start:stop]), stop
    while start < end and len(tail) <= tail_length + _MARGIN:
        stop = max(end - tail_length - 2 * _MARGIN, start)
        tail, end = compact_text(text[stop:end] + tail), stop
    return head + tail


def truncate_text(text: str, limit: int) -> str:
    """Return `text` if it has at most `limit` characters, or else its compacted start and end."""
    if len(text) <= limit:
        return text
    tail_length = limit // 3
    text = compact_ends(text, limit - tail_length, tail_length).strip()
    if len(text) <= limit:
        return text
    return f"{text[: limit - tail_length - 1]}\n{text[-tail_length:]}"


@lru_cache(maxsize=2**14)
def _replace_character(character: str) -> str:
    """Return "" if `character` is invisible, a space if it is blank, and otherwise itself."""
    if is_invisible(character):
        return ""
    is_blank = unicodedata.category(character)[0] in "CZ" or character in _BLANK_SYMBOLS
    return " " if is_blank else character
