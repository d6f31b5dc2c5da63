"""Looks up words in a lexicon and in the user's words."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spamfilter.spelling.hunspell_dictionary import open_dictionary
from spamfilter.spelling.lexicon import Lexicon
from spamfilter.spelling.normalization import get_script, normalize_word
from spamfilter.spelling.word_arrays import MAX_LETTERS, Array, find_sorted, hash_words
from spamfilter.spelling.words import WordEntry, WordList, WordStatus

_CLITICS = ("'s", "'d", "'ll", "'ve")  # an unknown word with a clitic is checked by its stem
_USER_WORD_ENTRY = WordEntry(WordStatus.COMMON, 3e-6)  # a well-known but infrequent word
_SCRIPT_LETTER_COUNT = 20  # the most frequent letters of a language identify its scripts


class WordAttributes(NamedTuple):
    """Arrays with one element for each word."""

    stems: Array  # normalized, and without its clitic if the complete word is unknown
    clitic_lengths: Array
    hashes: Array  # of the normalized words
    statuses: Array  # of the stems
    is_checkable: Array  # false for other scripts, identifiers and single letters


class Vocabulary:
    def __init__(self, lexicon: Lexicon, personal_words: list[str], ham_words: list[str]) -> None:
        """Extend `lexicon`. A known misspelling is accepted only from `personal_words`."""
        self.lexicon = lexicon
        self._scripts = set(map(get_script, lexicon.alphabet.list_letters()[:_SCRIPT_LETTER_COUNT]))
        words = self._select_new_words(ham_words, WordStatus.UNKNOWN)
        words |= self._select_new_words(personal_words, WordStatus.MISSPELLED)
        entries = dict.fromkeys(words, _USER_WORD_ENTRY)
        self.user_list = WordList.from_entries(entries) if entries else None
        self.proper_names = {word: name for word, name in words.items() if not name.islower()}

    def look_up_words(self, words: Sequence[str]) -> WordAttributes:
        stems = list(map(normalize_word, words))
        hashes = hash_words(stems)
        statuses = self.get_statuses(hashes)
        clitic_lengths = np.zeros(len(stems), int)
        has_clitic = np.array([stem.endswith(_CLITICS) for stem in stems], bool)
        if len(indices := np.flatnonzero(has_clitic & (statuses == WordStatus.UNKNOWN))):
            for index in indices:
                stems[index], _, clitic = stems[index].rpartition("'")
                clitic_lengths[index] = 1 + len(clitic)
            statuses[indices] = self.get_statuses(hash_words([stems[index] for index in indices]))
        if self.lexicon.dictionary_path.size and len(
            indices := np.flatnonzero(statuses < WordStatus.RARE)
        ):
            # No list has all the inflections and compounds that the dictionary's rules generate.
            is_accepted = open_dictionary(Path(os.fsdecode(self.lexicon.dictionary_path.tobytes())))
            statuses[[index for index in indices if is_accepted(stems[index])]] = WordStatus.COMMON
        is_checkable = np.fromiter(map(self._is_checkable, words, stems, strict=True), bool)
        stem_array = np.array(stems, object)
        return WordAttributes(stem_array, clitic_lengths, hashes, statuses, is_checkable)

    def can_take_clitics(self, spellings: list[str], clitics: list[str]) -> Array:
        """Return whether each of `spellings` takes its item of `clitics`: "dog's", not "the's"."""
        stems = [spelling.rpartition(" ")[2] for spelling in spellings]
        words = [stem + clitic for stem, clitic in zip(stems, clitics, strict=True)]
        _, is_non_noun = find_sorted(self.lexicon.non_noun_hashes, hash_words(stems))
        has_clitic = np.array([stem.endswith(_CLITICS) for stem in stems], bool)
        is_curated = self.get_statuses(hash_words(words)) >= WordStatus.RARE
        return np.asarray(is_curated | ~(is_non_noun | has_clitic))

    def get_statuses(self, hashes: Array) -> Array:
        """Return the WordStatus of the word with each of `hashes`. User words are COMMON."""
        statuses = self.lexicon.words.get_statuses(hashes)
        if self.user_list:
            statuses[self.user_list.get_statuses(hashes) == WordStatus.COMMON] = WordStatus.COMMON
        return statuses

    def get_log_priors(self, hashes: Array) -> Array:
        """Return log P(h) for each of `hashes`: the higher of the lexicon's and the user's."""
        word_lists = filter(None, (self.lexicon.words, self.user_list))
        return np.asarray(np.max([words.get_log_priors(hashes) for words in word_lists], axis=0))

    def _is_checkable(self, word: str, stem: str) -> bool:
        after_initial = word[1 : len(stem)]
        is_mixed_case = after_initial != after_initial.lower() and not word[: len(stem)].isupper()
        if len(stem) < 2 or is_mixed_case:
            return False
        if stem.isascii():
            return "LATIN" in self._scripts and stem.replace("'", "").isalpha()
        return set(map(get_script, set(stem) - {"'"})) <= {*self._scripts, "COMBINING"}

    def _select_new_words(self, words: list[str], min_status: WordStatus) -> dict[str, str]:
        """Return the `words` with a status from `min_status` to RARE, by normalized spelling."""
        keys = list(map(normalize_word, words))
        statuses = self.lexicon.words.get_statuses(hash_words(keys))
        return {
            keys[index]: words[index]
            for index in np.flatnonzero((statuses >= min_status) & (statuses <= WordStatus.RARE))
            # An editor's non-UTF-8 bytes arrive as surrogates, which have no Metaphone code.
            if 0 < len(keys[index]) <= MAX_LETTERS and keys[index].isprintable()
        }
