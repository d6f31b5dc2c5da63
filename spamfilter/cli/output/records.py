"""Prints records for other programs, as JSON Lines or CSV."""

import io
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from spamfilter.text import make_printable

_FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_CONTROL_PATTERNS = (rb"\x7f", rb"\xc2[\x80-\x9f]", rb"\xe2(?:\x80[\xa8-\xae]|\x81[\xa6-\xa9])")


class RecordWriter:
    """In CSV, the first record sets the header, and a nested mapping has a column for each key."""

    def __init__(self, output_format: str) -> None:
        self._is_jsonl = output_format == "jsonl"
        self._has_header = False

    def write(self, records: Iterable[Mapping[str, Any]]) -> None:
        if self._is_jsonl:
            _write_output(_encode_json_lines(records))
        elif rows := list(map(_flatten_record, records)):
            self._write_csv(rows[0], (map(_escape_cell, row.values()) for row in rows))

    def write_columns(self, columns: Mapping[str, Sequence[str]]) -> None:
        """Write one record for each row of `columns`, escaping each distinct value only once."""
        if self._is_jsonl:
            rows = zip(*columns.values(), strict=True)
            self.write(dict(zip(columns, row, strict=True)) for row in rows)
        else:
            escape = cache(_escape_cell)
            self._write_csv(columns, zip(*(map(escape, c) for c in columns.values()), strict=True))

    def _write_csv(self, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
        import csv

        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if not self._has_header:
            writer.writerow(map(_escape_cell, header))
            self._has_header = True
        writer.writerows(rows)
        _write_output(text.getvalue().encode(errors="replace"))


def _write_output(content: bytes) -> None:
    """Programs expect UTF-8, whatever the locale."""
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _encode_json_lines(records: Iterable[Mapping[str, Any]]) -> bytes:
    import orjson

    text = b"".join([orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records])
    # JSON escapes only ASCII control characters, but a terminal interprets some others too.
    for pattern in _CONTROL_PATTERNS:  # separately, each has a literal prefix and is found faster
        text = re.sub(pattern, lambda match: b"\\u%04x" % ord(match[0].decode()), text)
    return text


def _flatten_record(record: Mapping[str, Any]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            cells |= {f"{name}.{key}": item for key, item in value.items()}
        else:
            cells[name] = value
    return cells


def _escape_cell(value: Any) -> Any:
    """A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe precedes."""
    if isinstance(value, float):  # most cells are probabilities
        return value
    if isinstance(value, list | tuple):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    if not isinstance(value, str):
        return value
    text = make_printable(value)
    if ";" in text:
        # Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
        text = re.sub(rf";(?=[\s\"]*[{re.escape(''.join(_FORMULA_PREFIXES))}])", ";'", text)
    return f"'{text}" if text != "-" and text.lstrip().startswith(_FORMULA_PREFIXES) else text


def add_kept_columns(record: dict[str, Any], cells: Mapping[str, str] | None) -> dict[str, Any]:
    """Append `cells` to `record`. A column that is named like a key gets the prefix `input_`."""
    for name, cell in (cells or {}).items():
        while name in record:
            name = f"input_{name}"
        record[name] = cell
    return record
