"""The base class of the table classifiers: encoding, discretization and batched prediction."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamfilter.models.base import Classifier
from spamfilter.models.estimator_protocol import Fitted
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.models.validation import encode_classes, record_columns
from spamfilter.tables.dataset import Column, ColumnType
from spamfilter.tables.discretization import Discretizer
from spamfilter.tables.encoding import ColumnTypes, build_dataset, encode_rows
from spamfilter.tables.input_conversion import INPUT_TAGS, name_columns
from spamfilter.tables.table import MAX_COLUMNS, TableError

MAX_CLASSES = 1000
_MAX_SCORES = 50_000_000
_CELLS_PER_BATCH = 2**18  # keeps a batch's intermediate arrays in the CPU cache

type Parameters = Mapping[str, Any]
type Edges = list[tuple[str, str]]  # (parent, child)


class UnsupportedTableError(TableError):
    """This classifier cannot be fitted to this table, although another may be."""


@dataclass(frozen=True)
class Component:
    """One Gaussian in the density of a class's continuous columns."""

    label: str
    weight: float
    mean: FloatArray
    covariance: FloatArray  # only the diagonal, if the model assumes independent columns


@dataclass(frozen=True)
class ConditionalTable:
    """P(`column` | `parent`, class)."""

    column: str
    states: Sequence[str]
    parent: str | None
    parent_states: Sequence[str | None]  # [None] if there is no parent
    probabilities: FloatArray  # (parent states, states, classes)

    def iterate_rows(self) -> Iterator[tuple[str | None, str, FloatArray]]:
        """Yield each parent state and state, and the probability under each class."""
        for parent_state, block in zip(self.parent_states, self.probabilities, strict=True):
            for state, row in zip(self.states, block, strict=True):
                yield parent_state, state, row


