"""The clusters of the rows, in the form that the kernel's random effects need."""

from typing import NamedTuple

import numpy as np

from bayesnet_select.data.observed import Observed
from bayesnet_select.kernel.state import EFFECTS, Clusters
from bayesnet_select.network.clusters import SCALE_PRIOR, design_of


class Clustering(NamedTuple):
    """The fields of ``Clusters`` that never change."""

    first: np.ndarray
    design: np.ndarray
    between: np.ndarray
    used: int

    @classmethod
    def of(cls, X: np.ndarray, observed: Observed) -> "Clustering":
        """Describe the clusters of rows that are already sorted by cluster."""
        clusters, weights = observed.clusters, observed.counts
        if clusters is None:
            return cls(np.zeros(1, np.uint64), np.zeros((0, EFFECTS)), np.zeros(1 + X.shape[1]), 0)
        first = np.searchsorted(clusters, np.arange(observed.cluster_count + 1)).astype(np.uint64)
        design, totals = design_of(X, observed.slopes), np.maximum(np.bincount(clusters, weights), 1e-300)
        between = [(np.bincount(clusters, weights * line) ** 2 / totals).sum() for line in X.T]
        shares = np.minimum(between / np.maximum(np.einsum("ic,ic,i->c", X, X, weights), 1e-300), 1.0)
        padded = np.ascontiguousarray(np.pad(design, [(0, 0), (0, EFFECTS - design.shape[1])]))
        return cls(first, padded, np.r_[1.0, shares], design.shape[1])

    @property
    def size(self) -> int:
        return len(self.first) - 1

    def starts(self, outputs: int) -> dict[str, np.ndarray]:
        """Return each variable's starting value, in the kernel's order."""
        shape, slopes = (self.size, outputs)[: 1 + (outputs > 1)], max(self.used - 1, 0)
        found = {
            "cluster_scale": np.full((), SCALE_PRIOR / 2),
            "slope_scale": np.full(slopes, SCALE_PRIOR / 2),
            "intercepts": np.zeros(shape),
            "slopes": np.zeros((slopes, *shape)),
        }
        return {name: start for name, start in found.items() if start.size and self.used}

    def room(self, parameters: np.ndarray, outputs: int) -> Clusters:
        """Allocate the kernel's working arrays for the random effects."""
        return Clusters(
            first=np.array(self.first),
            design=np.array(self.design),
            between=np.array(self.between),
            used=int(self.used),
            prior_scale=SCALE_PRIOR,
            parameters=np.array(parameters),
            precision=np.ones(EFFECTS),
            weighted=np.zeros(self.design.shape),
            inverse=np.zeros((self.size, EFFECTS, EFFECTS)),
            anchor=np.zeros((outputs, self.size, EFFECTS)),
            effects=np.zeros((outputs, self.size, EFFECTS)),
            step=np.zeros(self.size),
        )
