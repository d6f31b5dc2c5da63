"""Finds and opens installed Hunspell dictionaries."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from spamfilter.errors import SourceError

_DIRECTORIES = (
    "~/.local/share/hunspell",
    "~/Library/Spelling",
    "/usr/share/hunspell",
    "/usr/share/myspell",
    "/usr/share/myspell/dicts",
    "/usr/local/share/hunspell",
    "/opt/homebrew/share/hunspell",
    "/Library/Spelling",
)


def find_dictionary(language: str) -> Path:
    """Return the .dic file for `language`: a code such as de or de_CH, or the path of that file."""
    if language.endswith(".dic") and _is_dictionary(Path(language)):
        return Path(language).absolute()
    directories = [*filter(None, os.getenv("DICPATH", "").split(os.pathsep)), *_DIRECTORIES]
    installed = {
        path.stem.lower().replace("-", "_"): path.absolute()
        for directory in reversed(directories)
        for path in Path(os.path.expanduser(directory)).glob("*.dic")
        if _is_dictionary(path)
    }
    code = language.lower().replace("-", "_")
    regional = sorted(name for name in installed if name.startswith(f"{code}_"))
    for name in (code, f"{code}_{code}", *regional):
        if name in installed:
            return installed[name]
    names = ", ".join(sorted({name.partition("_")[0] for name in installed})) or "none"
    raise SourceError(
        f"No Hunspell dictionary for language {language!r} (installed: {names}); "
        "install one, such as the package hunspell-fr, or set DICPATH."
    )


@cache
def open_dictionary(path: Path) -> Callable[[str], bool]:
    """Return a function that tells whether the dictionary at `path` accepts a word with a
    capital, as nouns and names may need. If the dictionary is not installed, it accepts none."""
    if not _is_dictionary(path):
        return lambda word: False
    from hunspell import Hunspell

    dictionary = Hunspell(path.stem, hunspell_data_dir=str(path.parent))

    def is_accepted(word: str) -> bool:
        try:
            return bool(dictionary.spell(word.capitalize()))
        except UnicodeError:  # the dictionary's encoding lacks a letter of `word`
            return False

    return is_accepted


def _is_dictionary(path: Path) -> bool:
    return path.is_file() and path.with_suffix(".aff").is_file()
