"""Encodes the letters of a language in six bits, so that a trigram can index a table."""

from typing import NamedTuple

import numpy as np

from spamfilter.spelling.word_arrays import Array

CODE_COUNT = 64
MAX_NGRAM_LENGTH = 3
START, END = "\x02", "\x03"  # word boundaries, so that an edit can depend on its position
_START_CODE, _END_CODE, _RARE_CODE, _FIRST_LETTER_CODE = 1, 2, 3, 4


class Alphabet(NamedTuple):
    codes: Array  # by code point; 0 is padding, and the rarest letters all have _RARE_CODE

    @classmethod
    def from_letters(cls, letters: Array) -> Alphabet:
        """Assign codes to the code points in `letters`, by descending frequency."""
        counts = np.bincount(letters[letters != 0], minlength=2**16)
        frequent = np.argsort(-counts, kind="stable")[: CODE_COUNT - _FIRST_LETTER_CODE]
        frequent = frequent[counts[frequent] > 0]
        codes = np.full(2**16, _RARE_CODE, np.uint8)
        codes[frequent] = _FIRST_LETTER_CODE + np.arange(len(frequent))
        codes[[0, ord(START), ord(END)]] = 0, _START_CODE, _END_CODE
        return cls(codes)

    def list_letters(self) -> list[str]:
        """Return the letters that have a distinct code, by descending frequency."""
        code_points = np.flatnonzero(self.codes >= _FIRST_LETTER_CODE)
        return list(map(chr, code_points[np.argsort(self.codes[code_points])]))

    def encode_letters(self, letters: Array) -> Array:
        """Return the codes of each row of `letters`, between START and END and zero-padded."""
        codes = np.zeros((len(letters), letters.shape[1] + 2), np.uint8)
        codes[:, 0] = _START_CODE
        codes[:, 1:-1] = self.codes.take(letters)
        codes[np.arange(len(codes)), np.count_nonzero(letters, axis=1) + 1] = _END_CODE
        return codes


def compute_ngram_keys(codes: Array) -> list[Array]:
    """Return, at index n - 1, the n-grams along axis 0 of `codes` as base-CODE_COUNT integers."""
    keys = [codes.astype(np.int32)]
    for length in range(1, MAX_NGRAM_LENGTH):
        keys.append(keys[-1][:-1] * CODE_COUNT + codes[length:])
    return keys
