"""Builds the English lexicon, or a lexicon from the user's texts and typos."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from itertools import compress, pairwise

import numpy as np

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArgument
from spamfilter.spelling.alphabet import Alphabet
from spamfilter.spelling.files import BYTE_ORDER_MARK, read_text
from spamfilter.spelling.hunspell_dictionary import find_dictionary
from spamfilter.spelling.language_model import Bigrams, CharacterModel
from spamfilter.spelling.lexicon import Lexicon
from spamfilter.spelling.lexicon_build import english, hunspell_words
from spamfilter.spelling.lexicon_build.channel_training import Typo, train_channel
from spamfilter.spelling.normalization import normalize_word
from spamfilter.spelling.tokenizer import WORD, is_bigram_separator, tokenize_prose
from spamfilter.spelling.word_arrays import MAX_LETTERS, hash_words
from spamfilter.spelling.words import KnownMisspellings, WordEntry, WordList, WordStatus
from spamfilter.text import quote_value

_MIN_COMMON_WORD_COUNT = 3  # a less frequent word may be a typo in the corpus
_MIN_BIGRAM_COUNT = 2
_TYPOS_HEADER = ["typo", "intended"]


def build_lexicon(
    corpus: Iterable[PathArgument] = (),
    typos: Iterable[PathArgument] = (),
    *,
    language: str | None = None,
    jobs: int = 1,
) -> Lexicon:
    """Return a lexicon of the words in the `corpus` files and the Hunspell dictionary for
    `language` (default: English), with a channel that is trained on the `typos` files, whose lines
    have a typo and the intended word. `jobs` processes read the dictionary."""
    training_typos = [typo for path in typos for typo in _read_typos(path)]
    corpus, dictionary = list(corpus), language and find_dictionary(language)
    if corpus or dictionary:
        entries, bigrams = _count_corpus(corpus)
        if dictionary:
            entries = _merge_entries(hunspell_words.load_entries(dictionary, jobs), entries)
        corrections, non_nouns = {}, []
    else:
        entries, bigrams = english.load_entries(), english.load_bigrams()
        corrections, non_nouns = english.load_corrections(), english.find_non_nouns()
        training_typos = training_typos or list(english.generate_typos())
    words = WordList.from_entries(entries)
    alphabet = Alphabet.from_letters(words.letters)
    character_model = CharacterModel.fit(alphabet.encode_letters(words.letters))
    channel = train_channel(training_typos, alphabet)
    misspellings = KnownMisspellings.build(corrections, words)
    non_noun_hashes = np.sort(hash_words(["", *non_nouns]))  # find_sorted needs a non-empty array
    dictionary_path = np.frombuffer(os.fsencode(dictionary or ""), np.uint8)
    return Lexicon(
        words,
        bigrams,
        alphabet,
        character_model,
        channel,
        misspellings,
        non_noun_hashes,
        dictionary_path,
    )


def _merge_entries(
    dictionary: dict[str, WordEntry], corpus: dict[str, WordEntry]
) -> dict[str, WordEntry]:
    """Return the words of both. The `dictionary`'s frequencies come from far more text."""
    return (
        corpus
        | dictionary
        | {
            word: dictionary[word]._replace(status=max(entry.status, dictionary[word].status))
            for word, entry in corpus.items()
            if word in dictionary
        }
    )


def _count_corpus(paths: list[PathArgument]) -> tuple[dict[str, WordEntry], Bigrams]:
    word_counts, pair_counts = Counter[str](), Counter[tuple[str, str]]()
    for path in paths:
        tokens = tokenize_prose(read_text(path))
        words = list(map(normalize_word, tokens.words))
        if not (valid_words := [word for word in words if 0 < len(word) <= MAX_LETTERS]):
            raise SourceError(f"{path} contains no words.")
        word_counts.update(valid_words)
        is_bigram = map(is_bigram_separator, tokens.separators[1:])
        pair_counts.update(compress(pairwise(words), is_bigram))
    total, entries = word_counts.total(), {}
    for word, count in word_counts.items():
        status = WordStatus.COMMON if count >= _MIN_COMMON_WORD_COUNT else WordStatus.RARE
        entries[word] = WordEntry(status, count / total)
    repeated = {pair: count for pair, count in pair_counts.items() if count >= _MIN_BIGRAM_COUNT}
    frequencies = {word: entry.frequency for word, entry in entries.items()}
    return entries, Bigrams.fit(repeated, frequencies)


def _read_typos(path: PathArgument) -> list[Typo]:
    typos = []
    for number, line in enumerate(read_text(path).removeprefix(BYTE_ORDER_MARK).splitlines(), 1):
        row = line.replace("->", "\t").replace(";", "\t").replace(",", "\t")
        cells = next(csv.reader([row[: csv.field_size_limit()]], delimiter="\t"))
        pair = [normalize_word(cell.strip()) for cell in cells[:2]]
        if not any(pair) or pair[0].startswith("#") or pair == _TYPOS_HEADER:
            continue
        if pair == _TYPOS_HEADER[::-1] or len(pair) < 2 or not all(pair):
            problem = f"expected a typo, a tab and the intended word; got {quote_value(line)}"
            raise SourceError(f"{path}, line {number}: {problem}.")
        # A phrase or a number is no evidence about the edits within words.
        if all(WORD.fullmatch(word) and len(word) <= MAX_LETTERS for word in pair):
            typos.append(Typo(pair[0], pair[1]))
    if not typos:
        raise SourceError(f"{path} contains no typos.")
    return typos
