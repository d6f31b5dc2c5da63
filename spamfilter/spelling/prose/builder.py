"""The prose of a document, and its mapping to offsets in the source text."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from enum import Flag, auto
from itertools import accumulate
from typing import NamedTuple

import numpy as np

# Replaces inline code. It is a letter of no lexicon's script, so a word that contains it, such as
# "`grep`ping", is not checked.
CODE_PLACEHOLDER = "ℵ"


class Guard(Flag):
    """The conditions under which a word may be replaced. `guards` implements them."""

    NONE = 0
    UNPARSED = auto()  # the text may contain code that no parser has identified
    SENTENCE_ONLY = auto()  # the text is code unless it has the form of a sentence
    NOT_IN_CODE = auto()  # a word that also occurs in the code may refer to it
    SAME_LENGTH = auto()  # columns are significant
    READ_ONLY = auto()


class Prose(NamedTuple):
    """`text` is a concatenation of fragments. The sequences have one element for each."""

    text: str
    code: str  # the document's code and link targets
    starts: Sequence[int]  # in `text`
    source_offsets: Sequence[int]
    guards: Sequence[Guard]

    def locate(self, offset: int) -> tuple[int, Guard]:
        """Return the source offset and the guard of the character at `offset` in `text`."""
        index = bisect_right(self.starts, offset) - 1
        source_offset = self.source_offsets[index] + offset - self.starts[index]
        return source_offset, self.guards[index]


class ProseBuilder:
    """Collects fragments in source order. `guard` applies to all of them."""

    def __init__(self, guard: Guard = Guard.NONE) -> None:
        self._guard = guard
        self._fragments: list[tuple[str, int, Guard]] = [("", 0, Guard.NONE)]
        self._code: list[str] = []

    def add_text(self, text: str, offset: int, guard: Guard = Guard.NONE) -> None:
        self._fragments.append((text, offset, guard))

    def add_code(self, code: str) -> None:
        """Record `code`, which is not part of any sentence."""
        self._code.append(code)

    def add_inline_code(self, code: str) -> None:
        self._code.append(code)
        self.add_separator(CODE_PLACEHOLDER)

    def add_separator(self, separator: str = "\n\n") -> None:
        """Append text that is not in the source. The default ends a paragraph."""
        previous, offset, _ = self._fragments[-1]
        if previous != separator:
            self._fragments.append((separator, offset, Guard.READ_ONLY))

    def build(self) -> Prose:
        texts, offsets, guards = zip(*self._fragments, strict=True)
        starts = array("q", accumulate(map(len, texts[:-1]), initial=0))
        code = "\n".join(self._code)
        merged = {guard: guard | self._guard for guard in set(guards)} if self._guard else {}
        guards = tuple(map(merged.__getitem__, guards)) if merged else guards
        return Prose("".join(texts), code, starts, array("q", offsets), guards)


def map_byte_offsets(utf8: bytes) -> Sequence[int]:
    """Return the character offset for each byte offset in `utf8`, including its end."""
    if utf8.isascii():
        return range(len(utf8) + 1)
    is_first_byte = np.frombuffer(utf8 + b" ", np.uint8) >> 6 != 0b10
    return (np.cumsum(is_first_byte) - 1).data
