"""Reads texts and labels from JSON: one object per line, or one array of objects or strings."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, count

from spamfilter.errors import SourceError
from spamfilter.fileio.text import MAX_LINE_CHARACTERS, check_line_sizes, take_preview
from spamfilter.sources.document import Columns, ReadOptions
from spamfilter.sources.text.column_names import find_column, find_text_columns
from spamfilter.sources.text.column_selection import select_columns
from spamfilter.sources.text.records import Record, RecordStream, make_label_parser

type _Objects = Iterator[tuple[str, dict[str, object]]]  # each with its location

# Numbers keep their original spelling, and NaN is how Python writes a missing value.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_SEPARATOR = re.compile(r"\s*([\[\],]?)\s*")


def is_json(first_lines: list[str]) -> bool:
    return re.match(r'[\s\[]*\{\s*"', "".join(first_lines[:20])) is not None


def read_json(
    first_lines: list[str], lines: Iterable[str], source: str, options: ReadOptions
) -> RecordStream:
    """Return the records in all `lines` of the file `source`, which starts with `first_lines`."""
    is_array = next(filter(str.strip, first_lines), "").lstrip().startswith("[")
    objects = _parse_array(iter(lines), source) if is_array else _parse_lines(lines, source)
    if not (preview := take_preview(objects, lambda item: len(str(item)))):
        return RecordStream(())
    # An object may omit a key that has no value, so no single object determines the columns.
    names = list({key.strip().casefold(): key for _, fields in preview for key in fields}.values())
    sample = [[_format_value(fields.get(name)) for name in names] for _, fields in preview]
    selection = select_columns(names, sample, source, options)
    label_name = None if selection.label is None else names[selection.label]
    label_cells = () if selection.label is None else (row[selection.label] for row in sample)
    parse_label = make_label_parser(label_name or "", label_cells, source, options)
    # With default names, a key that first occurs after the preview is read too.
    is_default = selection.text == find_text_columns(names, Columns(label=label_name))
    text_names = options.columns.text if is_default else selection.get_names(selection.text)
    kept_names = selection.get_names(selection.kept)

    def make_record(location: str, fields: dict[str, object]) -> Record:
        text_keys, label_keys, kept_keys = _match_keys(
            tuple(fields), text_names, label_name, kept_names
        )
        for key in text_keys + label_keys * options.requires_labels:
            if isinstance(fields[key], list | dict):
                cause = f"{key!r} is an array or object; use one value."
                raise SourceError(f"{source}, {location}: {cause}")
        text = "\n".join(filter(None, (_format_value(fields[key]) for key in text_keys)))
        label = parse_label(_format_value(fields[label_keys[0]]), location) if label_keys else ""
        kept = {name: _format_value(fields.get(key)) for name, key in kept_keys.items()}
        return Record(text, label, location, kept or None)

    records = (make_record(*item) for item in chain(preview, objects))
    return RecordStream(records, selection.to_columns(options))


def _parse_lines(lines: Iterable[str], source: str) -> _Objects:
    for line_number, line in enumerate(check_line_sizes(lines, source), 1):
        if not (line := line.strip().removeprefix("\ufeff")):
            continue
        try:
            fields = _DECODER.decode(line)
        except ValueError, RecursionError:
            fields = None
        if not isinstance(fields, dict):
            raise SourceError(
                f"{source}, line {line_number}: this is not a complete JSON object; write one per "
                "line, or one array of them."
            )
        yield f"line {line_number}", fields


def _parse_array(segments: Iterator[str], source: str) -> _Objects:
    """Decode one item at a time, so that memory use does not grow with the array."""
    buffer, offset = "", 0
    for number in count(1):
        if len(buffer) - offset < MAX_LINE_CHARACTERS:
            parts, size = [buffer[offset:]], len(buffer) - offset
            while size < 2 * MAX_LINE_CHARACTERS and (segment := next(segments, "")):
                parts.append(segment)
                size += len(segment)
            if len(parts) > 1:
                buffer, offset = "".join(parts), 0
        separator = _SEPARATOR.match(buffer, offset)
        assert separator  # the pattern matches an empty string too
        offset = separator.end()
        if separator[1] == "[" and number == 1 and buffer.startswith("]", offset):
            offset += 1
        elif separator[1] != "]":
            try:
                if separator[1] != ("[" if number == 1 else ","):
                    raise ValueError
                item, offset = _DECODER.raw_decode(buffer, offset)
                if not isinstance(item, dict | str | None):
                    raise ValueError
            except ValueError, RecursionError:
                cause = "this is not a complete JSON object or string, or the array is not closed."
                raise SourceError(f"{source}, item {number}: {cause}") from None
            yield f"item {number}", {"text": item} if isinstance(item, str) else item or {}
            continue
        if buffer[offset:].strip():
            raise SourceError(f"{source} continues after its JSON array; join the arrays.")
        return


@lru_cache(maxsize=64)
def _match_keys(
    keys: tuple[str, ...],
    text_names: tuple[str, ...],
    label_name: str | None,
    kept_names: tuple[str, ...],
) -> tuple[list[str], list[str], dict[str, str]]:
    """Return the text keys, the label key and the key for each kept name, among one object's."""

    def find_keys(name: str) -> list[str]:
        return [keys[index] for index in find_column(keys, name)]

    text_keys = [key for name in text_names for key in find_keys(name)]
    if not text_names:
        text_keys = [keys[index] for index in find_text_columns(keys, Columns(label=label_name))]
    kept_keys = {name: next(iter(find_keys(name)), name) for name in kept_names}
    return text_keys, find_keys(label_name)[:1] if label_name else [], kept_keys


def _format_value(value: object) -> str:
    return value if isinstance(value, str) else str(value).lower() if type(value) is bool else ""
