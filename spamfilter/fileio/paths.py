"""The types of the parameters that take file paths, and the paths derived from them."""

import os
from collections.abc import Iterable

type PathArgument = str | os.PathLike[str]
type PathArguments = PathArgument | Iterable[PathArgument]


def get_side_path(database: str, suffix: str) -> str:
    """Return the path `DATABASE.SUFFIX`, which is the same through every link to `database`."""
    return f"{os.path.realpath(database)}.{suffix}"


def get_default_database_path() -> str:
    import platformdirs  # a slow import

    return os.path.join(platformdirs.user_data_dir("spamfilter", False), "spamfilter.db")


def resolve_database_path(path: PathArgument | None = None) -> str:
    """Return `path`, else SPAMFILTER_DB, else the default path."""
    return os.fspath(path or os.getenv("SPAMFILTER_DB") or get_default_database_path())
