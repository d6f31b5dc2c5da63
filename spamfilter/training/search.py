"""Finds stored documents by their text, and describes them for the user."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from spamfilter.errors import SettingsError
from spamfilter.features.extraction import get_sender
from spamfilter.features.fields import Fields
from spamfilter.senders.address_book import SentMessage
from spamfilter.store.sort_history import Event
from spamfilter.store.training_database import StoredDocument

_EXCERPT_CHARACTERS = 120


def find_matches(documents: Iterable[StoredDocument], text: str) -> Iterator[StoredDocument]:
    """Yield the `documents` whose sender, subject or body contains `text`.

    Case, Unicode normalization form and the amount of whitespace between words are ignored.
    """
    if not (words := _normalize_text(text).split()):
        raise SettingsError(f"match must contain some text, but is {text!r}.")
    pattern = re.compile(r"\s+".join(map(re.escape, words)))
    for document in documents:
        values = (get_sender(document.fields), document.fields.subject, document.fields.body)
        # A substring test is faster than the pattern, and rejects most documents.
        if any(words[0] in v and pattern.search(v) for v in map(_normalize_text, values)):
            yield document


def describe_document(document: StoredDocument, label: str | None) -> dict[str, Any]:
    """Return the record that identifies `document`, with `label`, in a report."""
    return {
        "source": document.source,
        "position": document.position,
        "label": label,
        "sender": get_sender(document.fields),
        "subject": document.fields.subject or document.fields.body[:_EXCERPT_CHARACTERS],
    }


def build_sent_document(message: SentMessage) -> StoredDocument:
    """Return what is stored of `message` as a document that can be searched and described."""
    fields = Fields(f"from: {message.sender}", f"(to {message.recipients})", message.message_id)
    return StoredDocument(message.digest, "Sent", 1, fields)


def build_history_document(event: Event) -> StoredDocument:
    """Return what the history holds of a message as a document that can be searched."""
    fields = Fields(f"from: {event.sender}", event.subject, "")
    return StoredDocument(bytes.fromhex(event.digest), "history", 1, fields)


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
