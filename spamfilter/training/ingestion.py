"""Reads training inputs as a stream, and applies the label policy to their documents."""

from collections.abc import Callable, Container, Iterable
from functools import partial
from itertools import compress

from spamfilter.errors import SourceError
from spamfilter.features.extraction import (
    compute_digests,
    compute_format_1_digest,
    extract_digests_and_fields,
    extract_learned_fields,
)
from spamfilter.features.fields import Fields
from spamfilter.labels import HAM, ClassNameNormalizer
from spamfilter.parallel.batches import run_batches
from spamfilter.senders.address_book import SentMessage
from spamfilter.sources.column_report import announce_columns
from spamfilter.sources.document import Document
from spamfilter.sources.mail.folder_roles import FolderRole
from spamfilter.store.training_database import StoredDocument
from spamfilter.training import label_policy
from spamfilter.training.account_detection import accepts_only_mail
from spamfilter.training.candidates import Candidate
from spamfilter.training.context import TrainingContext
from spamfilter.training.inputs import LabelSource, TrainingInput
from spamfilter.training.label_evidence import LabelEvidence
from spamfilter.training.label_policy import IngestionResult
from spamfilter.training.label_screening import screen_candidates
from spamfilter.training.voting import find_outvoted

type StoreDocuments = Callable[[list[StoredDocument]], None]
type StoreSent = Callable[[SentMessage], None]
# The fields are None for a document that is stored already.
type ExtractedRow = tuple[Candidate, Fields | None, str | None, SentMessage | None]


def ingest(
    inputs: Iterable[TrainingInput],
    store_documents: StoreDocuments,
    normalize_label: ClassNameNormalizer,
    context: TrainingContext,
    evidence: LabelEvidence | None = None,
    store_sent: StoreSent = lambda _: None,
    observe_candidates: Callable[[list[Candidate]], None] = lambda _: None,
    known_digests: Container[bytes] = (),
) -> IngestionResult:
    """Read `inputs`, and return their labels. With `evidence`, doubtful ones are left out.

    Each batch goes to `store_documents` as it is read, so that no mailbox is held in memory.
    Each message in a Sent folder goes to `store_sent`, without its text. Documents in
    `known_digests`, or in the database of `evidence`, need not go to `store_documents`.
    """
    result = IngestionResult()
    selected: list[Candidate] = []
    warnings = []
    for item in inputs:
        stored = evidence.complete_digests if evidence else known_digests
        candidates = _read_candidates(
            item, stored, store_documents, store_sent, normalize_label, context, result
        )
        observe_candidates(candidates)
        result.matched_junk_folders.update(name for c in candidates for name in c.junk_folders)
        if item.label is LabelSource.CORPUS:
            result.corpus_digests[item.path] = [candidate.digest for candidate in candidates]
        result.matched_junk_folders.update(item.matched_junk_folders)
        previous_count = len(selected)
        selected += label_policy.select_candidates(candidates, item, result)
        is_unused = len(selected) == previous_count and item.label == HAM
        if is_unused and candidates and not candidates[0].may_be_deleted:  # its reader has warned
            warnings.append(
                f"Nothing in {item.path} was learned as good mail: it is marked "
                f"{candidates[0].role}. To override that, give one message at a time, "
                "or a mailbox named for that role, such as Junk.mbox."
            )
    if warnings:
        context.observer.warn(warnings[0])
    if evidence:
        selected = screen_candidates(selected, evidence, result)
    if outvoted := find_outvoted(selected):
        result.outvoted = {(c.digest, c.source, c.position) for c in outvoted}
        result.excluded_counts["outvoted"] = len(outvoted)
        selected = [candidate for candidate in selected if candidate not in outvoted]
    label_policy.resolve_labels(selected, result)
    return result


def _read_candidates(
    training_input: TrainingInput,
    stored_digests: Container[bytes],
    store_documents: StoreDocuments,
    store_sent: StoreSent,
    normalize_label: ClassNameNormalizer,
    context: TrainingContext,
    result: IngestionResult,
) -> list[Candidate]:
    extract = partial(
        extract_candidates, training_input._replace(chunks=()), stored_digests=stored_digests
    )
    observer = context.observer
    candidates = []
    # These are stored only once it is known that the input is no account: deletion leaves traces.
    loose_texts = []
    chunks = announce_columns(training_input.chunks, training_input.path, observer)
    for batch in training_input.extracted_batches or run_batches(
        extract, chunks, context.jobs, observer.advance, context.scheduler
    ):
        documents = []
        for candidate, fields, problem, sent_message in batch:
            if sent_message:
                store_sent(sent_message)
            if candidate.label is None and training_input.label is LabelSource.CORPUS:
                hint = training_input.labeling_hint
                raise SourceError(f"{training_input.path} has no labels; {hint}.")
            if candidate.label is None and candidate.report_digest:
                result.forget_only_digests.add(candidate.digest)
                continue
            if problem or (fields and fields.is_empty):
                result.unreadable_count += 1
                observer.warn(problem or f"{candidate.source}:{candidate.position} is empty.")
                continue
            if (label := candidate.label) is not None and label != normalize_label(label):
                candidate = candidate._replace(label=normalize_label(label))
            candidates.append(candidate)
            if not fields:
                continue
            document = StoredDocument(*candidate[:3], fields)
            if candidate.is_loose_text:
                loose_texts.append(document)
            elif label_policy.may_be_selected(candidate, training_input):
                documents.append(document)
        store_documents(documents)
    if loose_texts and accepts_only_mail(candidates, training_input):
        result.forget_only_digests.update(document.digest for document in loose_texts)
        result.excluded_counts["not mail"] += len(loose_texts)
        return [candidate for candidate in candidates if not candidate.is_loose_text]
    store_documents(loose_texts)
    return candidates


def extract_candidates(
    training_input: TrainingInput, documents: list[Document], stored_digests: Container[bytes] = ()
) -> list[ExtractedRow]:
    """Return the rows of `documents`, without the fields of ordinary mail in `stored_digests`."""
    digests = compute_digests([document.content for document in documents])
    candidates = [
        label_policy.make_candidate(document, digest, training_input)
        for document, digest in zip(documents, digests, strict=True)
    ]
    needs_fields = [
        c.digest not in stored_digests or c.role is FolderRole.SENT or c.is_loose_text
        for c in candidates
    ]
    extracted = iter(extract_learned_fields([d.content for d in compress(documents, needs_fields)]))
    rows: list[ExtractedRow] = []
    for document, candidate, is_needed in zip(documents, candidates, needs_fields, strict=True):
        digest, fields = candidate.digest, next(extracted) if is_needed else None
        if candidate.label is None and (old_digest := compute_format_1_digest(document.content)):
            candidate = candidate._replace(format_1_digest=old_digest)
        reported = label_policy.find_reported_spam(document, candidate, training_input)
        if not reported or candidate.label is None:
            sent_message, content = None, document.content
            is_sent = (candidate.role, candidate.label) == (FolderRole.SENT, HAM)
            if is_sent and fields and fields.envelope and isinstance(content, bytes):
                sent_message = SentMessage.from_content(digest, content, fields)
            rows.append((candidate, fields, document.problem, sent_message))
        for attached_digest, attached in extract_digests_and_fields(reported) if reported else ():
            origin = candidate._replace(digest=attached_digest, report_digest=digest)
            rows.append((origin, attached, None, None))
    return rows
