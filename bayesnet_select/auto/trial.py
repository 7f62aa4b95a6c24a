"""Scores a fit of a numeric target by its predictive distribution, on a footing that all families share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import expit, ndtri

from bayesnet_select.auto.pilot import Pilot
from bayesnet_select.data.observed import Observed, with_exposure
from bayesnet_select.families.base import Family, Parameters, weighted_quantiles
from bayesnet_select.families.regression import regressed
from bayesnet_select.families.transformation import natural_bounds
from bayesnet_select.network.clusters import spread_levels

_SAMPLES, _DRAWS = 1000, 25  # So many new targets are drawn for each row, from so many draws of each half.
_BIN_EDGES = expit(np.sinh(np.linspace(-2, 2, 23)))  # These are shares of the rows, from 3% to 97%.
_MOST_TIED = 0.02  # A larger share of the rows at one value may be an atom.
_ORDERS, _MOST_MISFIT = 6, 10.0  # A learned shape gains about half of the smooth test's statistic.
_CLIP = 2.5  # The screen for uneven noise takes an input to be at most this many deviations from its mean.


@dataclass(frozen=True, eq=False)
class Trial:
    """One family's fit to the pilot's rows.

    A density cannot be compared with the probability of an atom, so the score is the probability of the bin
    that holds a row's target. Every family gets the same bins.
    """

    family: Family
    rows: Observed  # Their targets are in the user's units.
    scaling: tuple[float, float]
    outputs: np.ndarray  # (row, draw, output)
    parameters: Parameters
    weights: np.ndarray  # (row, draw); in a sampled trial, a draw that has seen the row has no weight.

    @classmethod
    def by_regression(
        cls, family: Family, scaling: tuple[float, float], rows: Observed, fitted: np.ndarray
    ) -> Trial:
        """Regress the target on another model's fitted values. It is quick, but no row is left out."""
        found = regressed(family, standardised(rows, scaling), fitted)
        return cls(family, rows, scaling, found.outputs, found.parameters, np.ones((len(fitted), 1)))

    @classmethod
    def by_sampling(cls, family: Family, scaling: tuple[float, float], pilot: Pilot) -> Trial:
        """Sample on each half of the rows, and predict the other half.

        Importance sampling from one run would flatter a family whose network has singled out far rows.
        """
        seen = standardised(pilot.observed, scaling)
        seen = seen._replace(y=family.typed_target(seen.y, len(family.outputs)))
        half, constants = np.arange(len(seen.y)) % 2, family.constants(seen)
        halves = [replace(pilot, X=pilot.X[half == at], observed=seen.take(half == at)) for at in (0, 1)]
        runs = [one.run(family, 0, {}, constants).thinned(_DRAWS) for one in halves]
        by_run = [
            list(run.chunks(pilot.X, seen.clusters, lambda outputs, parameters: outputs)) for run in runs
        ]
        outputs = np.hstack([np.concatenate(chunks, axis=2)[0].swapaxes(0, 1) for chunks in by_run])
        parameters = {name: np.concatenate([run.by_draw[name] for run in runs]) for name in family.sampled}
        is_blind = half[:, None] != np.repeat([0, 1], outputs.shape[1] // 2)
        weights = is_blind / is_blind.sum(axis=1, keepdims=True)
        return cls(
            family, pilot.observed, scaling, with_exposure(outputs, seen.exposure), parameters, weights
        )

    @cached_property
    def log_scores(self) -> np.ndarray:
        """The log probability that each row's bin gets."""
        y, distinct = self.rows.y, np.unique(self.rows.y)
        below = np.searchsorted(distinct, weighted_quantiles(y, _BIN_EDGES, self.rows.row_weights))
        below = np.unique(below.clip(max=len(distinct) - 2))
        edges = np.r_[-np.inf, distinct[below] / 2 + distinct[below + 1] / 2, np.inf]
        at = np.searchsorted(edges, y)[:, None]
        return np.log(self._chance((edges[at - 1] < self._new) & (self._new <= edges[at])) + 2 / _SAMPLES)

    @cached_property
    def squared_errors(self) -> np.ndarray:
        """The squared error of each row's mean, in units of the target's range."""
        centre, scale = self.scaling
        means = (self.weights * self.family.mean(self.outputs, self.parameters)[..., 0]).sum(axis=1)
        return ((self.rows.y - centre - scale * means) / np.ptp(self.rows.y)) ** 2

    @property
    def share_out_of_range(self) -> float:
        """The share of the rows whose 90% interval holds values that the target cannot take."""
        low, high = natural_bounds(self.rows.y)
        is_out = np.maximum(self._chance(self._new < low), self._chance(self._new > high)) > 0.05
        return float(np.average(is_out, weights=self.rows.counts))

    @property
    def has_right_shape(self) -> bool:
        """True if no value is tied often, and Neyman's smooth test finds nothing amiss in the residuals."""
        if np.unique(self.rows.y, return_counts=True)[1].max() > max(_MOST_TIED * len(self.rows.y), 2):
            return False
        terms = legvander(2 * self._quantiles - 1, _ORDERS)[:, 1:] * np.sqrt(2 * np.arange(_ORDERS) + 3)
        counts = self.rows.counts
        return bool(((counts @ terms) ** 2).sum() / counts.sum() < _MOST_MISFIT)

    def has_uneven_noise(self, X: np.ndarray) -> bool:
        """Say whether the size of the residuals follows a column, its size, or the level, beyond chance."""
        sizes = np.abs(ndtri(self._quantiles.clip(0.005, 0.995)))
        columns = np.column_stack([X, self.outputs[..., 0].mean(axis=1)]).astype(np.float32)
        columns = _standard(columns).clip(-_CLIP, _CLIP)
        largest = max(np.abs(_standard(sizes) @ _standard(one)).max() for one in (columns, np.abs(columns)))
        return bool(largest**2 / len(X) > 2 * np.log(2 * columns.shape[1]) + 4)

    @cached_property
    def _quantiles(self) -> np.ndarray:
        """Each target's randomised quantile (Dunn and Smyth), which is uniform under any family that fits."""
        y, share = self.rows.y[:, None], np.random.default_rng(0).random(len(self.rows.y))
        return self._chance(self._new < y) + share * self._chance(self._new == y)

    @cached_property
    def _new(self) -> np.ndarray:
        """New targets as (row, sample). The samples of each draw are side by side."""
        each = _SAMPLES // self.outputs.shape[1]
        parameters = {name: np.repeat(values, each, axis=0) for name, values in self.parameters.items()}
        outputs = self.outputs.repeat(each, axis=1)
        levels = np.sort(spread_levels(outputs.shape[1]).reshape(-1, each)).ravel()  # Sorting saves time.
        new = self.family.predictive(outputs, levels, parameters)
        return self.scaling[0] + self.scaling[1] * new

    def _chance(self, is_hit: np.ndarray) -> np.ndarray:
        return (is_hit.reshape(*self.weights.shape, -1).mean(axis=2) * self.weights).sum(axis=1)


def standardised(observed: Observed, scaling: tuple[float, float]) -> Observed:
    return observed._replace(y=(observed.y - scaling[0]) / scaling[1])


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-4)
