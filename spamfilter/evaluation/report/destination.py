"""Prevents a report from overwriting an input or any other file that is not HTML."""

from collections.abc import Iterable
from os.path import exists, realpath, samefile

from spamfilter.errors import SourceError
from spamfilter.fileio.atomic_write import check_replaceable


def check_destination(path: str, protected_paths: Iterable[str]) -> None:
    """Raise SourceError if `path` is, or links to, one of `protected_paths` or a non-HTML file."""
    target, has_target = realpath(path), exists(path)
    for other in protected_paths:
        if realpath(other) == target or (has_target and exists(other) and samefile(path, other)):
            raise SourceError(f"The report {path} would overwrite {other}; name another file.")
    check_replaceable(path, "an HTML file", suffixes=(".html", ".htm"))
