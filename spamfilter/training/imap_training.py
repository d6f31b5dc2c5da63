"""Trains on whole IMAP accounts, downloading only the mail that is not yet learned."""

import marshal
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import accumulate, batched, groupby

from spamfilter.errors import SourceError
from spamfilter.features.fields import Fields
from spamfilter.labels import HAM, SPAM
from spamfilter.parallel.batches import run_batches
from spamfilter.senders.address_book import SentMessage
from spamfilter.sources.document import Document
from spamfilter.sources.imap import account as imap
from spamfilter.sources.imap.account import AccountFolder, AccountMessage
from spamfilter.sources.imap.responses import DownloadLimitError
from spamfilter.sources.imap.session import Session
from spamfilter.sources.imap.url import parse_imap_url
from spamfilter.sources.mail.account_layout import get_folder_name
from spamfilter.sources.mail.folder_roles import FolderRole
from spamfilter.store.download_log import DownloadLog, MessageKey, Outcome, open_download_log
from spamfilter.store.training_database import open_for_reading
from spamfilter.text import format_count
from spamfilter.training.candidates import Candidate
from spamfilter.training.context import TrainingContext
from spamfilter.training.ingestion import ExtractedRow, extract_candidates
from spamfilter.training.inputs import TrainingInput
from spamfilter.training.runs import TrainingReport, train

_BATCH_SIZE = 500
# Staged rows are reused only by a program with the same row layout.
_LAYOUT_CHECKSUM = zlib.crc32(repr((marshal.version, Candidate._fields, Fields._fields)).encode())
_SENT_FIELDS = Fields(subject="sent")  # the text of sent mail is never stored, even temporarily


def train_with_imap_accounts(
    context: TrainingContext, inputs: Sequence[TrainingInput], model: str | None, force_refit: bool
) -> TrainingReport:
    """Download the new mail of the IMAP accounts among `inputs`, then learn all in one run."""
    with open_for_reading(context.database_path) as database:
        stored_names = database.read_junk_folders()
    with ExitStack() as stack:
        downloads, prepared_inputs = [], []
        for item in inputs:
            if item.is_imap_account:
                login_key = parse_imap_url(item.path).login_key
                log = stack.enter_context(open_download_log(context.database_path, login_key))
                reading = item._replace(junk_folders=(*item.junk_folders, *stored_names), chunks=())
                downloads.append(_AccountDownload(context, reading, log))
                item = downloads[-1].download_messages()._replace(junk_folders=item.junk_folders)
            prepared_inputs.append(item)
        report = train(context, prepared_inputs, model, force_refit)
        for download in downloads:
            report = download.finish_run(report)
    return report


