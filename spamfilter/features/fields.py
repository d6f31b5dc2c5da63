"""The parts of a document that features are extracted from."""

from typing import NamedTuple

# The start and end of a text suffice to classify it, and a limit bounds the time per document.
MAX_TEXT_CHARACTERS = 12_000


class Fields(NamedTuple):
    """Decoded text. The same word in two fields gives two different terms."""

    headers: str = ""
    subject: str = ""
    body: str = ""
    markup: str = ""  # attachment names and types, link targets and HTML tags
    # These two are empty for a plain text, and for a message that was stored in format 1.
    structure: str = ""  # symbols that describe the message's form, one on each line
    envelope: str = ""  # the headers that say who sent the message, and how it arrived

    @property
    def is_empty(self) -> bool:
        return not (self.headers or self.subject or self.body or self.markup)
