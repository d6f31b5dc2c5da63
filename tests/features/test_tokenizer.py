import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.features.normalization import normalize_text
from spamfilter.features.tokenizer import hash_strings, tokenize


def extract_words(text):
    tokens = tokenize([text])
    return [tokens.get_word(token) for token in range(len(tokens.hashes))]


def extract_source_texts(text):
    tokens = tokenize(["other words", text])
    spans = tokens.locate_spans(tokens.starts, tokens.ends)
    return [text[start:end] for text_index, start, end in spans if text_index == 1]


@given(st.lists(st.text("abXY289 ,.\n\0", max_size=40), max_size=6))
def test_words_are_runs_of_letters_and_digits(texts):
    tokens = tokenize(texts)
    for index, text in enumerate(texts):
        if not re.search(r"(?<![^\W])[a-zA-Z](\W{1,3}[a-zA-Z]){2}(?!\w)", text):
            actual = [
                tokens.get_word(token) for token in range(*tokens.text_edges[index : index + 2])
            ]
            assert actual == re.findall(r"\w+", text.lower())


@given(st.lists(st.text("ab", min_size=1, max_size=64), min_size=1, max_size=20))
def test_hashes_are_equal_only_for_equal_words(strings):
    strings += [word[:-1] + "c" for word in strings]
    hashes = hash_strings(strings)
    assert len(set(zip(strings, hashes.tolist(), strict=True))) == len(set(strings))
    assert len(set(hashes.tolist())) == len(set(strings))


@given(st.text("a ㈱株℃°ÉßẞⅫ\u200b’㍿式", max_size=12), st.booleans())
def test_normalizing_a_text_equals_normalizing_each_character(text, has_many_characters):
    text += "".join(map(chr, range(0x4E00, 0x4E40))) * has_many_characters
    assert normalize_text(text) == b"".join(map(normalize_text, text))


@given(st.lists(st.text("ab .", max_size=9), max_size=5))
def test_tokens_do_not_depend_on_adjacent_texts(texts):
    expected = [hashed for text in texts for hashed in tokenize([text]).hashes.tolist()]
    assert tokenize(texts).hashes.tolist() == expected


@given(st.text(max_size=60))
def test_a_span_contains_its_word(text):
    for word, original in zip(extract_words(text), extract_source_texts(text), strict=True):
        assert original
        if text.isascii() and original.isalpha():
            assert original.lower() == word


@pytest.mark.parametrize(
    "obfuscated",
    [
        "VIAGRA",
        "ｖｉａｇｒａ",
        "vi\u200bag\u200dra",
        "via\xadgra",
        "𝐯𝐢𝐚𝐠𝐫𝐚",
        "vіаgrа",
        "vÍàgrä",
        "vi\u0301agra",
        "ᴠɪᴀɢʀᴀ",
        "v1agra",
        "v!@gr4",
        "v i a g r a",
        "V.I.A.G.R.A",
        "v  i  a  g  r  a",
        "v - i - a - g - r - a",
    ],
)
def test_an_obfuscated_word_has_the_hash_of_the_plain_word(obfuscated):
    text = f"buy {obfuscated} now"
    assert tokenize([text]).hashes.tolist() == tokenize(["buy viagra now"]).hashes.tolist()
    assert extract_source_texts(text) == ["buy", obfuscated, "now"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("免费发票abc", ["免", "费", "发", "票", "abc"]),
        ("Привет, МИР", ["привет", "мир"]),
        ("Он сам не рос", ["он", "сам", "не", "рос"]),
        ("Straße—ΟΔΟΣ", ["strasse", "οδοσ"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("مرحبا، صديقي", ["مرحبا", "صديقي"]),
        ("jo@my-host.example paid $15!", ["jo", "my", "host", "example", "paid", "15"]),
        ("it's a plan", ["it", "s", "a", "plan"]),
        ("f r e e  m o n e y", ["free", "money"]),
        ("f.r.e.e m_o_n_e_y", ["free", "money"]),
        ("f  r  e  e    g  i  f  t", ["free", "gift"]),
        ("g e t  a  c a r, g.e.t a c.a.r", ["get", "a", "car"] * 2),
        ("a 1 b 2 c", ["a", "1", "b", "2", "c"]),
    ],
)
def test_any_script_is_tokenized(text, expected):
    assert extract_words(text) == expected
