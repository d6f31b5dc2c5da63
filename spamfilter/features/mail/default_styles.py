"""The declarations that a browser derives from tags and presentational attributes."""

from turbohtml import Doctype, Document, Element

from spamfilter.features.mail.css import Declarations

# In ascending precedence. A selector that names one tag is matched through the parser's index.
_DEFAULT_RULES: list[tuple[str, Declarations]] = [
    (selector, declarations)
    for selectors, declarations in [
        ("details:not([open])", (("visibility", "hidden"),)),
        ("details:not([open])>summary", (("visibility", "visible"),)),
        ("a[href]", (("color", "#00e"),)),
        ("small sub sup", (("font-size", "smaller"),)),
        ("button select textarea", (("font-size", "13px"), ("color", "#000"))),
        ("desc iframe metadata rp dialog:not([open]) [hidden]", (("display", "none"),)),
    ]
    for selector in selectors.split()
]
_QUIRKS_RULES: list[tuple[str, Declarations]] = [("table", (("font-size", "medium"),))]
_BACKGROUND_TAGS = frozenset(
    ("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee")
)


def collect_default_declarations(page: Document) -> dict[Element, Declarations]:
    """Return the declarations of the elements in `page` before any style sheet applies."""
    has_doctype = any(isinstance(node, Doctype) for node in page)
    defaults: dict[Element, Declarations] = {}
    for selector, declarations in _DEFAULT_RULES if has_doctype else _QUIRKS_RULES + _DEFAULT_RULES:
        for element in page.select(selector):
            defaults[element] = defaults.get(element, ()) + declarations
    for selector, attribute in (("font[color]", "color"), ("body[text]", "text")):
        for element in page.select(selector):
            defaults[element] = defaults.get(element, ()) + _read_color(element, attribute, "color")
    for element in page.select('font[size]:not([size=""])'):  # even the smallest is legible
        defaults[element] = (*defaults.get(element, ()), ("font-size", "small"))
    for element in page.select("[bgcolor], [background]"):
        if element.tag in _BACKGROUND_TAGS:
            declarations = _read_color(element, "bgcolor", "background-color")
            if element.attr("background"):
                declarations += (("background-image", "url()"),)
            defaults[element] = defaults.get(element, ()) + declarations
    return defaults


def _read_color(element: Element, attribute: str, name: str) -> Declarations:
    color = element.attr(attribute)
    return ((name, color.strip()[:100].lower()),) if color else ()
