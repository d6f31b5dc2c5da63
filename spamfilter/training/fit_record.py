"""What a large fit records about its training set, so that `review` and `forget` need no fit."""

import io
from collections.abc import Iterable, Sequence
from compression import zstd
from typing import TYPE_CHECKING, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.tokenizer import Hashes
from spamfilter.models.probability import FloatArray, IndexArray

if TYPE_CHECKING:
    from spamfilter.features.matrix import TermMatrix
    from spamfilter.store.training_database import TrainingDatabase
    from spamfilter.training.fit import Fit

NOT_FITTED = -1
# Up to these numbers of documents, `review` can afford to cross-validate, and `forget` to fit.
_MAX_UNRECORDED_DOCUMENTS, _MAX_UNCOUNTED_DOCUMENTS = 1_000, 20_000
_STATE_NAME = "fit_record"


class FitRecord(NamedTuple):
    """All but `term_counts` have a row for each labeled document of the fit, in digest order."""

    digests: NDArray[np.bytes_]
    targets: IndexArray
    priorities: IndexArray
    fingerprints: Hashes
    held_out_logits: FloatArray  # (documents, classes)
    term_counts: NDArray[np.int32]  # (terms, classes) document frequencies; may be empty

    @classmethod
    def from_fit(
        cls, fit: Fit, digests: Sequence[bytes], priorities: Sequence[int]
    ) -> FitRecord | None:
        """Return None for a small `fit`, and for one that did not hold out every document."""
        scores = fit.held_out_scores
        if scores is None or len(scores) < max(len(digests), _MAX_UNRECORDED_DOCUMENTS + 1):
            return None
        logits = scores[np.concatenate(fit.folds).argsort()].astype(np.float32)
        keys, ranks = np.array(digests), np.array(priorities)
        return cls(keys, fit.targets, ranks, fit.fingerprints, logits, fit.term_counts)

    def find_rows(self, digests: Iterable[bytes]) -> IndexArray:
        """Return the row of each of `digests`, or NOT_FITTED."""
        keys = np.array(list(digests), np.bytes_)
        rows = self.digests.searchsorted(keys).clip(max=len(self.digests) - 1)
        return np.where(self.digests[rows] == keys, rows, NOT_FITTED)

    def remove_rows(self, rows: IndexArray, term_counts: NDArray[np.int32]) -> FitRecord:
        """Return the record without `rows`, and with the `term_counts` of the remaining ones."""
        arrays = [np.delete(array, rows, axis=0) for array in self[:-1]]
        return FitRecord._make([*arrays, term_counts])


def count_terms(matrix: TermMatrix, targets: IndexArray, class_count: int) -> NDArray[np.int32]:
    """Return the `term_counts` of the binary `matrix` by `targets`, or none if it is small."""
    if len(targets) <= _MAX_UNCOUNTED_DOCUMENTS:
        return np.zeros((0, class_count), np.int32)
    from spamfilter.models.binary_matrix import BinaryMatrix

    counts = BinaryMatrix(*matrix.pattern).count_by_class(targets, class_count)
    return counts.T.astype(np.int32, order="C")


def read_fit_record(database: TrainingDatabase) -> FitRecord | None:
    """Return None if the last fit left no record or it is corrupt. The caller then fits."""
    try:
        with np.load(io.BytesIO(zstd.decompress(database.read_state_bytes(_STATE_NAME)))) as arrays:
            return FitRecord(*arrays.values())
    except zstd.ZstdError, BadZipFile, EOFError, ValueError:
        return None


def write_fit_record(database: TrainingDatabase, record: FitRecord | None) -> None:
    content = b""
    if record:
        np.savez(buffer := io.BytesIO(), *record)
        content = zstd.compress(buffer.getbuffer(), level=1)
    database.write_state_bytes(_STATE_NAME, content)
