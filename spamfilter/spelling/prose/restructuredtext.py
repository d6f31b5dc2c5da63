"""Extracts the text of reStructuredText, including the content of Sphinx's directives."""

import re

import tree_sitter_rst
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from spamfilter.spelling.prose.builder import Guard, Prose, ProseBuilder, map_byte_offsets

_LANGUAGE = Language(tree_sitter_rst.language())
_QUERY = Query(
    _LANGUAGE,
    """
    [(paragraph) (line) (attribution)] @paragraph
    [(title) (term)] @title
    [(literal) (interpreted_text) (reference) (inline_target) (substitution_reference)
     (footnote_reference) (citation_reference) (standalone_hyperlink)] @inline_code
    [(literal_block) (doctest_block) (target) (substitution_definition)] @code
    (block_quote) @quote
    (directive) @directive
    (ERROR) @error
    """,
)
# fmt: off
# The text of these directives can start on their first line.
_ADMONITIONS = frozenset((
    "admonition", "attention", "caution", "danger", "deprecated", "error", "hint", "important",
    "note", "rubric", "seealso", "sidebar", "tip", "todo", "topic", "versionadded",
    "versionchanged", "versionremoved", "warning",
))
_PROSE_DIRECTIVES = _ADMONITIONS | frozenset((
    "attribute", "class", "classmethod", "cmdoption", "compound", "confval", "container", "data",
    "decorator", "describe", "envvar", "epigraph", "exception", "figure", "function", "glossary",
    "hlist", "list-table", "macro", "member", "method", "module", "object", "only", "option",
    "property", "staticmethod", "struct", "table", "type", "var",
))
# fmt: on
_CODE_DIRECTIVE = re.compile(
    "code|test|literal|math|raw|toctree|productionlist|autosummary|graph|plot|python|jupyter|index"
    "|console|prompt|uml|mermaid|include|highlight|meta"
)
_DIRECTIVE = re.compile(rb"\.\. +(?:\S*:)?(\S+?) ?::[ \t]*(.*(?:\n( *)(?=\S).*)*)")
_TABLE = re.compile(rb"^ *(?:\+[-=]{2,}\+|==+ +==).*(?:\n(?: *\n(?=.*\S  +\S))?.*\S.*)*", re.M)
_MAX_DEPTH = 20


def parse(text: str, builder: ProseBuilder) -> Prose:
    source = text.encode(errors="replace")
    _Reader(source, builder).read(source, 0, Guard.NONE, 0)
    return builder.build()


class _Reader:
    def __init__(self, source: bytes, builder: ProseBuilder) -> None:
        self._builder, self._offsets = builder, map_byte_offsets(source)

    def read(self, source: bytes, base: int, guard: Guard, depth: int) -> None:
        """Add the prose of `source`, which starts at the byte offset `base` in the document."""
        root = Parser(_LANGUAGE).parse(source + b"\n").root_node
        captures = QueryCursor(_QUERY).captures(root)
        nodes = sorted(
            (
                (node.start_byte, -node.end_byte, name, node)
                for name in captures
                for node in captures[name]
            ),
            key=lambda item: (*item[:2], item[2] == "inline_code"),
        )
        # The grammar reads a table as paragraphs, and the code in its cells as their text.
        tables = [match.span() for match in _TABLE.finditer(source)]
        position = text_end = error_end = 0  # source[position:text_end] is prose not yet added
        block_guard = guard

        def add_text(end: int) -> None:
            if position < end:
                text = source[position:end].decode(errors="replace")
                self._builder.add_text(text, self._offsets[base + position], block_guard)

        for start, negative_end, name, node in nodes:
            end = min(-negative_end, len(source))
            if start < position:
                continue
            add_text(min(start, text_end))
            position = start
            if start >= text_end:
                self._builder.add_separator()
            if name == "quote" and source[max(0, start - 200) : start].rstrip().endswith(b"::"):
                name = "code"  # the grammar misses a literal block whose marker is on its own line
            if name in ("paragraph", "title"):
                text_end, block_guard = end, guard
                if name == "title":  # it is a link target, and its underline must match
                    block_guard |= Guard.NOT_IN_CODE | Guard.SAME_LENGTH
                if any(first < end and start < last for first, last in tables):
                    block_guard |= Guard.SAME_LENGTH | Guard.NOT_IN_CODE
                if start < error_end:
                    block_guard |= Guard.SENTENCE_ONLY
            elif name == "error":
                error_end = max(error_end, end)
            elif name == "inline_code":
                self._builder.add_inline_code(source[start:end].decode(errors="replace"))
                position = end
            elif name != "quote":
                if name == "code" or not self._read_directive(source, node, base, guard, depth):
                    self._builder.add_code(source[start:end].decode(errors="replace"))
                position = end
        add_text(text_end)
        self._builder.add_separator()

    def _read_directive(
        self, source: bytes, node: Node, base: int, guard: Guard, depth: int
    ) -> bool:
        """Add the content of the directive `node`, which the grammar does not parse. Return
        whether it may be prose."""
        match = _DIRECTIVE.match(source, node.start_byte, node.end_byte)
        name = match[1].decode(errors="replace").lower() if match else ""
        if not match or depth > _MAX_DEPTH or _CODE_DIRECTIVE.search(name):
            return False
        if name in _ADMONITIONS:
            # Indent the first line like the others.
            indent = min(len(match[3] or b""), match.start(2))
            start = match.start(2) - indent
            content = b" " * indent + source[match.start(2) : node.end_byte]
        else:
            self._builder.add_code(match[2].decode(errors="replace"))
            start, content = match.end(), source[match.end() : node.end_byte]
        if name not in _PROSE_DIRECTIVES:
            guard |= Guard.SENTENCE_ONLY
        if content.strip():
            self.read(content, base + start, guard, depth + 1)
        return True
