"""The user's words: those in the personal word list, and those that are frequent in ham."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArgument, get_side_path
from spamfilter.labels import HAM
from spamfilter.settings import get_config_path
from spamfilter.spelling.files import BYTE_ORDER_MARK, read_text, replace_file
from spamfilter.spelling.tokenizer import WORD, tokenize_prose

PROJECT_WORD_LIST = ".spelling-words"
_MIN_HAM_WORD_COUNT = 3


def get_default_word_list_path() -> str:
    return get_config_path("words.txt")


def find_project_word_lists(paths: Iterable[str]) -> list[str]:
    """Return the PROJECT_WORD_LIST files in or above the directories of the files `paths`."""
    directories = {directory for path in paths for directory in Path(os.path.abspath(path)).parents}
    return sorted(filter(os.path.isfile, (str(item / PROJECT_WORD_LIST) for item in directories)))


def read_word_list(path: PathArgument) -> list[str]:
    """Return the words in `path`, which may not exist. Lines that start with # are comments."""
    text = read_text(path) if os.path.exists(path) else ""
    lines = text.removeprefix(BYTE_ORDER_MARK).splitlines()
    return [word for line in lines if not line.startswith("#") for word in WORD.findall(line)]


def append_words(path: PathArgument, words: Iterable[str]) -> list[str]:
    """Append the `words` that `path` lacks, and return them. Concurrent additions are not lost."""
    words = list(dict.fromkeys(words))
    for word in words:
        if not all(map(WORD.fullmatch, word.split("-"))) or not word.isprintable():
            raise SourceError(f"{word!r} is not a word; {path} was not changed.")
    existing_words = set(read_word_list(path))
    if new_words := [word for word in words if not existing_words.issuperset(word.split("-"))]:
        needs_newline = os.path.exists(path) and read_text(path)[-1:] not in ("", "\n")
        os.makedirs(os.path.dirname(os.path.abspath(path)), 0o700, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as file:
            file.write(("\n" * needs_newline + "\n".join(new_words) + "\n").encode())
    return new_words


def load_ham_words(database_path: str) -> list[str]:
    """Return the frequent ham words of `database_path`, from a cache that each write deletes."""
    if not os.path.exists(database_path):
        return []
    cache_path = get_side_path(database_path, "words")
    with suppress(SourceError):
        return read_text(cache_path).split()
    from spamfilter.store.training_database import open_for_reading

    with open_for_reading(database_path) as database:
        labels = database.read_labels()
        ham = database.read_fields(digest for digest, label in labels.items() if label == HAM)
        words = _find_frequent_words(f"{fields.subject}\n\n{fields.body}" for fields in ham)
    with suppress(SourceError, FileNotFoundError):  # the cache is optional
        with replace_file(cache_path) as file:
            file.write("\n".join(words).encode())
        with open_for_reading(database_path) as database:
            if database.read_labels() != labels:  # a concurrent write made the cache stale
                os.remove(cache_path)
    return words


def _find_frequent_words(texts: Iterable[str]) -> list[str]:
    """Return the frequent words of `texts`, each in its most common capitalization."""
    counts = Counter(chain.from_iterable(tokenize_prose(text).words for text in texts))
    totals, spellings = Counter[str](), dict[str, str]()
    for word, count in counts.most_common():
        totals[word.lower()] += count
        spellings.setdefault(word.lower(), word)
    return [spellings[word] for word, count in totals.items() if count >= _MIN_HAM_WORD_COUNT]
