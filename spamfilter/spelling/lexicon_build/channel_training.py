"""Estimates the channel's edit probabilities from pairs of a typo and the intended word."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from spamfilter.spelling.alphabet import CODE_COUNT, END, MAX_NGRAM_LENGTH, START, Alphabet
from spamfilter.spelling.channel import EMPTY_NGRAM_ID, MAX_COST, SHAPES, STEPS_PER_NAT, Channel
from spamfilter.spelling.word_arrays import Array, pack_words

type Edit = tuple[str, str]  # the intended n-gram and the typed n-gram

_MAX_NGRAMS = 3000  # the size of the cost table is the square of this
_PSEUDOCOUNT = 50  # added to each n-gram's count, so that a rare one gives no strong rule
_STEM_LENGTH = 5  # words with a common prefix are inflections of one word, and repeat its typos
_PRIOR_SAMPLE_SIZE = 10_000  # the number of typos at which the generic edits have half their weight
_MIN_EDIT_PROBABILITY = 5e-5  # of any single-letter edit


class Typo(NamedTuple):
    typed: str
    intended: str
    weight: float = 1.0


def train_channel(typos: Iterable[Typo], alphabet: Alphabet) -> Channel:
    """Estimate P(typed n-gram | intended n-gram) over `alphabet` from frequencies in `typos`."""
    edit_counts = defaultdict[Edit, float](float)
    word_counts, ngram_counts = defaultdict[str, float](float), defaultdict[str, float](float)
    stems = defaultdict[Edit, set[str]](set)
    for typed, intended, weight in typos:
        intended = START + intended + END
        word_counts[intended] += weight
        for edit in _extract_edits(intended, START + typed + END):
            edit_counts[edit] += weight
            stems[edit].add(intended[: 1 + _STEM_LENGTH])
    for word, weight in word_counts.items():
        for length in range(MAX_NGRAM_LENGTH + 1):
            for start in range(len(word) - length + 1):
                ngram_counts[word[start : start + length]] += weight
    prior_weight = _PRIOR_SAMPLE_SIZE / (_PRIOR_SAMPLE_SIZE + sum(word_counts.values()))
    rates = {edit: prior_weight * rate for edit, rate in _generate_generic_edits(alphabet)}
    for edit, count in edit_counts.items():
        # The best alignment exploits any overestimated rate, so one stem is held out.
        if (support := 1 - 1 / len(stems[edit])) > 0:
            rate = support * count / (ngram_counts[edit[0]] + _PSEUDOCOUNT)
            rates[edit] = rates.get(edit, 0) + rate
    usage_counts = Counter[str]()
    for edit in rates:
        for ngram in edit:
            usage_counts[ngram] += 1 + int(edit_counts.get(edit, 0))
    return _build_channel(rates, [ngram for ngram, _ in usage_counts.most_common()], alphabet)


def _extract_edits(intended: str, typed: str) -> list[Edit]:
    """Return each span of the words' alignment that has one of the SHAPES and a difference."""
    path = [(0, 0)]  # offsets in both words; each step keeps, replaces, deletes or inserts a letter
    changed_steps = []
    for operation, _, intended_end, _, typed_end in Levenshtein.opcodes(intended, typed).as_list():
        while (point := path[-1]) != (intended_end, typed_end):
            if operation != "equal":
                changed_steps.append(len(path) - 1)
            path.append((point[0] + (operation != "insert"), point[1] + (operation != "delete")))
    spans = {
        (path[first], path[last])
        for step in changed_steps
        for first in range(max(0, step - MAX_NGRAM_LENGTH), step + 1)
        for last in range(step + 1, min(first + MAX_NGRAM_LENGTH + 2, len(path)))
    }
    return [
        (intended[i:end_i], typed[j:end_j])
        for (i, j), (end_i, end_j) in spans
        if (end_i - i, end_j - j) in SHAPES
    ]


def _generate_generic_edits(alphabet: Alphabet) -> Iterator[tuple[Edit, float]]:
    """Yield language-independent edits with approximate rates, for training with few typos."""
    letters = alphabet.list_letters()
    for letter in letters:
        yield (letter, ""), 0.02
        yield ("", letter), 0.0005
        yield (letter, letter * 2), 0.01
        yield (letter * 2, letter), 0.1
    unaccented = {letter: unicodedata.normalize("NFD", letter)[0] for letter in letters}
    for first, second in permutations(letters, 2):
        yield (first, second), 0.1 if unaccented[first] == unaccented[second] else 0.001
    for first, second in permutations(letters[:45], 2):  # more would displace learned n-grams
        yield (first + second, second + first), 0.01


def _build_channel(rates: dict[Edit, float], ngrams: list[str], alphabet: Alphabet) -> Channel:
    """Return the cost table of `rates`. `ngrams` is sorted by descending usage."""
    key_array = np.zeros(len(ngrams), np.intp)  # the same keys as `compute_ngram_keys` gives
    for codes in alphabet.codes[pack_words(ngrams)].T:
        key_array = np.where(codes, key_array * CODE_COUNT + codes, key_array)
    keys = dict(zip(ngrams, key_array.tolist(), strict=True))
    retained = list(dict.fromkeys([*range(CODE_COUNT), *keys.values()]))
    retained = retained[: _MAX_NGRAMS - EMPTY_NGRAM_ID]
    ngram_ids = np.zeros(CODE_COUNT**MAX_NGRAM_LENGTH, np.uint16)
    ngram_ids[retained] = EMPTY_NGRAM_ID + np.arange(len(retained))
    costs = np.full((EMPTY_NGRAM_ID + len(retained),) * 2, MAX_COST, np.uint8)
    unigrams = slice(EMPTY_NGRAM_ID, EMPTY_NGRAM_ID + CODE_COUNT)
    costs[unigrams, unigrams] = _compute_costs([_MIN_EDIT_PROBABILITY])
    rows, columns = ngram_ids[np.array([[keys[ngram] for ngram in edit] for edit in rates])].T
    np.minimum.at(costs, (rows, columns), _compute_costs(list(rates.values())))
    np.fill_diagonal(costs, 0)
    costs[0, :] = costs[:, 0] = MAX_COST
    return Channel(ngram_ids, costs)


def _compute_costs(rates: list[float]) -> Array:
    return np.asarray(np.clip(np.rint(-np.log(rates) * STEPS_PER_NAT), 1, MAX_COST), np.uint8)
