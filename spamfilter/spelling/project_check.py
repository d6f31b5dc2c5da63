"""Checks the documents of a project together, so that each is evidence about the others."""

from collections.abc import Iterable, Iterator

import numpy as np

from spamfilter.progress import Warn
from spamfilter.spelling.decision import check_words
from spamfilter.spelling.document import Document
from spamfilter.spelling.findings import Finding
from spamfilter.spelling.foreign_words import LanguageTable, classify_foreign_words
from spamfilter.spelling.project_terms import ProjectTerms
from spamfilter.spelling.real_words import find_real_word_errors
from spamfilter.spelling.sequence import WordSequence
from spamfilter.spelling.vocabulary import Vocabulary
from spamfilter.spelling.word_arrays import Array
from spamfilter.spelling.words import WordStatus
from spamfilter.text import format_count

type IndexedFindings = Iterable[tuple[int, Finding]]  # each with the index of its word

_NOTABLE_FOREIGN_FRACTION = 0.1


class ProjectCheck:
    def __init__(self, documents: list[Document], vocabulary: Vocabulary, limit: int) -> None:
        """Tokenize `documents`. A finding will have up to `limit` suggestions."""
        self._documents, self._vocabulary, self._limit = documents, vocabulary, limit
        self._text = text = WordSequence.from_texts(
            (item.prose.text for item in documents), vocabulary
        )
        is_checkable = text.attributes.is_checkable[text.word_ids]
        self._uncommon = np.flatnonzero(is_checkable & (text.statuses != WordStatus.COMMON))

    def find_unlisted_words(self) -> IndexedFindings:
        """Return the words that the vocabulary rejects, including terms and foreign words."""
        return self._check_words(self._uncommon)

    def find_errors(
        self, real_words: bool, languages: LanguageTable, announce: Warn
    ) -> IndexedFindings:
        """Return the misspellings, and also the real-word errors if `real_words`. `announce`
        receives a notice about each document that has much text in another language."""
        errors = dict(self._find_misspellings(languages, announce) if len(self._uncommon) else ())
        if real_words and (
            found := list(find_real_word_errors(self._text, self._vocabulary, self._limit))
        ):
            indices = np.array([index for index, _ in found])
            is_foreign, may_be_foreign = self._classify_languages(indices, languages)
            for (index, finding), is_skipped in zip(
                found, is_foreign | may_be_foreign, strict=True
            ):
                if not is_skipped:
                    errors.setdefault(index, finding)
        return sorted(errors.items())

    def locate_findings(self, findings: IndexedFindings) -> list[list[Finding]]:
        """Return the `findings` of each document that it does not suppress, with locations."""
        results: list[list[Finding]] = [[] for _ in self._documents]
        text_ids, offsets = self._text.text_ids.data, self._text.offsets.data
        for index, finding in findings:
            text_id = text_ids[index]
            if located := self._documents[text_id].locate_finding(finding, offsets[index]):
                results[text_id].append(located)
        return results

    def _find_misspellings(
        self, languages: LanguageTable, announce: Warn
    ) -> Iterator[tuple[int, Finding]]:
        code = (document.prose.code for document in self._documents)
        terms = ProjectTerms(self._text, self._uncommon, code)
        indices = self._uncommon[~terms.is_term]
        is_foreign, may_be_foreign = self._classify_languages(indices, languages)
        self._announce_foreign_documents(indices[is_foreign], announce)
        protected = set(indices[may_be_foreign].tolist())
        for index, finding in self._check_words(indices[~is_foreign]):
            if terms.is_probable_term(index, finding):
                continue
            if finding.correction and (index in protected or terms.may_be_term(index, finding)):
                finding = finding._replace(correction=None)
            yield index, finding

    def _check_words(self, indices: Array) -> Iterator[tuple[int, Finding]]:
        return check_words(self._text, indices, self._vocabulary, self._limit, is_query=False)

    def _classify_languages(self, indices: Array, table: LanguageTable) -> tuple[Array, Array]:
        return classify_foreign_words(self._text, indices, self._vocabulary.lexicon, table)

    def _announce_foreign_documents(self, foreign_indices: Array, announce: Warn) -> None:
        text_ids = self._text.text_ids
        counts = np.bincount(text_ids[foreign_indices], minlength=len(self._documents))
        totals = np.bincount(text_ids, minlength=len(self._documents))
        for text_id in np.flatnonzero(counts > _NOTABLE_FOREIGN_FRACTION * totals):
            skipped = format_count(int(counts[text_id]), "word")
            announce(f"{self._documents[text_id].name}: skipped {skipped} in another language.")
