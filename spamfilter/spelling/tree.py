"""Reads the text files of a directory tree, without those that are ignored or generated."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from spamfilter.errors import SourceError
from spamfilter.spelling.files import BinaryFileError, TextFile, read_text_file

type ErrorHandler = Callable[[SourceError], None]

MAX_FILE_BYTES = 10 * 2**20  # a larger file in a tree is data
_EXCLUDED_DIRECTORIES = (".git", ".hg", ".svn", ".jj", "node_modules", "site-packages")
_GENERATED_NAME = re.compile(
    r"(?:[.-]lock(?:\.json|\.yaml)?|\.min\.\w+|\.(?:js|css)\.map|_pb2\.pyi?|^go\.sum"
    r"|^searchindex\.js|^\.spelling-words)$"
)
_GENERATED_MARKER = re.compile(
    r"@generated|DO NOT (?:EDIT|MODIFY)|(?i:^\W*(?:(?:this )?(?:file|code) (?:is|was|has been) )?"
    r"(?:auto(?:matically)?[- ]?generated|generated automatically))",
    re.MULTILINE,
)
_MARKER_LINES = 5


def read_files(
    paths: Iterable[str], skip_generated: bool, on_error: ErrorHandler
) -> Iterator[TextFile]:
    """Yield each file in `paths` or in their trees once, and pass each failure to `on_error`.
    Binary and generated files are skipped in a tree, or everywhere if `skip_generated`."""
    visited = set()
    for root in paths:
        is_tree = root != "-" and os.path.isdir(root)
        for path in _walk_tree(root, on_error) if is_tree else [root]:
            if (real_path := os.path.realpath(path)) in visited:
                continue
            try:
                file = read_text_file(path)
            except SourceError as error:
                if not ((is_tree or skip_generated) and isinstance(error, BinaryFileError)):
                    on_error(error)
                continue
            if not ((is_tree or skip_generated) and _is_generated(file)):
                visited.add(real_path)
                yield file


def _is_generated(file: TextFile) -> bool:
    head = "\n".join(file.text[:2000].splitlines()[:_MARKER_LINES])
    return bool(
        _GENERATED_NAME.search(os.path.basename(file.path)) or _GENERATED_MARKER.search(head)
    )


def _walk_tree(root: str, on_error: ErrorHandler) -> list[str]:
    """Return the regular files below `root` that Git would not ignore, in order."""
    import ignore
    from ignore.overrides import OverrideBuilder

    # Outside a repository, only the tree's own .gitignore files apply.
    resolved = Path(root).resolve()
    in_repository = any(os.path.exists(item / ".git") for item in (resolved, *resolved.parents))
    overrides = OverrideBuilder(Path(root))
    for name in _EXCLUDED_DIRECTORIES:
        overrides = overrides.add(f"!{name}")
    builder = ignore.WalkBuilder(Path(root)).hidden(False).ignore(False).parents(in_repository)
    builder = builder.require_git(in_repository).max_filesize(MAX_FILE_BYTES)
    entries, paths = builder.overrides(overrides.build()).build(), list[str]()
    while True:
        try:
            if not (entry := next(entries, None)):
                return sorted(paths)
            # A link may lead out of the tree, and reading a named pipe would block.
            if not os.path.islink(entry.path()) and os.path.isfile(entry.path()):
                paths.append(str(entry.path()))
        except (ignore.Error, ignore.IOError, OSError) as error:
            on_error(SourceError(f"{root} cannot be read completely: {error}"))
