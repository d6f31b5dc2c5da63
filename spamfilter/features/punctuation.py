"""Extracts the punctuation of plain texts, which the tokenizer discards."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.batch import Batch
from spamfilter.features.extractors import Symbols
from spamfilter.features.tokenizer import mix_bits

_MAX_CHARACTERS = 400  # a longer text contains the common marks whatever its class
_IDEOGRAPHIC_SPACE, _LAST_IDEOGRAPH = 0x3000, 0x9FFF
# Half-open code point ranges: ASCII, Latin-1, Arabic, Devanagari, general, CJK and full-width.
_PUNCTUATION_RANGES = (
    *((0x21, 0x30), (0x3A, 0x41), (0x5B, 0x61), (0x7B, 0x7F), (0xA1, 0xA2), (0xAB, 0xAC)),
    *((0xB7, 0xB8), (0xBB, 0xBC), (0xBF, 0xC0), (0x61B, 0x620), (0x964, 0x966), (0x2010, 0x2028)),
    *((0x3000, 0x3004), (0x3008, 0x3020), (0xFF01, 0xFF10), (0xFF1A, 0xFF21)),
)


def extract_punctuation(batch: Batch) -> list[Symbols]:
    """Return a term for each punctuation mark in the documents of `batch` that lack headers."""
    texts = ["" if f.headers or f.structure else f.body[:_MAX_CHARACTERS] for f in batch.documents]
    if not (batch.use_phrases and any(texts)):
        return []
    codes = np.frombuffer("\n".join(texts).encode("utf-32-le", "surrogatepass"), "<u4").copy()
    # Chinese and Japanese are written without spaces, so there a space is a punctuation mark.
    is_unspaced = (codes >= _IDEOGRAPHIC_SPACE) & (codes <= _LAST_IDEOGRAPH)
    codes[1:][(codes[1:] == ord(" ")) & is_unspaced[:-1]] = _IDEOGRAPHIC_SPACE
    offsets = np.flatnonzero(_build_punctuation_mask().take(codes, mode="clip"))
    text_ends = np.cumsum(np.fromiter(map(len, texts), np.intp) + 1)
    marks, indices = codes[offsets], text_ends.searchsorted(offsets, "right").astype(np.uint16)
    names = marks.tobytes().decode("utf-32-le").replace(chr(_IDEOGRAPHIC_SPACE), "␣")
    return [Symbols(mix_bits(marks.astype(np.uint64)), indices, names)] if names else []


@cache
def _build_punctuation_mask() -> NDArray[np.bool_]:
    mask = np.zeros(2**16, bool)
    for start, end in _PUNCTUATION_RANGES:
        mask[start:end] = True
    return mask
