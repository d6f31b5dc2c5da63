"""The words of one or more texts as arrays, so that all are checked in the same operations."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from spamfilter.spelling.language_model import NO_WORD
from spamfilter.spelling.tokenizer import is_bigram_separator, tokenize_prose
from spamfilter.spelling.vocabulary import Vocabulary, WordAttributes
from spamfilter.spelling.word_arrays import Array
from spamfilter.spelling.words import WordStatus

_TEXT_START = "\n\n"  # the separator before the first word of a text


class WordSequence(NamedTuple):
    words: list[str]  # distinct, by id
    attributes: WordAttributes  # by word id
    separators: list[str]  # distinct, by id
    # The other arrays have one element for each occurrence of a word, in order.
    word_ids: Array
    separator_ids: Array  # of the characters between it and the previous word
    next_separator_ids: Array
    text_ids: Array
    offsets: Array  # in its text
    statuses: Array
    previous: Array  # the hash of the word with which it forms a bigram, or NO_WORD
    following: Array
    is_sentence_start: Array
    is_name: Array  # whether it has a capital that the start of a sentence does not explain
    prefers_curly: Array  # whether most apostrophes in its text are curly

    @classmethod
    def from_texts(cls, texts: Iterable[str], vocabulary: Vocabulary) -> WordSequence:
        word_table = defaultdict[str, int](count().__next__)
        separator_table = defaultdict[str, int](count().__next__)
        columns, is_curly = [np.zeros((5, 0), np.int32)], []
        for text_id, text in enumerate(texts):
            words, separators, offsets = tokenize_prose(text)
            separators[0] = _TEXT_START
            rows = np.full((5, len(words)), text_id, np.int32)
            rows[0] = np.fromiter(map(word_table.__getitem__, words), np.int32)
            ids = np.fromiter(map(separator_table.__getitem__, separators), np.int32)
            rows[1], rows[2], rows[3] = ids[:-1], ids[1:], offsets
            columns.append(rows)
            is_curly.append(text.count("’") > text.count("'"))
        word_ids, separator_ids, next_separator_ids, offset_array, text_ids = np.hstack(columns)
        words, separators = list(word_table), list(separator_table)
        attributes = vocabulary.look_up_words(words)
        hashes, statuses = attributes.hashes[word_ids], attributes.statuses[word_ids]

        # Parts such as "pre" and "empt" are correct if they join into a curated word.
        parts = np.flatnonzero(_map_strings("-".__eq__, separators)[separator_ids])
        pairs = zip(word_ids[parts - 1].tolist(), word_ids[parts].tolist(), strict=True)
        joined = vocabulary.look_up_words([words[left] + words[right] for left, right in pairs])
        parts = parts[joined.statuses >= WordStatus.RARE]
        statuses[parts - 1] = statuses[parts] = WordStatus.COMMON

        is_adjacent = _map_strings(is_bigram_separator, separators)[separator_ids]
        is_sentence_start = _map_strings(_is_sentence_boundary, separators)[separator_ids]
        is_name = ~_map_strings(str.islower, words)[word_ids] & ~is_sentence_start
        return cls(
            words,
            attributes,
            separators,
            word_ids,
            separator_ids,
            next_separator_ids,
            text_ids,
            offset_array,
            statuses,
            previous=np.where(is_adjacent, np.roll(hashes, 1), NO_WORD),
            following=np.roll(np.where(is_adjacent, hashes, NO_WORD), -1),
            is_sentence_start=is_sentence_start,
            is_name=is_name | _map_strings(str.isupper, words)[word_ids],
            prefers_curly=np.array(is_curly, bool)[text_ids],
        )

    def map_separators(self, predicate: Callable[[str], bool]) -> tuple[Array, Array]:
        """Return `predicate` of the separator before each word, and of that after it."""
        results = _map_strings(predicate, self.separators)
        return results[self.separator_ids], results[self.next_separator_ids]


def _map_strings(predicate: Callable[[str], bool], strings: list[str]) -> Array:
    return np.fromiter(map(predicate, strings), bool)


def _is_sentence_boundary(separator: str) -> bool:
    return any(character in separator for character in ".!?#") or separator.count("\n") > 1
