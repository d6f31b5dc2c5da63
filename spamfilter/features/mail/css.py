"""The CSS cascade, for the properties that affect the visibility of text.

turbohtml parses the style sheets and matches the selectors. Its `computed_style` is not used: it
lacks transforms, clipping, `font`, `background` and media queries, and triples the time per page.
"""

import re
from operator import itemgetter
from typing import cast

from turbohtml import Document, Element
from turbohtml.cssom import StyleDeclaration, StyleSheet

from spamfilter.features.mail.caching import BoundedCache
from spamfilter.features.mail.css_values import VIEWPORT_PIXELS, parse_number, split_components

# (property, value) pairs in ascending precedence. An important property starts with "!".
type Declarations = tuple[tuple[str, str], ...]

type MatchedRules = dict[Element, list[tuple[str, str]]]
# The specificity, the selector and the declarations. Then two estimates of the cost of matching:
# the comparisons for each element, and the nested scans of its siblings or descendants.
type _Rule = tuple[tuple[int, int, int], str, Declarations, int, int]

_MAX_SELECTOR_COST = 2**26  # estimated comparisons of an element with a simple selector
_MAX_MATCHED_CHARACTERS = 2**21
_MAX_BLOCK_DECLARATIONS = 200
_MAX_AT_RULE_DEPTH = 4

GEOMETRY_PROPERTIES = frozenset(
    """clip clip-path content-visibility filter left letter-spacing margin-left margin-top opacity
    overflow overflow-x overflow-y position scale text-indent transform translate zoom""".split()  # noqa: SIM905
)
_PROPERTIES = GEOMETRY_PROPERTIES | frozenset(
    """background-clip background-color background-image bottom color display float font-size height
    max-height max-width min-height min-width right text-fill-color text-shadow top visibility
    width""".split()  # noqa: SIM905
)
_SHORTHANDS = frozenset(("background", "font", "inset", "margin"))
_READ_PROPERTIES = _SHORTHANDS | _PROPERTIES | {f"-webkit-{name}" for name in _PROPERTIES}
_FONT_SIZE = re.compile(
    r"(?:^| )((?:0|[\d.]++(?:[a-z]++|%))|(?:calc|min|max|clamp|var)\([^/]{0,200}\)"
    r"|(?:x++-)?(?:small|large)(?:er|r)?|medium)(?= ?/| \S)"
)
_URL = re.compile(r"url\([^)]*+\)?")
_ESCAPE = re.compile(r"\\(?:([\da-f]{1,6}) ?|(.))")
_BLOCK_CONTENT = r"[^{}]*+"
for _ in range(_MAX_AT_RULE_DEPTH):
    _BLOCK_CONTENT = rf"(?:[^{{}}]++|\{{{_BLOCK_CONTENT}\}}?)*+"
_COMMENT_OR_GROUP_RULE = re.compile(
    rf"/\*(?s:.*?)(?:\*/|\Z)|@(?i:media|supports|layer)([^{{}};@]*+)\{{({_BLOCK_CONTENT})\}}?"
)
_WIDTH_CONDITION = re.compile(r"\( ?(min|max)-(?:device-)?(?:width|height) ?: ?([^() ]*+) ?\)")
_OTHER_MEDIA = re.compile(r"print|speech|aural|handheld|dark|portrait|reduce|forced|ratio|-ms-")
_SELECTOR = re.compile(r"(?:[^,(\[]++|\([^)]*+\)?|\[[^\]]*+\]?)++")
# These apply only during an interaction, or to a part of an element.
_CONDITIONAL_SELECTOR = re.compile(r"::|:(?:hover|active|focus|visited|before|after|first-l)")
_SINGLE_NAME = re.compile(r"[.#]?[\w-]++")
_SCAN = re.compile(r"~|:(?:nth|has|[\w-]{1,9}-of-type)|\\", re.IGNORECASE)
_CLASS_LEVEL = re.compile(r"[.\[]|:(?!not|is|where)")
_TYPE_LEVEL = re.compile(r"(?:^|[\s>+~(])[a-zA-Z]")


def measure_declarations(declarations: Declarations) -> int:
    """Return the number of characters in `declarations`."""
    return len("".join(map("".join, declarations)))


def resolve_declarations(declarations: Declarations) -> dict[str, str]:
    """Return the value of each property after the cascade of `declarations`."""
    values = dict(declarations)
    if "!" in "".join(values):
        values.update([(name[1:], value) for name, value in declarations if name[0] == "!"])
    return values


