"""Restores obfuscated words, such as v1agra and s p a c e d, in place in `buffer[start:end]`.

`raw` is the normalized text, and `buffer` the same in lower case with spaces for punctuation.
"""

import numpy as np
from numpy.typing import NDArray

type Bytes = NDArray[np.uint8]
type Offsets = NDArray[np.intp]

SPACE = 32
TEXT_SEPARATOR = 0
_MAX_GAP_BYTES = 3
_LEET_TO_LETTER = np.frombuffer(bytes.maketrans(b"013457@$!|", b"oieastasil"), np.uint8)
_IS_LETTER = np.frombuffer(bytes(97 <= byte <= 122 for byte in range(256)), bool)
_HOST_WINDOW = np.arange(1, 32)
PADDING = len(_HOST_WINDOW) + 2  # the number of spaces that the buffer must end in


def restore_letters(raw: Bytes, buffer: Bytes, start: int, end: int) -> None:
    """Replace each digit or symbol next to a letter in `buffer` by the letter that it resembles."""
    offsets = np.flatnonzero(_is_leet(raw[start:end])) + start
    for _ in range(3):  # each pass extends one byte further into a run, as in fr33
        before, after = (_IS_LETTER.take(buffer.take(offsets + side)) for side in (-1, 1))
        adjacent = np.flatnonzero(before | after)
        offsets = offsets.take(adjacent)
        symbols = raw.take(offsets)
        is_letter = (before & after).take(adjacent) | (symbols != ord("!")) & (symbols != ord("|"))
        at_signs = np.flatnonzero(symbols == ord("@"))
        is_letter[at_signs] = ~_is_address(raw, buffer, offsets.take(at_signs))
        offsets = offsets[is_letter]
        buffer[offsets] = _LEET_TO_LETTER.take(symbols[is_letter])
        neighbors = np.concatenate([offsets - 1, offsets + 1])
        offsets = neighbors[_is_leet(raw.take(neighbors)) & (buffer.take(neighbors) < ord("a"))]
        if not len(offsets):
            break


def _is_leet(text: Bytes) -> NDArray[np.bool_]:
    """Return which bytes are in `013457@$!|`. A lookup table is several times slower here."""
    is_digit = (text == 48) | (text == 49) | (text - np.uint8(51) < 3) | (text == 55)
    return np.asarray(is_digit | (text == 64) | (text == 36) | (text == 33) | (text == 124))


def _is_address(raw: Bytes, buffer: Bytes, at_signs: Offsets) -> NDArray[np.bool_]:
    """Return which of `at_signs` precede a host name: a word, a dot and another word."""
    window = at_signs[:, None] + _HOST_WINDOW
    ends = at_signs + 1 + ((buffer[window] == SPACE) & (raw[window] != ord("-"))).argmax(axis=1)
    return np.asarray((raw[ends] == ord(".")) & (buffer[ends + 1] != SPACE))


def join_spaced_letters(raw: Bytes, buffer: Bytes, start: int, end: int) -> tuple[Offsets, Offsets]:
    """Join each run of three or more evenly spaced letters in `buffer`, as in v.i.a g.r.a.

    The letters move to the left. Return the start and the original end of each joined word.
    """
    region = buffer[start - 1 : end + 1]
    is_space = region == SPACE
    is_single = (region[1:-1] - np.uint8(ord("a")) < 26) & is_space[:-2] & is_space[2:]
    single_letters = np.flatnonzero(is_single) + start
    gaps = _measure_gaps(raw, buffer, single_letters)
    if not gaps.any():
        return single_letters[:0], single_letters[:0]
    joins_previous = _find_joins(gaps)
    joined = np.flatnonzero(joins_previous[:-1] | joins_previous[1:])
    offsets, is_initial = single_letters.take(joined), ~joins_previous.take(joined)
    initials, word_indices = np.flatnonzero(is_initial), is_initial.cumsum() - 1
    letters = buffer.take(offsets)
    buffer[offsets] = SPACE
    buffer[(offsets[initials] - initials)[word_indices] + np.arange(len(offsets))] = letters
    return offsets[initials], offsets[~joins_previous.take(joined + 1)] + 1


def _measure_gaps(raw: Bytes, buffer: Bytes, single_letters: Offsets) -> Offsets:
    """Return the visual width of the gap after each letter, or 0 if the next one is not near."""
    after, before = single_letters[:-1] + 1, single_letters[1:] - 1
    widths = before - after + 1
    first, last = raw.take(after), raw.take(before)
    is_near = (widths <= _MAX_GAP_BYTES) & (buffer.take((after + before) // 2) == SPACE)
    is_near &= (first != TEXT_SEPARATOR) & (last != TEXT_SEPARATOR)
    return np.asarray(is_near * (2 * widths + (first <= SPACE)))


def _find_joins(gaps: Offsets) -> NDArray[np.bool_]:
    """Return whether each letter joins the previous one, followed by a sentinel False.

    A gap joins if it equals an adjacent gap, unless a narrower adjacent gap joins too.
    """
    gaps = np.concatenate([[0, 0], gaps, [0, 0]])
    widths = gaps[1:-1]
    repeated = np.concatenate([[0], widths * ((widths == gaps[:-2]) | (widths == gaps[2:])), [0]])
    joins = repeated[1:-1] > 0
    for adjacent in (repeated[:-2], repeated[2:]):
        joins &= (adjacent == 0) | (adjacent >= widths)
    return np.asarray(joins)
