"""The prediction of a few draws as plain arithmetic, on columns that are SQL terms or NumPy arrays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesnet_select.families.links import IDENTITY
from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.network import NewRows
from bayesnet_select.results.sql.effects import UNKNOWN, EffectTable
from bayesnet_select.results.sql.query import size_of
from bayesnet_select.results.sql.terms import column, total
from bayesnet_select.results.sql.thinning import candidates, few_draws, trial_rows

_MOST_WEIGHTS, _MOST_NAMED = 6000, 1000  # A query has about so many weights, and so many values in one step.
_CLOSE_ENOUGH = 0.002  # No more draws are added once every gap is within this share of the predictions' sd.
_DIGITS = 7  # More digits of a weight would only make the query longer.
_ROWS_AT_ONCE, _NUDGE = 20_000, 0.01


@dataclass(frozen=True, eq=False)
class FewDraws:
    """Some draws of an ensemble, with the ``shares`` under which their mean is close to the mean of all."""

    ensemble: Ensemble
    effects: EffectTable | None
    shares: dict[int, float]

    @classmethod
    def of(cls, ensemble: Ensemble, training: NewRows, predicted: np.ndarray, is_keyed: bool) -> FewDraws:
        """``predicted`` is the ensemble's mean for the ``training`` rows.

        The draws are chosen twice. The second choice allows for what the first shows: the corrections to the
        effects, and any bias of a family's ``formula`` against its ``mean``.
        """
        rows = trial_rows(ensemble, training)
        wanted, ensemble = ensemble.mean(rows), candidates(ensemble)
        draws, costs, unit = ensemble.draws, _costs(ensemble), np.abs(wanted).max() or 1.0
        is_linear = draws.family.link is IDENTITY
        effects = EffectTable.of(draws.effects, is_keyed, is_linear) if draws.effects else None
        few = cls(ensemble, effects, {})
        for _ in range(2):
            values = _by_draw(ensemble, few.effects, rows)
            if few.shares:
                bias = few.for_rows(rows) - values[:, list(few.shares)] @ list(few.shares.values())
                values += bias[:, None]
            shares = few_draws(
                (values - wanted[:, None]) / unit, costs, _CLOSE_ENOUGH * (wanted / unit).std()
            )
            few = replace(few, shares=shares)
            few = few._corrected(training, predicted) if is_keyed else few
        return few

    def _corrected(self, rows: NewRows, wanted: np.ndarray) -> FewDraws:
        """Move each intercept so that its rows get what is ``wanted``, by two Gauss-Newton steps.

        Within a draw, an effect offsets the network's error at its rows. The table of effects loses that.
        """
        effects, unit = self.effects, np.abs(wanted).max() or 1.0
        assert effects is not None
        step, count = np.searchsorted(effects.edges, _keys(rows), side="right"), len(effects.edges) + 1

        def errors(change: np.ndarray) -> np.ndarray:
            moved = replace(self, effects=effects.moved(change, self.ensemble.column))
            return (moved.for_rows(rows) - wanted) / unit

        left = errors(np.zeros(count))
        slopes = (errors(np.full(count, _NUDGE)) - left) / _NUDGE
        # The ridge keeps an effect still where it hardly matters, as with a probability near 1.
        curvatures = np.bincount(step, slopes**2, count) + 1e-3 * np.median(slopes**2) + 1e-12
        change = -(np.bincount(step, slopes * left, count) / curvatures).clip(-0.5, 0.5)
        change -= (np.bincount(step, slopes * errors(change), count) / curvatures).clip(-0.5, 0.5)
        return replace(self, effects=effects.moved(change, self.ensemble.column))

    def prediction(self, encoded: Sequence[Any], key: Any) -> Any:
        """Return the mean for a unit of exposure. ``key`` is the rows' key into the table of effects."""
        ensemble, means, ceiling = self.ensemble, [], self.ensemble.ceiling
        further = self.effects.columns(key, encoded) if self.effects else []
        for draw, share in self.shares.items():
            outputs = self._outputs(draw, encoded)
            if ceiling is not None:
                outputs[0] = np.minimum(outputs[0], ceiling)
            for output, weights in enumerate(self.effects.shortcuts[draw].T if self.effects else ()):
                outputs[output] = outputs[output] + _weighted_sum(list(enumerate(weights)), further)
            mean = ensemble.draws.family.formula(outputs, ensemble.parameters(draw), ensemble.column)
            means.append(share * mean)
        return ensemble.in_own_units(total(means))

    def for_rows(self, rows: NewRows) -> np.ndarray:
        """Return what the query gives for these rows."""
        values = np.empty(len(rows.X))
        for start in range(0, len(values), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            values[some] = self.prediction(list(rows.X[some].T), _keys(rows)[some])
        return values if rows.exposure is None else values * rows.exposure

    def _outputs(self, draw: int, encoded: Sequence[Any]) -> list[Any]:
        layout, (draws, connections, weights) = self.ensemble.draws.layout, self.ensemble.connections
        incoming, sources = defaultdict(list), [1.0, *encoded]
        for connection, weight in zip(connections[draws == draw], weights[draws == draw], strict=True):
            incoming[layout.targets[connection]].append((layout.sources[connection], weight))
        sources += [np.tanh(_weighted_sum(incoming[unit], sources)) for unit in range(layout.units)]
        return [_weighted_sum(incoming[layout.units + output], sources) for output in range(layout.outputs)]


def _weighted_sum(weights: list[tuple[int, float]], sources: Sequence[Any]) -> Any:
    return total([float(f"{weight:.{_DIGITS}g}") * sources[at] for at, weight in weights if weight])


def _keys(rows: NewRows) -> np.ndarray:
    keys = np.full(len(rows.X), np.nan) if rows.times is None else rows.times
    keys = keys if rows.clusters is None else np.where(rows.clusters < 0, np.nan, rows.clusters)
    return np.nan_to_num(keys, nan=UNKNOWN)


def _by_draw(ensemble: Ensemble, effects: EffectTable | None, rows: NewRows) -> np.ndarray:
    """Return what each draw alone would give in the query, as (row, draw)."""
    draws, values = ensemble.draws, []
    columns = effects.columns(_keys(rows), list(rows.X.T)) if effects else []
    further = np.array([np.broadcast_to(one, len(rows.X)) for one in columns])
    for some, outputs in draws.outputs(rows.X):
        if effects:
            outputs = outputs + np.einsum("cr,dco->rdo", further[:, some], effects.shortcuts)
        values.append(draws.family.mean(outputs, draws.by_draw)[..., ensemble.column])
    means = ensemble.in_own_units(np.concatenate(values))
    return means if rows.exposure is None else means * rows.exposure[:, None]


def _costs(ensemble: Ensemble) -> np.ndarray:
    """Return the share of a query's room that each draw would take, in weights or else in columns."""
    draws = ensemble.draws
    outputs = [column("output") for _ in range(draws.layout.outputs)]
    link = size_of(draws.family.formula(outputs, ensemble.parameters(0), ensemble.column))
    named = len(outputs) + 8 + draws.live.units.ravel() * (len(outputs) > 1)
    return np.maximum((draws.live.size.ravel() + link / 3) / _MOST_WEIGHTS, named / _MOST_NAMED)
