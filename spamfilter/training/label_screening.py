"""Leaves out the inferred labels that would train the filter on its own or the user's mistakes."""

from collections import Counter
from collections.abc import Iterable

from spamfilter.labels import HAM, SPAM
from spamfilter.scoring.decision_rule import MIN_CLASS_SIZE
from spamfilter.training.candidates import Candidate
from spamfilter.training.label_evidence import LabelEvidence
from spamfilter.training.label_policy import IngestionResult

# An account is new if less than this fraction of its mail was learned. Accounts share a little.
_MAX_FIRST_RUN_OVERLAP = 0.05


def screen_candidates(
    selected: list[Candidate], evidence: LabelEvidence, result: IngestionResult
) -> list[Candidate]:
    """Return `selected` without the inferred labels that would teach the filter its mistakes."""
    explicit_digests = evidence.explicit_digests | {c.digest for c in selected if c.is_explicit}
    # An explicit label outranks its copies anyway, and a known one teaches nothing.
    pending = [
        c
        for c in selected
        if c.label in (HAM, SPAM)
        and c.digest not in explicit_digests
        and c.label != evidence.stored_labels.get(c.digest)
    ]
    reasons = {c: r for c in pending if (r := _find_exclusion(c, evidence, explicit_digests))}
    marked = [c for c in pending if c.label == SPAM and c.has_spam_verdict and c not in reasons]
    genuine = evidence.find_own_spam_verdicts({c.digest: c.report_digest for c in marked})
    reasons |= {c: "junked by spamfilter filter or serve" for c in marked if c.digest in genuine}
    pending = [c for c in pending if c not in reasons]
    read_digests = {c.digest for c in selected if c.label == HAM and c.is_read}
    unread = {c for c in pending if c.label == HAM and c.is_read is False}
    unread = {c for c in unread if c.digest not in read_digests}
    scorer = evidence.load_current_scorer() if unread else None
    if not scorer and len(read_digests) < min(MIN_CLASS_SIZE, len(unread)):
        unread = set()  # no model can judge, and no client marks mail as read in this store

    trusted = [c for c in pending if c not in unread]
    suspects = _find_suspects(trusted, _select_first_run(selected, evidence), evidence)
    result.suspects = [c for c in trusted if c in suspects]
    reasons |= dict.fromkeys(suspects, "probably mislabeled")
    if unread:
        scorer = scorer or evidence.fit_provisional_scorer(_map_labels(set(trusted) - suspects))
        digests = {c.digest for c in unread}
        ham_digests = evidence.select_by_verdict(scorer, digests, HAM) if scorer else set()
        reasons |= {c: "unread and not clearly good" for c in unread if c.digest not in ham_digests}

    for candidate in filter(reasons.__contains__, selected):
        result.excluded_counts[reasons[candidate]] += 1
        if candidate.folder:
            result.folder_counts[candidate.folder, candidate.label] -= 1
            result.folder_counts[candidate.folder, None] += 1
    result.folder_counts = +result.folder_counts
    return [candidate for candidate in selected if candidate not in reasons]


def _find_exclusion(
    candidate: Candidate, evidence: LabelEvidence, explicit_digests: set[bytes]
) -> str | None:
    """Return why the folder of `candidate` is no evidence of its label, or None."""
    if candidate.label != SPAM:
        return "filed by spamfilter sort" if candidate.digest in evidence.filed_digests else None
    if not evidence.junked_digests.isdisjoint((candidate.digest, candidate.report_digest)):
        return "junked by spamfilter sort"
    return (
        "attached to a corrected message" if candidate.report_digest in explicit_digests else None
    )


def _select_first_run(selected: list[Candidate], evidence: LabelEvidence) -> set[Candidate]:
    """Return the candidates from an account that was never learned.

    Later, a label that the model contradicts is most likely the user's correction. A mail store
    that is given under a label counts as an account until some folder has taught that label.
    """
    inferred = {
        digest: label
        for digest, label in evidence.stored_labels.items()
        if label and digest not in evidence.explicit_digests
    }
    sizes = Counter(c.account for c in selected if c.account)
    overlaps = Counter(c.account for c in selected if c.digest in inferred)
    new_accounts = {a for a, size in sizes.items() if overlaps[a] < _MAX_FIRST_RUN_OVERLAP * size}
    taught_labels = set(inferred.values())
    return {
        c
        for c in selected
        if c.account in new_accounts or (c.is_read is not None and c.label not in taught_labels)
    }


def _find_suspects(
    candidates: list[Candidate], first_run: set[Candidate], evidence: LabelEvidence
) -> set[Candidate]:
    """Return the `candidates` whose label is plainly wrong, now or on their account's first run."""
    has_first_run = not first_run.isdisjoint(candidates)
    contradicted = evidence.find_contradicted(_map_labels(candidates)) if has_first_run else set()
    return {
        c
        for c in candidates
        if (c.account or c.is_read is not None)
        and (
            c.digest in contradicted
            if c in first_run
            else evidence.suspect_labels.get(c.digest) == c.label
        )
    }


def _map_labels(candidates: Iterable[Candidate]) -> dict[bytes, str]:
    """Return the label of each digest in `candidates`, unless its copies disagree."""
    pairs = {(candidate.digest, str(candidate.label)) for candidate in candidates}
    label_counts = Counter(digest for digest, _ in pairs)
    return {digest: label for digest, label in pairs if label_counts[digest] == 1}