class _AccountDownload:
    def __init__(self, context: TrainingContext, item: TrainingInput, log: DownloadLog) -> None:
        self._context, self._input, self._log = context, item, log
        self._outcomes: dict[MessageKey, Outcome] = {}  # of the messages that need no download
        self._unchanged: list[AccountMessage] = []
        self._staged: list[AccountMessage] = []
        self._digests: dict[MessageKey, bytes] = {}  # of the staged messages
        self._excluded_counts = Counter[AccountFolder]()
        self._remaining_count = self._unreadable_count = 0

    def download_messages(self) -> TrainingInput:
        """Stage the new messages, and return an input that reads all staged ones."""
        item, observer = self._input, self._context.observer
        with closing(Session(parse_imap_url(item.path), observer.warn)) as session:
            folders = imap.plan_folders(session, item.path, item.junk_folders)
            if not imap.has_junk_folder(folders):
                observer.warn(
                    f"No junk folder was found in {item.path}, so folders of unknown purpose are "
                    "left out. If it has one, name it with --junk-folder NAME."
                )
            messages, self._excluded_counts = imap.list_messages(session, folders, observer)
            changed = self._select_changed(messages)
            self._stage_messages(session, self._select_unstaged(changed))
        unstaged = set(self._select_unstaged(changed))
        self._staged = [message for message in changed if message not in unstaged]
        if not self._remaining_count:
            self._unreadable_count = len(unstaged)
        return item._replace(
            extracted_batches=self._read_staged(),
            matched_junk_folders=imap.find_junk_names(folders, item.path, item.junk_folders),
            is_continued=any(outcome.digest for outcome in self._outcomes.values()),
        )

    def finish_run(self, report: TrainingReport) -> TrainingReport:
        """Record what became of each message, and add those not downloaded to `report`."""
        stored_digests = self._read_stored_digests()
        for message in self._staged:
            if digest := self._digests.get(key := _get_key(message)):
                learned_digest = digest if digest in stored_digests else None
                self._outcomes[key] = Outcome(_get_role(message), message.is_read, learned_digest)
        self._log.replace_outcomes(self._outcomes)

        rows = Counter({(row["folder"], row["label"]): row["count"] for row in report.folders})
        left_out, known_count = Counter(report.left_out), report.known
        for folder, count in self._excluded_counts.items():
            rows[self._get_row_name(folder), None] += count
            left_out[folder.exclusion or "copies"] += count
        states = ((m.folder, bool(self._outcomes[_get_key(m)].digest)) for m in self._unchanged)
        for (folder, is_learned), count in Counter(states).items():
            if is_learned and folder.role is not FolderRole.SENT:
                label = SPAM if folder.role is FolderRole.JUNK else HAM
                rows[self._get_row_name(folder), label] += count
                known_count += count
            else:
                rows[self._get_row_name(folder), None] += count
                left_out[str(folder.role) if is_learned else "as before"] += count
        return replace(
            report,
            known=known_count,
            skipped=report.skipped + self._unreadable_count,
            left_out=dict(left_out),
            folders=[
                {"folder": name, "label": label, "count": rows[name, label]}
                for name, label in sorted(rows, key=lambda row: (row[0], not row[1]))
            ],
            remaining=report.remaining + self._remaining_count,
        )

    def _select_changed(self, messages: list[AccountMessage]) -> list[AccountMessage]:
        """Return the `messages` that are new, or whose earlier outcome may no longer hold."""
        outcomes, stored_digests = self._log.read_outcomes(), self._read_stored_digests()
        # After `undo` or `forget`, the reasons to leave mail out may have gone too.
        is_intact = all(
            o.digest in stored_digests for o in outcomes.values() if o.digest is not None
        )
        changed = []
        for message in messages:
            outcome = outcomes.get(key := _get_key(message))
            is_current = outcome is not None and (
                is_intact and outcome.is_read == message.is_read
                if outcome.digest is None
                else outcome.digest in stored_digests
            )
            if outcome and is_current and outcome.role == _get_role(message):
                self._outcomes[key] = outcome
                self._unchanged.append(message)
            else:
                changed.append(message)
        return changed

    def _select_unstaged(self, messages: list[AccountMessage]) -> list[AccountMessage]:
        versions = self._log.read_staged_versions()
        return [m for m in messages if versions.get(_get_key(m)) != _get_version(m)]

    def _stage_messages(self, session: Session, messages: list[AccountMessage]) -> None:
        """Download `messages` in order, as far as the provider's daily limit allows."""
        context, allowed = self._context, messages
        if (limit := imap.get_daily_limit(session)) is not None:
            allowed = _take_bytes(messages, limit - self._log.count_recent_bytes())
        self._remaining_count = len(messages) - len(allowed)
        pending = {(message.folder.source, message.position): message for message in allowed}
        context.observer.begin("Downloading", lambda: sum(m.download_size for m in allowed))
        extract, chunks = partial(_extract_rows, self._input), imap.fetch_messages(session, allowed)
        try:
            for batch in run_batches(
                extract, chunks, context.jobs, context.observer.advance, context.scheduler
            ):
                staged = [(pending.pop(origin), content) for origin, content in batch]
                self._log.stage_messages(
                    [(_get_key(m), _get_version(m), content) for m, content in staged],
                    sum(message.download_size for message, _ in staged),
                )
        except DownloadLimitError:
            self._remaining_count += len(pending)
        except SourceError as error:
            missing = format_count(len(pending), "message")
            raise SourceError(
                f"{error} Nothing is learned yet; run this again to download the last {missing}."
            ) from None

    def _read_staged(self) -> Iterator[list[ExtractedRow]]:
        observer = self._context.observer
        observer.begin("Reading", lambda: len(self._staged))
        for batch in batched(self._staged, _BATCH_SIZE, strict=False):
            rows = []
            for message in batch:
                if content := self._log.read_staged_content(key := _get_key(message)):
                    rows += (message_rows := _deserialize_rows(content, message))
                    self._digests[key] = message_rows[0][0].digest
            yield rows
            observer.advance(len(batch))

    def _read_stored_digests(self) -> set[bytes]:
        with open_for_reading(self._context.database_path) as database:
            labeled = {digest for digest, label in database.read_labels().items() if label}
            return labeled | database.senders.read_sent_runs().keys()

    def _get_row_name(self, folder: AccountFolder) -> str:
        return get_folder_name(folder.source, self._input.path, folder.role)


def _get_key(message: AccountMessage) -> MessageKey:
    return message.folder.name, message.uid_validity, message.uid


def _get_role(message: AccountMessage) -> str:
    return str(message.folder.role or "")


def _get_version(message: AccountMessage) -> str:
    """Return what the staged rows of `message` depend on."""
    return f"{_get_role(message)} {_LAYOUT_CHECKSUM}"


def _take_bytes(messages: list[AccountMessage], max_bytes: int) -> list[AccountMessage]:
    totals = accumulate(message.download_size for message in messages)
    return messages[: sum(total <= max_bytes for total in totals)]


def _extract_rows(
    item: TrainingInput, documents: list[Document]
) -> list[tuple[tuple[str, int], bytes]]:
    """Return ((source, position), serialized rows) for each of `documents`."""
    groups = groupby(extract_candidates(item, documents), lambda r: (r[0].source, r[0].position))
    return [(origin, marshal.dumps(list(map(_flatten_row, rows)))) for origin, rows in groups]


def _flatten_row(row: ExtractedRow) -> tuple[object, ...]:
    """Return `row` as built-in types for `marshal`, which runs no code when it loads them."""
    candidate, fields, problem, sent_message = row
    assert fields is not None  # no stored digests were passed
    if candidate.role is FolderRole.SENT and not fields.is_empty:
        fields = _SENT_FIELDS
    sent_values = sent_message and tuple(sent_message)
    return tuple(candidate._replace(role=None)), tuple(fields), problem, sent_values


def _deserialize_rows(content: bytes, message: AccountMessage) -> list[ExtractedRow]:
    """Return the rows in `content`, with the current position and flags of `message`."""
    return [
        (
            Candidate(*candidate)._replace(
                source=message.folder.source,
                position=message.position,
                role=message.folder.role,
                is_read=message.is_read,
            ),
            Fields(*fields),
            problem,
            sent_values and SentMessage(*sent_values),
        )
        for candidate, fields, problem, sent_values in marshal.loads(content)
    ]
