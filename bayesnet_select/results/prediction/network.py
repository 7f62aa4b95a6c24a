"""A sparse network's predictions for new rows. The estimators and the results all predict through this."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesnet_select.data.observed import with_exposure
from bayesnet_select.families.links import with_both_classes
from bayesnet_select.network.clusters import spread_levels
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.results.prediction.intervals import interval_of, mean_of

_TIMES_AT_ONCE = 16
_NOISE_ROWS = 300


class NewRows(NamedTuple):
    """Without an exposure, a count is for one unit of it. Without a cluster, or with -1, it is a new one."""

    X: np.ndarray  # It is encoded.
    exposure: np.ndarray | None = None
    clusters: np.ndarray | None = None
    times: np.ndarray | None = None  # These are for a drift. Without one, or with NaN, it is averaged over.

    def moved(self, X: np.ndarray, positions: np.ndarray | slice) -> NewRows:
        """Return the rows at some positions, with other inputs."""
        return NewRows(X, *(None if one is None else one[positions] for one in self[1:]))


@dataclass(frozen=True, eq=False)
class NetworkPredictor:
    """Its results are in the target's units, with a column for each class or one for any other target."""

    draws: NetworkDraws
    scaling: tuple[float, float] = (0.0, 1.0)  # The target was standardised by this centre and scale.

    def by_draw(self, rows: NewRows) -> np.ndarray:
        """Return each draw's mean, as (draw, row, column)."""
        return self._finished(np.concatenate(list(self._means(rows)), axis=1))

    def mean(self, rows: NewRows) -> np.ndarray:
        return self._finished(mean_of(self._means(rows)))

    def interval(self, rows: NewRows, prob: float, predictive: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of an equal-tailed interval for the mean, or for a new observation."""
        lower, upper = interval_of(self._new_targets(rows) if predictive else self._means(rows), prob)
        if predictive and self.draws.family.has_counts:
            lower, upper = np.floor(lower), np.ceil(upper)
        # Where one column serves two classes, the first class's ends come the other way round.
        ends = self._finished(lower), self._finished(upper)
        return np.minimum(*ends), np.maximum(*ends)

    def risks(self, rows: NewRows, times: np.ndarray) -> np.ndarray:
        """Return the chance of an event by each time, as (row, time)."""
        batches = np.split(times, range(_TIMES_AT_ONCE, len(times), _TIMES_AT_ONCE))
        risk = self.draws.family.risk
        return np.hstack([mean_of(self._means(rows, partial(risk, times=some))) for some in batches])

    def noise_scale(self) -> float:
        """Return the posterior mean of the noise's standard deviation, pooled over some training rows."""
        draws = self.draws
        assert draws.X is not None and draws.observed is not None
        chosen = np.random.default_rng(0).permutation(len(draws.X))[:_NOISE_ROWS]
        seen = draws.observed.take(chosen)
        outputs = np.concatenate(list(self._outputs(NewRows(draws.X[chosen], seen.exposure, seen.clusters))))
        variances = np.broadcast_to(draws.family.noise_variance(outputs, draws.by_draw), outputs.shape[:2])
        return self.scaling[1] * float(np.sqrt(np.average(variances, axis=0, weights=seen.counts)).mean())

    def _means(self, rows: NewRows, mean: Callable[..., np.ndarray] | None = None) -> Iterator[np.ndarray]:
        """Yield (draw, row, column) for a few rows at a time, on the standardised scale."""
        done = 0
        for chunk in self.draws.chunks(rows.X, rows.clusters, mean, rows.times):
            chunk, some = chunk.reshape(-1, *chunk.shape[2:]), slice(done, done + chunk.shape[2])
            done = some.stop
            yield chunk if rows.exposure is None else chunk * rows.exposure[some, None]

    def _outputs(self, rows: NewRows) -> Iterator[np.ndarray]:
        """Yield the outputs as a family takes them. A new cluster's effects are drawn."""
        for positions, outputs in self.draws.outputs(rows.X):
            some = rows.moved(rows.X[positions], positions)
            if self.draws.effects is not None:
                outputs = outputs + self.draws.effects.drawn(some.X, some.clusters, some.times)
            yield with_exposure(outputs, some.exposure)

    def _new_targets(self, rows: NewRows) -> Iterator[np.ndarray]:
        draws, levels = self.draws, spread_levels(self.draws.live.size.size)
        return (
            draws.family.predictive(one, levels, draws.by_draw).T[..., None] for one in self._outputs(rows)
        )

    def _finished(self, values: np.ndarray) -> np.ndarray:
        if self.draws.family.has_classes:
            return with_both_classes(values)
        return self.scaling[0] + self.scaling[1] * values
