"""Decodes text files into lines, detecting their encoding."""

import io
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO

from spamfilter.errors import SourceError, UnsupportedFormatError
from spamfilter.fileio.streams import peek

MAX_LINE_CHARACTERS = 16 * 2**20
PREVIEW_LINES = 500
UTF16_BOMS = (BOM_UTF16_LE, BOM_UTF16_BE)
_SAMPLE_BYTES = 2**23
_TEXT_BYTES = b"\t\n\f\r" + bytes(range(32, 256))
_MAX_LINE_VALUES = 500_000
_MAX_PREVIEW_CHARACTERS = 2**23


def remove_bom(data: bytes) -> bytes:
    """Return `data` without its byte order mark, converted to UTF-8 if the mark is UTF-16's."""
    if data.startswith(UTF16_BOMS):
        data = data.decode("utf-16", "replace").encode()
    return data.removeprefix(BOM_UTF8)


def detect_encoding(content: bytes, max_bytes: int) -> str | None:
    """Return the codec for the first `max_bytes` of `content`, or None if they are binary."""
    if _is_utf8_text(content[:max_bytes]):  # the detector takes longer than reading most files
        return "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    result = chardet.detect(content, max_bytes=max_bytes, encoding_era=era, compat_names=False)
    # After an ASCII sample, UTF-8 either decodes the remainder correctly or fails.
    return "utf-8" if result["encoding"] == "ascii" else result["encoding"]


def _is_utf8_text(content: bytes) -> bool:
    """UTF-16, ISO 2022 and binary data may be valid UTF-8 too, but have control characters."""
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    controls = content.translate(None, _TEXT_BYTES)
    has_escapes = b"\x1b" in controls and b"\x1b$" in content
    return len(controls) < len(content) / 1000 and b"\0" not in controls and not has_escapes


def read_lines(stream: IO[bytes], source: str) -> Iterator[str]:
    """Yield the lines of `stream` with their line endings. Error messages call it `source`."""
    return check_line_sizes(decode_lines(stream, source), source)


def decode_lines(stream: IO[bytes], source: str) -> Iterator[str]:
    """Like `read_lines`, but yield a line above MAX_LINE_CHARACTERS in segments, not an error."""
    sample, stream = peek(stream, _SAMPLE_BYTES)
    if not (encoding := detect_encoding(sample, _SAMPLE_BYTES)):
        raise UnsupportedFormatError(f"{source} is not text; save it as UTF-8 text or CSV.")
    line_number = 1
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                yield line
                line_number += 1
    except UnicodeDecodeError as error:
        line_number += error.object.count(b"\n", 0, error.start)
        raise SourceError(
            f"{source}, line {line_number}: invalid {encoding} text; save the file as UTF-8."
        ) from None


def check_line_sizes(lines: Iterable[str], source: str) -> Iterator[str]:
    """Yield `lines`, but reject one that is a segment or would exhaust memory when split."""
    for line_number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE_VALUES and (
            len(line) > MAX_LINE_CHARACTERS or sum(map(line.count, "\t,;|")) > _MAX_LINE_VALUES
        ):
            raise SourceError(
                f"{source}, line {line_number} passes the limit of {MAX_LINE_CHARACTERS:,} "
                f"characters or {_MAX_LINE_VALUES:,} values; shorten or remove it."
            )
        yield line


def take_preview[Item](items: Iterator[Item], get_size: Callable[[Item], int]) -> list[Item]:
    """Consume the first PREVIEW_LINES of `items`, or fewer if their total `get_size` is large."""
    preview, size = [], 0
    for item in islice(items, PREVIEW_LINES):
        preview.append(item)
        if (size := size + get_size(item)) > _MAX_PREVIEW_CHARACTERS:
            break
    return preview
