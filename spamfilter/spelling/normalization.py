"""Converts between a written word and its lexicon spelling: case, apostrophes and accents."""

import unicodedata


def normalize_word(word: str) -> str:
    """Return `word` in lowercase and NFC, with straight apostrophes and no soft hyphens."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word.lower()).replace("’", "'").replace("\xad", "")


def get_script(letter: str) -> str:
    """Return the first word of the Unicode name of `letter`, such as "LATIN"."""
    return unicodedata.name(letter, "").partition(" ")[0]


def match_style(word: str, spellings: list[str], names: dict[str, str], curly: bool) -> list[str]:
    """Return `spellings` with the case and apostrophes of `word`. `names` maps proper names to
    their capitalization, and `curly` selects the apostrophe if `word` has none."""
    if names:
        spellings = [names.get(spelling, spelling) for spelling in spellings]
    if len(word) > 1 and word.isupper():
        spellings = [spelling.upper() for spelling in spellings]
    elif word[:1].isupper():
        spellings = [spelling[:1].upper() + spelling[1:] for spelling in spellings]
    if "’" in word or (curly and "'" not in word):
        spellings = [spelling.replace("'", "’") for spelling in spellings]
    return spellings
