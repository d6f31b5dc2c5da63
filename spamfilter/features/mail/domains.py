"""Finds registrable domains, with the offline copy of the Public Suffix List."""

from functools import cache, lru_cache
from typing import Any


@lru_cache(maxsize=2**14)
def find_registrable_domain(host: str) -> str:
    """Return the domain under which `host` was registered, or `host` if it is a suffix itself."""
    host = host.lower().strip(".")
    return _load_suffix_list(host.rpartition(".")[2]).privatesuffix(host) or host


@lru_cache(maxsize=2**10)
def _load_suffix_list(top_level_domain: str) -> Any:
    """Return the rules below `top_level_domain`. Parsing all rules would slow every start."""
    from publicsuffixlist import PublicSuffixList
    from stringzilla import split

    *heads, _ = split(_read_rules(), f".{top_level_domain}\n".encode(errors="replace"))
    rules = [f"{head[head.rfind(b'\n') + 1 :]}.{top_level_domain}" for head in heads]
    return PublicSuffixList(rules, accept_encoded_idn=False)


@cache
def _read_rules() -> bytes:
    from publicsuffixlist import PSLFILE

    with open(PSLFILE, "rb") as file:
        return file.read()
