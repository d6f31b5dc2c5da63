"""Stores nested named tuples of arrays in memory-mapped files, and caches them."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, get_type_hints

import numpy as np
import platformdirs
from numpy.lib import format as npy

from spamfilter.errors import SourceError
from spamfilter.fileio.paths import PathArgument
from spamfilter.progress import Warn
from spamfilter.spelling.files import replace_file
from spamfilter.spelling.word_arrays import Array

_ALIGNMENT = 64
# Linux caches a file in blocks as large as its writes, and maps a full block to read one byte.
_WRITE_BYTES = 2**16


def save_arrays(fields: Iterable[Any], path: PathArgument, header: bytes) -> None:
    """Write `header` to `path`, followed by each array of `fields` in NumPy's format."""
    with replace_file(path) as file:
        file.write(header.ljust(_ALIGNMENT, b"\0"))
        for array in map(np.ascontiguousarray, _flatten_arrays(fields)):
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
            content = array.tobytes()
            for start in range(0, len(content), _WRITE_BYTES):
                file.write(content[start : start + _WRITE_BYTES])
            file.write(bytes(-array.nbytes % _ALIGNMENT))


def load_arrays[Fields](
    fields_type: type[Fields], path: PathArgument, header: bytes
) -> Fields | None:
    """Memory-map `path` as a `fields_type`. Return None if it is incomplete or lacks `header`."""
    with open(path, "rb") as file:
        if file.read(_ALIGNMENT) == header.ljust(_ALIGNMENT, b"\0"):
            with suppress(ValueError, TypeError):
                fields: Fields = _unflatten_arrays(fields_type, _map_arrays(file))
                return fields
    return None


def load_cached[Fields: tuple[Any, ...]](
    fields_type: type[Fields], filename: str, header: bytes, build: Callable[[], Fields], warn: Warn
) -> Fields:
    """Return the arrays in `filename` in the cache directory. On a cache miss, call `build`."""
    cache_directory = platformdirs.user_cache_dir("spamfilter", False)
    path = os.path.join(cache_directory, filename)
    with suppress(OSError):
        if fields := load_arrays(fields_type, path, header):
            return fields
    fields = build()
    try:
        os.makedirs(cache_directory, exist_ok=True)
        save_arrays(fields, path, header)  # concurrent builds write the same file atomically
    except OSError, SourceError:
        warn(f"{cache_directory} cannot be written, so the index was not cached.")
    return fields


def _flatten_arrays(fields: Iterable[Any]) -> Iterator[Array]:
    for field in fields:
        yield from _flatten_arrays(field) if isinstance(field, tuple) else [field]


def _unflatten_arrays(field_type: Any, arrays: Iterator[Array]) -> Any:
    """Return the next of `arrays`, or a `field_type` filled from them if it is a named tuple."""
    if not hasattr(field_type, "_fields"):
        return next(arrays)
    fields = []
    with suppress(StopIteration):  # the file may omit trailing fields that have defaults
        for nested_type in get_type_hints(field_type).values():
            fields.append(_unflatten_arrays(nested_type, arrays))
    return field_type(*fields)


def _map_arrays(file: IO[bytes]) -> Iterator[Array]:
    content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    while file.tell() != len(content):
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
        array = np.frombuffer(content, dtype, int(np.prod(shape)), file.tell()).reshape(shape)
        file.seek(array.nbytes + -array.nbytes % _ALIGNMENT, 1)
        yield array
