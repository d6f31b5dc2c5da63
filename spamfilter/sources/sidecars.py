"""Reads sidecars: the files beside a mailbox or message that record its folder and its flags."""

import os
from collections.abc import Callable
from typing import Any

MAX_SIDECAR_BYTES = 2**28
INDEX_SUFFIX = ".msf"
PROTON_METADATA_SUFFIX = ".metadata.json"
PROTON_LABELS_NAME = "labels.json"


def is_sidecar_name(path: str) -> bool:
    is_labels = os.path.basename(path) == PROTON_LABELS_NAME
    return is_labels or path.endswith((INDEX_SUFFIX, PROTON_METADATA_SUFFIX))


def _read_regular_file(path: str) -> bytes | None:
    if not os.path.isfile(path):  # a named pipe would block
        return None
    try:
        with open(path, "rb") as file:
            return file.read(min(os.path.getsize(path), MAX_SIDECAR_BYTES))
    except OSError:
        return b""  # which every parser rejects


class Sidecars:
    """The sidecars of one input. `read` returns the content at a path, or None if it is missing."""

    def __init__(self, read: Callable[[str], bytes | None] = _read_regular_file) -> None:
        self.read = read
        self._last_results: dict[object, tuple[str, Any]] = {}

    def load[T](self, path: str, parse: Callable[[bytes | None], T]) -> T:
        """Return `parse` of the file at `path`. Consecutive messages share one parse."""
        last_result = self._last_results.get(parse)
        if last_result is None or last_result[0] != path:
            last_result = self._last_results[parse] = path, parse(self.read(path))
        result: T = last_result[1]
        return result
