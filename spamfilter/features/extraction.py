"""Extracts the fields of a message or a plain text, and the digest that identifies it."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.features.compaction import compact_ends, truncate_text
from spamfilter.features.fields import MAX_TEXT_CHARACTERS, Fields
from spamfilter.features.mail.alternatives import has_different_alternative
from spamfilter.features.mail.envelope import extract_envelope
from spamfilter.features.mail.gateway_banners import remove_banner_element, remove_external_banners
from spamfilter.features.mail.gtube import GTUBE, GTUBE_SYMBOL
from spamfilter.features.mail.headers import extract_header_text, extract_subject
from spamfilter.features.mail.mime import ParsedMessage, parse_message
from spamfilter.features.mail.reports import claims_to_be_report, unwrap_report
from spamfilter.features.mail.structure import describe_structure
from spamfilter.text import replace_surrogates

if TYPE_CHECKING:
    from spamfilter.features.mail.html import HtmlContent

_MAX_ATTACHMENTS = 20
_LONG_SUBJECT_CHARACTERS = 500
_SENDER = re.compile("from: (.*)")


class _Display(NamedTuple):
    """What a mail client displays of `message`."""

    message: ParsedMessage
    page: HtmlContent | None
    texts: list[str]
    body: str  # the texts, joined and truncated


def extract_fields(contents: Sequence[bytes | str], is_learned: bool = True) -> list[Fields]:
    """Return the fields of each of `contents`. Bytes are a mail message, a string is plain text.

    Without `is_learned`, the envelope lacks the headers that only training reads.
    """
    messages = [parse_message(content) for content in contents if not isinstance(content, str)]
    mail_fields = _build_mail_fields(messages, is_learned)
    return [_build_text_fields(c) if isinstance(c, str) else next(mail_fields) for c in contents]


def extract_digests_and_fields(contents: Sequence[bytes | str]) -> list[tuple[bytes, Fields]]:
    """Return the digest, which all copies share, and the fields to learn from each of `contents`.

    A SpamAssassin report stands for its original here, so classify with `extract_fields` instead.
    """
    return list(zip(compute_digests(contents), extract_learned_fields(contents), strict=True))


def extract_learned_fields(contents: Sequence[bytes | str]) -> list[Fields]:
    """Return only the fields that `extract_digests_and_fields` would."""
    return extract_fields([unwrap_report(item) or item for item in contents])


def compute_digests(contents: Sequence[bytes | str]) -> list[bytes]:
    """Return the digest of each of `contents`. A SpamAssassin report has that of its original."""
    from spamfilter.features.mail.digest.hashing import compute_digest  # a slow import

    return [compute_digest(item, is_report=bool(unwrap_report(item))) for item in contents]


def compute_format_1_digest(content: bytes | str) -> bytes | None:
    """If `content` claims to be a report, return its digest in format 1, which trusted that."""
    from spamfilter.features.mail.digest.hashing import compute_digest

    return compute_digest(content, is_report=True) if claims_to_be_report(content) else None


def get_sender(fields: Fields) -> str:
    """Return the From header in `fields`, or an empty string."""
    return match[1] if (match := _SENDER.match(fields.headers)) else ""


def _build_text_fields(text: str) -> Fields:
    body = replace_surrogates(_join_and_truncate([text]))
    return Fields(body=body, structure=GTUBE_SYMBOL if GTUBE in text else "")


def _build_mail_fields(messages: list[ParsedMessage], is_learned: bool) -> Iterator[Fields]:
    """Each step runs on all `messages` before the next, which keeps its code in the CPU's cache."""
    displays = list(map(_render_message, messages))
    return map(
        Fields,
        [extract_header_text(m.raw_headers, m.decoded_headers) for m in messages],
        [_extract_compact_subject(message.decoded_headers) for message in messages],
        [display.body for display in displays],
        list(map(_describe_markup, displays)),
        list(map(_describe_structure, displays)),
        [extract_envelope(message.raw_headers, is_learned) for message in messages],
        strict=True,
    )


def _render_message(message: ParsedMessage, *, may_have_banner: bool = True) -> _Display:
    texts, page = message.plain_texts, None
    if html_texts := message.html_texts:
        from spamfilter.features.mail.html_parts import split_html_parts  # a slow import

        page = split_html_parts(html_texts)
        texts = [page.text, *texts]  # mail clients display the HTML part, so it comes first
    body = remove_external_banners(text := _join_and_truncate(texts))
    if may_have_banner and len(body) < len(text):  # its tags and links must not count either
        message = message._replace(
            plain_texts=[*map(remove_external_banners, message.plain_texts)],
            html_texts=[*map(remove_banner_element, html_texts[:1]), *html_texts[1:]],
        )
        return _render_message(message, may_have_banner=False)
    return _Display(message, page, texts, body)


def _describe_markup(display: _Display) -> str:
    markup = ""
    for attachment in display.message.attachments[:_MAX_ATTACHMENTS]:
        markup += f"attachment {attachment.mimetype[:100]} {attachment.filename[:200]}\n"
    return markup + display.page.markup if display.page else markup


def _describe_structure(display: _Display) -> str:
    message, page, texts, body = display
    anomalies = message.anomalies + (page.anomalies if page else [])
    anomalies += _find_text_anomalies(message, texts)
    return "\n".join([describe_structure(message, body, page), *anomalies]).lstrip()


def _find_text_anomalies(message: ParsedMessage, displayed_texts: list[str]) -> list[str]:
    is_different = has_different_alternative(displayed_texts, message.alternative_texts)
    has_gtube = any(GTUBE in text for text in displayed_texts + message.alternative_texts)
    return ["anomaly:alternatives-differ"] * is_different + [GTUBE_SYMBOL] * has_gtube


def _extract_compact_subject(decoded_headers: dict[str, str]) -> str:
    """A short subject is displayed as written, since some scripts need zero-width joiners."""
    if len(subject := decoded_headers.get("subject", "")) > _LONG_SUBJECT_CHARACTERS:
        subject = compact_ends(subject, 2 * _LONG_SUBJECT_CHARACTERS, 0)
        decoded_headers = decoded_headers | {"subject": subject}
    return extract_subject(decoded_headers)


def _join_and_truncate(texts: list[str]) -> str:
    # Limits count characters, and must cut copies with different line endings alike.
    texts = [text.replace("\r\n", "\n") if "\r" in text else text for text in texts]
    parts = [truncate_text(text, MAX_TEXT_CHARACTERS) for text in texts]
    return truncate_text("\n".join(parts).strip(), MAX_TEXT_CHARACTERS)
