"""Extracts the text of HTML, and its `alt` and `title` attributes."""

import re
from itertools import accumulate

from turbohtml import Token, TokenType, tokenize

from spamfilter.spelling.prose.builder import Guard, Prose, ProseBuilder

# fmt: off
_CODE_TAGS = frozenset((
    "code", "kbd", "listing", "math", "plaintext", "pre", "samp", "script", "style", "svg",
    "textarea", "tt", "var", "xmp", "iframe", "noembed", "noframes",
))
_INLINE_TAGS = frozenset((
    "a", "abbr", "acronym", "b", "bdi", "big", "cite", "code", "del", "dfn", "em", "font", "i",
    "ins", "kbd", "mark", "q", "s", "samp", "small", "span", "strong", "tt", "u", "var", "wbr",
))
# Without an end tag, the end of these elements is unknown.
_UNCLOSED_TAGS = frozenset((
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track",
    "wbr", "html", "body",
))
# fmt: on
_HEADING_TAGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6", "dt"))
# The classes with which documentation generators mark code, and the standard opt-out attributes.
_CODE_ATTRIBUTE = re.compile(
    r"""\s(?:class=["']?(?:[^"'>]*\s)?(?:
        code|codeblock|highlight|literal|literallayout|math|mermaid|monospaced|notranslate|pre
        |programlisting|sig|signature|sourceCode|synopsis|cmdsynopsis|funcsynopsis|verbatim
        |command|filename|function|parameter|replaceable|option|type|structname|structfield
      )|translate=["']?no|spellcheck=["']?false)["'\s>]""",
    re.VERBOSE,
)
_PROSE_ATTRIBUTE = re.compile(r'\s(?:alt|title|aria-label|placeholder)="([^"&\s]+ [^"&]+)"')
_SERVER_CODE = re.compile(r"<([?%])(?:(?!<\1).)*?[?%]>", re.DOTALL)


def parse(text: str, builder: ProseBuilder) -> Prose:
    HtmlReader(builder).read(text, 0)
    return builder.build()


class HtmlReader:
    """Adds HTML to `builder`. It can be given in parts, as it occurs in Markdown."""

    def __init__(self, builder: ProseBuilder) -> None:
        self._builder = builder
        self.code_tag: str | None = None  # of the outermost open element that contains code
        self._depth = 0  # the number of open elements named `code_tag`
        self._guard = Guard.NONE

    def read(self, html: str, offset: int) -> None:
        """Add the prose of `html`, which starts at `offset` in the source."""
        html = _SERVER_CODE.sub(lambda match: "0" * len(match[0]), html)
        line_starts = [0, *accumulate((len(line) + 1 for line in html.split("\n")), initial=offset)]
        builder, start_tag, end_tag = self._builder, TokenType.START_TAG, TokenType.END_TAG
        text_types = TokenType.TEXT, TokenType.CHARACTER_REFERENCE
        options = {"resolve_references": False, "capture_source": True, "capture_attributes": False}
        for token in tokenize(html, **options):
            if (token_type := token.type) in text_types:
                if self.code_tag:
                    builder.add_code(token.data or "")
                else:
                    start = line_starts[token.line] + token.col
                    builder.add_text(token.data or "", start, self._guard)
            elif self.code_tag:
                if token.tag == self.code_tag and not token.self_closing:
                    self._depth += 1 if token_type is start_tag else -1
                    self.code_tag = self.code_tag if self._depth else None
            elif token_type is start_tag:
                self._read_start_tag(token, line_starts[token.line] + token.col)
            elif token_type is end_tag and token.tag not in _INLINE_TAGS:
                builder.add_separator()
                self._guard = Guard.NONE

    def _read_start_tag(self, token: Token, offset: int) -> None:
        tag, source = token.tag, token.source or ""
        if tag not in _INLINE_TAGS:
            self._builder.add_separator()
            if tag in _HEADING_TAGS:
                self._guard = Guard.NOT_IN_CODE
        has_attributes = "=" in source
        if tag in _CODE_TAGS or (has_attributes and _CODE_ATTRIBUTE.search(source)):
            self._builder.add_inline_code("")
            if not (token.self_closing or tag in _UNCLOSED_TAGS):
                self.code_tag, self._depth = tag, 1
        elif has_attributes:
            for match in _PROSE_ATTRIBUTE.finditer(source):
                self._builder.add_separator()
                self._builder.add_text(match[1], offset + match.start(1))
                self._builder.add_separator()
