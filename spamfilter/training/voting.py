"""Decides the label of a text that occurs several times with different labels."""

from collections import Counter
from collections.abc import Iterable

from spamfilter.training.candidates import Candidate


def find_majority_labels[Label](votes: Iterable[tuple[bytes, Label]]) -> dict[bytes, Label]:
    """Return the most frequent label of each digest in `votes`. A tie gives the digest none."""
    top_counts: dict[bytes, int] = {}
    labels = {}
    for (digest, label), count in Counter(votes).most_common():
        if digest not in top_counts:
            top_counts[digest], labels[digest] = count, label
        elif count == top_counts[digest]:
            labels.pop(digest, None)
    return labels


def find_outvoted(candidates: Iterable[Candidate]) -> set[Candidate]:
    """Return the plain texts in `candidates` whose copies mostly have another label.

    Short texts repeat by chance. A message with two labels is a filing mistake, so it has no vote.
    """
    texts = [candidate for candidate in candidates if candidate.is_text and candidate.label]
    # An explicit label outranks any number of inferred ones, so each kind votes separately.
    outvoted: set[Candidate] = set()
    for is_explicit in (False, True):
        voters = [text for text in texts if text.is_explicit == is_explicit]
        majority = find_majority_labels((text.digest, text.label) for text in voters)
        outvoted.update(t for t in voters if majority.get(t.digest, t.label) != t.label)
    return outvoted
