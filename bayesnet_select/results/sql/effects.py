"""The clusters' effects, or a drift, as a few more columns with shortcuts to the outputs.

A table of every effect in every draw would swamp the query. So an effect is taken as its posterior mean, plus
a multiple of the draw's overall level, which trades off against the network's bias, plus normal noise. Each
draw has one fixed value of that noise, so that the mean over the draws also averages over the effect.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from bayesnet_select.data.observed import Slope
from bayesnet_select.network.clusters import ClusterEffects, spread_levels
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.results.sql.terms import clipped, lookup, total

UNKNOWN = -1e300  # This key stands for a new cluster, or for a row without a time.
_GROWTH = 1.05  # Away from the data, each stretch of time is this much longer than the one before.
_MEMORIES = 5  # After this many, a drift has faded.
_CELLS_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class EffectTable:
    """Step functions of a key, which is a cluster's number or a time. The first step is for ``UNKNOWN``."""

    edges: np.ndarray
    # The shape is (effect, quantity, step), with each output's mean, the level's multiple and the variance.
    steps: np.ndarray
    slopes: Sequence[Slope]
    shortcuts: np.ndarray  # (draw, column, output)

    @classmethod
    def of(cls, effects: ClusterEffects, is_keyed: bool, is_linear: bool) -> EffectTable:
        """Unless the rows are keyed, all are ``UNKNOWN``. The noise changes no mean if the link is linear."""
        is_drift, clusters = isinstance(effects, DriftEffects), np.arange(len(effects.values))
        edges, keys = _stretches(effects) if isinstance(effects, DriftEffects) else (clusters[1:], clusters)
        edges, keys = np.r_[UNKNOWN / 2, edges], np.r_[np.nan if is_drift else -1, keys]
        edges, keys = (edges, keys) if is_keyed else (edges[:0], keys[:1])
        levels = effects.values.mean(axis=0)
        levels = (levels - levels.mean(axis=0)).swapaxes(0, 1)  # (effect, draw, output)
        batches = np.split(keys, range(_CELLS_AT_ONCE, len(keys), _CELLS_AT_ONCE))
        steps = [
            np.hstack([_summary(one, some, is_drift, level) for some in batches])
            for one, level in zip(effects.apart, levels, strict=True)
        ]
        draws, outputs = levels.shape[1:]
        noise = ndtri(np.column_stack([spread_levels(draws, 1 + output) for output in range(outputs)]))
        means = np.broadcast_to(np.eye(outputs)[:, None], (outputs, draws, outputs))
        shortcuts = np.concatenate([means, levels, noise[None] * (not is_linear)]).swapaxes(0, 1)
        return cls(edges, np.array(steps), effects.slopes, effects.padded(shortcuts))

    def moved(self, change: np.ndarray, column: int) -> EffectTable:
        """Add to each step's intercept: that of one ``column``, if every class has its own."""
        steps, outputs = self.steps.copy(), self.steps.shape[1] - 2
        steps[0, column % outputs] += change
        return replace(self, steps=steps.round(5))

    def columns(self, key: Any, encoded: Sequence[Any]) -> list[Any]:
        """Return the further columns, for keys and encoded columns that are terms or arrays."""
        factors = [1.0] + [
            clipped(encoded[column], low, high) - np.clip(0.0, low, high) for column, low, high in self.slopes
        ]
        found = [
            [lookup(key, self.edges, values) if len(self.edges) else values[0] for values in one]
            for one in self.steps
        ]
        *means, multiples, variances = (
            [value * factor for value, factor in zip(values, factors, strict=True)]
            for values in zip(*found, strict=True)
        )
        variance = total([one * factor for one, factor in zip(variances, factors, strict=True)])
        return [*map(total, means), *multiples, np.sqrt(variance)]


def _summary(effect: ClusterEffects, keys: np.ndarray, is_drift: bool, level: np.ndarray) -> np.ndarray:
    """Regress one effect's draws on their overall ``level``, and return its ``EffectTable.steps``."""
    values, spread = effect.given(np.empty((len(keys), 0)), *((None, keys) if is_drift else (keys,)))
    means = values.mean(axis=1)
    multiples = np.tensordot(values, level, 2) / max((level**2).sum(), 1e-300)
    rest = values - means[:, None] - multiples[:, None, None] * level
    variances = (rest**2).mean(axis=(1, 2)) + (spread**2).mean(axis=(1, 2))
    return np.vstack([means.T, multiples, variances]).round(5)


def _stretches(drift: DriftEffects) -> tuple[np.ndarray, np.ndarray]:
    """Cut time where the drift changes. Return the edges, and a time within each stretch that they make."""
    times, step = drift.times, np.median(np.diff(drift.times))
    farthest = max(_MEMORIES * drift.memory.max(), 1)
    widths = _GROWTH ** np.arange(np.log1p(farthest * (_GROWTH - 1)) // np.log(_GROWTH) + 1)
    # A time within half a step of a block belongs to it.
    reach = step * (0.5 + 1e-9 + np.r_[0, np.cumsum(widths.round())])
    middles = (times[1:] + times[:-1]) / 2
    limits = np.r_[-np.inf, middles][:, None], np.r_[middles, np.inf][:, None]
    edges = np.unique((times[:, None] + np.r_[-reach, reach]).clip(*limits))
    return edges, np.r_[edges[0] - step, (edges[1:] + edges[:-1]) / 2, edges[-1] + step]
