"""Finds a project's technical terms: the unlisted words that it uses repeatedly or in its code."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from spamfilter.spelling.findings import Finding
from spamfilter.spelling.normalization import normalize_word
from spamfilter.spelling.prose.guards import find_code_words
from spamfilter.spelling.sequence import WordSequence
from spamfilter.spelling.word_arrays import Array
from spamfilter.spelling.words import WordStatus

_MIN_TERM_COUNT = 3
# Even a known misspelling, such as HTTP's "referer", is a term at this count if it is in the code.
_MIN_FREQUENT_TERM_COUNT = 10
_MIN_HABIT_PROBABILITY = 0.2
_MIN_SINGLE_TEXT_TERM_COUNT = 5  # one writer may repeat a misspelling a few times
# In a project with this many distinct terms, a word that occurs once may well be another.
_MIN_TECHNICAL_TERMS = 5
_MIN_TECHNICAL_PROBABILITY = 0.999
_MAX_ABBREVIATION_LENGTH = 4
_MIN_FUNCTION_WORD_PRIOR = 2e-3
_INFLECTION = re.compile(r"(?:e?s|e?d|ing|ers?|able)$")


class ProjectTerms:
    def __init__(self, text: WordSequence, indices: Array, code: Iterable[str]) -> None:
        """Count the uses of the words at `indices`, which must include all their occurrences, in
        `text` and in the project's `code`."""
        self._text, self._code_counts = text, Counter[str]()
        for document_code in code:
            self._code_counts.update(find_code_words(document_code))
        word_ids, inverse = np.unique(text.word_ids[indices], return_inverse=True)
        stems, stem_ids = np.unique(text.attributes.stems[word_ids], return_inverse=True)
        stem_ids = stem_ids[inverse]
        # Occurrences in the same context count once, because copied text repeats its typos.
        contexts = [stem_ids.astype(np.uint64), text.previous[indices], text.following[indices]]
        counts = np.bincount(np.unique(contexts, axis=1)[0].astype(np.intp), minlength=len(stems))
        code_counts = np.array([self._code_counts[stem] for stem in stems], int)
        self._counts = dict(zip(stems, (counts + code_counts).tolist(), strict=True))
        counts, is_in_code = (counts + code_counts)[stem_ids], code_counts[stem_ids] > 0
        is_misspelled = text.statuses[indices] == WordStatus.MISSPELLED
        is_repeated, is_frequent = counts >= _MIN_TERM_COUNT, counts >= _MIN_FREQUENT_TERM_COUNT
        # For each of `indices`. `is_probable_term` decides about the other repeated words.
        self.is_term: Array = np.where(
            is_misspelled, is_in_code & is_frequent, is_frequent | (is_in_code & is_repeated)
        )
        terms = stem_ids[self.is_term | (is_repeated & ~is_misspelled)]
        self._is_technical = len(np.unique(terms)) >= _MIN_TECHNICAL_TERMS

    def is_probable_term(self, index: int, finding: Finding) -> bool:
        """Return whether the word at `index` is repeated, and is not a habitual misspelling of the
        first suggestion of its `finding`."""
        stem = self._text.attributes.stems[self._text.word_ids[index]]
        count = self._counts[stem]
        if count < _MIN_TERM_COUNT or self._text.statuses[index] == WordStatus.MISSPELLED:
            return False
        if not finding.suggestions or finding.suggestions[0].probability < _MIN_HABIT_PROBABILITY:
            return True
        if (
            count < _MIN_SINGLE_TEXT_TERM_COUNT
            and self._text.text_ids[0] == self._text.text_ids[-1]
        ):
            return False
        intended = normalize_word(finding.suggestions[0].word)
        return bool(intended.replace("'", "") != stem and self._word_counts[intended] <= count)

    def may_be_term(self, index: int, finding: Finding) -> bool:
        """Return whether the word at `index` may be a term, although `finding` corrects it."""
        stem = self._text.attributes.stems[self._text.word_ids[index]]
        is_listed = self._text.statuses[index] == WordStatus.MISSPELLED
        best = finding.suggestions[0]
        correction = normalize_word(best.word)
        if correction.endswith("n't") and not self._code_counts[stem]:
            return False  # "dont" is no term, however often it occurs
        if not is_listed and self._counts[stem] > 1:
            return True
        if not self._is_technical:
            return False
        is_function_word = best.prior > _MIN_FUNCTION_WORD_PRIOR and len(correction) >= len(stem)
        is_abbreviation = len(stem) <= _MAX_ABBREVIATION_LENGTH and not is_function_word
        base = _INFLECTION.sub("", stem)
        is_derived = base != stem and self._counts.get(base, 0) >= _MIN_TERM_COUNT
        is_certain = best.probability >= _MIN_TECHNICAL_PROBABILITY
        # An unlisted typo must be nearly certain, and be one for a word that the project uses.
        is_used = correction in self._word_counts
        is_supported = is_certain and (is_listed or is_used)
        is_supported |= is_listed and is_used and not correction.startswith(stem)
        return bool(
            self._text.is_name[index]
            or self._code_counts[stem]
            or is_abbreviation
            or is_derived
            or not is_supported
        )

    @cached_property
    def _word_counts(self) -> Counter[str]:
        counts = Counter[str]()
        for stem, count in zip(
            self._text.attributes.stems, np.bincount(self._text.word_ids).tolist(), strict=True
        ):
            counts[stem] += count
        return counts
