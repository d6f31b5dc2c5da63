"""Operations on sparse document-term matrices."""

import numpy as np
import scipy  # loads the slow scipy.sparse on first use, so importing a model stays fast

from spamfilter.models.probability import FloatArray

type CSRMatrix = scipy.sparse.csr_array
type SparseMatrix = scipy.sparse.csr_array | scipy.sparse.csc_array


def binarize(matrix: CSRMatrix) -> CSRMatrix:
    """Return `matrix` with 1 for every positive count."""
    binary = scipy.sparse.csr_array(matrix)
    if not (binary.data == 1).all():
        binary.data = (binary.data > 0).astype(np.float32)
    return binary


def compute_row_scales(matrix: SparseMatrix, term_scales: FloatArray) -> FloatArray:
    """Return the factor that normalizes each row of the binary `matrix` times `term_scales`."""
    squares = matrix @ np.square(term_scales, dtype=np.float32)
    return np.asarray((squares > 0) / np.sqrt(np.maximum(squares, 1e-12)))[:, None]
