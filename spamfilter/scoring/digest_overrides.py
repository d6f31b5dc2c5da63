"""Applies the labels of mail that was stored in format 1, whose text now extracts differently.

An override is found by a fingerprint of the terms, and the stored terms of such a message are not
those of its next copy. Its digest is unchanged, so its override is also stored under that.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from spamfilter.features.fields import Fields
from spamfilter.features.terms import extract_terms
from spamfilter.features.tokenizer import Hashes
from spamfilter.scoring.overlay import NO_OVERRIDE, LabelOverrides, Overlay
from spamfilter.scoring.scorer import Scorer
from spamfilter.sources.document import Document


def convert_digests(digests: Iterable[bytes]) -> Hashes:
    """Return the keys under which `LabelOverrides` holds the labels of `digests`."""
    return np.array([int.from_bytes(digest[:8]) for digest in digests], np.uint64)


def add_overlay_overrides(scorer: Scorer, overrides: LabelOverrides) -> Scorer:
    """Return `scorer` with `overrides` in its overlay, in place of any with the same keys."""
    overlay = scorer.overlay or Overlay.empty(len(scorer.classes))
    keys, labels = map(np.concatenate, zip(overlay.label_overrides, overrides, strict=True))
    merged = LabelOverrides.from_labels(keys, labels, range(len(keys)))
    return scorer._replace(overlay=overlay._replace(label_overrides=merged))


def resolve_digest_overrides(
    scorer: Scorer, documents: Sequence[Document], extracted: Sequence[Fields]
) -> Scorer:
    """Return `scorer` with an override for the current terms of each labeled one of `documents`."""
    if not scorer.statistics.has_format_1_mail:
        return scorer
    from spamfilter.features.mail.digest.hashing import compute_digest  # a slow import

    labels = scorer.find_override_labels(
        convert_digests(compute_digest(d.content) for d in documents)
    )
    if not len(rows := np.flatnonzero(labels != NO_OVERRIDE)):
        return scorer
    terms = extract_terms([extracted[row] for row in rows.tolist()], scorer.feature_config)
    fingerprints = terms.compute_fingerprints()
    is_missing = scorer.find_override_labels(fingerprints) == NO_OVERRIDE
    overrides = LabelOverrides.from_labels(fingerprints[is_missing], labels[rows[is_missing]])
    return add_overlay_overrides(scorer, overrides) if is_missing.any() else scorer
