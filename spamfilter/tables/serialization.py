"""Saves a classifier as versioned JSON, and loads it with validation."""

import os
from typing import Any

import numpy as np
import orjson

from spamfilter.fileio.atomic_write import check_replaceable, write_private_text
from spamfilter.fileio.paths import PathArgument
from spamfilter.fileio.streams import translate_read_errors
from spamfilter.models.base import NotFittedError
from spamfilter.tables.classifiers.base import TableClassifier
from spamfilter.tables.classifiers.selection import AnyClassifier, AutoClassifier
from spamfilter.tables.dataset import Column, ColumnType, Dataset
from spamfilter.tables.registry import CLASSIFIERS
from spamfilter.tables.table import TableError

FORMAT = "spamfilter-table-model"
VERSION = 1
_MAX_BYTES = 2**29


def save_model(model: AnyClassifier, path: PathArgument) -> None:
    """Write the fitted `model` to `path`, which must be new or hold another table model."""
    if not hasattr(model, "classes"):
        raise NotFittedError("model is not fitted; call fit before save_model.")
    check_destination(path)
    model = model.best if isinstance(model, AutoClassifier) else model
    columns = [{"name": c.name, "kind": c.type, "categories": c.categories} for c in model.columns]
    document = {
        "format": FORMAT,
        "version": VERSION,
        "model": model.name,
        "target": model.target,
        "classes": model.classes,
        "columns": columns,
        "parameters": model.get_parameters(),
    }
    text = orjson.dumps(document, default=lambda array: array.tolist()).decode()
    write_private_text(os.fspath(path), text + "\n")


def check_destination(path: PathArgument) -> None:
    """Raise an error if saving a model to `path` would overwrite a file of another format."""
    check_replaceable(path, "a model", signature=FORMAT.encode())


def load_model(path: PathArgument) -> TableClassifier:
    """Return the classifier that `save_model` or `spamfilter table train` wrote to `path`."""
    with translate_read_errors(os.fspath(path)), open(path, "rb") as file:
        content = file.read(_MAX_BYTES if b"{" in file.peek(1)[:100] else 0)
    if FORMAT.encode() not in content:
        raise TableError(f"{path} is not a table model; `spamfilter table train` creates one.")
    try:
        document = orjson.loads(content.decode("utf-8-sig"))
        if (version := document["version"]) == VERSION:
            return _deserialize_model(document)
    except ValueError, TypeError, LookupError, AttributeError, ArithmeticError:
        raise TableError(f"{path} is corrupt; train the model again.") from None
    raise TableError(
        f"{path} has format version {str(version)[:20]}, and this spamfilter reads {VERSION};"
        " upgrade it, or train the model again."
    )


@np.errstate(all="raise", under="ignore")
def _deserialize_model(document: dict[str, Any]) -> TableClassifier:
    model = CLASSIFIERS[document["model"]]()
    model.target = str(document["target"])
    model.classes = np.array(document["classes"]).reshape(len(set(document["classes"])))
    model.columns = tuple(
        Column(str(entry["name"]), ColumnType(entry["kind"]), tuple(map(str, entry["categories"])))
        for entry in document["columns"]
    )
    model.set_parameters(document["parameters"])
    # Scoring one row detects errors that shape checks cannot, such as a singular covariance.
    model.predict_proba(Dataset(model.columns, np.zeros((1, len(model.columns)))))
    return model
