"""Normalizes non-ASCII text, so that a word has one spelling and a space on each side."""

import re
import unicodedata
from bisect import bisect

import numpy as np

_ASCII = bytes(range(128))
_MAX_REPLACE_CALLS = 40
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: each character is a token.
_UNSPACED = (
    *((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF)),
    *((0x3400, 0x9FFF), (0xAC00, 0xD7A3), (0x20000, 0x3FFFF)),
)
# Invisible, though Unicode does not class them as format characters.
_FILLERS = (
    *((0x034F, 0x034F), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F), (0x3164, 0x3164)),
    *((0xFE00, 0xFE0F), (0xFFA0, 0xFFA0), (0xE0100, 0xE01EF)),
)
_ACCENTS = ((0x0300, 0x036F),)
_APOSTROPHES = "\u2018\u2019\u02bc"
# Small capitals and other Latin letters that are substituted for ASCII letters.
_VARIANTS = dict(
    zip("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢɑɡıɩøłđ", "abcdefghijklmnoprstuvwyzagiiold", strict=True)
)

_CYRILLIC = "аеорсухіјѕԁһԛԝӏкмтпгьвнАВЕКМНОРСТУХІЈЅ", "aeopcyxijsdhqwlkmtnrbbhABEKMHOPCTYXIJS"
_GREEK = "αεικνορτυχγηωϲΑΒΕΖΗΙΚΜΝΟΡΤΥΧօոսհ", "aeikvoptuxynwcABEZHIKMNOPTYXonuh"
_HOMOGLYPHS = _CYRILLIC[0] + _GREEK[0]
_HOMOGLYPH_SET = frozenset(_HOMOGLYPHS)
_TO_LATIN = str.maketrans(_HOMOGLYPHS, _CYRILLIC[1] + _GREEK[1])
_MIXED_SCRIPT = f"[{_HOMOGLYPHS}](?:(?<=[A-Za-z].)|[A-Za-z])"
_HOMOGLYPH_RUN = f"(?<![\u0370-\u058f])[{_HOMOGLYPHS}]++(?![\u0370-\u058f])"


def _is_in_ranges(code: int, sorted_ranges: tuple[tuple[int, int], ...]) -> bool:
    index = bisect(sorted_ranges, (code + 1,))
    return index > 0 and code <= sorted_ranges[index - 1][1]


def is_invisible(character: str) -> bool:
    """Return whether `character` has no glyph and no width."""
    return unicodedata.category(character) == "Cf" or _is_in_ranges(ord(character), _FILLERS)


def find_non_ascii(text: str) -> set[str]:
    """Return the distinct non-ASCII characters of `text`, faster than a loop over it would."""
    non_ascii_bytes = text.encode(errors="surrogatepass").translate(None, _ASCII)
    return set(non_ascii_bytes.decode(errors="surrogatepass"))


class _TranslationTable(dict[int, str]):
    """The normalized string for each code point, computed at its first lookup."""

    def __init__(self, keep_accents: bool) -> None:
        self._dropped = () if keep_accents else _ACCENTS
        self._variants = {} if keep_accents else _VARIANTS

    def __missing__(self, code: int) -> str:
        result = "".join(map(self._normalize_character, unicodedata.normalize("NFKC", chr(code))))
        if code < 0x20000:  # bounds the table's size for any input
            self[code] = result
        return result

    def _normalize_character(self, character: str) -> str:
        if character.isascii():
            return character
        category, code = unicodedata.category(character), ord(character)
        if is_invisible(character) or _is_in_ranges(code, self._dropped):
            return ""
        if character in _APOSTROPHES:
            return "'"
        if category in ("So", "Sc") or (category[0] in "LMN" and _is_in_ranges(code, _UNSPACED)):
            return f" {character} "
        if category[0] not in "LMN":
            return " "
        # In NFD, an accented letter is the same whether it was one code point or two.
        parts = unicodedata.normalize("NFD", character.casefold())
        retained = (part for part in parts if not _is_in_ranges(ord(part), self._dropped))
        return "".join(self._variants.get(part, part) for part in retained)


_TABLES = {keep_accents: _TranslationTable(keep_accents) for keep_accents in (False, True)}


def normalize_text(text: str, keep_accents: bool = False) -> bytes:
    """Return `text` as UTF-8 in which every non-ASCII byte is part of a token.

    ASCII is unchanged. Accents can obfuscate a word, so they are dropped unless `keep_accents`.
    """
    non_ascii, table = find_non_ascii(text), _TABLES[keep_accents]
    if not _HOMOGLYPH_SET.isdisjoint(non_ascii):
        text = _replace_homoglyphs(text)
    if len(non_ascii) > _MAX_REPLACE_CALLS:  # for fewer, str.replace is faster than str.translate
        return text.translate(table).encode()
    # Characters that their replacement contains go first, so that none is normalized twice.
    for character in sorted(non_ascii, key=lambda c: c not in table[ord(c)]):
        text = text.replace(character, table[ord(character)])
    return text.encode()


def _replace_homoglyphs(text: str) -> str:
    """Replace letters that resemble Latin ones, if a word of `text` mixes scripts."""
    if not re.search(_MIXED_SCRIPT, text):
        return text
    return re.sub(_HOMOGLYPH_RUN, lambda run: run[0].translate(_TO_LATIN), text)


def map_source_indices(text: str, keep_accents: bool = False) -> list[int]:
    """Return the index in `text` of each byte of `normalize_text(text, keep_accents)`."""
    text, table = _replace_homoglyphs(text), _TABLES[keep_accents]
    byte_counts = {character: len(table[ord(character)].encode()) for character in set(text)}
    counts = np.fromiter(map(byte_counts.get, text), np.intp, len(text))
    return list(np.arange(len(text)).repeat(counts).tolist())
