"""The clusters of the rows, in the form that the kernel's random effects need."""

from typing import NamedTuple

import numpy as np

from bayesnet_select.data.observed import Observed
from bayesnet_select.kernel.state import EFFECTS, Clusters, Drift
from bayesnet_select.network.clusters import SCALE_PRIOR, design_of
from bayesnet_select.network.drift import gaps_of, log_memory_prior


class Clustering(NamedTuple):
    """The fields of ``Clusters`` that never change."""

    first: np.ndarray
    design: np.ndarray
    between: np.ndarray
    used: int
    outputs: int
    times: np.ndarray | None = None  # These are set if the clusters are the blocks of a drift.

    @classmethod
    def of(cls, X: np.ndarray, observed: Observed, outputs: int) -> "Clustering":
        """Describe the clusters of rows that are already sorted by cluster, with effects on ``outputs``."""
        clusters, weights = observed.clusters, observed.counts
        if clusters is None:
            return cls(np.zeros(1, np.uint64), np.zeros((0, EFFECTS)), np.zeros(1 + X.shape[1]), 0, outputs)
        first = np.searchsorted(clusters, np.arange(observed.cluster_count + 1)).astype(np.uint64)
        design, totals = design_of(X, observed.slopes), np.maximum(np.bincount(clusters, weights), 1e-300)
        between = [(np.bincount(clusters, weights * line) ** 2 / totals).sum() for line in X.T]
        shares = np.minimum(between / np.maximum(np.einsum("ic,ic,i->c", X, X, weights), 1e-300), 1.0)
        padded = np.ascontiguousarray(np.pad(design, [(0, 0), (0, EFFECTS - design.shape[1])]))
        return cls(first, padded, np.r_[1.0, shares], design.shape[1], outputs, observed.times)

    @property
    def size(self) -> int:
        return len(self.first) - 1

    def starts(self) -> dict[str, np.ndarray]:
        """Return each variable's starting value, in the kernel's order."""
        several = (self.outputs,) * (self.outputs > 1)
        if self.times is not None:
            scale, memory = np.full((), SCALE_PRIOR / 2), np.full((), np.exp(log_memory_prior(self.times)[0]))
            return {"drift_scale": scale, "drift_memory": memory, "drift": np.zeros((*several, self.size))}
        shape, slopes = (self.size, *several), max(self.used - 1, 0)
        found = {
            "cluster_scale": np.full((), SCALE_PRIOR / 2),
            "slope_scale": np.full(slopes, SCALE_PRIOR / 2),
            "intercepts": np.zeros(shape),
            "slopes": np.zeros((slopes, *shape)),
        }
        return {name: start for name, start in found.items() if start.size and self.used}

    def room(self, parameters: np.ndarray) -> Clusters:
        """Allocate the kernel's working arrays for the random effects."""
        return Clusters(
            first=np.array(self.first),
            design=np.array(self.design),
            between=np.array(self.between),
            used=int(self.used),
            outputs=int(self.outputs),
            prior_scale=SCALE_PRIOR,
            parameters=np.array(parameters),
            precision=np.ones(EFFECTS),
            weighted=np.zeros(self.design.shape),
            inverse=np.zeros((self.size, EFFECTS, EFFECTS)),
            anchor=np.zeros((self.outputs, self.size, EFFECTS)),
            effects=np.zeros((self.outputs, self.size, EFFECTS)),
            step=np.zeros(self.size),
            drift=self._drift_room(),
        )

    def _drift_room(self) -> Drift:
        gaps, prior, rows = np.zeros(0), (0.0, 1.0), 0
        if self.times is not None:
            gaps, prior, rows = (
                np.r_[gaps_of(self.times), np.inf],
                log_memory_prior(self.times),
                len(self.design),
            )
        by_block, by_output = np.zeros((8, len(gaps))), np.zeros((5, self.outputs, len(gaps)))
        return Drift(gaps, prior, np.zeros(rows), *by_block, *by_output)
