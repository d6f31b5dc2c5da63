"""Extracts the text of LaTeX: running text, and the arguments of commands that typeset prose."""

import re
from collections.abc import Iterable
from typing import Any

from pylatexenc import latexwalker

from spamfilter.spelling.prose.builder import CODE_PLACEHOLDER, Prose, ProseBuilder

# fmt: off
_INLINE_MACROS = frozenset((
    "emph", "textbf", "textit", "textmd", "textnormal", "textrm", "textsc", "textsf", "textsl",
    "textup", "underline", "mbox", "enquote", "alert", "textcolor", "href", "hyperref",
))
_BLOCK_MACROS = frozenset((
    "abstract", "caption", "chapter", "footnote", "footnotetext", "frametitle", "framesubtitle",
    "item", "marginpar", "paragraph", "part", "section", "subparagraph", "subsection",
    "subsubsection", "subtitle", "thanks", "title", "multicolumn", "parbox",
))
# fmt: on
# The number of arguments that precede the prose.
_SKIPPED_ARGUMENTS = {"textcolor": 1, "href": 1, "multicolumn": 2, "parbox": 1}
_CODE_ENVIRONMENT = re.compile(
    "align|equation|eqnarray|gather|math|multline|picture|algorithmic|bibliography|tikz|axis"
)
# The parser would interpret the special characters in verbatim text.
_VERBATIM = re.compile(
    r"""
      \\begin\{ (\w*(?:[Vv]erbatim|listing|minted|alltt|code|comment|filecontents)\w*\*?) \}
      (?s:.*?) (?:\\end\{\1\}|\Z)
    | \\(?:verb\*?|lstinline(?:\[.*?\])?|mintinline\{\w+\}) (?: \{.*?\} | ([^\w\s]) .*? \2 )
    | \\(?:url|path|href(?=\{)) \{ [^{}\n]* \}
    | \\(?:input|include|[gex]?def|let) (?![a-zA-Z{]) .*
    """,
    re.VERBOSE,
)
_MONOSPACE_DECLARATIONS = ("tt", "ttfamily")
_LETTER_MACRO = re.compile("ss|ae|oe|aa|[ijlo]", re.IGNORECASE)


def parse(text: str, builder: ProseBuilder) -> Prose:
    def mask_verbatim(match: re.Match[str]) -> str:
        builder.add_code(match[0])
        mask = CODE_PLACEHOLDER * len(match[0])
        return " " * len(mask) if match[0].startswith("\\href") else mask

    walker = latexwalker.LatexWalker(_VERBATIM.sub(mask_verbatim, text), tolerant_parsing=True)
    _add_nodes(walker.get_latex_nodes()[0], builder)
    return builder.build()


def _add_nodes(nodes: Iterable[Any], builder: ProseBuilder, macro: str | None = None) -> None:
    """Add `nodes` to `builder`. `macro` names the command or environment that precedes them.

    The parser leaves the arguments of an unknown command as groups and text that follow it.
    """
    skipped_count = _SKIPPED_ARGUMENTS.get(macro or "", 0)
    in_option = False
    for node in filter(None, nodes):
        if isinstance(node, latexwalker.LatexCharsNode):
            text = node.chars
            if in_option or (macro and text.lstrip("*").startswith("[")):
                _, bracket, text = text.partition("]")
                in_option = not bracket
            if text.strip("*") if macro else text:
                macro = None
                builder.add_text(text, node.pos + len(node.chars) - len(text))
        elif in_option:
            continue
        elif isinstance(node, latexwalker.LatexGroupNode):
            is_prose = not macro or macro in _INLINE_MACROS | _BLOCK_MACROS
            if is_prose and skipped_count <= 0 and node.delimiters[0] == "{":
                _add_nodes(node.nodelist, builder)
                if macro in _BLOCK_MACROS:
                    builder.add_separator()
            elif macro not in _INLINE_MACROS:
                builder.add_inline_code(node.latex_verbatim())
            skipped_count -= node.delimiters[0] == "{"
        elif isinstance(node, latexwalker.LatexMacroNode):
            macro = node.macroname
            if macro in _MONOSPACE_DECLARATIONS:  # the remainder of the group is code
                builder.add_inline_code("")
                return
            if macro in _BLOCK_MACROS or macro == "\\":
                builder.add_separator()
            elif macro not in _INLINE_MACROS:  # an accent or a symbol may be part of a word
                builder.add_inline_code("")
            arguments = [item for item in getattr(node.nodeargd, "argnlist", ()) if item]
            groups = [item for item in arguments if isinstance(item, latexwalker.LatexGroupNode)]
            _add_nodes(groups, builder, macro)
            skipped_count = _SKIPPED_ARGUMENTS.get(macro, 0) - len(groups)
            if node.macro_post_space and not _LETTER_MACRO.fullmatch(macro):
                builder.add_separator(" ")
        elif isinstance(node, latexwalker.LatexEnvironmentNode):
            builder.add_separator()
            if not _CODE_ENVIRONMENT.search(node.environmentname):
                _add_nodes(node.nodelist, builder, "begin")
            builder.add_separator()
        elif isinstance(node, latexwalker.LatexMathNode):
            builder.add_inline_code("")
        elif isinstance(node, latexwalker.LatexSpecialsNode):
            macro = None
            builder.add_separator(" " if node.specials_chars == "~" else " — ")
        else:  # a comment
            builder.add_separator(" ")
