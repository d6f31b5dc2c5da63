"""Reads texts and labels from CSV or TSV, with a header or as bare `label<TAB>text` rows."""

from collections.abc import Iterable, Iterator

from spamfilter.errors import SourceError
from spamfilter.fileio.delimited import Layout, Row, read_rows
from spamfilter.labels import HAM, SPAM
from spamfilter.sources.document import Columns, ReadOptions
from spamfilter.sources.text import column_names
from spamfilter.sources.text.column_selection import select_columns
from spamfilter.sources.text.records import Record, RecordStream, make_label_parser

_MAX_TITLE_ROWS = 30
_MAX_LABEL_CHARACTERS = 60
_MAX_COLUMN_NAME_WORDS = 3
_MAX_UNIQUE_LABEL_ROWS = 49  # in a longer table, some label must repeat
_MISSING_TEXT = "it has no cell for the text; put double quotes around a multiline text."


def score_headers(rows: list[Row], columns: Columns) -> Iterator[int]:
    """Score `rows` for `detect_layout`: 1 if a row names a text column, 2 if also the labels."""
    learned = () if columns.text else columns.load_learned()
    for row in rows[:_MAX_TITLE_ROWS]:
        texts = column_names.find_text_columns(row.cells, columns)
        texts = texts or column_names.find_learned_columns(row.cells, columns, learned)
        is_header = texts and not _is_data(row, rows)
        yield 1 + bool(column_names.find_label_columns(row.cells, columns)) if is_header else 0


def is_table(layout: Layout, columns: Columns, *, prefers_text: bool) -> bool:
    """Return whether `layout` looks like a table. `prefers_text` requires stronger evidence."""
    rows, width, is_tsv = layout.preview, layout.column_count, layout.delimiter == "\t"
    # The preview may end inside its last row.
    is_regular = width > 1 and all(len(row.cells) == width for row in rows[:-1])
    if layout.header:
        if column_names.find_label_columns(layout.header.cells, columns):
            return True
        if prefers_text:  # "Hello, message me" is prose
            return bool(rows) and is_regular and (is_tsv or bool(columns.text))
        return bool(rows) and (is_regular or not layout.title_rows)
    labels = [_get_label(row) for row in rows]
    if _is_headerless(layout) and (
        set(labels) <= {SPAM, HAM} or (is_tsv and labels[0] in labels[1:])
    ):
        return True
    return not prefers_text and (bool(columns.text) or (is_regular and len(rows) > 2))


def read_csv(
    lines: Iterable[str], layout: Layout, source: str, options: ReadOptions
) -> RecordStream:
    """Return the records in all `lines` of the file `source`, which has the given `layout`."""
    if header := layout.header:
        if any(
            row.count_filled_cells() >= header.count_filled_cells() for row in layout.title_rows
        ):
            options.warn(f"{source}: row {header.number} is the header; skipped the rows above it.")
        return _read_with_header(lines, layout, header.cells, source, options)
    if not layout.preview or (_is_headerless(layout) and not options.columns.text):
        return RecordStream(_read_without_header(lines, layout, source, options), Columns())
    if layout.column_count > 1:
        rows, width = layout.preview, layout.column_count
        index = max(
            range(len(rows)),
            key=lambda i: (len(rows[i].cells) == width, rows[i].count_filled_cells() > 1),
        )
        header = rows[index]
        # No text column has a known name, so only a label column shows that this is a header.
        if column_names.find_label_columns(header.cells, options.columns) and not _is_data(
            header, rows
        ):
            layout = Layout(layout.delimiter, width, rows[:index], header, rows[index + 1 :])
            return read_csv(lines, layout, source, options)
        select_columns(header.cells, (), source, options)  # raises the error that lists the names
    raise SourceError(
        f"{source} has no header row that names a text column; add one, give --text-column or "
        "--lines, or put --spam or --ham before a plain text."
    )


def _read_with_header(
    lines: Iterable[str], layout: Layout, names: list[str], source: str, options: ReadOptions
) -> RecordStream:
    sample = [row.cells for row in layout.preview]
    selection = select_columns(names, sample, source, options)
    text_indices, label_index = list(selection.text), selection.label
    last_index = max(index for index, name in enumerate(names) if name.strip())
    if last_index in text_indices:  # spreadsheets spill badly quoted text into unnamed columns
        text_indices += range(last_index + 1, len(names))
    label_name, label_cells = "", []
    if label_index is not None:
        label_name = names[label_index]
        label_cells = [cells[label_index] for cells in sample if label_index < len(cells)]
    parse_label = make_label_parser(label_name, label_cells, source, options)
    kept_indices = dict(zip(selection.get_names(selection.kept), selection.kept, strict=True))

    def read_records() -> Iterator[Record]:
        known_labels = {""} if label_index is None else {SPAM, HAM}
        for row in read_rows(lines, layout, source):
            cells = row.cells + [""] * (len(names) - len(row.cells))
            label = "" if label_index is None else cells[label_index].strip()
            # Editors drop the delimiter before an empty text, but a stray line must not be a class.
            if 0 < len(row.cells) <= min(text_indices) and label.casefold() not in known_labels:
                raise row.make_error(source, _MISSING_TEXT)
            if label:
                known_labels.add(label.casefold())
            text = "\n".join(filter(None, [cells[index] for index in text_indices]))
            kept = {name: cells[i] for name, i in kept_indices.items()} if kept_indices else None
            location = row.format_location()
            yield Record(text, parse_label(label, location), location, kept)

    return RecordStream(read_records(), selection.to_columns(options))


def _read_without_header(
    lines: Iterable[str], layout: Layout, source: str, options: ReadOptions
) -> Iterator[Record]:
    parse_label = make_label_parser("", (row.cells[0] for row in layout.preview), source, options)
    known_labels = {SPAM, HAM}
    for row in read_rows(lines, layout, source):
        label, *cells = row.cells or ["", ""]
        if not cells and _get_label(row) not in known_labels:
            raise row.make_error(source, _MISSING_TEXT)
        known_labels.add(label.strip().casefold())
        text, location = (
            layout.delimiter.join(cells).rstrip(layout.delimiter),
            row.format_location(),
        )
        yield Record(text, parse_label(label, location), location)


def _is_data(row: Row, rows: list[Row]) -> bool:
    """Return whether the first cell of `row` recurs in other `rows`, unlike a column name."""
    return len(row.cells) > 1 and any(
        other.cells[0] == row.cells[0] != "" and other.cells != row.cells
        for other in rows
        if "".join(other.cells[1:]).strip()
    )


def _is_headerless(layout: Layout) -> bool:
    """Return whether the first row is a label and a text, not a header with unknown names."""
    rows = layout.preview
    labels = [_get_label(row) for row in rows]
    if not rows or len(rows[0].cells) < 2 or not labels[0]:
        return False
    if any(len(_get_label(row)) > _MAX_LABEL_CHARACTERS for row in rows if row.cells[1:]):
        return False
    if labels[0] in (SPAM, HAM):
        return set(labels) <= {"", SPAM, HAM} or layout.delimiter == "\t"
    return (
        layout.delimiter == "\t"
        and sum(row.count_filled_cells() > 2 for row in rows) <= len(rows) / 2
        and (len(rows) <= _MAX_UNIQUE_LABEL_ROWS or len(set(labels)) < len(rows))
        and (labels[0] in labels[1:] or len(rows[0].cells[1].split()) > _MAX_COLUMN_NAME_WORDS)
    )


def _get_label(row: Row) -> str:
    return row.cells[0].strip().casefold()
