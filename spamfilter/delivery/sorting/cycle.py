"""The sorting policy: one cycle of scanning the folders, learning and moving."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from itertools import batched, groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from spamfilter.accounts.filing_rules import FilingRules
from spamfilter.delivery.sorting.account import Account
from spamfilter.delivery.sorting.actions import Action, MoveType, SortListener, name_learn_action
from spamfilter.delivery.sorting.filing import resolve_folders
from spamfilter.delivery.sorting.folder_diff import FolderDiff
from spamfilter.delivery.sorting.folder_scan import scan_folders
from spamfilter.delivery.sorting.message_info import MessageInfo, MessageReader, choose_job_count
from spamfilter.delivery.sorting.move_recovery import move_with_journal
from spamfilter.delivery.sorting.sent_mail import learn_sent_mail
from spamfilter.errors import NotTrainedError
from spamfilter.fileio.spool import spool_contents
from spamfilter.filter import SpamFilter
from spamfilter.labels import HAM, SPAM, UNSURE
from spamfilter.scoring.decision_rule import INSUFFICIENT_TRAINING
from spamfilter.scoring.scorer import Scorer
from spamfilter.senders.address_book import AddressBook, SentMessage
from spamfilter.store.connection import is_locked
from spamfilter.store.journal.account import Journal
from spamfilter.store.journal.records import MessageRecord, MessageState, PendingLabel
from spamfilter.store.model_serialization import load_scorer, read_model_checksum

_MOVE_BATCH_SIZE = 500
_POSSIBLE_RESCUE_REASON = "it looks like spam, but you may have moved it out of Junk"
_REVIEW_REASON = "your answer in review"

type Plan = dict[str | None, list[MessageInfo]]  # by target label; None is unsure mail that stays


class ModelSnapshot(NamedTuple):
    scorer: Scorer
    checksum: str  # of the model and the settings, which together determine every verdict


def load_model(spamfilter: SpamFilter, cached: ModelSnapshot | None = None) -> ModelSnapshot:
    """Return the current model of `spamfilter`, which is `cached` if that is still current."""
    # The checksum is read first, so that it is never newer than the scorer.
    checksum = _compute_checksum((read_model_checksum(spamfilter.database), spamfilter.settings))
    if cached and cached.checksum == checksum:
        return cached
    scorer = load_scorer(spamfilter.database)
    if scorer is None or not {SPAM, HAM} <= set(scorer.classes):
        raise NotTrainedError(
            f"{spamfilter.database} has not learned enough mail to recognize spam; "
            "run `spamfilter setup`, or `spamfilter train --spam JUNK --ham INBOX`."
        )
    return ModelSnapshot(scorer, checksum)


class SortCycle:
    """One pass over `account`. It writes to `journal` even in a `dry_run`, so pass a copy then."""

    def __init__(
        self,
        spamfilter: SpamFilter,
        account: Account,
        rules: FilingRules,
        journal: Journal,
        listener: SortListener,
        dry_run: bool,
    ) -> None:
        self._spamfilter, self._account, self._journal = spamfilter, account, journal
        self._listener, self._dry_run = listener, dry_run
        self._folders = resolve_folders(account, rules)  # by label
        self._extra_folders: set[str] = set()
        self._inbox, self._junk = self._folders[HAM], self._folders[SPAM]
        self._reader = MessageReader(spamfilter, account)
        self._unconfirmed_infos: dict[bytes | None, MessageInfo] = {}  # by digest

    def sort_inbox(self, initial_model: ModelSnapshot, include_backlog: bool) -> None:
        """Learn the user's moves, then move new mail, or all mail with `include_backlog`."""
        database, journal = self._spamfilter.database, self._journal
        with journal.begin_transaction():
            journal.save_layout(self._account.location, self._folders)
        unstored_sent = learn_sent_mail(database, self._account, journal, self._dry_run)
        model = self._load_model(initial_model, unstored_sent)
        inbox = self._scan_folders()[self._inbox]
        if inbox.is_first_scan and not include_backlog:
            self._listener.report_status("On the first run, existing mail moves only with --all.")
        if self._learn_pending_labels():
            model = self._load_model(initial_model, unstored_sent)
            inbox.infos.clear()
        plan = self._plan_moves(inbox, model.checksum, include_backlog)
        self._report_actions(MoveType.UNSURE, self._inbox, None, plan.pop(None, []))
        moves = {label: infos for label, infos in plan.items() if label}
        actions = [
            self._make_action(MoveType.from_label(label), self._inbox, self._folders[label], info)
            for label, infos in moves.items()
            for info in infos
        ]
        needs_confirmation = actions and include_backlog and not self._dry_run
        if not needs_confirmation or self._listener.confirm_moves(actions):
            for label, infos in moves.items():
                self._move_messages(inbox, infos, label, include_read=include_backlog)

    def undo_moves(self, since: float, until: float) -> None:
        """Move back the mail moved from `since` to `until`, unless the user has moved it."""
        journal = self._journal
        if not (journal.list_unfinished_moves() or journal.list_moves(since, until)):
            return
        self._extra_folders = {m.target for m in journal.list_moves(since, until) if m.is_filing}
        diffs, digests_by_folder = self._scan_folders(), defaultdict(set)
        for move in journal.list_moves(since, until):
            if not move.is_undo and journal.is_moved_by_sort(move.digest):
                digests_by_folder[move.target if move.is_filing else self._junk].add(move.digest)
        for folder, digests in digests_by_folder.items():
            if count := len(digests - diffs[folder].get_digests()):
                self._listener.report_status(f"No longer in {folder}, so not put back: {count:,}.")
            infos = self._read_by_digest(diffs[folder], digests, "you used --put-back")
            self._move_messages(diffs[folder], infos, HAM)

    def apply_answers(self, labels: Mapping[bytes, str]) -> None:
        """Move messages to the folders for their `labels`, by digest, which are already learned."""
        diffs, journal = self._scan_folders(), self._journal
        folder_by_label = {label.casefold(): label for label in self._folders}
        for source in (diffs[self._folders[x]] for x in (HAM, UNSURE) if x in self._folders):
            for label in sorted(set(labels.values())):
                digests = {digest for digest in labels if labels[digest] == label}
                infos = self._read_by_digest(source, digests, _REVIEW_REASON)
                self._report_actions(name_learn_action(label), source.folder, None, infos)
                target_label = folder_by_label.get(label.casefold(), HAM)
                if self._folders[target_label] != source.folder:
                    self._move_messages(source, infos, target_label)
                with journal.begin_transaction():
                    for info in infos:
                        arrival_time = source.records[info.key].arrival_time
                        journal.save_user_label(info.digest or b"", label, arrival_time)

    def _load_model(self, cached: ModelSnapshot, unstored_sent: list[SentMessage]) -> ModelSnapshot:
        scorer, checksum = load_model(self._spamfilter, cached)
        if unstored_sent:
            hashes = AddressBook.build(unstored_sent, {}).hashes
            address_book = AddressBook(np.union1d(scorer.address_book.hashes, hashes))
            scorer = scorer._replace(address_book=address_book)
        self._reader.scorer = scorer
        if filing_labels := sorted(self._folders.keys() - {HAM, SPAM}):
            checksum = _compute_checksum((checksum, filing_labels))
        return ModelSnapshot(scorer, checksum)

    def _scan_folders(self) -> dict[str, FolderDiff]:
        diffs, recovered_moves = scan_folders(
            self._reader, self._journal, self._folders, self._extra_folders, self._dry_run
        )
        actions = []
        for move, copy_info in recovered_moves:
            info = self._unconfirmed_infos.get(move.digest, copy_info)._replace(key=copy_info.key)
            move_type = MoveType.from_label(move.label)
            actions.append(self._make_action(move_type, move.source, move.target, info))
        self._listener.report_actions(actions)
        return diffs

    def _learn_pending_labels(self) -> bool:
        """Return whether the model changed. A label stays in the journal until it is learned."""
        pending = self._journal.list_pending_labels()
        if not pending:
            return False
        if not self._dry_run and is_locked(self._spamfilter.database):
            self._listener.report_status("Training is in progress; your moves are learned later.")
            return False
        pending.sort(key=lambda entry: (entry.label not in (HAM, SPAM), entry.label, entry.folder))
        for (label, folder), group in groupby(pending, attrgetter("label", "folder")):
            self._learn_messages(folder, list(group), label)
        return not self._dry_run

    def _learn_messages(self, folder: str, pending: list[PendingLabel], label: str) -> None:
        # While a label was pending, its message may have been deleted or given a new key.
        current_keys = set(self._account.list_keys(folder))
        key_by_digest = {r.digest: key for key, r in self._journal.get_records(folder).items()}
        keys = [key_by_digest.get(entry.digest, entry.key) for entry in pending]
        envelopes = self._account.fetch_envelopes(folder, [k for k in keys if k in current_keys])
        infos = MessageReader(self._spamfilter, self._account).read_infos(folder, envelopes)
        if envelopes and not self._dry_run:
            chunks = self._account.read_messages(folder, envelopes)
            contents = (d.content for chunk in chunks for d in chunk.read())
            learner = copy(self._spamfilter)
            learner.jobs = choose_job_count(learner, envelopes)
            # A download must not hold the write lock.
            with spool_contents(c for c in contents if isinstance(c, bytes)) as messages:
                learner.learn(messages, label)
        with self._journal.begin_transaction():
            self._journal.delete_pending_labels(pending)
        reason = f"you moved it to {folder.lstrip('.')}"
        learned = [info._replace(reason=reason) for info in infos.values()]
        self._report_actions(name_learn_action(label), folder, None, learned)

    def _plan_moves(self, inbox: FolderDiff, checksum: str, include_backlog: bool) -> Plan:
        """Classify the movable mail. What stays is tagged with `checksum`, and is not reread."""
        records, journal = inbox.records, self._journal
        keys = [
            key
            for key, record in records.items()
            if record.needs_verdict or (include_backlog and record.model_checksum != checksum)
        ]
        envelopes = [inbox.added[key] for key in keys if key in inbox.added]
        older_keys = [key for key in keys if key not in inbox.added]
        envelopes += self._account.fetch_envelopes(self._inbox, older_keys)
        movable = [envelope for envelope in envelopes if envelope.is_movable(include_backlog)]
        uncached = [envelope for envelope in movable if envelope.key not in inbox.infos]
        infos = inbox.infos | self._reader.read_infos(self._inbox, uncached)
        updates = {
            envelope.key: records[envelope.key]._replace(needs_verdict=False)
            for envelope in envelopes
            if records[envelope.key].needs_verdict
        }
        plan: Plan = defaultdict(list)
        with journal.begin_transaction():
            for info in (infos[envelope.key] for envelope in movable if envelope.key in infos):
                record = records[info.key]._replace(digest=info.digest)
                if info.digest and not journal.get_state(info.digest):  # old mail, read only now
                    journal.save_history(info.digest, MessageState.RECEIVED, record.arrival_time)
                if not self._add_to_plan(plan, info, record):
                    record = record._replace(needs_verdict=False, model_checksum=checksum)
                updates[info.key] = record
            journal.save_records(self._inbox, updates)
        records.update(updates)
        return plan

    def _add_to_plan(self, plan: Plan, info: MessageInfo, record: MessageRecord) -> bool:
        """Add `info` to `plan` if its verdict calls for an action. Return whether it moves."""
        verdict, digest = info.verdict.casefold(), record.digest
        label = next((label for label in self._folders if label.casefold() == verdict), None)
        if not digest or label == HAM or not (label or verdict == UNSURE):
            return False
        if self._journal.is_rescued_in_other_account(digest, record.arrival_time):
            return False
        state = self._journal.get_state(digest)
        if state is MessageState.POSSIBLY_RESCUED:
            if verdict == SPAM:
                info = info._replace(reason=_POSSIBLE_RESCUE_REASON)
            label = None if verdict in (SPAM, UNSURE) else label
        # Mail that was moved before may have been returned, unless it is a new duplicate.
        elif not (
            state is MessageState.RECEIVED
            or (state and state.is_moved_by_sort and record.needs_verdict)
        ):
            return False
        if info.reason.startswith(INSUFFICIENT_TRAINING):  # this would empty the inbox
            label = None
        if label or not record.model_checksum:  # --all does not count a message again
            plan[label].append(info)
        return label is not None

    def _read_by_digest(
        self, diff: FolderDiff, digests: set[bytes], reason: str
    ) -> list[MessageInfo]:
        keys = [key for key, record in diff.records.items() if record.digest in digests]
        envelopes = self._account.fetch_envelopes(diff.folder, keys)
        infos = self._reader.read_infos(diff.folder, envelopes)
        return [info._replace(reason=reason) for info in infos.values()]

    def _move_messages(
        self,
        source: FolderDiff,
        infos: list[MessageInfo],
        label: str,
        include_read: bool | None = None,
    ) -> None:
        """Move `infos` to the folder for `label`. If `include_read` is None, no flag matters."""
        account, journal, folder = self._account, self._journal, source.folder
        move_type, target = MoveType.from_label(label), self._folders[label]
        if self._dry_run or not infos:
            self._report_actions(move_type, folder, target, infos)
            return
        checkpoints = account.get_checkpoints()
        with journal.begin_transaction():
            journal.save_checkpoints(checkpoints)
        for batch in batched(infos, _MOVE_BATCH_SIZE, strict=False):
            info_by_key = {info.key: info for info in batch}
            # The user may have read or flagged a message since it was classified.
            records = {
                envelope.key: source.records[envelope.key]
                for envelope in account.fetch_envelopes(folder, list(info_by_key))
                if include_read is None or envelope.is_movable(include_read)
            }
            moved_keys = move_with_journal(account, journal, folder, records, target, label)
            self._report_actions(move_type, folder, target, [*map(info_by_key.pop, moved_keys)])
            self._unconfirmed_infos |= {info.digest: info for info in info_by_key.values()}
        if journal.list_unfinished_moves():  # not every server returns the new keys
            self._scan_folders()
        elif self._junk in (folder, target):  # this change to Junk is no sign of a rescue
            checkpoint = account.get_checkpoint(self._junk)
            with journal.begin_transaction():
                journal.save_cursors({self._junk: checkpoint})

    def _report_actions(
        self, action: str, folder: str, target: str | None, infos: list[MessageInfo]
    ) -> None:
        if infos:
            actions = [self._make_action(action, folder, target, info) for info in infos]
            self._listener.report_actions(actions)

    def _make_action(
        self, action: str, folder: str, target: str | None, info: MessageInfo
    ) -> Action:
        message = (info.probability, info.sender, info.subject)
        context = (self._account.location, info.reason, (info.digest or b"").hex())
        return Action(action, folder, info.key, target, *message, *context)


def _compute_checksum(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
