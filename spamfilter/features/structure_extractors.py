"""The extractors of the structural views, which only the fused model uses."""

from spamfilter.features.batch import Batch
from spamfilter.features.extractors import Symbols, make_symbols
from spamfilter.features.mail.kinds import KINDS, NO_SENDER
from spamfilter.features.punctuation import extract_punctuation


def extract_structure(prefix: str, batch: Batch) -> list[Symbols]:
    """Return the lines of each document's `structure` that start with `prefix` and a colon."""
    if not batch.has_structure:
        return []
    symbols = Symbols(*batch.structure_lines.select(prefix))
    return [symbols] if len(symbols.hashes) else []


def extract_form(batch: Batch) -> list[Symbols]:
    """Return the form of each message in `batch`, and the punctuation of each plain text."""
    return [*extract_structure("form", batch), *extract_punctuation(batch)]


def extract_authentication(batch: Batch) -> list[Symbols]:
    return make_symbols([names for _, names in batch.origins]) if batch.has_structure else []


def extract_kind(batch: Batch) -> list[Symbols]:
    """Return one term for each document with a sender, from which scoring reads its kind."""
    if not batch.has_structure:
        return []
    return make_symbols([[KINDS[kind]] * (kind != NO_SENDER) for kind, _ in batch.origins])
