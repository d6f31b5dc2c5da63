import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from spamfilter.features.fields import Fields
from spamfilter.features.matrix import build_term_matrix
from spamfilter.features.terms import FeatureConfig, extract_terms
from spamfilter.features.vocabulary import Vocabulary

COUNT_CONFIG, PHRASE_CONFIG = (
    FeatureConfig(3000, use_counts=True),
    FeatureConfig(3000, use_phrases=True),
)
TEXTS = st.lists(st.sampled_from(["free", "Money", "now", "meeting", "supercalifragilistic"])).map(
    " ".join
)


def count_terms(documents, config, max_terms=10_000):
    """Return {(view name, spelling): count} for each of `documents`."""
    matrix = build_term_matrix(documents, config, max_terms)
    names = matrix.vocabulary.find_spellings(range(matrix.vocabulary.size), documents, config)
    return [{n: c for n, c in zip(names, row, strict=True) if c} for row in matrix.counts.toarray()]


@given(st.lists(TEXTS, max_size=120))
def test_counts_agree_with_scikit_learn(texts):
    texts = ["free", *texts]
    vectorizer = CountVectorizer()
    expected = vectorizer.fit_transform(texts).toarray()
    names = [("body", word) for word in vectorizer.get_feature_names_out()]
    assert count_terms([Fields(body=text) for text in texts], COUNT_CONFIG) == [
        {name: count for name, count in zip(names, row, strict=True) if count} for row in expected
    ]


@given(st.lists(st.builds(Fields, *[st.text(max_size=30)] * 4), min_size=1, max_size=5))
def test_terms_do_not_depend_on_the_rest_of_the_batch(documents):
    for config in (COUNT_CONFIG, PHRASE_CONFIG):
        terms, _, edges, *_ = extract_terms(documents, config)
        for document, row_edges in zip(documents, edges, strict=True):
            assert (
                terms[row_edges[0] : row_edges[-1]].tolist()
                == extract_terms([document], config).terms.tolist()
            )


@given(st.sets(st.integers(0, 300)), st.lists(st.integers(0, 300)))
def test_vocabulary_lookup_matches_a_dict_despite_collisions(known, queries):
    columns = {term * 16: column for column, term in enumerate(known)}
    vocabulary = Vocabulary.from_terms(np.array(list(columns), np.uint64))
    actual = vocabulary.find_columns(np.array(queries, np.uint64) * np.uint64(16))
    assert actual.tolist() == [columns.get(term * 16, len(columns)) for term in queries]


def test_a_batch_that_would_overflow_the_sort_keys_is_rejected():
    with pytest.raises(ValueError, match=r"len\(documents\) must be less than \d+; got 8192"):
        extract_terms([Fields()] * 8192, PHRASE_CONFIG)


def test_phrases_are_pairs_and_4_grams_within_a_field():
    (terms,) = count_terms([Fields(subject="Hi", body="buy, now")], PHRASE_CONFIG)
    assert {term for view, term in terms if view.endswith("pairs")} == {"buy, now"}
    assert {term for view, term in terms if view == "4-grams"} == {
        "hi",
        "buy",
        "buy,",
        "uy, n",
        "y, no",
        "now",
    }


def test_chinese_yields_characters_and_pairs():
    (terms,) = count_terms([Fields(body="代开发票 now here")], COUNT_CONFIG)
    assert {term for _, term in terms} == {*"代开发票", "代开", "开发", "发票", "now", "here"}


def test_a_stemmer_merges_inflections():
    documents = [Fields(body="winning wins"), Fields(body="wins")]
    matrix = build_term_matrix(documents, COUNT_CONFIG._replace(stemmer="english"), 100)
    assert matrix.counts.toarray().tolist() == [[2], [1]]
    french = build_term_matrix(
        [Fields(body="mangées manger")], COUNT_CONFIG._replace(stemmer="french"), 100
    )
    assert french.counts.toarray().tolist() == [[2]]


def test_a_long_body_is_truncated_in_the_middle():
    (terms,) = count_terms(
        [Fields(body=f"first {'pad ' * 900} middle {'pad ' * 900} last")], COUNT_CONFIG
    )
    assert {term for _, term in terms} == {"first", "pad", "last"}


def test_a_full_vocabulary_keeps_the_most_frequent_terms():
    documents = [Fields(body=text) for text in ("aa bb cc", "aa bb dd", "aa ee")]
    assert set().union(*count_terms(documents, COUNT_CONFIG, 3)) == {("body", "aa"), ("body", "bb")}


def test_a_matrix_built_in_chunks_on_two_threads_is_identical(monkeypatch):
    documents = [Fields(body=f"all w{n % 7}x w{n % 50}y only{n}z") for n in range(9000)]
    expected = build_term_matrix(documents, PHRASE_CONFIG, 10_000, 2)
    monkeypatch.setattr("spamfilter.features.matrix._CHUNK_TERMS", 1)
    chunked = build_term_matrix(documents, PHRASE_CONFIG, 10_000, 2, jobs=2)
    assert chunked.vocabulary.terms.tolist() == expected.vocabulary.terms.tolist()
    assert (chunked.counts != expected.counts).nnz == 0
    assert (expected.slice_rows(3, 9) != expected.counts[3:9]).nnz == 0
