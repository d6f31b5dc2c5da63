import pytest

from spamfilter.fileio.text import detect_encoding

JAPANESE = "これは日本語の文章です。明日の会議は十時に始まります。"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("plain text\r\n\f", "ascii"),
        ("Le café est fermé à midi", "utf-8"),
        ("Le café est fermé à midi", "utf-8-sig"),
        ("Il est midi et nous allons prendre un café", "cp1252"),
        ("plain text without a byte order mark", "utf-16-le"),
        ("a stray\b backspace in " + "naïve text " * 200, "utf-8"),
        (JAPANESE, "iso2022_jp"),
        ("mostly English " * 500 + JAPANESE, "iso2022_jp"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_the_detected_encoding_restores_the_text(text, encoding):
    content = text.encode(encoding)
    assert content.decode(detect_encoding(content, len(content))) == text


def test_control_characters_are_not_text_though_they_are_valid_utf8():
    assert detect_encoding(bytes(range(1, 128)) * 10, 10_000) is None