def match_rules(page: Document) -> tuple[MatchedRules, bool]:
    """Return what the style sheets of `page` declare for each element, and if a limit was hit."""
    rules = [
        rule
        for style in page.select("style")
        if _is_media_active((style.attr("media") or "").lower())
        for rule in _STYLESHEETS[style.text]
    ]
    if not rules:
        return {}, False
    matched: MatchedRules = {}
    cost = matched_length = 0
    element_count = int(cast(float, page.xpath("count(//*)")))
    for _, selector, declarations, weight, scan_count in sorted(rules, key=itemgetter(0)):
        rule_cost = weight * (element_count + 100) * (element_count // 8 + 1) ** scan_count
        if (cost := cost + rule_cost) > _MAX_SELECTOR_COST:
            return matched, True
        try:
            elements = page.select(selector)
        except ValueError, RecursionError:  # clients also ignore a selector that they cannot parse
            continue
        if not elements:
            continue
        matched_length += measure_declarations(declarations) * len(elements)
        if matched_length > _MAX_MATCHED_CHARACTERS:
            return matched, True
        for element in elements:
            matched.setdefault(element, []).extend(declarations)
    return matched, False


def _select_declarations(block: StyleDeclaration) -> Declarations:
    declarations: Declarations = ()
    for name in block:
        if name in _READ_PROPERTIES or name[:2] == "--":
            declarations += _DECLARATIONS[name, block[name], block.important(name)]
            if len(declarations) > _MAX_BLOCK_DECLARATIONS:  # custom properties have no bound
                declarations = tuple(item for item in declarations if "--" not in item[0])
    return declarations


def _normalize_declaration(declaration: tuple[str, str, bool]) -> Declarations:
    """Return the longhands of `declaration`, a (property, value, importance), in lower case."""
    name, value, is_important = declaration
    name, value = name.removeprefix("-webkit-").lower(), " ".join(value.lower().split())
    value = _ESCAPE.sub(lambda match: match[2] or chr(min(int(match[1], 16), 127)), value)
    value = _URL.sub("url()", value)  # an embedded image would count toward the limits
    longhands = _expand_shorthand(name, value) if name in _SHORTHANDS else [(name, value)]
    return tuple(("!" * is_important + name, value) for name, value in longhands)


def _expand_shorthand(name: str, value: str) -> list[tuple[str, str]]:
    if name == "background":  # the readers of both longhands skip the other components
        return [("background-color", value), ("background-image", value)]
    if name == "font":
        return [("font-size", match[1])] if (match := _FONT_SIZE.search(value)) else []
    if not (sides := split_components(value)) or (name == "margin" and not _may_be_far(value)):
        return []
    left = sides[3] if len(sides) > 3 else sides[:2][-1]
    prefix = "margin-" if name == "margin" else ""
    return [(f"{prefix}top", sides[0]), (f"{prefix}left", left)]


def _may_be_far(margin: str) -> bool:
    """Return False for the ordinary values of `margin`, which most elements have."""
    return re.search(r"[-(]|\d\d\d", margin) is not None


def _parse_rules(stylesheet: str) -> list[_Rule]:
    return [
        _build_rule(selector.strip(), declarations)
        for rule in StyleSheet(_unwrap_active_rules(stylesheet)).rules
        if (declarations := _select_declarations(rule.style))
        for selector in _SELECTOR.findall(rule.selector_text)
        if not _CONDITIONAL_SELECTOR.search(selector)
    ]


def _build_rule(selector: str, declarations: Declarations) -> _Rule:
    if _SINGLE_NAME.fullmatch(selector):
        return (
            (selector[0] == "#", selector[0] == ".", selector[0] > "."),
            selector,
            declarations,
            1,
            0,
        )
    classes, types = _CLASS_LEVEL.findall(selector), _TYPE_LEVEL.findall(selector)
    specificity = selector.count("#"), len(classes), len(types)
    weight = (1 + 24 * len(selector.split()[1:])) * (1 + len(selector) // 32)
    return specificity, selector, declarations, weight, min(len(_SCAN.findall(selector)), 3)


def _unwrap_active_rules(stylesheet: str) -> str:
    """Move the contents of the at-rules that apply to the top level, where turbohtml reads them."""

    def replace_rule(match: re.Match[str]) -> str:
        return f" {match[2]} " if match[2] and _is_media_active(match[1].lower()) else " "

    stylesheet = stylesheet.replace("<!--", " ").replace("-->", " ")
    for _ in range(_MAX_AT_RULE_DEPTH):
        stylesheet, rule_count = _COMMENT_OR_GROUP_RULE.subn(replace_rule, stylesheet)
        if not rule_count or "@" not in stylesheet:
            break
    return stylesheet


def _is_media_active(queries: str) -> bool:
    """Return whether any of the media `queries` holds on a desktop screen in light mode."""
    if not queries:
        return True
    for query in " ".join(queries.split()).split(","):
        is_active = not _OTHER_MEDIA.search(query) and all(
            ((parse_number(size) or 0) <= VIEWPORT_PIXELS) == (bound == "min")
            for bound, size in _WIDTH_CONDITION.findall(query)
        )
        if is_active != query.lstrip().startswith("not "):
            return True
    return False


_CACHE_CHARACTERS = 2**21
# The relevant declarations of each `style` attribute.
INLINE_STYLES = BoundedCache[str, Declarations](
    lambda style: _select_declarations(StyleDeclaration.parse(style)), len, _CACHE_CHARACTERS
)
_STYLESHEETS = BoundedCache(_parse_rules, len, _CACHE_CHARACTERS)
_DECLARATIONS = BoundedCache(
    _normalize_declaration, lambda key: len(key[0]) + len(key[1]) + 50, _CACHE_CHARACTERS
)
