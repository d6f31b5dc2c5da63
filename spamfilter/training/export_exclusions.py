"""The export records that keep mail from being learned: moves, verdicts and suspect labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from spamfilter.labels import HAM, SPAM
from spamfilter.store.journal.backup import JournalBackup, import_journal, read_journal_backup
from spamfilter.store.journal.records import MessageHistory, MessageState, Move
from spamfilter.store.training_database import TrainingDatabase
from spamfilter.store.verdict_log import append_verdict_digests, read_verdict_digests
from spamfilter.text import replace_surrogates

_MAX_TIME = 2**36  # in the year 4147; SQLite and datetime reject much larger values


def iter_exclusion_records(database: TrainingDatabase, path: str) -> Iterator[dict[str, Any]]:
    """Yield the records for `database`, and for the journal and the log beside its `path`."""
    for digest, label in database.read_suspect_labels().items():
        yield {"type": "suspect label", "digest": digest.hex(), "label": label}
    for digest in sorted(read_verdict_digests(path)):
        yield {"type": "spam verdict", "digest": digest.hex()}
    moves, histories = read_journal_backup(path)
    for account, move in moves:
        yield {"type": "move", "account": account, **move._asdict(), "digest": move.digest.hex()}
    for account, digest, history in histories:
        record = {"type": "message state", "account": account, "digest": digest.hex()}
        yield record | history._asdict()


@dataclass
class ImportedExclusions:
    """Collects the records of an export, which are saved only once it is known to be complete."""

    suspect_labels: dict[bytes, str] = field(default_factory=dict)
    verdict_digests: set[bytes] = field(default_factory=set)
    journal: JournalBackup = field(default_factory=lambda: JournalBackup([], []))

    def add_record(self, record: Any) -> None:
        """Parse `record`. Raise ValueError, KeyError or TypeError if it is not one of these."""
        digest = bytes.fromhex(record["digest"])
        match record:
            case {"type": "suspect label", "label": label} if label in (HAM, SPAM):
                self.suspect_labels[digest] = label
            case {"type": "spam verdict"}:
                self.verdict_digests.add(digest)
            case {"type": "move", "time": time, "is_undo": is_undo} if _is_valid_time(time):
                names = ("account", "source", "key", "target")
                account, source, key, target = (_parse_text(record[name]) for name in names)
                label = _parse_text(record.get("label", HAM if is_undo else SPAM))
                move = Move(time, digest, source, key, target, bool(is_undo), True, label)
                self.journal.moves.append((account, move))
            case {"type": "message state", "arrival_time": int(time)} if _is_valid_time(abs(time)):
                history = MessageHistory(MessageState(record["state"]), time)
                self.journal.histories.append((_parse_text(record["account"]), digest, history))
            case _:
                raise ValueError

    def save_suspect_labels(self, database: TrainingDatabase) -> None:
        database.write_suspect_labels(self.suspect_labels | database.read_suspect_labels())

    def save_side_files(self, path: str) -> None:
        """Add to the journal and the log beside the database `path`. No rollback reverts this."""
        import_journal(path, self.journal)
        append_verdict_digests(path, self.verdict_digests - read_verdict_digests(path))


def _is_valid_time(time: float) -> bool:
    return 0 <= time < _MAX_TIME


def _parse_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return replace_surrogates(value)
