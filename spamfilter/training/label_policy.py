"""Decides the label of each message from its input and its folder, and resolves conflicts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from spamfilter.errors import SourceError
from spamfilter.labels import HAM, SPAM
from spamfilter.sources.document import Document
from spamfilter.sources.mail import account_layout as layout
from spamfilter.sources.mail.folder_roles import FolderRole, may_be_junk
from spamfilter.sources.mail.read_state import get_header_read_state, get_store_read_state
from spamfilter.sources.mail.status_headers import has_own_spam_verdict
from spamfilter.text import replace_surrogates
from spamfilter.training.account_detection import is_account_given_as_spam
from spamfilter.training.candidates import Candidate, resolve_read_states
from spamfilter.training.inputs import LabelSource, TrainingInput
from spamfilter.training.spam_reports import extract_reported_messages

_NON_RECEIVED_ROLES = (FolderRole.SENT, FolderRole.DRAFTS, FolderRole.CHATS, FolderRole.FEEDS)
_NON_HAM_ROLES = (FolderRole.JUNK, FolderRole.TRASH, *_NON_RECEIVED_ROLES)


@dataclass
class IngestionResult:
    labels: dict[bytes, str | None] = field(default_factory=dict)  # None is unlabeled
    duplicate_count: int = 0
    unreadable_count: int = 0
    excluded_counts: Counter[str] = field(default_factory=Counter)  # by reason
    # For each document that was given two labels: label -> SOURCE:POSITION.
    conflicts: dict[bytes, dict[str, str]] = field(default_factory=dict)
    matched_junk_folders: set[str] = field(default_factory=set)
    confirmed_digests: Collection[bytes] = ()  # labels confirmed in a review
    explicit_digests: set[bytes] = field(default_factory=set)  # the rest are inferred labels
    # Not learned, but `forget` erases them: an account's loose texts, and attachments of reports.
    forget_only_digests: set[bytes] = field(default_factory=set)
    suspects: list[Candidate] = field(default_factory=list)  # left out as probably mislabeled
    # For accounts: (folder, its label or None) -> number of messages.
    folder_counts: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    # The (digest, source, position) of the texts whose copies mostly have another label.
    outvoted: set[tuple[bytes, str, int]] = field(default_factory=set)
    corpus_digests: dict[str, list[bytes]] = field(default_factory=dict)  # by path


def apply_junk_folders(
    inputs: Iterable[TrainingInput], names: tuple[str, ...]
) -> list[TrainingInput]:
    """Make `names` count as Junk in each input in which a folder called Junk would."""
    exempt = (LabelSource.CORPUS, LabelSource.NONE)
    return [
        item._replace(junk_folders=names if item.path and item.label not in exempt else ())
        for item in inputs
    ]


def make_candidate(document: Document, digest: bytes, training_input: TrainingInput) -> Candidate:
    """Determine the folder role and the label of `document`, which `training_input` yielded."""
    source, role, root = document.source, document.role, training_input.path
    names = tuple(n for n in training_input.junk_folders if layout.is_in_folder(document, root, n))
    if names:
        role = FolderRole.JUNK
    elif layout.is_feed_article(source, root):
        role = FolderRole.FEEDS
    # A Takeout's note that starts with "To:" or "Date:" is read as mail.
    is_text = isinstance(document.content, str) or (
        source.endswith(".txt") and layout.is_in_takeout(source, root)
    )
    is_loose_text = is_text and source != root and document.label is None
    label = _choose_label(training_input, role, document.label)
    source = replace_surrogates(source)
    content, origin = document.content, (digest, source, document.position)
    candidate = Candidate(
        *origin, role, label, names, is_loose_text, is_text=isinstance(content, str)
    )
    if not root or training_input.label is LabelSource.CORPUS or isinstance(content, str):
        return candidate  # it is taken as told
    return candidate._replace(
        is_read=get_store_read_state(document),
        header_read_state=get_header_read_state(content),
        may_be_deleted=document.may_be_deleted,
        has_spam_verdict=has_own_spam_verdict(content),
    )


def find_reported_spam(
    document: Document, candidate: Candidate, item: TrainingInput
) -> list[bytes]:
    """Return the attached messages that spam training learns instead of `document`, if any."""
    may_be_spam = candidate.label is None or candidate.label.strip().casefold() == SPAM
    is_eligible = may_be_spam and item.label is not LabelSource.CORPUS
    return extract_reported_messages(document.content) if is_eligible else []


def may_be_selected(candidate: Candidate, training_input: TrainingInput) -> bool:
    """Return False if `candidate` is excluded whatever else the input holds: it is never stored."""
    return not _has_non_ham_role(candidate, training_input) or _is_named_alone(
        candidate, training_input
    )


def select_candidates(
    candidates: list[Candidate],
    training_input: TrainingInput,
    result: IngestionResult,
) -> Iterator[Candidate]:
    """Yield the candidates of one input that keep their label, and count the rest in `result`."""
    root, is_by_folder = training_input.path, training_input.label is LabelSource.FOLDER
    # An IMAP account's folders were selected by name, and its Junk may hold nothing new.
    needs_junk = is_by_folder and not training_input.is_imap_account
    if needs_junk and all(candidate.role is not FolderRole.JUNK for candidate in candidates):
        raise SourceError(
            f"{root} has no labels, and no junk folder with mail was found in it; "
            f"name that with --junk-folder NAME, or {training_input.labeling_hint}."
        )
    if not root or _is_explicit_single_message(candidates, training_input):
        yield from (c._replace(is_explicit=c.label is not None) for c in candidates)
        return
    is_junk_only = is_account_given_as_spam(candidates, training_input)
    # Gmail's All Mail holds a second copy of every sent message, without any role.
    non_received_roles = {
        candidate.digest: candidate.role
        for candidate in candidates
        if candidate.role in _NON_RECEIVED_ROLES and _has_non_ham_role(candidate, training_input)
    }
    is_whole = (is_by_folder or training_input.is_also_ham) and not training_input.is_continued
    account = root if is_whole else ""
    for candidate in resolve_read_states(candidates):
        if not candidate.role and candidate.digest in non_received_roles:
            candidate = candidate._replace(role=non_received_roles[candidate.digest])
        role, reason = candidate.role, None
        needs_folder = is_by_folder or is_junk_only
        folder = layout.get_folder_name(candidate.source, root, role) if needs_folder else ""
        is_ambiguous = needs_folder and not candidate.junk_folders and may_be_junk(folder, role)
        if is_by_folder and is_ambiguous:
            reason = "perhaps junk (see --junk-folder)"
        elif _has_non_ham_role(candidate, training_input) or (
            is_junk_only and role != FolderRole.JUNK
        ):
            reason = role.value if role else "other folders"
        elif is_ambiguous:
            reason = "perhaps junk"
        elif candidate.may_be_deleted and candidate.label:
            reason = "no usable Thunderbird index"
        if is_by_folder:
            result.folder_counts[folder, None if reason else candidate.label] += 1
        if reason:
            result.excluded_counts[reason] += 1
        else:
            yield candidate._replace(account=account, folder=folder if is_by_folder else "")


def resolve_labels(selected: list[Candidate], result: IngestionResult) -> None:
    """Give each digest in `selected` one label in `result`. Two of equal rank give it none."""
    result.explicit_digests = {candidate.digest for candidate in selected if candidate.is_explicit}
    first_by_digest: dict[bytes, Candidate] = {}
    conflict_count = 0
    for candidate in selected:
        if candidate.digest in result.explicit_digests and not candidate.is_explicit:
            continue
        if candidate.label is None:
            result.labels[candidate.digest] = None
        elif (first := first_by_digest.setdefault(candidate.digest, candidate)).label != (
            candidate.label
        ):
            locations = result.conflicts.setdefault(candidate.digest, {})
            for copy in (first, candidate):
                locations.setdefault(str(copy.label), f"{copy.source}:{copy.position}")
            conflict_count += 1
    result.labels |= {digest: first.label for digest, first in first_by_digest.items()}
    result.duplicate_count = len(selected) - conflict_count - len(result.labels)
    for digest in result.conflicts:
        del result.labels[digest]
        result.explicit_digests.discard(digest)


def find_kept_corrections(
    result: IngestionResult,
    stored_labels: Mapping[bytes, str | None],
    stored_explicit_digests: set[bytes],
) -> set[bytes]:
    """Return the digests whose stored explicit label outranks another label in `result`."""
    return {
        digest
        for digest in stored_explicit_digests - result.explicit_digests
        if result.labels.get(digest) not in (None, stored_labels[digest])
    }


def find_label_changes(
    new_labels: Mapping[bytes, str | None], stored_labels: Mapping[bytes, str | None]
) -> dict[bytes, str | None]:
    """Return the `new_labels` that change the database. None never replaces a stored label."""
    return {
        digest: label
        for digest, label in new_labels.items()
        if digest not in stored_labels or label not in (None, stored_labels[digest])
    }


def _choose_label(
    training_input: TrainingInput, role: FolderRole | None, corpus_label: str | None
) -> str | None:
    match training_input.label:
        case LabelSource.FOLDER:
            return SPAM if role is FolderRole.JUNK else HAM
        case LabelSource.CORPUS:
            return corpus_label
        case LabelSource.NONE:
            return None
        case label:
            return label


def _has_non_ham_role(candidate: Candidate, training_input: TrainingInput) -> bool:
    """Return whether `candidate` is labeled ham in a folder, such as Trash, that contradicts it."""
    return (
        candidate.label == HAM
        and training_input.label is not LabelSource.CORPUS
        and candidate.role in _NON_HAM_ROLES
        and candidate.role != training_input.path_role
    )


def _is_named_alone(candidate: Candidate, training_input: TrainingInput) -> bool:
    """One path among several may come from a shell pattern, so it must be the only one."""
    is_first_in_path = (candidate.source, candidate.position) == (
        replace_surrogates(training_input.path),
        1,
    )
    return training_input.is_only_path and is_first_in_path


def _is_explicit_single_message(candidates: list[Candidate], training_input: TrainingInput) -> bool:
    """Return whether the user named exactly one message, whose folder role is then ignored."""
    if not candidates or not all(_is_named_alone(c, training_input) for c in candidates):
        return False
    # A folder that happens to hold one message is still a folder.
    label, role = candidates[0].label, candidates[0].role
    is_folder = (label, role) in ((SPAM, FolderRole.JUNK), (HAM, FolderRole.INBOX))
    return not (is_folder and role is training_input.path_role)
