"""Renders each HTML part as its own page, so that no style or comment hides another part."""

from spamfilter.features.mail.html import HTML_LIMIT, HtmlContent, split_html
from spamfilter.features.mail.oversized_html import MAX_HTML_CHARACTERS, MAX_HTML_TAGS, strip_markup


def split_html_parts(sources: list[str]) -> HtmlContent:
    """Return the combined content of `sources`. Beyond the limits, only the first is isolated."""
    if len(sources) == 1:
        return _split_page(sources)
    is_within_limits = (
        sum(map(len, sources)) <= MAX_HTML_CHARACTERS
        and sum(source.count("<") for source in sources) <= MAX_HTML_TAGS
    )
    groups = [[source] for source in sources] if is_within_limits else [sources[:1], sources[1:]]
    pages = list(map(_split_page, groups))
    return HtmlContent(
        "\n".join(page.text for page in pages),
        "\n".join([page.markup for page in pages if page.text.strip()][:2]) or pages[0].markup,
        sorted({anomaly for page in pages for anomaly in page.anomalies}),
        [link for page in pages for link in page.links],
        [image for page in pages for image in page.images],
        sum(page.element_count for page in pages),
    )


def _split_page(sources: list[str]) -> HtmlContent:
    """A page that breaks a library must neither stop its mailbox nor escape a verdict."""
    try:
        return split_html(sources)
    except Exception:
        text = strip_markup("\n".join(sources)[:MAX_HTML_CHARACTERS])
        return HtmlContent(text, "", [HTML_LIMIT], [], [], 0)
