"""A drift: random effects on blocks of time, under an AR(1) prior that allows for uneven gaps.

Time is counted in *steps*, each the median gap between blocks. Two effects that are t steps apart have the
correlation ``exp(-t / memory)``, and each has the standard deviation ``scale``.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Parameters
from bayesnet_select.network.clusters import SCALE_PRIOR, ClusterEffects

_LEAST_GAP = 1e-3  # In steps. Blocks that were closer still would make the prior's covariance singular.
_STRETCHES, _STRETCH_MEMORIES, _STRETCH_ROWS = (10, 40), 3, 500


def gaps_of(times: np.ndarray) -> np.ndarray:
    """Return the number of steps from each block to the next."""
    gaps = np.diff(times)
    return np.maximum(gaps / np.median(gaps), _LEAST_GAP)


def log_memory_prior(times: np.ndarray) -> tuple[float, float]:
    """Return the mean and the standard deviation of the log memory, which spans one step to all of them."""
    log_span = float(np.log(gaps_of(times).sum()))
    return log_span / 2, max(log_span / 4, 1.0)


def add_drift(name: str, times: np.ndarray, dims: dict[str, list[str]]) -> dict[str, Any]:
    """Add the drift to the PyMC model. ``dims`` has the labels of any outputs, and then of the blocks."""
    pm.modelcontext(None).add_coords(dims)
    steps = np.cumsum(np.r_[0, gaps_of(times)])
    scale = pm.HalfNormal(f"{name}_drift_scale", SCALE_PRIOR)
    memory = pm.LogNormal(f"{name}_drift_memory", *log_memory_prior(times))
    covariance = scale**2 * pm.math.exp(-np.abs(steps[:, None] - steps) / memory)
    shape = tuple(map(len, dims.values()))
    drift = pm.MvNormal(f"{name}_drift", np.zeros(len(times)), covariance, dims=list(dims), shape=shape)
    return {"drift_scale": scale, "drift_memory": memory, "drift": drift}


@dataclass(frozen=True, eq=False)
class DriftEffects(ClusterEffects):
    """Draws of a drift. A row without a time gets the drift's mean and spread over the training rows."""

    memory: np.ndarray  # (draw,)
    times: np.ndarray  # (block,)
    blocks: np.ndarray  # Each training row is in one of the blocks.
    counts: np.ndarray  # Each training row counts as this many.

    @classmethod
    def of(cls, parameters: Parameters, observed: Observed, outputs: int) -> DriftEffects:
        assert observed.times is not None and observed.clusters is not None
        scales = parameters["drift_scale"][:, None]
        values = parameters["drift"].reshape(len(scales), 1, -1, len(observed.times)).transpose(3, 0, 1, 2)
        values = np.ascontiguousarray(values)  # Sums then round alike in a new fit and in a loaded one.
        rows = observed.times, observed.clusters, observed.counts
        return cls(values, scales, (), outputs, parameters["drift_memory"], *rows)

    @cached_property
    def overall(self) -> tuple[np.ndarray, np.ndarray]:
        """The drift's mean over the rows as (draw, output), and its standard deviation as (draw, 1)."""
        shares = np.bincount(self.blocks, self.counts, len(self.times)) / self.counts.sum()
        level = np.tensordot(shares, self.values[:, :, 0], 1)
        variance = np.tensordot(shares, (self.values[:, :, 0] - level) ** 2, 1)
        return level, np.sqrt(variance.mean(axis=1, keepdims=True))

    @property
    def path(self) -> np.ndarray:
        """The drift less its mean over the rows, as (block, draw, output). The output's bias has the rest."""
        return self.values[:, :, 0] - self.overall[0]

    @property
    def correlation(self) -> np.ndarray:
        """Each draw's correlation over one step."""
        return np.exp(-1 / self.memory)

    def given(
        self, X: np.ndarray, clusters: np.ndarray | None = None, times: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        mean, spread = (np.repeat(one[None], len(X), axis=0) for one in self.overall)
        if clusters is not None:
            mean[clusters >= 0], spread[clusters >= 0] = self.values[clusters[clusters >= 0], :, 0], 0.0
        elif times is not None:
            is_timed = ~np.isnan(times)
            mean[is_timed], spread[is_timed] = self._at(times[is_timed])
        return mean, spread

    def _at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the drift's distribution given the blocks on either side. Within half a step it is known."""
        step, after = np.median(np.diff(self.times)), np.searchsorted(self.times, times)
        before, after = np.maximum(after - 1, 0), np.minimum(after, len(self.times) - 1)
        back, ahead = np.abs(times - self.times[before]) / step, np.abs(self.times[after] - times) / step
        nearest, is_far = np.where(back < ahead, before, after), np.minimum(back, ahead) > 0.5
        mean = self.values[nearest, :, 0]
        spread = np.zeros((*mean.shape[:2], 1))
        ahead[before == after] = np.inf  # Beyond either end there is only one neighbour.
        a, b = (np.exp(-one[is_far, None, None] / self.memory[:, None]) for one in (back, ahead))
        left, right = self.values[before[is_far], :, 0], self.values[after[is_far], :, 0]
        mean[is_far] = (a * (1 - b**2) * left + b * (1 - a**2) * right) / (1 - (a * b) ** 2)
        spread[is_far] = self.scales * np.sqrt((1 - a**2) * (1 - b**2) / (1 - (a * b) ** 2))
        return mean, spread

    @cached_property
    def stretches(self) -> np.ndarray:
        """Number each training row's stretch of time. Scores leave out a stretch, a few memories long."""
        blocks, memories = len(self.times), gaps_of(self.times).sum() / np.median(self.memory)
        count = max(
            int(np.clip(memories / _STRETCH_MEMORIES, *_STRETCHES)), len(self.blocks) // _STRETCH_ROWS
        )
        return self.blocks * min(count, blocks) // blocks

    def without(self, rows: np.ndarray) -> DriftEffects:
        """Return a copy whose mean and spread over the rows leave out these."""
        counts = self.counts.copy()
        counts[rows] = 0
        return replace(self, counts=counts) if counts.any() else self

    def precision(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the prior's tridiagonal precision: its diagonal, and minus the entries that join the blocks.

        Both are (block, draw, 1). The second has a zero at either end, so entry c joins blocks c - 1 and c.
        """
        lags = np.r_[np.inf, gaps_of(self.times), np.inf][:, None, None] / self.memory[:, None]
        correlation, precision = np.exp(-lags), -(self.scales**-2.0) / np.expm1(-2 * lags)
        return precision[:-1] + (correlation**2 * precision)[1:], correlation * precision
