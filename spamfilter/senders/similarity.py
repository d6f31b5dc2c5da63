"""Reduces names and domains to skeletons, which are equal where a reader would confuse them."""

import re
from contextlib import suppress
from functools import lru_cache

from spamfilter.features.normalization import normalize_text

_MIN_NAME_LENGTH = 3
_MIN_MISSPELLED_LENGTH = 6  # a shorter label is one edit away from many unrelated ones
_MAX_NAME_CHARACTERS = 100
_LOOKALIKE_CHARACTERS = str.maketrans("01i5", "olls")
_NATIONAL_SUFFIX = re.compile(r"com|(?:(?:co|com|ne)\.)?[a-z]{2}")
# Country codes that are sold worldwide as generic suffixes, given away, or typos of "com".
_OPEN_COUNTRY_CODES = re.compile(r"ai|bz|c[cfmo]|fm|g[agq]|io|l[ay]|m[el]|om|pw|s[hu]|t[kov]|ws")
_WORD = re.compile(r"[^\x00-/:-`{-\x7f]+")


def _split_skeleton(text: str) -> list[str]:
    text = text.lower() if text.isascii() else normalize_text(text).decode().lower()
    text = text.translate(_LOOKALIKE_CHARACTERS).replace("rn", "m").replace("vv", "w")
    return _WORD.findall(text)


# These say what a sender does, not who it is: "Northbank Security" names Northbank.
_GENERIC_WORDS = frozenset(
    _split_skeleton(
        """account accounts admin administrator alert alerts app billing care center centre com
        contact customer delivery department desk do dr email from gmbh hello help helpdesk id inc
        info it kundenservice llc login ltd mail mailer daemon marketing member mr mrs ms my news
        newsletter no noreply not notice notification notifications office official online order
        orders payment payments portal postmaster reply root sales secure security service services
        signin subsystem support system team the update updates verification verify webmaster www"""
    )
)


@lru_cache(maxsize=2**12)
def compute_name_skeleton(display_name: str) -> str:
    """Return the distinctive words of `display_name` in sorted order, or "" if it has none."""
    words = sorted(_find_distinctive_words(display_name))
    return skeleton if len(skeleton := " ".join(words)) >= _MIN_NAME_LENGTH else ""


@lru_cache(maxsize=2**12)
def compute_domain_skeleton(domain: str) -> str:
    """Return the skeleton of the first label of `domain`, without hyphens and generic words."""
    label = domain.partition(".")[0]
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            label = label[4:].encode().decode("punycode")
    if not label.isascii():  # the Latin prefix makes even a wholly Cyrillic label mixed-script
        label = normalize_text(f"x{label}").decode()[1:]
    return "".join(_find_distinctive_words(label))


@lru_cache(maxsize=2**12)
def is_named_after(display_name: str, domain: str) -> bool:
    """Return whether `display_name` is that of the organization which owns `domain`."""
    label, words = compute_domain_skeleton(domain), _find_distinctive_words(display_name)
    return bool(label) and (label in words or label == "".join(words))


def is_national_variant(domain: str, known_domain: str) -> bool:
    """Return whether `domain` is `known_domain` in another country: amazon.it and amazon.com."""
    (label, suffix), known_label = domain.partition(".")[::2], known_domain.partition(".")[0]
    is_national = _NATIONAL_SUFFIX.fullmatch(suffix) and not _OPEN_COUNTRY_CODES.fullmatch(suffix)
    return label == known_label and domain != known_domain and bool(is_national)


def list_variants(skeleton: str) -> list[str]:
    """Return `skeleton` and its deletions. Two skeletons that are one edit apart share one."""
    if len(skeleton) < _MIN_MISSPELLED_LENGTH:
        return [skeleton] if len(skeleton) >= _MIN_NAME_LENGTH else []
    return [skeleton, *(skeleton[:i] + skeleton[i + 1 :] for i in range(len(skeleton)))]


def is_lookalike(skeleton: str, known_skeleton: str) -> bool:
    """Return whether `skeleton` is `known_skeleton` with at most one edit or transposition."""
    if len(known_skeleton) < _MIN_MISSPELLED_LENGTH:
        return skeleton == known_skeleton
    from rapidfuzz.distance import OSA  # few messages get this far

    return OSA.distance(skeleton, known_skeleton) <= 1


def remove_generic_affixes(skeleton: str) -> list[str]:
    """Return `skeleton` without each generic word that it starts or ends with."""
    indices = range(_MIN_MISSPELLED_LENGTH, len(skeleton) - 1)
    heads = [skeleton[:i] for i in indices if skeleton[i:] in _GENERIC_WORDS]
    return heads + [skeleton[-i:] for i in indices if skeleton[:-i] in _GENERIC_WORDS]


def _find_distinctive_words(text: str) -> list[str]:
    words = _split_skeleton(text[:_MAX_NAME_CHARACTERS])
    return [word for word in words if word not in _GENERIC_WORDS]
