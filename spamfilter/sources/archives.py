"""Reads the members of a zip or tar archive, such as a Gmail Takeout, without extracting it."""

import os
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO

from spamfilter.errors import SourceError, UnsupportedFormatError
from spamfilter.fileio.streams import open_input
from spamfilter.sources.directories import skip_unsupported_files
from spamfilter.sources.document import Chunks, Document, ReadOptions
from spamfilter.sources.file_names import (
    is_ignored_member,
    is_message_name,
    is_stream,
    make_sort_key,
)
from spamfilter.sources.file_reader import read_file
from spamfilter.sources.format_detection import InputFile, inspect_file, is_zip
from spamfilter.sources.mail.folder_roles import get_role_from_name, get_role_from_path, merge_roles
from spamfilter.sources.mail.message_file import apply_sidecars, read_message_stream
from spamfilter.sources.sidecars import (
    MAX_SIDECAR_BYTES,
    PROTON_METADATA_SUFFIX,
    Sidecars,
    is_sidecar_name,
)

# zipfile decompresses the other methods without a memory limit.
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_UTF8_FLAG = 0x800
# tarfile reads extended headers of these types into memory.
_TAR_EXTENSION_TYPES = (b"L", b"K", b"x", b"g", b"X")
_MAX_TAR_EXTENSION_BYTES = 2**16

type _Members = Iterator[tuple[str, IO[bytes] | None]]  # each path, and its content unless sparse


def read_archive(file: InputFile, options: ReadOptions) -> Chunks:
    """Yield the documents in the members of the archive `file`."""
    archive_role = get_role_from_path(file.source)
    is_regular_file = not is_stream(file.source) and os.path.isfile(file.source)
    # A sidecar may follow its mail, so sidecars are read in a second pass, on the first request.
    load_sidecars = cache(_load_sidecars)

    def read_sidecar(path: str) -> bytes | None:
        data = load_sidecars(file.source).get(path) if is_regular_file else None
        return data and zlib.decompress(data)

    options = options._replace(is_nested=True, sidecars=Sidecars(read_sidecar))

    def read_member(path: str, stream: IO[bytes] | None) -> Chunks:
        if path.endswith(PROTON_METADATA_SUFFIX) and not is_regular_file:
            raise SourceError(
                f"{file.source} is a Proton export in a stream, in which its folders cannot be "
                "determined; give the archive's path."
            )
        if is_ignored_member(path) or is_sidecar_name(path):
            return
        role = merge_roles(archive_role, *map(get_role_from_name, path.split("/")[:-1]))
        origin = Document(b"", f"{file.source}/{path}", role=role)
        if not stream:  # it may declare exabytes
            raise UnsupportedFormatError(f"{origin.source} is a sparse file; unpack it first.")
        if is_message_name(path):
            yield from read_message_stream(stream, apply_sidecars(origin, options.sidecars))
        else:
            yield from read_file(stream, origin, options)

    files = (read_member(path, stream) for path, stream in _iterate_members(file))
    return skip_unsupported_files(files, file.source, options)


def _iterate_members(file: InputFile) -> _Members:
    members = _iterate_zip(file.stream, file.source) if is_zip(file) else _iterate_tar(file.stream)
    return ((posixpath.normpath(path), stream) for path, stream in members)


def _load_sidecars(source: str) -> dict[str, bytes]:
    """Return the compressed content of each sidecar in the archive `source`, by its full path."""
    sidecars, total_size = {}, 0
    with open_input(source, source) as archive:
        for path, stream in _iterate_members(inspect_file(archive, Document(b"", source))):
            if stream and is_sidecar_name(path):
                data = sidecars[f"{source}/{path}"] = zlib.compress(
                    stream.read(MAX_SIDECAR_BYTES), 1
                )
                if (total_size := total_size + len(data)) > MAX_SIDECAR_BYTES:
                    raise SourceError(f"{source} has too many index files; unpack it first.")
    return sidecars


@contextmanager
def _translate_header_errors() -> Iterator[None]:
    """Raise OSError for the arbitrary exceptions of zipfile and tarfile on a corrupt header."""
    try:
        yield
    except (ValueError, IndexError, OverflowError, NotImplementedError) as error:
        raise OSError(f"a header is corrupt: {error}") from None


def _iterate_zip(stream: IO[bytes], source: str) -> _Members:
    if not stream.seekable():
        raise SourceError(f"{source} is a zip archive in a stream; give the .zip file's path.")
    with _translate_header_errors(), zipfile.ZipFile(stream) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        for entry in sorted(entries, key=lambda entry: make_sort_key(_decode_name(entry))):
            with _open_zip_member(archive, entry, source) as member:
                yield _decode_name(entry), member


def _decode_name(entry: zipfile.ZipInfo) -> str:
    """Return the name of `entry`. Unix `zip` writes UTF-8 without the flag; the rest is cp437."""
    if not entry.flag_bits & _ZIP_UTF8_FLAG:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _open_zip_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, source: str) -> IO[bytes]:
    if entry.compress_type in _ZIP_METHODS:
        with suppress(RuntimeError):  # encrypted
            return archive.open(entry)
    raise SourceError(f"{source} is encrypted or uses an unsupported method; unpack it first.")


class _StrictTarInfo(tarfile.TarInfo):
    """Rejects a missing or corrupt header, which tarfile treats as the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> _StrictTarInfo:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None
        except RecursionError:
            raise tarfile.ReadError("a header has too many extensions") from None

    def _proc_member(self, archive: tarfile.TarFile) -> _StrictTarInfo:
        """Check the size of an extension. tarfile calls this before it reads past the header."""
        if self.type in _TAR_EXTENSION_TYPES and self.size > _MAX_TAR_EXTENSION_BYTES:
            raise tarfile.ReadError("a header is too long")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def _iterate_tar(stream: IO[bytes]) -> _Members:
    with (
        _translate_header_errors(),
        tarfile.open(fileobj=stream, mode="r|", bufsize=2**16, tarinfo=_StrictTarInfo) as archive,
    ):
        while entry := archive.next():
            if entry.isfile():
                yield entry.name, None if entry.issparse() else archive.extractfile(entry)
            archive.members.clear()  # type: ignore[attr-defined]  # keeps memory constant
    while stream.read(2**16):  # gzip verifies its checksum only at the end of the stream
        pass
