"""Extracts the text of Markdown, with the common extensions of site generators."""

import re
from typing import Any

from pyromark import Options, events_with_range

from spamfilter.spelling.prose.builder import Guard, Prose, ProseBuilder, map_byte_offsets
from spamfilter.spelling.prose.html import HtmlReader

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_WIKILINKS
)
# Generators remove these before they parse the Markdown.
_PREPROCESSED = re.compile(
    r"""
      \A \s* (---|\+\+\+) [ \t]*\n (?=[ \t]*\S) (?s:.*?) ^(?:\1|\.\.\.) [ \t]*$  # front matter
    | ^[ \t]* \{[%{][<%-]? \s* (highlight|code|raw) \b (?s:.{0,20000}?) (?:end|/) \2 \b .*
    | ^(?:import|export) [ ] (?=.*[{}'"=*]) .* (?:\n.*\S.*)*                      # MDX
    | ^[ \t]* (?: :::+ | !!! | \?\?\? ) .*                                        # admonition
    | ^[ \t]* \$\$ [ \t]*\n (?s:.{0,5000}?) \$\$
    """,
    re.VERBOSE | re.MULTILINE,
)
_INLINE_TAGS = ("Emphasis", "Strong", "Link")
# The text of any other link is also its label or its target.
_LINK_TYPES_WITH_PROSE = ("Inline", "Reference")


def parse(text: str, builder: ProseBuilder) -> Prose:
    # Digits are not words, and they leave the block structure intact.
    text = _PREPROCESSED.sub(lambda match: re.sub(r"[^\s`~]", "0", match[0]), text)
    source, html = text.encode(errors="replace"), HtmlReader(builder)
    guard, skip_end, offsets = Guard.NONE, 0, map_byte_offsets(source)
    event: Any
    for event, span in events_with_range(source.decode(), options=_OPTIONS):
        start, end = offsets[span["start"]], offsets[span["end"]]
        if start < skip_end:
            continue
        kind, value = _unpack_variant(event)
        tag, details = _unpack_variant(value) if kind in ("Start", "End") else (kind, {})
        if kind == "Text" and not html.code_tag:
            builder.add_text(value, start, guard)
        elif kind in ("Text", "Code", "InlineMath", "DisplayMath"):
            builder.add_inline_code(value)
        elif tag in ("InlineHtml", "HtmlBlock"):
            html.read(text[start:end], start)
            skip_end = end
        elif kind == "SoftBreak":
            builder.add_separator("\n")
        elif tag == "CodeBlock":
            builder.add_code(text[start:end])
            builder.add_separator()
            skip_end = end
        elif tag in ("Link", "Image") and kind == "Start":
            builder.add_code(details["dest_url"])
            if details["link_type"] not in _LINK_TYPES_WITH_PROSE:
                builder.add_inline_code("")
                skip_end = end
        elif tag not in _INLINE_TAGS:
            builder.add_separator()
            if tag == "Heading":  # links refer to the anchor that is generated from it
                guard = Guard.NOT_IN_CODE if kind == "Start" else Guard.NONE
    return builder.build()


def _unpack_variant(variant: Any) -> tuple[str, Any]:
    """Return the name and the value of a Rust enum variant."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))
