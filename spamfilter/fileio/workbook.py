"""Reads one sheet of an Excel or OpenDocument workbook as CSV records."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any

from spamfilter.errors import SourceError
from spamfilter.fileio.cells import convert_to_text
from spamfilter.progress import Warn
from spamfilter.text import quote_value, quote_values

MAX_WORKBOOK_BYTES = 2**29  # uncompressed; a sheet is read into memory
MAX_SHEET_CELLS = 20_000_000
_EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ZIP_SIGNATURE, _COMPOUND_FILE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBER = rb"(?s)PK\x03\x04.{26}(?:xl/|mimetype[\w/.]+opendocument\.spreadsheet)"


def is_workbook(head: bytes, extension: str) -> bool:
    """Return whether a file with the first bytes `head` and with `extension` is a workbook."""
    if not head.startswith((_ZIP_SIGNATURE, _COMPOUND_FILE_SIGNATURE)):
        return False
    if extension in _EXTENSIONS:
        return True
    return extension != ".zip" and re.search(_WORKBOOK_MEMBER, head) is not None


def read_sheet(stream: IO[bytes], source: str, name: str | None, warn: Warn) -> Iterator[str]:
    """Yield a comma-delimited record for each row of the sheet `name` in the workbook `source`.

    The default is the first visible sheet that has any cells.
    """
    import python_calamine as calamine

    content = stream.read(MAX_WORKBOOK_BYTES + 1)
    if _measure_uncompressed_size(content) > MAX_WORKBOOK_BYTES:
        limit = f"{MAX_WORKBOOK_BYTES // 2**20} MB"
        raise SourceError(f"{source} is larger than {limit} uncompressed; save the sheet as CSV.")
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible_names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        names = visible_names if name is None else [_find_name(workbook.sheet_names, name, source)]
        load_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=False)
        sheets = (sheet for sheet in map(load_sheet, names) if sheet.end)
        sheet, other_names = next(sheets, None), [other.name for other in sheets]
    except calamine.CalamineError as error:
        cause = quote_value(str(error))
        raise SourceError(
            f"{source} cannot be read as a workbook ({cause}); unlock it, or save it as CSV."
        ) from None
    if sheet is None or sheet.end is None:
        return
    if other_names:
        warn(
            f"{source}: read the sheet {quote_value(sheet.name)}; "
            f"give --sheet to read {quote_values(other_names)} instead."
        )
    if (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_SHEET_CELLS:
        raise SourceError(f"{source} has more than {MAX_SHEET_CELLS:,} cells; save it as CSV.")
    for row in sheet.to_python(skip_empty_area=False):
        yield ",".join(map(_format_cell, row)) + "\n"


def _find_name(names: list[str], name: str, source: str) -> str:
    for candidate in names:
        if candidate.casefold() == name.casefold():
            return candidate
    raise SourceError(f"{source} has no sheet {quote_value(name)}; it has {quote_values(names)}.")


def _measure_uncompressed_size(content: bytes) -> int:
    import zipfile

    with (
        suppress(zipfile.BadZipFile, ValueError, NotImplementedError),  # the parser reports these
        zipfile.ZipFile(io.BytesIO(content)) as archive,
    ):
        return max(sum(entry.file_size for entry in archive.infolist()), len(content))
    return len(content)


def _format_cell(cell: Any) -> str:
    text = str(cell).upper() if isinstance(cell, bool) else convert_to_text(cell) or ""
    return '"' + text.replace('"', '""') + '"'