class TableClassifier(Classifier):
    """`alpha` is added to every count: 1 is Laplace smoothing, and 0 is maximum likelihood.

    Subclasses get the discrete columns as (columns, rows) `states`, and the columns whose type
    is in `continuous_types` as (rows, columns) `numbers`.
    """

    name: ClassVar[str]
    continuous_types: ClassVar[tuple[ColumnType, ...]] = ()
    columns = Fitted[tuple[Column, ...]]()
    discretizer = Fitted[Discretizer]()
    target = "class"
    _input_tags = INPUT_TAGS
    _input_names: list[str] | None = None  # of all columns passed to `fit`, even unused ones
    _MIN_PSEUDOCOUNT = 1e-300
    _MAX_CLIQUE_SIZE = 12  # a larger complete graph is unreadable, and slow to lay out

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    @property
    def continuous_names(self) -> list[str]:
        return [column.name for column in self.columns if column.type in self.continuous_types]

    @property
    def _discrete_columns(self) -> list[Column]:
        return [column for column in self.columns if column.type not in self.continuous_types]

    @property
    def _pseudocount(self) -> float:
        """The estimates for `alpha` 0 are the limit of smoothing, which is defined for 0 / 0."""
        return max(self.alpha, self._MIN_PSEUDOCOUNT)

    def fit(
        self,
        rows: Any,
        y: ArrayLike | None = None,
        kinds: ColumnTypes | None = None,
        *,
        labels: ArrayLike | None = None,
    ) -> Self:
        """Fit the model to `rows` and their classes `y`, which may also be passed as `labels`.

        `kinds` overrides inferred column types by name.
        """
        self._validate_parameters()
        all_columns = build_dataset(rows, kinds)
        data = all_columns.drop_unused()
        classes, indices = encode_table_classes(labels if y is None else y, len(data))
        if not 1 <= (count := len(data.columns)) <= MAX_COLUMNS:
            raise TableError(f"rows must have 1 to {MAX_COLUMNS:,} usable columns; got {count:,}.")
        self.classes, self.columns = classes, data.columns
        self._input_names = [column.name for column in all_columns.columns]
        record_columns(self, rows, len(all_columns.columns))
        discrete, numbers = self._split_values(data.values)
        self.discretizer = Discretizer.fit(self._discrete_columns, discrete, indices)
        try:
            self._fit(self.discretizer.transform(discrete), numbers, indices)
        except UnsupportedTableError:
            del self.classes  # marks the model as not fitted
            raise
        return self

    def joint_log_likelihood(self, rows: Any, /) -> FloatArray:
        """Return log P(row, class) for `rows`, as (rows, classes)."""
        self._check_fitted()
        names = self._input_names or [column.name for column in self.columns]
        values = encode_rows(self.columns, name_columns(self, rows, names)).values
        batch_size = max(256, _CELLS_PER_BATCH // self._count_cells_per_row())
        scores: list[FloatArray] = [np.empty((0, len(self.classes)))]
        for start in range(0, len(values), batch_size):
            discrete, numbers = self._split_values(values[start : start + batch_size])
            scores.append(self._score_batch(self.discretizer.transform(discrete), numbers))
        return np.concatenate(scores)

    def describe_model(self) -> str:
        return self.name

    def describe_columns(self) -> dict[str, list[str]]:
        """Return extra attributes of the columns, as one list of values for each attribute."""
        return {}

    @abstractmethod
    def get_log_prior(self) -> FloatArray:
        """Return log P(class)."""

    def list_tables(self) -> list[ConditionalTable]:
        """Return the conditional probability table of each discrete column."""
        names, list_states = [c.name for c in self._discrete_columns], self.discretizer.list_states
        return [
            ConditionalTable(
                names[index],
                list_states(index),
                None if parent is None else names[parent],
                [None] if parent is None else list_states(parent),
                np.exp(log_table),
            )
            for index, (parent, log_table) in enumerate(self._list_log_tables())
        ]

    def list_components(self) -> list[Component]:
        return []

    def list_dependences(self) -> Edges:
        """Return the edges between feature columns."""
        return []

    def build_graph(self) -> tuple[list[str], Edges]:
        """Return the nodes and edges of the model's Bayesian network."""
        edges = [(self.target, column.name) for column in self.columns] + self._list_drawn_edges()
        return list(dict.fromkeys(name for edge in edges for name in edge)), edges

    def get_parameters(self) -> Parameters:
        """Return the fitted parameters. Their keys are part of the saved model format."""
        return {"cuts": self.discretizer.cuts}

    def set_parameters(self, parameters: Parameters) -> None:
        """Validate and load saved `parameters`. `columns` and `classes` must already be set."""
        cuts = [load_array(points, len(points)) for points in parameters["cuts"]]
        self.discretizer = Discretizer(self._discrete_columns, cuts)

    def _validate_parameters(self) -> None:
        if not 0 <= self.alpha <= 1e12:
            raise TableError(f"alpha must be between 0 and 1e12; got {self.alpha}.")

    @abstractmethod
    def _list_log_tables(self) -> Sequence[tuple[int | None, FloatArray]]:
        """Return each discrete column's parent and (parent states or 1, states, classes) table."""

    @abstractmethod
    def _fit(self, states: IndexArray, numbers: FloatArray, labels: IndexArray) -> None: ...

    @abstractmethod
    def _score_batch(self, states: IndexArray, numbers: FloatArray) -> FloatArray: ...

    def _count_cells_per_row(self) -> int:
        return len(self.columns) + len(self.classes)

    def _split_values(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the discrete and the continuous columns, without a copy if either is empty."""
        is_continuous = np.array([column.type in self.continuous_types for column in self.columns])
        discrete = values[:, ~is_continuous] if is_continuous.any() else values
        return discrete, values if is_continuous.all() else values[:, is_continuous]

    def _list_drawn_edges(self) -> Edges:
        return self.list_dependences()

    def _connect_latent_node(self, label: str, children: Sequence[str]) -> Edges:
        """Return edges from the class to a new node named after `label`, and on to `children`."""
        node = f"({label})"
        while node in (self.target, *(column.name for column in self.columns)):
            node = f"({node})"
        return [(self.target, node), *((node, child) for child in children)]


def encode_table_classes(
    labels: ArrayLike | None, row_count: int
) -> tuple[NDArray[Any], IndexArray]:
    """Like `encode_classes`, with the size limits of tables."""
    classes, indices = encode_classes(labels, row_count)
    if len(classes) > MAX_CLASSES:
        raise TableError(f"labels must have at most {MAX_CLASSES:,} classes; got {len(classes):,}.")
    if (score_count := row_count * len(classes)) > _MAX_SCORES:
        raise TableError(f"rows × classes must be at most {_MAX_SCORES:,}; got {score_count:,}.")
    return classes, indices


def load_array(values: Any, *shape: int, minimum: float = -np.inf) -> FloatArray:
    """Return saved `values` as an array of `shape`. They must be finite and at least `minimum`."""
    array = np.array(values, dtype=float).reshape(shape)
    if not (np.isfinite(array) & (array >= minimum)).all():
        raise ValueError(f"values must be finite and at least {minimum}")
    return array


def factor_out_maximum(log_values: FloatArray, axis: int) -> FloatArray:
    """Return the maximum along `axis`, and overwrite `log_values` with exp(log_values − maximum).

    This is the stable first half of log-sum-exp: log Σ exp(x) = maximum + log Σ exp(x − maximum).
    """
    maximum = log_values.max(axis=axis, keepdims=True)
    log_values -= maximum
    # Terms below exp(-200) are negligible, and as subnormal numbers they would be slow.
    np.exp(np.maximum(log_values, -200, out=log_values), out=log_values)
    return np.asarray(maximum.squeeze(axis))
