"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt)."""

import numpy as np

from spamfilter.models.probability import IndexArray
from spamfilter.tables.classifiers.one_dependence import PairCounts
from spamfilter.tables.classifiers.trees import ROOT, TreeClassifier


class TAN(TreeClassifier):
    """The columns form the maximum spanning tree of their conditional mutual information.

    `alpha` is added to every count. `corrected` applies Akaike's correction to the information.
    """

    name = "tan"

    def __init__(self, alpha: float = 0.5, corrected: bool = True) -> None:
        super().__init__(alpha)
        self.corrected = corrected

    def _find_parents(self, pairs: PairCounts, states: IndexArray, labels: IndexArray) -> list[int]:
        # Prim's algorithm. scipy's treats zero weights as no edge, and imports slower than a fit.
        # Rounding makes the column order break ties on every machine.
        weights = pairs.compute_mutual_information(self.corrected).round(12)
        parents = np.zeros(len(weights), int)
        parents[0] = ROOT
        is_unvisited = parents != ROOT
        while is_unvisited.any():
            best_weights = weights[parents, np.arange(len(weights))]
            node = np.where(is_unvisited, best_weights, -np.inf).argmax()
            is_unvisited[node] = False
            parents[is_unvisited & (weights[node] > best_weights)] = node
        return list(map(int, parents))
