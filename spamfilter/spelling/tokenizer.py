"""Extracts the prose words of a text, skipping code, markup, URLs and identifiers."""

from itertools import accumulate
from typing import NamedTuple

import regex

_MASK = "\0"
# Includes soft hyphens, and the surrogates that represent an editor's non-UTF-8 bytes.
_LETTERS = r"[\p{L}\p{M}\xad\udc80-\udcff]+"
WORD = regex.compile(rf"({_LETTERS}(?:['’]{_LETTERS})*)")

_IN_TOKEN = r"""[^\s<>()\[\]{}"“”—–…\0]"""
_NOT_PROSE = regex.compile(
    rf"""
      <code> [^<]{{0,2000}}+
    | (?<!`) (`++) (?: [^`\n]++ | \n(?![ \t\r]*\n) | (?!\1(?!`))`++ ){{1,200}}+ \1  # code span
    | </? [A-Za-z][\w:-]*+ (?: \s [^<>=]{{0,200}}+ = [^<>]{{0,2000}}+ | \s*+/? ) >  # tag
    | \] \( [^\s()]*+ | (?<=\]) \[ [^\s\[\]]*+ \] | ^ \[ [^\s\[\]]++ \]: [ ]*+ \S*+   # link target
    | \[ \p{{L}} \] \p{{L}}++                                             # [t]hus, in a quotation
    | \{{[{{%] [^{{}}]{{0,500}}+ [}}]{{1,2}} | \[\^ [\w-]++ \]               # template, footnote
    | &\#?\w++; | \$\{{\w++\}} | \{{\w++\}}                                # entity, placeholder
    | (?<![\p{{L}}\p{{M}}]) \p{{L}}++ (?:
          \( (?!e?s\)) (?: \p{{L}}++ (?=\)) )?                      # call, or h(elp)
        | -\r?\n [ \t]*+ \p{{Ll}}++                                 # broken across lines
      )
    | (?<!{_IN_TOKEN}) (?:
          [*_'‘]*+ (?: --?\w | [$%\#&]\w | \.\w ) {_IN_TOKEN}*+   # option, variable, dotfile
        | {_IN_TOKEN}*? (?:
              :// \S*+                                             # URL
            | (?: [@/\\=\d] | [^\W_](?:[.:]|_++|::)[^\W_] ) {_IN_TOKEN}*+  # address, path, number
          )
      )
    """,
    regex.VERBOSE | regex.MULTILINE,
)
# Most paragraphs contain no match of _NOT_PROSE, and this pattern shows that much faster.
_NOT_PROSE_PREFILTER = regex.compile(r"[`<\]&${(%#@/\\=\d_]|[.:]\w|(?<!\w)-|-\r?\n")
_PARAGRAPH_END = regex.compile(r"(\n[ \t\r]*\n)")
# Tildes directly below a line underline a title, unless a language follows them.
_FENCED_CODE = regex.compile(
    r"^[ \t>]*+(`{3,}+(?!.*`)|(?<!\S[ \r]*\n[ \t>]*)~{3,}+|~{3,}+(?= *\w))"
    r"(?s:.*?)(?:^[ \t>]*+\1|\Z)",
    regex.MULTILINE,
)


class ProseTokens(NamedTuple):
    words: list[str]
    separators: list[str]  # separators[i] precedes words[i], and one more ends the text
    offsets: list[int]  # of each word, in characters


def tokenize_prose(text: str) -> ProseTokens:
    """Return the words of `text` that are not part of code, markup, a URL or an identifier."""
    if "```" in text or "~~~" in text:
        text = _FENCED_CODE.sub(_mask_match, text)
    paragraphs = _PARAGRAPH_END.split(text)
    for index, paragraph in enumerate(paragraphs):
        if _NOT_PROSE_PREFILTER.search(paragraph):
            paragraphs[index] = _NOT_PROSE.sub(_mask_match, paragraph)
    segments = WORD.split("".join(paragraphs))
    return ProseTokens(segments[1::2], segments[::2], list(accumulate(map(len, segments)))[:-1:2])


def is_bigram_separator(separator: str) -> bool:
    """Return whether the words on either side of `separator` form a bigram."""
    return separator in (" ", "-") or (separator.isspace() and separator.count("\n") < 2)


def _mask_match(match: regex.Match[str]) -> str:
    return _MASK * len(match[0])
