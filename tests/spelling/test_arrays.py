"""Compares each vectorized routine with a straightforward reference implementation."""

import random
from functools import cache

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spamfilter.spelling import hypotheses
from spamfilter.spelling.alphabet import CODE_COUNT
from spamfilter.spelling.candidates import MAX_WORDS, CandidateIndex, PackedWords, SearchLimits
from spamfilter.spelling.channel import EMPTY_NGRAM_ID, SHAPES, STEPS_PER_NAT
from spamfilter.spelling.word_arrays import (
    find_sorted,
    hash_splits,
    hash_words,
    pack_words,
    unpack_words,
)

WORDS = st.text("aehlst", min_size=1, max_size=12)


def compute_reference_cost(channel, intended, typed):
    def get_ngram_id(codes):
        key = sum(code * CODE_COUNT**power for power, code in enumerate(reversed(codes)))
        return channel.ngram_ids[key] if codes else EMPTY_NGRAM_ID

    @cache
    def compute_prefix_cost(i, j):
        edits = (
            compute_prefix_cost(i - a, j - b)
            + int(channel.costs[get_ngram_id(intended[i - a : i]), get_ngram_id(typed[j - b : j])])
            for a, b in SHAPES
            if a <= i and b <= j
        )
        return min(edits, default=0)

    return compute_prefix_cost(len(intended), len(typed)) / STEPS_PER_NAT


def test_channel_finds_the_minimum_cost_alignment(english_lexicon):
    intended = ["necessary", "the", "photograph", "committee", "a", "rhythm", "same", "station"]
    typed = ["nessasary", "thew", "fotograf", "comitee", "xyzzy", "rithem", "same", "stashun"]
    codes = [
        english_lexicon.alphabet.encode_letters(pack_words(words)) for words in (intended, typed)
    ]
    expected = [
        compute_reference_cost(english_lexicon.channel, *(row[row > 0].tolist() for row in pair))
        for pair in zip(*codes, strict=True)
    ]
    assert (-english_lexicon.channel.compute_log_likelihoods(*codes)).tolist() == expected


@given(st.lists(WORDS, min_size=1, max_size=5))
def test_split_hashes_equal_the_hashes_of_the_slices(words):
    prefixes, suffixes = hash_splits(pack_words(words))
    for offset in range(1, prefixes.shape[1] + 1):
        assert (prefixes[:, offset - 1] == hash_words([word[:offset] for word in words])).all()
        assert (suffixes[:, offset - 1] == hash_words([word[offset:] for word in words])).all()


@given(st.sets(st.integers(0, 20), min_size=1), st.lists(st.integers(-1, 21)))
def test_find_sorted_matches_set_membership(values, queries):
    _, is_match = find_sorted(np.array(sorted(values)), np.array(queries, int))
    assert is_match.tolist() == [value in values for value in queries]


@given(st.lists(WORDS.map("ab{}".format), min_size=1, max_size=5), st.integers(0, 13), WORDS)
def test_a_word_is_a_candidate_after_two_letters_replace_one(words, offset, letters):
    typed = words[0][:offset] + letters[:2] + words[0][offset + 1 :]
    index = CandidateIndex.from_words(PackedWords.from_strings(words))
    ids = index.search(
        PackedWords.from_strings([typed]), np.zeros(len(words)), SearchLimits(0, 10, 99)
    )
    assert 0 in ids


@given(st.lists(st.text("aeiourstnl", min_size=4, max_size=9), min_size=1, max_size=5))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
def test_pruning_retains_a_bounded_subset_of_each_words_candidates(english_lexicon, words):
    typed, word_list = PackedWords.from_strings(words), english_lexicon.words
    pairs = word_list.candidate_index.search(typed, word_list.log_priors, hypotheses._WIDE_SEARCH)
    retained = hypotheses._prune_candidates(typed, pairs, word_list)
    counts, retained_counts = (np.bincount(p // MAX_WORDS) for p in (pairs, retained))
    assert set(retained) <= set(pairs)
    assert (retained_counts == np.minimum(counts, hypotheses._MAX_ALIGNED_CANDIDATES)).all()


def test_pruning_rarely_changes_the_best_alternative(english_lexicon, monkeypatch):
    generator = random.Random(0)
    words = unpack_words(english_lexicon.words.letters[1000:5000:10]).tolist()
    typos = ["".join(c if generator.random() < 0.7 else "e" for c in word) for word in words]
    pruned = hypotheses.find_alternatives(typos, english_lexicon, None)
    monkeypatch.setattr(hypotheses, "_MAX_ALIGNED_CANDIDATES", 1000)
    complete = hypotheses.find_alternatives(typos, english_lexicon, None)
    assert (pruned.spellings != complete.spellings).any()
    assert (pruned.spellings[:, 0] == complete.spellings[:, 0]).mean() >= 0.99
