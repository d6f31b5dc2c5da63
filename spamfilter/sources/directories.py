"""Walks a directory tree: Maildir, MH, Thunderbird, Apple Mail, or one directory per class."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from spamfilter.errors import SourceError, UnsupportedFormatError
from spamfilter.fileio.streams import list_directory, translate_read_errors
from spamfilter.sources.document import Chunks, Document, ReadOptions
from spamfilter.sources.file_names import is_message_name, make_sort_key
from spamfilter.sources.file_reader import Category, detect_category, read_file
from spamfilter.sources.format_detection import DBOX_DESCRIPTION
from spamfilter.sources.mail import maildir
from spamfilter.sources.mail.folder_roles import get_role_from_name, get_role_from_path, merge_roles
from spamfilter.sources.mail.message_file import apply_sidecars, make_message_chunk
from spamfilter.sources.sidecars import is_sidecar_name
from spamfilter.text import format_count


def read_directory(directory: str, options: ReadOptions) -> Chunks:
    """Yield the documents under `directory`, labeled by subdirectory if `options` need labels."""
    if options.requires_labels:
        files = _walk_classes(directory, options)
    else:
        files = walk_files(Document(b"", directory, role=get_role_from_path(directory)), set())
    options = options._replace(is_nested=True)
    contents = (_read_nested_file(origin, size, options) for origin, size in files)
    return skip_unsupported_files(contents, directory, options)


def walk_files(root: Document, visited: set[str]) -> Iterator[tuple[Document, int]]:
    """Yield the origin and size of each candidate file under `root`, skipping `visited` paths."""
    if (real_path := os.path.realpath(root.source)) in visited:
        return
    visited.add(real_path)
    for name in _list_candidates(root.source):
        path, size = os.path.join(root.source, name), 0
        if os.path.isdir(path):
            role = merge_roles(root.role, get_role_from_name(name))
            yield from walk_files(root._replace(source=path, role=role), visited)
        else:
            with suppress(OSError):  # renamed since the listing; the reader searches for it
                size = os.path.getsize(path)
            yield Document(b"", path, 1, root.role, root.label), size


def skip_unsupported_files(files: Iterable[Chunks], source: str, options: ReadOptions) -> Chunks:
    """Chain `files` and warn of the unsupported ones. Raise if `source` has only such files."""
    has_documents, skipped_count, first_error = False, 0, ""
    for chunks in files:
        try:
            for chunk in chunks:
                has_documents = True
                yield chunk
        except UnsupportedFormatError as error:
            skipped_count, first_error = skipped_count + 1, first_error or str(error)
    if skipped_count and not has_documents:
        raise UnsupportedFormatError(f"{source} contains no mail: {first_error}")
    if skipped_count:
        count = format_count(skipped_count, "file")
        options.warn(f"Skipped {count} in {source}. The first: {first_error}")


def _walk_classes(directory: str, options: ReadOptions) -> Iterator[tuple[Document, int]]:
    paths = [os.path.join(directory, name) for name in _list_candidates(directory)]
    roots = [Document(b"", p, label=os.path.basename(p)) for p in paths if os.path.isdir(p)]
    files = [path for path in paths if not os.path.isdir(path)]
    # A mail account has subdirectories too, but they are not classes.
    if not roots or maildir.is_maildir(directory) or any(map(_is_mail_file, files)):
        raise SourceError(
            f"{directory} has no labels; put --spam or --ham before it, "
            "or keep all its mail in one subdirectory for each class."
        )
    if files:
        options.warn(f"Skipped the files outside the class directories, such as {files[0]}.")
    return chain.from_iterable(walk_files(root, {os.path.realpath(directory)}) for root in roots)


def _read_nested_file(origin: Document, size: int, options: ReadOptions) -> Chunks:
    if is_message_name(origin.source):
        yield make_message_chunk(apply_sidecars(origin, options.sidecars), size)
    elif not is_sidecar_name(origin.source):
        with translate_read_errors(origin.source), open(origin.source, "rb") as stream:
            yield from read_file(stream, origin, options)


def _is_mail_file(path: str) -> bool:
    with suppress(UnsupportedFormatError):
        return is_message_name(path) or detect_category(path) in Category.MAILBOX | Category.MESSAGE
    return False


def _list_candidates(directory: str) -> list[str]:
    """Return the relative paths in `directory` that may contain documents, in reading order."""
    names = list_directory(directory)
    if "dbox-Mails" in names:
        raise SourceError(f"{directory} is {DBOX_DESCRIPTION}.")
    subdirectories = {name for name in names if os.path.isdir(os.path.join(directory, name))}
    messages = []
    if maildir.is_maildir(directory):
        messages = maildir.list_messages(directory)
        names = sorted(subdirectories - {*maildir.SUBDIRECTORIES, "sieve"})
    elif "prefs.js" in names and (stores := subdirectories & {"Mail", "ImapMail"}):
        names = sorted(stores)  # the rest of a Thunderbird profile is settings and caches
    else:
        names.sort(key=make_sort_key)
        if {"Messages", "Attachments"} <= subdirectories:  # Apple Mail's detached attachments
            names.remove("Attachments")
    # A hidden directory contains mail only as a Maildir++ folder or KMail's `.NAME.directory`.
    return messages + [
        name
        for name in names
        if not name.startswith(".")
        or (name.endswith(".directory") and name != ".directory")
        or maildir.find_subdirectories(os.path.join(directory, name)) - {maildir.TMP}
    ]
