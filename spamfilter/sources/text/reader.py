"""Reads files that are not mail: one plain text, or a table of texts."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from spamfilter.errors import SourceError, UnsupportedFormatError
from spamfilter.fileio.delimited import detect_layout
from spamfilter.fileio.text import check_line_sizes, decode_lines, take_preview
from spamfilter.fileio.workbook import read_sheet
from spamfilter.sources import format_detection as formats
from spamfilter.sources.document import MAX_MESSAGE_BYTES, Chunks, ReadOptions, make_chunk
from spamfilter.sources.file_names import is_numbered, is_stream
from spamfilter.sources.text.csv_records import is_table, read_csv, score_headers
from spamfilter.sources.text.json_records import is_json, read_json
from spamfilter.sources.text.line_records import is_fasttext, read_fasttext, read_plain_lines
from spamfilter.sources.text.records import RecordStream, make_chunks


def read_text(file: formats.InputFile, options: ReadOptions) -> Chunks:
    """Yield `file` as one document, or as one per row if it is a table and is not nested."""
    source, extension = file.source, file.extension
    lines = decode_lines(file.stream, source)
    if options.is_nested:
        is_one_text = extension in ("", ".txt")
    else:
        first_lines = take_preview(lines, len)
        lines = chain(first_lines, lines)
        prefers_text = extension == ".txt" and not options.requires_labels
        if records := _read_records(file, first_lines, lines, prefers_text, options):
            return make_chunks(records, file.origin, options)
        is_one_text = prefers_text or is_stream(source) or is_numbered(source)
    if not is_one_text:
        raise UnsupportedFormatError(f"{source} is {formats.UNKNOWN_FORMAT_DESCRIPTION}.")
    return iter([make_chunk(file.origin._replace(content=_join_truncated(lines)))])


def read_lines(file: formats.InputFile, options: ReadOptions) -> Chunks:
    """Yield each line of `file` as a document."""
    if options.requires_labels and not file.origin.label:
        raise SourceError(f"{file.source} has no labels; put --label NAME before it.")
    lines = check_line_sizes(decode_lines(file.stream, file.source), file.source)
    records = read_plain_lines(lines if file.head else ())
    return make_chunks(RecordStream(records), file.origin, options)


def read_workbook(file: formats.InputFile, options: ReadOptions) -> Chunks:
    """Yield each row of one sheet of the workbook `file` as a document."""
    lines = read_sheet(file.stream, file.source, options.columns.sheet, options.warn)
    first_lines = take_preview(lines, len)
    scorer = partial(score_headers, columns=options.columns)
    layout = detect_layout(first_lines, scorer, delimiters=",")
    records = read_csv(chain(first_lines, lines), layout, file.source, options)
    return make_chunks(records, file.origin, options)


def _read_records(
    file: formats.InputFile,
    first_lines: list[str],
    lines: Iterator[str],
    prefers_text: bool,
    options: ReadOptions,
) -> RecordStream | None:
    """Return the records in all `lines` of `file`, or None if it is not a table."""
    source, extension = file.source, file.extension
    if extension in formats.JSON_EXTENSIONS or (not prefers_text and is_json(first_lines)):
        return read_json(first_lines, lines, source, options)
    lines = check_line_sizes(lines, source)
    if not options.columns.text and is_fasttext(first_lines):
        return RecordStream(read_fasttext(lines, source, options))
    layout = detect_layout(first_lines, partial(score_headers, columns=options.columns))
    must_be_table = extension in formats.TABLE_EXTENSIONS or options.requires_labels
    if must_be_table or is_table(layout, options.columns, prefers_text=prefers_text):
        return read_csv(lines, layout, source, options)
    return None


def _join_truncated(lines: Iterable[str]) -> str:
    text, capacity = io.StringIO(newline=""), MAX_MESSAGE_BYTES
    for line in lines:
        if not (capacity := capacity - text.write(line[:capacity])):
            break
    return text.getvalue()
