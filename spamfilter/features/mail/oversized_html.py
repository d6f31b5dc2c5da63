"""Fits HTML to the parser's limits, so that filler cannot push the visible text beyond them."""

import re
from collections.abc import Iterator

from turbohtml import escape, unescape

from spamfilter.features.compaction import compact_text, truncate_text
from spamfilter.features.fields import MAX_TEXT_CHARACTERS

MAX_HTML_CHARACTERS = 500_000
# The parser copies each unclosed <b> or <font> into every paragraph after it.
MAX_HTML_TAGS = 15_000
_CHUNK_CHARACTERS = 2**17

_EMBEDDED_DATA = re.compile(r"(?<=;base64,)[\w+/=\r\n]{200,}+(?=[\"')])", re.ASCII)
_FILLER = re.compile(
    r"<!--(?s:.*?)(?:-->|\Z)|<(div|span|p|font|a|b|i|u)(?:\s[^<>]*+)?>\s*+</\1>|<br>(?=\s*+<br>)",
    re.IGNORECASE,
)
_BLANK_RUN = re.compile(r"(?:&#?\w{1,30}+;|[^!-~]){20,}+")
_MARKUP = re.compile(r"<(style|script)\b(?s:.*?)(?:</\1|\Z)|<[a-zA-Z/!][^>]*+>?", re.IGNORECASE)


def fit_to_limits(sources: list[str]) -> tuple[str, str, bool]:
    """Return the HTML to parse, the text of the rest, and whether `sources` exceeded a limit."""
    if not _is_oversized(sources):
        return "\n".join(sources), "", False
    sources = [_EMBEDDED_DATA.sub("", source) for source in sources]  # ordinary mail embeds images
    if not _is_oversized(sources):
        return "\n".join(sources), "", False
    parsed = text = ""
    is_full = False
    for chunk in _iter_chunks(sources):
        chunk = _BLANK_RUN.sub(_compact_run, _FILLER.sub(" ", chunk))
        if not is_full:
            parsed, chunk = _split_at_limits(parsed + chunk)
            is_full = bool(chunk)
        text = truncate_text(text + strip_markup(chunk), MAX_TEXT_CHARACTERS)
    return parsed, f"\n{text}", True


def strip_markup(source: str) -> str:
    """Return the text of `source`, visible or not, without parsing it."""
    return unescape(_MARKUP.sub(" ", source))


def _is_oversized(sources: list[str]) -> bool:
    length = sum(map(len, sources))
    return length > MAX_HTML_CHARACTERS or (
        length > 2 * MAX_HTML_TAGS and sum(source.count("<") for source in sources) > MAX_HTML_TAGS
    )


def _iter_chunks(sources: list[str]) -> Iterator[str]:
    """Yield `sources` in pieces of bounded size. A comment that spans two is left out."""
    for source in sources:
        start = 0
        while start < len(source):
            end = start + _CHUNK_CHARACTERS
            if end < len(source):  # a piece should not end inside a tag or a character reference
                end = max(source.rfind(c, end - 2_000, end) for c in ">;") + 1 or end
            comment = source.rfind("<!--", start, end)
            if comment >= 0 and source.find("-->", comment, end) < 0:
                yield source[start:comment]
                comment_end = source.find("-->", comment)
                start = comment_end + 3 if comment_end >= 0 else len(source)
            else:
                yield source[start:end]
                start = end
        yield "\n"


def _compact_run(run: re.Match[str]) -> str:
    return escape(compact_text(unescape(run[0])), quote=False)


def _split_at_limits(source: str) -> tuple[str, str]:
    head = source[:MAX_HTML_CHARACTERS]
    if (excess_count := head.count("<") - MAX_HTML_TAGS) > 0:
        head = head.rsplit("<", excess_count)[0]
    return head, source[len(head) :]
