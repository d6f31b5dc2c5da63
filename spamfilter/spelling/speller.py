"""The spelling API."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from zlib import crc32

import numpy as np

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArgument, resolve_database_path
from spamfilter.progress import Warn
from spamfilter.spelling.array_file import load_cached
from spamfilter.spelling.decision import check_words
from spamfilter.spelling.document import Document
from spamfilter.spelling.files import TextFile
from spamfilter.spelling.findings import Finding, apply_corrections
from spamfilter.spelling.foreign_words import LanguageTable
from spamfilter.spelling.hunspell_dictionary import find_dictionary
from spamfilter.spelling.language_model import NO_WORD
from spamfilter.spelling.lexicon import FORMAT_VERSION, HEADER, Lexicon
from spamfilter.spelling.personal import (
    find_project_word_lists,
    get_default_word_list_path,
    load_ham_words,
    read_word_list,
)
from spamfilter.spelling.project_check import IndexedFindings, ProjectCheck
from spamfilter.spelling.prose.syntaxes import MARKDOWN, PLAIN
from spamfilter.spelling.sequence import WordSequence
from spamfilter.spelling.tree import ErrorHandler, read_files
from spamfilter.spelling.vocabulary import Vocabulary


def _raise_error(error: SourceError) -> None:
    raise error


class Speller:
    """Checks spelling against `lexicon` or else the dictionary for `language` (default: English),
    the personal `word_list` and the ham in `database`. `real_words` enables the search for confused
    and doubled words. `announce` receives notices, such as that a lexicon must be built first,
    which uses `jobs` processes for a `language`."""

    def __init__(
        self,
        database: PathArgument | None = None,
        *,
        lexicon: Lexicon | PathArgument | None = None,
        language: str | None = None,
        word_list: PathArgument | None = None,
        real_words: bool = True,
        announce: Warn = lambda message: None,
        jobs: int = 1,
    ) -> None:
        self._announce, self._real_words = announce, real_words
        self.word_list = word_list or get_default_word_list_path()
        self._user_words = read_word_list(self.word_list)
        self._ham_words = load_ham_words(resolve_database_path(database))
        if not isinstance(lexicon, Lexicon):
            lexicon = Lexicon.load(lexicon) if lexicon else load_lexicon(announce, language, jobs)
        self._vocabulary = Vocabulary(lexicon, self._user_words, self._ham_words)

    def accept(self, *words: str) -> None:
        """Treat `words` as correct for the lifetime of this speller."""
        self._user_words += words
        self._vocabulary = Vocabulary(self._vocabulary.lexicon, self._user_words, self._ham_words)

    def suggest(self, words: str | Iterable[str], limit: int = 5) -> list[Finding]:
        """Return a finding with up to `limit` suggestions for each of `words`, without context.
        A word that is not prose, such as a URL, is reported as correct with no suggestions."""
        words = [words] if isinstance(words, str) else list(words)
        findings = [Finding(word, True, []) for word in words]
        text = WordSequence.from_texts(words, self._vocabulary)
        no_context = np.full_like(text.previous, NO_WORD)
        text = text._replace(
            previous=no_context,
            following=no_context,
            is_name=np.zeros_like(text.is_name),
        )
        pending = np.flatnonzero(text.attributes.is_checkable[text.word_ids])
        for part_index, part in check_words(text, pending, self._vocabulary, limit, is_query=True):
            index, offset = text.text_ids[part_index], text.offsets[part_index]
            # The first misspelled part of a hyphenated word determines its finding.
            if findings[index].correct and not (part.correct and findings[index].suggestions):
                head, tail = words[index][:offset], words[index][offset + len(part.word) :]
                suggestions = [
                    item._replace(word=head + item.word + tail) for item in part.suggestions
                ]
                correction = part.correction and head + part.correction + tail
                findings[index] = Finding(words[index], part.correct, suggestions, correction)
        return findings

    def check(
        self,
        text: str,
        limit: int = 5,
        *,
        markdown: bool = False,
        syntax: str = PLAIN,
        words_only: bool = False,
    ) -> Iterator[Finding]:
        """Yield a finding with up to `limit` suggestions for each error in the prose of `text`, in
        order. `syntax` is a file name or suffix, and `markdown` means "md". If `words_only`,
        flag every word that is not in the vocabulary, and no other."""
        document = Document(text, MARKDOWN if markdown else syntax)
        check = ProjectCheck([document], self._vocabulary, limit)
        errors = check.find_unlisted_words() if words_only else self._find_errors(check)
        yield from check.locate_findings(errors)[0]

    def check_files(
        self,
        paths: PathArgument | Iterable[PathArgument],
        limit: int = 5,
        *,
        syntax: str | None = None,
        skip_generated: bool = False,
        on_error: ErrorHandler = _raise_error,
    ) -> Iterator[tuple[TextFile, list[Finding]]]:
        """Check the files and directory trees `paths` as one project, and yield each file with its
        findings. `on_error` receives the error of each file that cannot be read."""
        paths = [paths] if isinstance(paths, (str, os.PathLike)) else paths
        files, documents = [], []
        for file in read_files(map(str, paths), skip_generated, on_error):
            try:
                documents.append(Document(file.text, syntax or file.path, file.path))
                files.append(file)
            except SourceError as error:
                on_error(error)
        word_lists = find_project_word_lists(file.path for file in files)
        vocabulary = self._vocabulary
        if project_words := [word for path in word_lists for word in read_word_list(path)]:
            user_words = self._user_words + project_words
            vocabulary = Vocabulary(vocabulary.lexicon, user_words, self._ham_words)
        check = ProjectCheck(documents, vocabulary, limit)
        return zip(files, check.locate_findings(self._find_errors(check)), strict=True)

    def fix(self, text: str, *, markdown: bool = False, syntax: str = PLAIN) -> str:
        """Return `text` with the near-certain corrections. The options are those of `check`."""
        return apply_corrections(text, self.check(text, 1, markdown=markdown, syntax=syntax))

    def _find_errors(self, check: ProjectCheck) -> IndexedFindings:
        return check.find_errors(self._real_words, self._languages, self._announce)

    @cached_property
    def _languages(self) -> LanguageTable:
        return LanguageTable.load(self._announce)


def load_lexicon(announce: Warn, language: str | None = None, jobs: int = 1) -> Lexicon:
    """Return the cached lexicon for `language` (default: English). On a cache miss, call `announce`
    and build it."""
    name, language = "english", None if language == "en" else language
    if language:
        path = find_dictionary(language)
        version = crc32(repr((path, path.stat().st_mtime_ns)).encode())
        name = f"{path.stem}-{version:08x}"

    def build() -> Lexicon:
        duration = "may take a minute" if language else "takes a few seconds"
        announce(f"Building the spelling index. This {duration}, and is done once.")
        from spamfilter.spelling.lexicon_build.builder import build_lexicon

        return build_lexicon(language=language, jobs=jobs)

    return load_cached(Lexicon, f"{name}-{FORMAT_VERSION}.lexicon", HEADER, build, announce)
