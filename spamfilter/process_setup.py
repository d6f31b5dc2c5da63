"""Configures the interpreter for a command. The Python API leaves its caller's process alone."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

# scipy reads every attribute of numpy, which imports these, and through them pytest and unittest.
# sqlite-utils imports the last.
_LAZY_MODULES = frozenset(("numpy.f2py", "numpy.polynomial", "numpy.testing", "dateutil.parser"))


def configure_process() -> None:
    # Nothing here multiplies large dense matrices, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and batches make many objects and few cycles.
    gc.set_threshold(200_000, 50, 50)
    # Freeing one large block raises glibc's mmap threshold, so batch-sized blocks are reused.
    bytes(2**24)
    # sqlite-utils imports pandas if it is installed, only to learn the names of its types.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    sys.meta_path.insert(0, _LazyFinder())


class _LazyFinder:
    """Makes `_LAZY_MODULES` execute at their first attribute access, and not when imported."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _LAZY_MODULES else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec
