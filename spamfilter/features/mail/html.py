"""Splits an HTML body into its visible text, its markup and its anomalies."""

import re
from itertools import islice
from typing import NamedTuple

import turbohtml

from spamfilter.features.mail.hidden_text import remove_hidden_text
from spamfilter.features.mail.oversized_html import fit_to_limits

HIDDEN_TEXT, HTML_LIMIT = "anomaly:hidden-text", "anomaly:html-limit"
# The length of the distinct words that only the hidden text has. Preview text has less, and so has
# a copy of the page for phones.
_MAX_PREVIEW_CHARACTERS = 400
_MAX_TAG_CHARACTERS = 600
_SAMPLE_TAGS = 16
_SAMPLE_LINKS = 8
_MAX_URLS, _MAX_URL_CHARACTERS = 1_000, 400

_TAG = re.compile(r"<[a-zA-Z][^<>\r\n]{0,200}")
_STYLE = re.compile(r"""(?:[^>=]{0,500}+=){1,30}?(?<=\s(?i:style)=)\s*+(?:"([^"]*+)|'([^']*+))""")
_LINK = re.compile(r"://[^ \t\r\n\"'<>?]{1,50}")


class HtmlContent(NamedTuple):
    text: str  # the visible text
    markup: str  # a sample of the link targets and tags
    anomalies: list[str]
    links: list[str]  # the start of each target, except in hidden elements
    images: list[str]  # likewise
    element_count: int


def split_html(sources: list[str]) -> HtmlContent:
    """Return the content of the HTML parts `sources`, which a client displays in sequence."""
    source, unparsed_text, is_oversized = fit_to_limits(sources)
    page = turbohtml.parse(source, positions=False)
    for template in page.select("template"):  # never displayed, and a tree of its own
        template.extract()
    elements = page.select(":not(:empty)")
    hidden = remove_hidden_text(page, elements)
    links, images = _find_urls(page, "a", "href"), _find_urls(page, "img", "src")
    # Mail uses tables for layout. Rendering them as grids would be slow and would merge words.
    for element in page.iter_elements(("table", "td", "th")):
        element.tag = "div"
    text = page.to_text() + unparsed_text
    anomalies = [HIDDEN_TEXT] if _has_much_new_text(hidden.text, text) else []
    if is_oversized or hidden.is_limited:
        anomalies.append(HTML_LIMIT)
    urls = dict.fromkeys([url[0] for url in islice(_LINK.finditer(source), _SAMPLE_LINKS)])
    markup = f"{' '.join(urls)}\n{_sample_visible_tags(source, hidden.styles)}"
    return HtmlContent(text, markup, anomalies, links, images, len(elements))


def _find_urls(page: turbohtml.Document, tag: str, attribute: str) -> list[str]:
    elements = page.select(tag)[:_MAX_URLS]
    return [url[:_MAX_URL_CHARACTERS] for element in elements if (url := element.attr(attribute))]


def _has_much_new_text(hidden_text: str, visible_text: str) -> bool:
    if len(hidden_text) <= _MAX_PREVIEW_CHARACTERS:
        return False
    words = {word for word in set(hidden_text.split()) if word[0].isalnum()}
    if len("".join(words)) > _MAX_PREVIEW_CHARACTERS:
        words.difference_update(visible_text.split())
    return len("".join(words)) > _MAX_PREVIEW_CHARACTERS


def _sample_visible_tags(source: str, hidden_styles: set[str]) -> str:
    """Join the first tags of `source` that hide no text, since preview text must cost nothing."""
    tags, tag_count = "", 0
    for tag in _TAG.finditer(source):
        style = hidden_styles and _STYLE.match(source, tag.start())
        if not style or (style[1] or style[2] or "").replace("\r\n", "\n") not in hidden_styles:
            tags, tag_count = tags + tag[0], tag_count + 1
            if tag_count == _SAMPLE_TAGS or len(tags) >= _MAX_TAG_CHARACTERS:
                break
    return tags[:_MAX_TAG_CHARACTERS]
