"""Selects the prose extractor for a file name, and imports only that one."""

import os
from importlib import import_module

from spamfilter.spelling.prose.builder import Guard, Prose, ProseBuilder

PLAIN, MARKDOWN = "txt", "md"
STANDARD_INPUT = "-"  # parsed as Markdown, although it may be anything
_SUFFIXES_BY_MODULE = {
    "markdown": (MARKDOWN, "markdown", "mdown", "mkd", "mdx", "rmd", "qmd"),
    "restructuredtext": ("rst", "rest", "restructuredtext"),
    "html": ("html", "htm", "xhtml"),
    "tex": ("tex", "ltx", "latex"),
}
_MODULES = {suffix: name for name, suffixes in _SUFFIXES_BY_MODULE.items() for suffix in suffixes}
_PLAIN_SUFFIXES = (PLAIN, "text", "plain")


def extract_prose(text: str, syntax: str) -> Prose:
    """Return the prose of `text`, whose lines end in LF. `syntax` is a file name or a suffix."""
    name = os.path.basename(syntax)
    # Sphinx publishes its sources as NAME.rst.txt.
    suffix = name.lower().replace(".rst.txt", ".rst").rpartition(".")[2]
    if syntax == STANDARD_INPUT:
        return _parse_markup("markdown", text, Guard.UNPARSED)
    if suffix in _MODULES:
        return _parse_markup(_MODULES[suffix], text, Guard.NONE)
    if suffix not in _PLAIN_SUFFIXES or name == "CMakeLists.txt":
        from spamfilter.spelling.prose.source_code import extract_comments

        if prose := extract_comments(text, name):
            return prose
    is_plain = suffix in _PLAIN_SUFFIXES or "." not in name
    builder = ProseBuilder(Guard.UNPARSED if is_plain else Guard.UNPARSED | Guard.SENTENCE_ONLY)
    builder.add_text(text, 0)
    return builder.build()


def _parse_markup(module_name: str, text: str, guard: Guard) -> Prose:
    prose: Prose = import_module(f"{__package__}.{module_name}").parse(text, ProseBuilder(guard))
    return prose
