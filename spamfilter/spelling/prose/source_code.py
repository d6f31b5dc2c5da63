"""Extracts the comments and docstrings of source code."""

import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from io import StringIO
from itertools import accumulate

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class, find_lexer_class_for_filename, get_all_lexers
from pygments.token import Comment, String

from spamfilter.spelling.prose.builder import Guard, Prose, ProseBuilder

# The prose of these formats is not in comments.
_DOCUMENT_LEXER_MODULES = ("markup", "special", "textfmts", "diff", "email", "typst")
_NOT_COMMENTS = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
_SHEBANG = re.compile(r"\s*#!\S*/(?:env +(?:-\S+ +)*)?([a-z]+)")
_OPENER = re.compile(r"""[rRuU]?(?:"{3}|'{3})|\s*[#/*!<;%'"(-]*+ ?""")
_CONTINUATION = re.compile(r"[ \t]*\*(?: |$)")
_NOT_PROSE = re.compile(
    r"""
      ^[ \t]* >>> .* (?:\n.*\S.*)*                                     # doctest
    | ^[ \t]* (?: [a-z-]+:(?:[a-z]|[ ](?:disable|enable|ignore)) | eslint | noqa | shellcheck ) .*
    | (?: [@\\](?:t?param|arg|throws|raises?|see|link|property|typedef) (?:[ ]\{.*?\})? [ ]+ \S+ )
    | :[a-z]+ (?:[ ][\w*]+)+ : | \{@.*?\} | \[[\w:.]+\]
    """,
    re.VERBOSE | re.MULTILINE,
)
_STATEMENT_BOUNDARIES = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


def extract_comments(text: str, filename: str) -> Prose | None:
    """Return the comments and docstrings of `text`, or None if it is in no known language."""
    shebang = _SHEBANG.match(text)
    lexer = _find_lexer(filename, shebang[1] if shebang else "")
    if not lexer:
        return None
    is_python = "python" in lexer.aliases
    builder, position = ProseBuilder(Guard.UNPARSED | Guard.NOT_IN_CODE), 0
    for start, end in _find_python_comments(text) if is_python else _find_comments(text, lexer):
        code = text[position:start]
        builder.add_code(code)
        is_next_line = not code.strip() and text.count("\n", max(0, position - 1), start) < 2
        builder.add_separator("\n" if is_next_line else "\n\n")
        _add_comment(text[start:end].rstrip(), start, builder)
        position = end
    builder.add_code(text[position:])
    return builder.build()


@cache
def _find_lexer(filename: str, interpreter: str) -> Lexer | None:
    """Return the lexer for `filename`, which may be only a suffix, or else for `interpreter`."""
    lexer_class = find_lexer_class_for_filename(filename)
    if not lexer_class and "." not in filename and not interpreter:
        lexer_class = find_lexer_class_for_filename(f"name.{filename}")
    if lexer_class and lexer_class.__module__.rpartition(".")[2] not in _DOCUMENT_LEXER_MODULES:
        return lexer_class()
    if not interpreter:
        return None
    # Pygments 2 and 3 have no undeprecated function in common that looks up an alias.
    names = {alias: name for name, aliases, *_ in get_all_lexers() for alias in aliases}
    alias = {"node": "js"}.get(interpreter, interpreter.lower())
    lexer_class = find_lexer_class(names.get(alias, names["sh"]))
    return lexer_class() if lexer_class else None


def _find_comments(text: str, lexer: Lexer) -> Iterator[tuple[int, int]]:
    """Yield the span of each comment. Some lexers give a comment as many adjacent tokens."""
    start = end = 0
    for offset, kind, value in lexer.get_tokens_unprocessed(text + "\n"):
        is_comment = (kind in Comment and kind not in _NOT_COMMENTS) or kind in String.Doc
        if (
            is_comment
            and offset >= end
            and (text[offset : offset + len(value)] + "\n").startswith(value)
        ):
            if offset > end or text[start:end].count("\n") == text[start:end].endswith("\n") == 1:
                yield start, end
                start = offset
            end = offset + len(value)
    yield start, end


def _find_python_comments(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of comments and docstrings. Pygments would include other long strings."""
    line_starts = [0, *accumulate((len(line) + 1 for line in text.split("\n")), initial=0)]
    previous_type, string_span = tokenize.NEWLINE, None
    with suppress(tokenize.TokenError, SyntaxError, ValueError):  # the remainder counts as code
        for kind, _, (line, column), (end_line, end_column), _ in tokenize.generate_tokens(
            StringIO(text).readline
        ):
            span = (
                line_starts[line] + column,
                line_starts[min(end_line, len(line_starts) - 1)] + end_column,
            )
            if string_span and kind in (tokenize.NEWLINE, tokenize.COMMENT):
                yield string_span
            if kind == tokenize.COMMENT and not text.startswith("#!", span[0]):
                yield span
            is_statement = kind == tokenize.STRING and previous_type in _STATEMENT_BOUNDARIES
            string_span = span if is_statement and text.endswith(('"""', "'''"), *span) else None
            if kind not in (tokenize.COMMENT, tokenize.NL):
                previous_type = kind


def _add_comment(comment: str, offset: int, builder: ProseBuilder) -> None:
    """Add the lines of `comment`, which is at `offset`, without their markers and common margin."""
    start = opener.end() if (opener := _OPENER.match(comment)) else 0
    comment = _NOT_PROSE.sub(lambda match: re.sub(r"\S", "0", match[0]), comment[start:])
    first_line, *lines = comment.split("\n")
    builder.add_text(first_line, offset + start)
    offset += start + len(first_line) + 1
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    for line in lines:
        start = marker.end() if (marker := _CONTINUATION.match(line)) else margin
        builder.add_text("\n" + line[start:], offset + start - 1)
        offset += len(line) + 1
