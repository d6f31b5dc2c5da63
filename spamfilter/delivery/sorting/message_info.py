"""Reads messages from an account to get their digests and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from spamfilter.delivery.sorting.account import Account, Envelope
from spamfilter.features.extraction import compute_digests, extract_fields, get_sender
from spamfilter.filter import SpamFilter
from spamfilter.labels import HAM, SPAM, UNSURE
from spamfilter.parallel.batches import run_batches
from spamfilter.scoring.classification import Result, classify_fields
from spamfilter.scoring.decision_rule import MIN_CLASS_SIZE
from spamfilter.scoring.scorer import Scorer
from spamfilter.settings import Settings
from spamfilter.sources.document import Document
from spamfilter.sources.mail.status_headers import has_own_spam_verdict
from spamfilter.store.verdict_log import read_verdict_digests

_HUGE_MESSAGE_BYTES = 2**22


class MessageInfo(NamedTuple):
    key: str
    digest: bytes | None  # None if the message is empty or unreadable
    sender: str
    subject: str
    read_error: str | None
    has_spam_verdict: bool  # in a header that `filter` or `serve` wrote
    verdict: str = HAM
    probability: float | None = None  # of spam
    reason: str = ""  # for the verdict, or for another action


@dataclass
class MessageReader:
    spamfilter: SpamFilter
    account: Account
    scorer: Scorer | None = None  # if set, messages in the inbox are also classified

    def read_infos(self, folder: str, envelopes: Sequence[Envelope]) -> dict[str, MessageInfo]:
        """Read the messages `envelopes` from `folder`, and return their details by key."""
        if not envelopes:
            return {}
        observer = self.spamfilter.observer
        observer.begin("Reading", lambda: sum(envelope.size for envelope in envelopes))
        scorer = self.scorer if folder == self.account.inbox else None
        job = partial(_extract_infos, scorer, self.spamfilter.settings)
        chunks = self.account.read_messages(folder, envelopes)
        batches = run_batches(
            job, chunks, choose_job_count(self.spamfilter, envelopes), observer.advance
        )
        infos = {info.key: info for batch in batches for info in batch}
        for read_error in filter(None, (info.read_error for info in infos.values())):
            observer.warn(read_error)
        if marked := [info for info in infos.values() if info.has_spam_verdict]:
            logged = read_verdict_digests(self.spamfilter.database)  # the others are forged
            infos |= {i.key: i._replace(has_spam_verdict=i.digest in logged) for i in marked}
        return infos


def choose_job_count(spamfilter: SpamFilter, envelopes: Sequence[Envelope]) -> int:
    """Return 1 if most bytes are in huge messages, of which every worker would hold copies."""
    sizes = [envelope.size for envelope in envelopes]
    huge_bytes = sum(size for size in sizes if size > _HUGE_MESSAGE_BYTES)
    return 1 if huge_bytes > sum(sizes) / 2 else spamfilter.jobs


def _extract_infos(
    scorer: Scorer | None, settings: Settings, documents: list[Document]
) -> list[MessageInfo]:
    contents = [document.content for document in documents]
    extracted = extract_fields(contents)
    infos = [
        MessageInfo(
            d.source,
            None if f.is_empty else digest,
            get_sender(f),
            f.subject,
            d.problem,
            has_own_spam_verdict(d.content),
        )
        for d, digest, f in zip(documents, compute_digests(contents), extracted, strict=True)
    ]
    if scorer is None:
        return infos
    results = classify_fields(scorer, settings, documents, extracted)
    return [
        _add_verdict(info, result, scorer, settings)
        for info, result in zip(infos, results, strict=True)
    ]


def _add_verdict(
    info: MessageInfo, result: Result, scorer: Scorer, settings: Settings
) -> MessageInfo:
    """Doubt among the classes of good mail is no doubt about spam, so its verdict is ham."""
    verdict, probabilities = result.verdict, result.probabilities
    max_error = settings.unsure_cost / settings.mistake_cost
    if verdict == UNSURE and SPAM not in sorted(probabilities, key=probabilities.__getitem__)[-2:]:
        verdict = HAM
    elif (label := result.label) not in (HAM, SPAM) and probabilities[SPAM] < max_error:
        # A known sender gives a verdict even if the class is doubtful.
        is_small = scorer.class_counts[label] < MIN_CLASS_SIZE
        if is_small or (verdict == label and 1 - probabilities[label] > max_error):
            verdict = HAM
    sender_reason = result.sender_evidence if verdict == SPAM else None
    reason = result.reason or sender_reason or f"its content resembles {verdict}"
    return info._replace(verdict=verdict, probability=probabilities[SPAM], reason=reason)
