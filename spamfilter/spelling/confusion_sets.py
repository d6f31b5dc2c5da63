"""English words that writers confuse, and the facts about them that bigram counts lack."""

import re
from collections.abc import Iterator
from itertools import permutations

# Any word of a set may be written for another. "a>b" means only that "a" is written for "b".
_SETS = """
    their there they're, its it's, your you're, whose who's, then than, to too, form from,
    lose loose, losing loosing, loses looses, accept except, accepted excepted, accepts excepts,
    affect effect, affects effects, affected effected, affecting effecting, advice advise,
    device devise, weather whether, were where, were we're, wear>where, of off, principal principle,
    principals principles, complement compliment, complementary complimentary,
    stationary stationery, peace piece, peak peek, quiet quite, quit>quite, passed past, led lead,
    chose choose, breath breathe, brake break, brakes breaks, by buy, hear here, hole whole,
    knew new, know no, know now, knows nose, sight site cite, threw through, though through thought,
    thorough through, weak week, which witch, with width, would wood, wait weight, waist waste,
    plain plane, role roll, sail sale, seam seem, seams seems, sea see, seen scene, steal steel,
    bare bear, board bored, coarse course, council counsel, desert dessert, discreet discrete,
    ensure insure, fair fare, forth fourth, later latter, meat meet, one won, our hour, pair pear,
    personal personnel, precede proceed, preceding proceeding, raise rise, since sense, sent scent,
    some sum, suit suite, trail trial, tail tale, vary very, allowed aloud, alter altar,
    angel angle, being begin, causal casual, manger>manager, singed>signed, filed field, fist>first,
    lets let's, bases basis, choice>choose, conscience conscious, dairy diary, defiantly>definitely,
    expect except, feel fill, formally formerly, lessen lesson, loss>lose, lightening lightning,
    moral morale, patience patients, presence presents, proof>prove, belief believe, safe>save,
    scared sacred, spilt>split, statue>statute, sting>string, tough>though, tow>two, tree>three,
    united untied, whit>with, wit>with, wan>want, want>what, hat>that, ether>either, fro>for,
    fir>for, nit>not, ware>were, exits exists, exiting existing, extend extent, intend intent
"""
# P(typed | intended), for a writer who is prone to these errors.
_RATES = {
    _SETS: 0.04,
    "of>have, two>to, two>too, our are, right write": 0.004,
    # The frequencies of these typed words consist mostly of the errors.
    "cant>can't, wont>won't, wether>whether, wether>weather": 0.4,
}
# The bigram counts have no contractions, so these are scored as their expansions.
EXPANSIONS = {
    "it's": ("it", "is"),
    "they're": ("they", "are"),
    "you're": ("you", "are"),
    "we're": ("we", "are"),
    "who's": ("who", "is"),
    "let's": ("let", "us"),
    "can't": ("can", "not"),
    "won't": ("will", "not"),
    "don't": ("do", "not"),
    "doesn't": ("does", "not"),
    "isn't": ("is", "not"),
    "i'm": ("i", "am"),
    "that's": ("that", "is"),
    "there's": ("there", "is"),
}
# These words rarely end a clause.
NON_FINAL_WORDS = (
    *("their", "your", "its", "our", "whose", "than", "very"),
    *("it's", "they're", "you're", "we're", "who's", "let's"),
)
# "than" follows a comparative. Frequent other words in -er are excluded.
COMPARATIVE = re.compile(
    r"more|less|worse|else|different(?:ly)?|(?!(?:aft|und|ov|n?ev|wheth|eith|howev|us|h|p)er$).+er"
)
# These words are doubled in grammatical English: "what it is is", "he had had".
REPEATABLE_WORDS = (
    *("that", "had", "very", "so", "no", "many", "long", "far", "really", "much", "blah", "bye"),
    *("ha", "her", "do", "well", "yes", "now", "there"),
)


def generate_confusions() -> Iterator[tuple[str, str, float]]:
    """Yield each typed word with an intended word and P(typed | intended)."""
    for sets, rate in _RATES.items():
        for entry in sets.split(","):
            typed, is_directed, intended = entry.strip().partition(">")
            pairs = [(typed, intended)] if is_directed else permutations(entry.split(), 2)
            yield from ((typed, intended, rate) for typed, intended in pairs)
