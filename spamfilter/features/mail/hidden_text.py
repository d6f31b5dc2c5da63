"""Removes the text of an HTML page that a reader cannot see."""

import math
from typing import NamedTuple

from turbohtml import Document, Element, Node, Text

from spamfilter.features.compaction import compact_text
from spamfilter.features.mail.caching import BoundedCache
from spamfilter.features.mail.css import (
    INLINE_STYLES,
    Declarations,
    match_rules,
    measure_declarations,
)
from spamfilter.features.mail.default_styles import collect_default_declarations
from spamfilter.features.mail.visibility import Appearance, Rendering, compute_rendering

MAX_DEPTH = 511  # the parser leaves deeper elements empty, which separates text from its style
# The parser copies an unclosed <b> or <font>, with its attributes, into every later paragraph.
_MAX_ATTRIBUTE_CHARACTERS = 2**19
_MAX_CLIPPING_BOXES = 16  # of those that overflow; each costs a pass over its descendants

_UNSIZED_TAGS = frozenset(
    "a b big code em font i label s small span strong sub sup table td th tr u".split()  # noqa: SIM905
)
_RENDERINGS = BoundedCache[tuple[Appearance, Declarations, bool], Rendering](
    lambda key: compute_rendering(*key), lambda key: 100 + measure_declarations(key[1]), 2**22
)
_INITIAL_RENDERING = Rendering(Appearance())


class HiddenText(NamedTuple):
    text: str
    styles: set[str]  # the `style` attributes of the elements that were hidden
    is_limited: bool  # whether a limit was reached, so that hidden text may remain


def remove_hidden_text(page: Document, elements: list[Element]) -> HiddenText:
    """Remove the illegible text from `page`, whose non-empty `elements` are in document order."""
    cascaded = collect_default_declarations(page)
    rules, is_limited = match_rules(page)
    for element, matched in rules.items():
        cascaded[element] = (*cascaded.get(element, ()), *matched)
    renderings: dict[Node | None, Rendering] = {page: _INITIAL_RENDERING}
    affected: list[tuple[Element, Rendering]] = []
    character_count, unlimited = 0, math.inf
    for element in elements:
        rendering = renderings[element.parent]
        if rendering.capacity:  # otherwise an ancestor is removed with its descendants
            declarations = cascaded.get(element, ())
            if style := element.attr("style"):
                if (character_count := character_count + len(style)) > _MAX_ATTRIBUTE_CHARACTERS:
                    is_limited = True
                    break
                declarations += INLINE_STYLES[style]
            if declarations or rendering.capacity != unlimited:
                appearance = rendering.appearance
                rendering = _RENDERINGS[appearance, declarations, True]
                if rendering.capacity != unlimited and element.tag in _UNSIZED_TAGS:
                    rendering = _RENDERINGS[appearance, declarations, False]
            if not rendering.is_legible or rendering.capacity != unlimited:
                affected.append((element, rendering))
        renderings[element] = rendering
    is_limited |= len(elements) >= MAX_DEPTH and _has_maximum_depth(page, elements)
    return _remove_text(affected, is_limited)


def _has_maximum_depth(page: Document, elements: list[Element]) -> bool:
    depths: dict[Node | None, int] = {page: 0}
    for element in elements:
        depths[element] = depths[element.parent] + 1
    return max(depths.values()) >= MAX_DEPTH


def _remove_text(affected: list[tuple[Element, Rendering]], is_limited: bool) -> HiddenText:
    """Remove the illegible text of the `affected` elements, and then what overflows their boxes."""
    texts, styles = [], set()
    for element, rendering in affected:
        if not rendering.capacity:
            texts.append(element.extract().text)
            styles.add(element.attr("style") or "")
        elif not rendering.is_legible:
            for node in element:
                if isinstance(node, Text) and node.data.strip():
                    texts.append(_truncate_node(node, 0))
                    styles.add(element.attr("style") or "")
    box_count = 0
    for element, rendering in affected:
        if 0 < (capacity := rendering.capacity) < math.inf and len(element.text) > capacity:
            if (box_count := box_count + 1) > _MAX_CLIPPING_BOXES:
                return HiddenText(" ".join(texts), styles, True)
            for node in element.descendants:
                if isinstance(node, Text) and node.data.strip():
                    node.data = compact_text(node.data)
                    length = len(node.data)
                    texts.append(_truncate_node(node, max(int(capacity), 0)))
                    capacity -= length
    return HiddenText(" ".join(texts), styles, is_limited)


def _truncate_node(node: Text, length: int) -> str:
    """Keep `length` characters of `node`, and return the rest. A space still separates words."""
    kept, removed = node.data[:length], node.data[length:]
    node.data = kept + " " * (removed != removed.strip())
    return removed
