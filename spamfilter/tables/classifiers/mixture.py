"""A classifier with one Gaussian mixture for each class."""

from dataclasses import asdict, astuple
from itertools import combinations

import numpy as np

from spamfilter.models.estimator_protocol import Fitted
from spamfilter.models.estimators import gaussian_mle
from spamfilter.models.probability import FloatArray, IndexArray
from spamfilter.tables.classifiers import base
from spamfilter.tables.classifiers.densities import DensityClassifier
from spamfilter.tables.classifiers.gaussians import Mixture, Points
from spamfilter.tables.classifiers.mixture_fitting import MAX_BIC_COMPONENTS, MixtureFitter
from spamfilter.tables.dataset import ColumnType
from spamfilter.tables.table import TableError

MAX_COMPONENTS = 100
MAX_DIMENSIONS = 200
_MAX_WORKING_CELLS = 100_000_000


class GaussianMixtureClassifier(DensityClassifier):
    """Models each class with `components` Gaussians, or by default with the number BIC selects.

    EM starts from k-means with `seed`, and stops after `max_iterations` or when the mean
    log-likelihood changes by at most `tolerance`. `alpha` and `variance_floor` are as in `MixedNB`.
    """

    name = "mixture"
    continuous_types = (ColumnType.NUMERIC, ColumnType.ORDINAL)
    mixtures = Fitted[list[Mixture]]()  # by class; components in descending order of weight
    converged = Fitted[bool]()  # False if EM reached `max_iterations` in any class

    def __init__(
        self,
        components: int | None = None,
        *,
        alpha: float = 1.0,
        variance_floor: float = 1e-6,
        tolerance: float = 1e-10,
        max_iterations: int = 100,
        seed: int = 0,
    ) -> None:
        super().__init__(alpha, variance_floor)
        self.components = components
        self.tolerance = tolerance
        self.max_iterations = max_iterations
        self.seed = seed

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if (count := self.components) is not None and not 1 <= count <= MAX_COMPONENTS:
            raise TableError(f"components must be from 1 to {MAX_COMPONENTS}; got {count}.")

    def _fit_density(self, numbers: FloatArray, labels: IndexArray) -> None:
        self._check_size(numbers.shape[1], int(np.bincount(labels).max()))
        pooled = gaussian_mle(numbers)
        floors = self._compute_variance_floors(*np.nan_to_num([pooled.variance, pooled.mean]))
        # Rounded numbers repeat, and a component must not collapse onto a repeated value.
        floors = np.maximum(floors, _estimate_rounding_variance(numbers))
        self.converged = True
        self.mixtures = [
            self._fit_class(MixtureFitter(numbers[labels == label], pooled, floors, self.seed))
            for label in range(len(self.classes))
        ]

    def _fit_class(self, fitter: MixtureFitter) -> Mixture:
        size, max_iterations = self.components, max(self.max_iterations, 1)
        initial = fitter.initialize_mixture(size) if size else fitter.select_by_bic(max_iterations)
        result = fitter.fit(initial, self.tolerance, max_iterations)
        self.converged &= len(result.objectives) < max_iterations
        order = np.argsort(-result.state.weights, kind="stable")
        return Mixture(*(array[order] for array in astuple(result.state)))

    def _check_size(self, dimensions: int, max_class_size: int) -> None:
        if not 1 <= dimensions <= MAX_DIMENSIONS:
            raise base.UnsupportedTableError(
                f"A mixture needs 1 to {MAX_DIMENSIONS} numeric columns; got {dimensions}."
            )
        cell_count = max_class_size * dimensions * (self.components or MAX_BIC_COMPONENTS)
        if cell_count > _MAX_WORKING_CELLS:
            raise base.UnsupportedTableError(
                f"A class's rows × columns × components must be at most {_MAX_WORKING_CELLS:,};"
                f" got {cell_count:,}. Use fewer components."
            )

    def _compute_log_density(self, numbers: FloatArray) -> FloatArray:
        points = Points(numbers, self.mixtures[0].means[0])
        return np.array([mixture.run_e_step(points)[0] for mixture in self.mixtures]).T

    def _count_cells_per_row(self) -> int:
        return 4 * max(mixture.means.size for mixture in self.mixtures)

    def describe_model(self) -> str:
        pairs = zip(self.classes, self.mixtures, strict=True)
        sizes = ", ".join(f"{len(mixture.weights)} for {label}" for label, mixture in pairs)
        caveat = "" if self.converged else f"; EM was still improving at step {self.max_iterations}"
        return f"mixture, with Gaussians {sizes}{caveat}"

    def list_components(self) -> list[base.Component]:
        return [
            base.Component(str(label), float(weight), mean, covariance)
            for label, mixture in zip(self.classes, self.mixtures, strict=True)
            for weight, mean, covariance in zip(*astuple(mixture), strict=True)
        ]

    def list_dependences(self) -> base.Edges:
        """Return an edge for each pair of continuous columns, since the covariances are full."""
        return list(combinations(self.continuous_names, 2))

    def _list_drawn_edges(self) -> base.Edges:
        if len(names := self.continuous_names) > self._MAX_CLIQUE_SIZE:
            return self._connect_latent_node("component, with full covariance", names)
        return self._connect_latent_node("component", names) + self.list_dependences()

    def get_parameters(self) -> base.Parameters:
        return {**super().get_parameters(), "mixtures": list(map(asdict, self.mixtures))}

    def set_parameters(self, parameters: base.Parameters) -> None:
        super().set_parameters(parameters)
        dimensions = len(self.continuous_names)
        self.mixtures, self.converged = [], True
        for _, saved in zip(self.classes, parameters["mixtures"], strict=True):
            size = len(saved["weights"])
            weights = base.load_array(saved["weights"], size, minimum=1e-300)
            means = base.load_array(saved["means"], size, dimensions)
            covariances = base.load_array(saved["covariances"], size, dimensions, dimensions)
            self.mixtures.append(Mixture(weights, means, covariances))


def _estimate_rounding_variance(numbers: FloatArray) -> FloatArray:
    """Return each column's quantization variance: its smallest step, squared, over 12."""
    steps = np.diff(np.sort(numbers.T, axis=1), axis=1)
    min_steps = np.where(steps > 0, steps, np.inf).min(axis=1, initial=np.inf)
    return np.where(np.isfinite(min_steps), min_steps**2 / 12, 0)
