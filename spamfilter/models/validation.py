"""Validates the arguments of `fit` and `predict`. scikit-learn's checks prescribe some phrases."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamfilter.models.estimator_protocol import InvalidInputError, adapt_to_sklearn
from spamfilter.models.probability import IndexArray


class DataConversionWarning(UserWarning):
    """An argument was converted to the expected shape."""


def encode_classes(labels: ArrayLike | None, row_count: int) -> tuple[NDArray[Any], IndexArray]:
    """Validate `row_count` `labels`, and return the sorted classes and each label's index."""
    vector = convert_to_vector(labels, row_count)
    if (is_missing := flag_missing_values(vector)).any():
        raise InvalidInputError(
            f"labels[{is_missing.argmax()}] is a missing value (None or NaN); remove that row."
        )
    if vector.dtype.kind == "f" and (vector != np.trunc(vector.clip(-1e300, 1e300))).any():
        raise InvalidInputError(
            "Unknown label type: labels are continuous or contain infinity; convert them to"
            " strings if they are classes."
        )
    try:
        classes = np.unique(vector)
    except TypeError:
        raise InvalidInputError("labels mix strings and numbers; use one type.") from None
    return classes, classes.searchsorted(vector)


def convert_to_vector(labels: ArrayLike | None, row_count: int) -> NDArray[Any]:
    """Return `labels` as an array of shape (`row_count`,)."""
    if labels is None:
        raise InvalidInputError("fit requires y to be passed, but the target y is None.")
    vector = np.asarray(labels)
    if vector.dtype.kind == "U" and isinstance(labels, list | tuple) and "nan" in vector:
        vector = np.asarray(labels, object)  # numpy converts NaN among strings to "nan"
    if vector.shape == (row_count, 1):
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, adapt_to_sklearn(DataConversionWarning), stacklevel=4)
        vector = vector[:, 0]
    if vector.shape != (row_count,) or not row_count:
        raise InvalidInputError(
            f"labels needs one entry per row; got {vector.size:,} for {row_count:,} rows."
        )
    return vector


def flag_missing_values(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Return whether each of the one-dimensional `values` is None, NaN or pandas.NA."""
    if values.dtype.kind != "O":
        return np.asarray(values != values)
    # A comparison with pandas.NA returns pandas.NA.
    return np.array([v is None or (v == v) not in {True} for v in values], bool)


def validate_matrix(matrix: Any) -> None:
    """Raise unless the dense or sparse `matrix` is two-dimensional, real and has a column."""
    if matrix.ndim != 2:
        raise InvalidInputError(
            f"Expected (rows, columns); got the shape {matrix.shape}. Reshape your data, or use"
            " TextClassifier for texts."
        )
    if matrix.dtype.kind == "c":
        raise InvalidInputError("Complex data not supported.")
    if not matrix.shape[1]:
        raise InvalidInputError(
            f"Found 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required."
        )


def validate_column_count(model: object, count: int, expected_count: int) -> None:
    if count != expected_count:
        raise InvalidInputError(
            f"X has {count} features, but {type(model).__name__} is expecting {expected_count}"
            " features as input."
        )


def get_column_names(rows: Any) -> NDArray[np.object_] | None:
    """Return the column names of the data frame `rows`, or None unless all are strings."""
    names = list(getattr(rows, "columns", ()))
    return np.array(names, object) if names and all(isinstance(n, str) for n in names) else None


def record_columns(model: Any, rows: Any, count: int) -> None:
    """Set `n_features_in_` of `model` to `count`, and `feature_names_in_` if `rows` has names."""
    model.n_features_in_ = count
    vars(model).pop("feature_names_in_", None)
    if (names := get_column_names(rows)) is not None:
        model.feature_names_in_ = names
