"""A private JSON file of dataclass records by name, which users may read and edit."""

import dataclasses
import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, get_origin

from spamfilter.errors import StoreError
from spamfilter.fileio.atomic_write import write_private_text


def read_records[Record](path: str, record_type: type[Record]) -> dict[str, Record]:
    """Return the records in `path`. A missing file has none."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return {name: _parse_record(row, record_type) for name, row in json.load(file).items()}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise StoreError(f"{path} cannot be read: {error.strerror}.") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise StoreError(f"{path} is invalid ({error}); correct or delete it.") from None


@contextmanager
def edit_records[Record](path: str, record_type: type[Record]) -> Iterator[dict[str, Record]]:
    """Yield the records in `path`, and write them back, or delete the file if none is left.

    Concurrent editors take turns.
    """
    directory = os.path.dirname(os.path.abspath(path))
    os.makedirs(directory, mode=0o700, exist_ok=True)
    lock = os.open(directory, os.O_RDONLY)  # the file itself is replaced, so it cannot be locked
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        records: dict[str, Any] = read_records(path, record_type)
        yield records
        rows = {name: dataclasses.asdict(record) for name, record in records.items()}
        if rows:
            write_private_text(path, json.dumps(rows, indent=2) + "\n")
        else:
            with suppress(FileNotFoundError):
                os.remove(path)
    finally:
        os.close(lock)


def _parse_record(row: dict[str, Any], record_type: Any) -> Any:
    record = record_type(**row)
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        origin = get_origin(field.type)  # `dict` for `dict[str, str]`, which isinstance rejects
        expected_type: Any = origin if origin in (dict, list) else field.type
        if not isinstance(value, expected_type):
            raise TypeError(f"{field.name} cannot be {value!r}")
    return record
