"""Takes a language's valid words from a Hunspell dictionary, and their counts from wordfreq."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice, product
from pathlib import Path

import wordfreq

from spamfilter.errors import SourceError
from spamfilter.fileio.streams import translate_read_errors
from spamfilter.parallel.batches import run_batches
from spamfilter.sources.document import Document, make_chunk
from spamfilter.spelling.hunspell_dictionary import open_dictionary
from spamfilter.spelling.normalization import normalize_word
from spamfilter.spelling.tokenizer import WORD
from spamfilter.spelling.words import WordEntry, WordStatus

_DEFAULT_FREQUENCY = 3e-9  # of a word that is too rare for wordfreq
_MIN_ATTESTED_FREQUENCY = 1e-6  # a rarer word that the dictionary rejects is probably a typo
_MAX_COUNTED_WORDS = 200_000  # rarer ones are mostly not words, which Hunspell rejects slowly
_WORDFREQ_CODES = {"no": "nb", "nn": "nb", "hr": "sh", "bs": "sh", "sr": "sh", "tl": "fil"}
_ELISION_PREFIX_RANKS, _ELISION_PROBE_RANKS, _ELIDED_WORD_RANKS = 200, 60, 30_000
_ELISION_LIFT = 4  # only a quarter of all words can follow an elision


def load_entries(path: Path, jobs: int = 1) -> dict[str, WordEntry]:
    """Return the status and frequency of the words of the dictionary whose .dic file is `path`.

    Hunspell takes up to a millisecond for a compound, so `jobs` processes share the words.
    """
    code = re.split("[-_]", path.stem.lower())[0]
    code = _WORDFREQ_CODES.get(code, code)
    has_counts = code in wordfreq.available_languages()
    frequencies = wordfreq.get_frequency_dict(code) if has_counts else {}
    frequent = islice(frequencies.items(), _MAX_COUNTED_WORDS)
    frequencies = {word: value for word, value in frequent if WORD.fullmatch(word)}
    stems = list(filter(WORD.fullmatch, _read_stems(path)))
    spellings = {folded: _unfold_case(folded) for folded in frequencies}
    elisions = dict(_generate_elisions(frequencies, open_dictionary(path)))
    accepted = _select_accepted(path, chain(*spellings.values(), elisions, stems), jobs)
    entries: dict[str, WordEntry] = {}
    for folded, frequency in frequencies.items():
        if words := [word for word in spellings[folded] if word in accepted]:
            entries |= dict.fromkeys(words, WordEntry(WordStatus.COMMON, frequency / len(words)))
        elif frequency >= _MIN_ATTESTED_FREQUENCY:
            entries[folded] = WordEntry(WordStatus.ATTESTED, frequency)
    for word in filter(accepted.__contains__, chain(elisions, stems)):
        frequency = elisions.get(word, _DEFAULT_FREQUENCY)
        entries.setdefault(word, WordEntry(WordStatus.COMMON, frequency))
    if all(entry.status != WordStatus.COMMON for entry in entries.values()):
        raise SourceError(f"{path} contains no words.")
    return entries


def _select_accepted(path: Path, words: Iterable[str], jobs: int) -> set[str]:
    chunks = (make_chunk(Document(word)) for word in dict.fromkeys(words))
    batches = run_batches(partial(_filter_words, path), chunks, jobs, lambda size: None)
    return set(chain.from_iterable(batches))


def _filter_words(path: Path, documents: list[Document]) -> list[str]:
    return list(filter(open_dictionary(path), (str(document.content) for document in documents)))


def _read_stems(path: Path) -> list[str]:
    with translate_read_errors(str(path)):
        declaration = re.search(
            rb"(?m)^\W*SET\s+(?:microsoft-)?(\S+)", path.with_suffix(".aff").read_bytes()
        )
        content = path.read_bytes()
    encoding = declaration[1].decode("latin-1") if declaration else "latin-1"
    try:
        lines = content.decode(encoding, "replace").splitlines()[1:]  # the first line is a count
    except LookupError:
        raise SourceError(f"{path} has the unsupported encoding {encoding!r}.") from None
    return [normalize_word(re.split(r"[/\s]", line)[0]) for line in lines]


def _unfold_case(folded: str) -> list[str]:
    """Return the spellings that wordfreq's case folding merges into `folded`: ß is ss, ς is σ."""
    first, *parts = (folded[:-1] + "ς" if folded.endswith("σ") else folded).split("ss")
    choices = product(*(("ss" + part, "ß" + part) for part in parts))
    return [first + "".join(choice) for choice in islice(choices, 8)]


def _generate_elisions(
    frequencies: dict[str, float], is_accepted: Callable[[str], bool]
) -> Iterator[tuple[str, float]]:
    """Yield candidates such as "l'homme", whose parts wordfreq counts separately."""
    words = list(islice(frequencies, _ELIDED_WORD_RANKS))
    probes = [word for word in words if len(word) > 3][:_ELISION_PROBE_RANKS]
    for prefix in words[:_ELISION_PREFIX_RANKS]:
        if any(is_accepted(f"{prefix}'{word}") for word in probes):
            for word in words:
                yield f"{prefix}'{word}", _ELISION_LIFT * frequencies[prefix] * frequencies[word]
