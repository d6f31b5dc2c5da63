"""Exports and imports a database as JSON Lines: a header, runs, documents and an end record."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from spamfilter.errors import NotTrainedError, SettingsError, SourceError
from spamfilter.features.fields import MAX_TEXT_CHARACTERS, Fields
from spamfilter.fileio.atomic_write import check_replaceable, open_atomic
from spamfilter.fileio.streams import decompress, open_input, peek
from spamfilter.fileio.text import read_lines
from spamfilter.labels import ClassNameNormalizer
from spamfilter.senders.address_book import ALLOW, BLOCK, SentMessage, normalize_pattern
from spamfilter.sources.token_dumps import reject_token_dump
from spamfilter.store.cleanup import remove_new_database_on_error
from spamfilter.store.schema import MAX_FORMAT_1_CORRECTION_LABELS
from spamfilter.store.training_database import (
    Run,
    StoredDocument,
    TrainingDatabase,
    open_for_reading,
    open_for_writing,
)
from spamfilter.text import replace_surrogates
from spamfilter.training.context import TrainingContext
from spamfilter.training.embedding_loader import load_embeddings
from spamfilter.training.export_exclusions import ImportedExclusions, iter_exclusion_records
from spamfilter.training.label_policy import IngestionResult
from spamfilter.training.runs import TrainingReport, apply_labels
from spamfilter.training.text_models import TEXT_MODELS

_HEADER_TYPE, _FORMAT_VERSION = "spamfilter export", 2
type _LabelsByRun = dict[Run, dict[bytes, str | None]]
type _ExplicitDigestsByRun = dict[Run, set[bytes]]


def export_database(database_path: str, path: str) -> None:
    """Write the database to `path`, or to standard output for `-`. The model is not included."""
    lines = (f"{json.dumps(record)}\n" for record in _iter_records(database_path))
    if path == "-":
        sys.stdout.writelines(lines)
        return
    check_replaceable(path, "an export", signature=_HEADER_TYPE.encode())
    with open_atomic(path) as file:
        file.writelines(map(str.encode, lines))


def import_database(context: TrainingContext, path: str) -> TrainingReport:
    """An empty database gets the export's whole history. Any other learns it as one run."""
    with (
        open_input(path, path) as file,
        remove_new_database_on_error(context.database_path),
        open_for_writing(context.database_path) as database,
    ):
        stored_labels, is_empty = database.read_labels(), not database.read_runs()
        normalize_label = ClassNameNormalizer(set(stored_labels.values()))
        head, stream = peek(file)
        reject_token_dump(head, path)
        lines = read_lines(decompress(stream, head), path)
        exclusions, embedding_names = ImportedExclusions(), list[str]()
        labels_by_run, explicit_by_run, sent_by_run = _load_records(
            lines, path, database, normalize_label, exclusions, embedding_names.append
        )
        has_new_embeddings = any(_restore_embeddings(database, n, context) for n in embedding_names)
        exclusions.save_suspect_labels(database)
        labels = {d: label for run in labels_by_run.values() for d, label in run.items()}
        if not is_empty:
            database.add_junk_folders(name for run in labels_by_run for name in run.junk_folders)
            tables = (names for run in reversed(labels_by_run) for names in run.text_columns)
            database.new_text_columns += dict.fromkeys(tables)
            latest_runs = {d: run for run, digests in labels_by_run.items() for d in digests}
            explicit_digests = {d for d, run in latest_runs.items() if d in explicit_by_run[run]}
            result = IngestionResult(labels, explicit_digests=explicit_digests)
            report = apply_labels(
                database, context, stored_labels, result, None, has_new_embeddings
            )
            database.senders.add_sent_messages(chain.from_iterable(sent_by_run.values()))
        else:
            for run, run_labels in labels_by_run.items():
                database.add_junk_folders(run.junk_folders)
                database.new_text_columns += run.text_columns
                database.record_run(run_labels, run.model, run.time, explicit_by_run[run])
                database.senders.add_sent_messages(sent_by_run[run])
            report = apply_labels(database, context, labels, IngestionResult(), force_refit=True)
            report = replace(report, new=len(labels))
        exclusions.save_side_files(context.database_path)  # after the fit, which may be interrupted
        return report


def _restore_embeddings(database: TrainingDatabase, name: str, context: TrainingContext) -> bool:
    """Return True if `database` gets the embeddings `name`, which are never downloaded here."""
    if database.read_embeddings():
        return False
    try:
        return database.replace_embeddings(load_embeddings(name, allow_download=False))
    except SettingsError, SourceError:
        context.observer.warn(
            f"The export used the embeddings {name}, which are not available here; "
            "add them with `train --embeddings MODEL`."
        )
        return False


