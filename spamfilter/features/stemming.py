"""Snowball stemming from nltk, which needs no download."""

import threading
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from spamfilter.features.tokenizer import Hashes, Tokens, hash_strings


@cache
def _load_stemmer(language: str) -> Callable[[str], str]:
    from nltk.stem.snowball import SnowballStemmer

    stemmer, lock = SnowballStemmer(language), threading.Lock()

    @lru_cache(maxsize=2**17)
    def stem_word(word: str) -> str:
        with lock:  # some stemmers keep state, and the daemon and Dask's workers have threads
            # Tokens are decomposed, and the stemmers' rules are written for composed letters.
            return str(stemmer.stem(unicodedata.normalize("NFC", word[:64])))

    return stem_word


def hash_stems(tokens: Tokens, language: str) -> Hashes:
    """Return the hash of the stem of each of `tokens` in `language`, stemming each word once."""
    _, indices, inverse = np.unique(tokens.hashes, return_index=True, return_inverse=True)
    words = map(tokens.get_word, indices.tolist())
    return hash_strings(map(_load_stemmer(language), words))[inverse]
