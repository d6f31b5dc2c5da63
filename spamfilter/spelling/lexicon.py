"""The spelling model of one language, and its file format."""

from typing import NamedTuple

import numpy as np

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArgument
from spamfilter.fileio.streams import translate_read_errors
from spamfilter.spelling.alphabet import Alphabet
from spamfilter.spelling.array_file import load_arrays, save_arrays
from spamfilter.spelling.channel import Channel
from spamfilter.spelling.language_model import Bigrams, CharacterModel
from spamfilter.spelling.word_arrays import Array
from spamfilter.spelling.words import KnownMisspellings, WordList

FORMAT_VERSION = 2  # increment it when the arrays change
SIGNATURE = b"spamfilter lexicon"
HEADER = b"%s %d\n" % (SIGNATURE, FORMAT_VERSION)


class Lexicon(NamedTuple):
    """The order of the fields, here and in each nested tuple, defines the file format."""

    words: WordList
    bigrams: Bigrams
    alphabet: Alphabet
    character_model: CharacterModel
    channel: Channel
    misspellings: KnownMisspellings
    non_noun_hashes: Array  # sorted; these words take no clitic such as 's
    # The path of a Hunspell dictionary that accepts further words, as bytes. A file may omit it.
    dictionary_path: Array = np.zeros(0, np.uint8)

    def save(self, path: PathArgument) -> None:
        save_arrays(self, path, HEADER)

    @classmethod
    def load(cls, path: PathArgument) -> Lexicon:
        """Memory-map the lexicon at `path`, so that only the pages in use are read."""
        with translate_read_errors(str(path)):
            if lexicon := load_arrays(cls, path, HEADER):
                return lexicon
        problem = f"{path} is not a complete lexicon of format version {FORMAT_VERSION}"
        raise SourceError(f"{problem}; build one with `spamfilter lexicon`.")
