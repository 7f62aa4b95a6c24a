"""Interventional Shapley values of the prediction itself, and not of the network's output before the link."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from bayesnet_select.results.explanation.background import calibrated, dealt
from bayesnet_select.results.explanation.walks import Networks, Steps
from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.network import NewRows

BASELINE = "baseline"
# A row costs about this many steps, unless the draws have so many inputs that it would leave too few walks.
_STEPS, _LEAST_WALKS = 100_000, 5000
_ROWS_AT_ONCE, _CELLS = 64, 100_000  # Arrays of this many cells stay in the processor's cache.
_CONTROL_COLUMNS = 40


def explanation(ensemble: Ensemble, rows: NewRows) -> pd.DataFrame:
    """Return a column for each input, any for the cluster, the time or the exposure, and the baseline."""
    game = _Game(ensemble, rows.exposure is not None, rows.clusters is not None or rows.times is not None)
    values, baseline = game.shapley_values(rows)
    table = pd.DataFrame(values, columns=game.players)
    table = table.reindex(
        columns=list(dict.fromkeys([*ensemble.record.members, *game.players])), fill_value=0.0
    )
    table = table.rename(columns={BASELINE: _unused(f"input_{BASELINE}", list(table))})
    return pd.concat([table, pd.Series(baseline, table.index, name=BASELINE)], axis="columns")


@dataclass(frozen=True, eq=False)
class _Game:
    """The training rows have their own exposures and effects only if the explained rows are given theirs."""

    ensemble: Ensemble
    has_exposure: bool
    has_effects: bool

    def shapley_values(self, rows: NewRows) -> tuple[np.ndarray, float]:
        """Return the values as (row, player), and the baseline. The walks are the same for any rows."""
        training, row_weights = self._training, self.ensemble.row_weights
        predictions, rng = self.ensemble.mean(training), np.random.default_rng(0)
        walks = max(_STEPS / (2 * self.ensemble.shares @ self._plays.sum(axis=1) + 1), _LEAST_WALKS)
        counts = np.maximum(np.round(walks * self.ensemble.shares), 2).astype(int)
        draw, origin = dealt(counts, predictions, row_weights, rng)
        used, origin = np.unique(origin, return_inverse=True)
        steps = Steps.of(self._plays, draw, origin, rng)
        origins = training.moved(np.ascontiguousarray(training.X[used]), used)

        starts = Steps(*(one[steps.sign == 0] for one in steps))
        at_start = self._predictions(starts, origins.moved(origins.X[:1], slice(1)), origins)[0]
        size, features = np.abs(predictions).max() or 1.0, self._features()
        means = np.average(np.column_stack([predictions / size, features]), axis=0, weights=row_weights)
        controls = np.column_stack([at_start / size, features[used[origin]]])
        weights = calibrated(draw, self.ensemble.shares, controls, means)
        return self._changes(steps, weights, rows, origins), float(weights @ at_start)

    def _changes(self, steps: Steps, weights: np.ndarray, rows: NewRows, origins: NewRows) -> np.ndarray:
        """Credit each step's change in the prediction to the player that it moves."""
        count, first = len(steps.sign), np.flatnonzero(steps.sign == 0)
        credits = sparse.csr_array(
            (steps.sign * weights[steps.walk] / 2, (np.arange(count), steps.player)),
            (count, len(self.players)),
        )
        length = max(_CELLS // (min(len(rows.X), _ROWS_AT_ONCE) * self.ensemble.draws.layout.outputs), 1)
        cuts = [*first[np.unique(first // length, return_index=True)[1]], count]
        blocks = [(steps.between(start, stop), credits[start + 1 : stop].T) for start, stop in pairwise(cuts)]
        values = np.zeros((len(rows.X), len(self.players)))
        for start in range(0, len(rows.X), _ROWS_AT_ONCE):
            at = slice(start, start + _ROWS_AT_ONCE)
            some = rows.moved(rows.X[at], at)
            given = self._given(some)
            for block, credit in blocks:
                values[at] += (credit @ np.diff(self._predictions(block, some, origins, given)).T).T
        return values

    def _predictions(
        self,
        steps: Steps,
        rows: NewRows,
        origins: NewRows,
        given: list[tuple[np.ndarray, np.ndarray]] | None = None,
    ) -> np.ndarray:
        """Return the prediction of each step's draw, as (row, step)."""
        ensemble, effects = self.ensemble, self.ensemble.draws.effects
        outputs = self._networks.outputs(steps, rows.X, origins.X)
        if self._ceiling is not None:
            np.minimum(outputs[..., 0], self._ceiling, out=outputs[..., 0])
        mean = partial(ensemble.draws.family.mean, parameters=ensemble.parameters(steps.draw))
        if effects is None:
            values = mean(outputs)[..., ensemble.column]
        else:
            centre, spread = self._effects(steps, rows, origins, given or self._given(rows))
            values = effects.averaged_over(mean, outputs, centre, spread)[..., ensemble.column]
        if rows.exposure is not None and origins.exposure is not None:
            own = steps.holds(len(self.players) - 1)
            values = values * np.where(own, rows.exposure[:, None], origins.exposure[steps.origin])
        return ensemble.in_own_units(values)

    def _given(self, rows: NewRows) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the mean and the standard deviation of the rows' intercepts, and then of each slope."""
        effects = self.ensemble.draws.effects
        return [one.given(rows.X, rows.clusters, rows.times) for one in effects.apart] if effects else []

    def _effects(
        self, steps: Steps, rows: NewRows, origins: NewRows, given: list[tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the standard deviation of each step's random effect."""
        effects, layout = self.ensemble.draws.effects, self.ensemble.draws.layout
        assert effects is not None
        centres, variances = [], []
        for at, (mean, spread) in enumerate(given):
            mean, spread, factor = mean[:, steps.draw], spread[:, steps.draw], np.ones(1)
            if origins.clusters is not None:
                own = steps.holds(self.players.index(self._effects_player))[:, None]
                theirs = effects.values[origins.clusters[steps.origin], steps.draw, at]
                mean, spread = np.where(own, mean, theirs), own * spread
            if at:
                slope = effects.slopes[at - 1]
                own = steps.holds(layout.column_input[slope.column])
                factor = np.where(own, slope.of(rows.X)[:, None], slope.of(origins.X)[steps.origin])[
                    ..., None
                ]
            centres.append(mean * factor)
            variances.append((spread * factor) ** 2)
        return np.sum(centres, axis=0), np.sqrt(np.sum(variances, axis=0))

    @cached_property
    def players(self) -> list[str]:
        """The network's inputs, the cluster or the time unless it is one of those, and the exposure."""
        record, names = self.ensemble.record, list(self.ensemble.draws.layout.inputs)
        if self.has_effects and self._effects_player not in names:
            names.append(self._effects_player)
        if self.has_exposure:
            names.append(_unused(record.exposure_name or "exposure", [*record.members, *names]))
        return names

    @cached_property
    def _effects_player(self) -> str:
        record = self.ensemble.record
        name = "time" if record.time_source else record.clusters_name or "cluster"
        holders = (row for row, members in record.members.items() if record.lookup_column in members)
        return next(holders, _unused(name, list(record.members)))

    @cached_property
    def _plays(self) -> np.ndarray:
        """A mask of the players that can change each draw's prediction."""
        draws = self.ensemble.draws
        plays = np.ones((len(self.ensemble.shares), len(self.players)), dtype=bool)
        plays[:, : len(draws.layout.inputs)] = np.concatenate(draws.live.inclusion)
        if self.has_effects:
            plays[:, self.players.index(self._effects_player)] = True
        for slope in draws.effects.slopes if draws.effects else ():
            plays[:, draws.layout.column_input[slope.column]] = True
        return plays

    @cached_property
    def _training(self) -> NewRows:
        X, exposure, clusters, _ = self.ensemble.training
        exposure = np.ones(len(X)) if exposure is None else exposure
        return NewRows(X, exposure if self.has_exposure else None, clusters if self.has_effects else None)

    @cached_property
    def _networks(self) -> Networks:
        return Networks.of(self.ensemble, len(self.players))

    @cached_property
    def _ceiling(self) -> float | None:
        return self.ensemble.ceiling

    def _features(self) -> np.ndarray:
        """Return simple functions of the columns that matter most, for every training row."""
        net = self._networks
        weight = np.bincount(net.columns, np.abs(net.weights), minlength=1)
        X = self._training.X[:, np.argsort(-weight)[: min(np.count_nonzero(weight), _CONTROL_COLUMNS)]]
        return np.hstack([X, np.tanh(X) ** 2])


def _unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "'"
    return name
