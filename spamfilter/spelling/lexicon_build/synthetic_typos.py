"""Generates English misspellings typical of learners: regularized and phonetic spellings."""

import random
import re
from collections.abc import Iterator, Sequence

# Each entry is a word followed by its irregular inflections.
_IRREGULAR_VERBS = """
    arise arose arisen, become became, begin began begun, bend bent, bind bound, bite bit bitten,
    bleed bled, blow blew blown, break broke broken, breed bred, bring brought, build built,
    buy bought, catch caught, choose chose chosen, cling clung, come came, cut cut, deal dealt,
    dig dug, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
    forbid forbade forbidden, forget forgot forgotten, forgive forgave forgiven,
    freeze froze frozen, get got, give gave given, go went gone, grow grew grown, hear heard,
    hide hid hidden, hit hit, hold held, hurt hurt, keep kept, know knew known, lend lent,
    lose lost, make made, mean meant, meet met, overcome overcame, put put, read read,
    ride rode ridden, rise rose risen, run ran run, say said, seek sought, sell sold, send sent,
    shake shook shaken, shoot shot, shrink shrank shrunk, shut shut, sink sank sunk, sit sat,
    sleep slept, slide slid, speak spoke spoken, spend spent, spin spun, split split,
    spread spread, stand stood, steal stole stolen, stick stuck, sting stung, strike struck,
    swear swore sworn, sweep swept, swim swam swum, swing swung, take took taken, teach taught,
    tear tore torn, tell told, think thought, throw threw thrown, understand understood,
    wear wore worn, weep wept, win won, withdraw withdrew withdrawn, write wrote written
"""
_IRREGULAR_NOUNS = """
    calf calves, child children, criterion criteria, foot feet, half halves, knife knives,
    life lives, loaf loaves, mouse mice, phenomenon phenomena, sheep sheep, shelf shelves,
    thief thieves, tooth teeth, wife wives, wolf wolves, woman women
"""
_SHORT_LAST_SYLLABLE = re.compile(r"[^aeiou][aeiou][^aeiouwy]$")
# Each entry is an ARPAbet phoneme followed by its graphemes; a repeated one is sampled more often.
# A final 0 marks an unstressed vowel, "_" a silent e after the next consonant, and "-" no letter.
_GRAPHEME_TABLE = """
    AA o o o a, AE a, AH u u u o, AH0 e e a a i u o er -, AO o o or au aw, AW ow ou,
    AY i i_ i_ y ie, EH e e e a, ER er er ur ir, ER0 er er er r a or ar, EY a a_ a_ ai ay,
    IH i i i e, IH0 i i e e a, IY e ee ee ea i, IY0 y y e i ey, OW o o o_ ow oa, OY oi oy,
    UH u oo, UW u oo oo ew u_,
    CH ch ch ch tch sh, DH th, HH h, JH j g g dg, K c c c k k ck, NG ng n, S s s s ss c,
    SH sh sh sh ch s, TH th th th f, Y y i - -, Z s s z, ZH s sh j
"""
_GRAPHEMES = {entry[0]: entry[1:] for entry in map(str.split, _GRAPHEME_TABLE.split(","))}


def generate_regularized_words() -> Iterator[tuple[str, list[str]]]:
    """Yield misspellings such as "thinked", each with its possible corrections."""
    for word, *inflections in map(str.split, _IRREGULAR_VERBS.split(",")):
        doubled = word[-1] if _SHORT_LAST_SYLLABLE.search(word) else ""
        yield f"{word.removesuffix('e')}{doubled}ed", inflections
    for word, *inflections in map(str.split, _IRREGULAR_NOUNS.split(",")):
        yield f"{word}s", inflections


def sample_phonetic_spelling(phonemes: Sequence[str], rng: random.Random) -> str:
    """Return a spelling of the ARPAbet `phonemes`, with graphemes sampled by `rng`."""
    graphemes = [rng.choice(_get_graphemes(phoneme)) for phoneme in phonemes]
    has_silent_e = len(graphemes) > 1 and graphemes[-2].endswith("_")
    return "".join(graphemes).replace("_", "").replace("-", "") + "e" * has_silent_e


def _get_graphemes(phoneme: str) -> list[str]:
    return _GRAPHEMES.get(phoneme) or _GRAPHEMES.get(phoneme.rstrip("012")) or [phoneme.lower()]