def _iter_records(database_path: str) -> Iterator[dict[str, Any]]:
    with open_for_reading(database_path) as database:
        runs, history = database.read_runs(), defaultdict(list)
        # Runs are renumbered, since a gap would reveal a forgotten one.
        run_numbers = {run.id: number for number, run in enumerate(runs, 1)}
        for digest, run_id, label in database.read_label_history():
            history[digest].append({"run": run_numbers[run_id], "label": label})
        if not history:  # a mistyped --db must not replace a good backup
            problem = "has learned nothing" if os.path.exists(database_path) else "does not exist"
            raise NotTrainedError(f"Nothing was exported: {database_path} {problem}; check --db.")
        explicit_runs = defaultdict(list)
        for digest, run_id in sorted(database.read_explicit_labels()):
            explicit_runs[digest].append(run_numbers[run_id])
        yield {"type": _HEADER_TYPE, "version": _FORMAT_VERSION}
        yield from ({"type": "run", **run._asdict(), "id": run_numbers[run.id]} for run in runs)
        yield from ({"type": "junk folder", "name": name} for name in database.read_junk_folders())
        for digest, source, position, fields in database.read_documents():
            origin = {"digest": digest.hex(), "source": source, "position": position}
            labels = {"labels": history[digest], "explicit_runs": explicit_runs.get(digest, [])}
            yield {"type": "document", **origin, **labels, **fields._asdict()}
        if embeddings := database.read_embeddings():
            yield {"type": "embeddings", "name": embeddings.name}
        yield from iter_exclusion_records(database, database_path)
        for pattern, action in database.senders.read_rules().items():
            yield {"type": "sender rule", "pattern": pattern, "action": action}
        sent_runs = database.senders.read_sent_runs()
        for message in database.senders.read_sent_messages():
            origin = {
                "digest": message.digest.hex(),
                "run": run_numbers.get(sent_runs[message.digest] or 0, 1),
            }
            yield {"type": "sent message", **message._asdict(), **origin}
        yield {"type": "end", "documents": len(history)}


def _load_records(
    lines: Iterable[str],
    source: str,
    database: TrainingDatabase,
    normalize_label: ClassNameNormalizer,
    exclusions: ImportedExclusions,
    add_embeddings_name: Callable[[str], None],
) -> tuple[_LabelsByRun, _ExplicitDigestsByRun, dict[Run, list[SentMessage]]]:
    """Store the export's documents, junk folders and sender rules. Return what its runs add."""
    sent_by_run: dict[Run, list[SentMessage]] = defaultdict(list)
    rules: dict[str, str] = {}
    runs: dict[int, Run] = {}
    labels_by_run: _LabelsByRun = {}
    explicit_by_run: _ExplicitDigestsByRun = defaultdict(set)
    document_count, declared_count, has_label_origins = 0, None, False
    numbered_lines = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    if header := next(numbered_lines, None):
        _check_header(header[1], source)
    for number, line in numbered_lines:
        try:
            match json.loads(line):
                case {
                    "type": "run",
                    "id": int(run_id),
                    "time": str(time),
                    "model": model,
                } as record if model in TEXT_MODELS and run_id not in runs:
                    names = tuple(map(replace_surrogates, record.get("junk_folders", ())))
                    tables = tuple(
                        tuple(map(replace_surrogates, t)) for t in record.get("text_columns", ())
                    )
                    runs[run_id] = Run(run_id, replace_surrogates(time), model, names, tables)
                    labels_by_run[runs[run_id]] = {}
                case {"type": "junk folder", "name": str(name)}:
                    # Format 1 does not say which run added a name, so the first run gets it.
                    if not any(name in run.junk_folders for run in runs.values()):
                        database.add_junk_folders([replace_surrogates(name)])
                case {"type": "document", "labels": [_, *_] as history} as record:
                    document = _parse_document(record)
                    database.add_documents([document])
                    for entry in history:
                        label = None if entry["label"] is None else normalize_label(entry["label"])
                        labels_by_run[runs[entry["run"]]][document.digest] = label
                    has_label_origins |= "explicit_runs" in record
                    for run_id in record.get("explicit_runs", ()):
                        explicit_by_run[runs[run_id]].add(document.digest)
                    document_count += 1
                case {"type": "sender rule", "pattern": str(pattern), "action": action} if (
                    action in (ALLOW, BLOCK)
                ):
                    rules[normalize_pattern(pattern)] = action
                case {"type": "sent message", "digest": digest, "run": run_id} as record:
                    values = (replace_surrogates(record[name]) for name in SentMessage._fields[1:])
                    sent_by_run[runs[run_id]].append(SentMessage(bytes.fromhex(digest), *values))
                case {"type": "embeddings", "name": str(name)}:
                    add_embeddings_name(name)
                case {"type": "end", "documents": count}:
                    declared_count = count
                case record:
                    exclusions.add_record(record)
        except (
            ValueError,
            KeyError,
            TypeError,
            OverflowError,
            RecursionError,
            AttributeError,
            SourceError,
            SettingsError,
        ):
            raise SourceError(f"{source}, line {number} is corrupt; export it again.") from None
    if declared_count != document_count:
        raise SourceError(f"{source} is not a complete export; it may have been truncated.")
    if not document_count:
        raise SourceError(f"{source} has no documents; it is the export of an empty database.")
    for run, labels in () if has_label_origins else labels_by_run.items():
        if len(labels) <= MAX_FORMAT_1_CORRECTION_LABELS:
            explicit_by_run[run] = {digest for digest, label in labels.items() if label}
    database.senders.write_rules(rules | database.senders.read_rules())
    return labels_by_run, explicit_by_run, sent_by_run


def _check_header(line: str, source: str) -> None:
    if _HEADER_TYPE not in line[:200]:
        raise SourceError(
            f"{source} is not from `spamfilter export`; to learn from it, use `train`."
        )
    if not re.search(rf'"version":\s*[1-{_FORMAT_VERSION}]\b', line):
        raise SourceError(f"{source} was exported by a newer spamfilter; upgrade to import it.")


def _parse_document(record: dict[str, Any]) -> StoredDocument:
    record = {"structure": "", "envelope": ""} | record  # format 1 has neither
    fields = Fields(*(record[name][:MAX_TEXT_CHARACTERS] for name in Fields._fields))
    "".join((*fields, record["source"])).encode()  # raises unless SQLite can store all as text
    digest = bytes.fromhex(record["digest"])
    return StoredDocument(digest, record["source"], int(record["position"]), fields)
