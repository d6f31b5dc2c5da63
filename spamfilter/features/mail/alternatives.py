"""Compares the alternative that a client displays with those that it does not."""

import re

_MIN_WORD_COUNT = 20
_MIN_WORD_LENGTH = 5
_SAMPLE_SIZE = 12
_SAMPLE_CHARACTERS = 1_500
_MAX_SEARCHED_CHARACTERS = 50_000
_MIN_SHARED_FRACTION = 0.4


def has_different_alternative(displayed_texts: list[str], alternative_texts: list[str]) -> bool:
    """Return whether most words in one of `alternative_texts` are not in `displayed_texts`."""
    if not alternative_texts:
        return False
    displayed_text = "\n".join(text[:_MAX_SEARCHED_CHARACTERS] for text in displayed_texts[:3])
    for text in alternative_texts[:_SAMPLE_SIZE]:
        sample = _sample_words(text.lstrip()[:_SAMPLE_CHARACTERS])
        minimum = _MIN_SHARED_FRACTION * len(sample)
        if sum(map(displayed_text.__contains__, sample)) < minimum and not _is_stub(text):
            lowered = displayed_text.lower()  # converters capitalize headings
            if sum(word.lower() in lowered for word in sample) < minimum:
                return True
    return False


def _sample_words(text: str) -> list[str]:
    """Return evenly spaced words of `text`, or none if it is too short to compare."""
    words = [word for word in filter(str.isalpha, text.split()) if len(word) >= _MIN_WORD_LENGTH]
    return words[:: len(words) // _SAMPLE_SIZE] if len(words) >= _MIN_WORD_COUNT else []


def _is_stub(text: str) -> bool:
    """Return whether `text` only tells the reader that the message needs HTML."""
    return len(text) < _SAMPLE_CHARACTERS and bool(
        re.search(r"(?i)(?<![./<])\b(?:html|browser)\b", text)
    )
