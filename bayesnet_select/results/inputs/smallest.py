"""The fewest inputs that predict as well as all, judged by how far their predictions are from the fit's."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.findings import findings
from bayesnet_select.results.inputs.redundancy import regressed_on
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.calibration import Z
from bayesnet_select.results.prediction.density_subsets import DensitySubsets
from bayesnet_select.results.prediction.loo import (
    Loo,
    loo,
    loo_obstacle,
    own_variable,
    row_groups,
    variable_loo,
)
from bayesnet_select.results.prediction.predictor import Predictor

_ROWS, _LEAST_ROWS, _DRAWS = 600, 100, 32
_SCORED_ROWS = 2000
_FILLS = 4  # A row's unknown inputs are filled in this many times.
_RETRIED = 3  # After the first round, only so many of the best candidates are measured again.
_CELLS = 1_000_000  # A wide table gets fewer rows, so that they hold about this many values.


@with_given_names
def smallest_set(
    fit: Trace, top: int = 30, network: str | None = None, *, var_name: str | None = None, model: Any = None
) -> pd.DataFrame:
    """Rank the ``top`` inputs by how much they are worth keeping, and score each with those above it.

    ``score`` is the log loss, the absolute error or, for survival, the Brier score. ``gap`` is how much worse
    than the full fit's that is expected to be, so it is never negative. The inputs are ``needed`` down to the
    first whose gap the training rows could not show: it is within 1.645 times the ``standard_error`` of a
    paired comparison. Forced inputs come first, and are always needed. Then comes the leading input of each
    finding, and then whichever adds most.

    ``var_name`` names an observed variable of your ``model``, unless it is the only one. The score is then
    its leave-one-out log loss, and an input is dropped from every network at once.
    """
    view, top = as_fit(fit, network), check_count("top", top, 1)
    if variable := own_variable(view, var_name, model):
        subsets = DensitySubsets(variable, network)
        subsets.score = float(variable_loo(variable, _SCORED_ROWS).scores["score"].iloc[0])
        return _ranked(subsets.fit, top, list(findings(subsets.fit)["inputs"]), subsets)
    if view.predictor.y is None:
        raise ValueError(
            "smallest_set needs a built-in likelihood, with X and y in the trace. For an observed variable "
            "of your own, name it with var_name=."
        )
    found = list(findings(view)["inputs"]) if isinstance(view, SelectingFit) else []
    return ranked_subsets(view, top, found, None if loo_obstacle(view) else loo(view))


def ranked_subsets(fit: Fit, top: int, found: Sequence[tuple[str, ...]], scored: Loo | None) -> pd.DataFrame:
    """Return the table of ``smallest_set``, given the findings and any leave-one-out predictions."""
    return _ranked(fit, top, found, _Subsets(fit, scored))


def _ranked(
    fit: Fit, top: int, found: Sequence[tuple[str, ...]], subsets: "_Subsets | DensitySubsets"
) -> pd.DataFrame:
    measured = cache(subsets.gap)

    def gap_of(kept: list[str]) -> tuple[float, float]:
        return measured(tuple(sorted(kept)))

    def is_enough(kept: list[str]) -> bool:
        return gap_of(kept)[0] <= Z * gap_of(kept)[1]

    ranked = [name for name in fit.table.index if name in fit.predictor.groups]
    forced, leaders = [name for name in ranked if name in fit.forced], [inputs[0] for inputs in found][:top]
    worth = {name: gap_of([one for one in forced + leaders if one != name])[0] for name in leaders}
    names = forced + sorted(leaders, key=lambda name: -worth[name])
    rest = [name for name in ranked if name not in names][: max(top - len(names), 0)]
    # Near-copies have high inclusions and add nothing, so the rest are taken by what they add.
    tried = len(rest)
    while rest and not is_enough(names):
        best, *others = sorted(rest[:tried], key=lambda name: gap_of([*names, name])[0])
        names, rest, tried = [*names, best], others + rest[tried:], _RETRIED
    names = (names + rest)[: max(top, len(forced))]
    gap, error = np.array([gap_of(names[:count]) for count in range(len(names) + 1)]).T
    enough = next((count for count in range(len(names)) if is_enough(names[:count])), len(names))
    needed = np.arange(len(names)) < max(enough, len(forced))
    columns = {
        "score": subsets.score + gap[1:],
        "gap": gap[1:],
        "standard_error": error[1:],
        "needed": needed,
    }
    return pd.DataFrame(columns, pd.Index(names, name="input", dtype=object))


class _Subsets:
    """Predictions from some of the inputs: the fit's own, averaged over values for the others.

    Those values are a regression on the inputs that are kept, plus the residuals of other rows.
    """

    def __init__(self, fit: Fit, scored: Loo | None) -> None:
        self.predictor = predictor = fit.predictor_with(_DRAWS)
        rows = predictor.chosen_rows(_ROWS) if scored is None else scored.predictions.index.to_numpy()
        most = int(np.clip(_CELLS // _FILLS // max(predictor.X.shape[1], 1), _LEAST_ROWS, _ROWS))
        places = np.random.default_rng(0).permutation(len(rows))[:most]
        self.rows, self.shares = rows[places], predictor.shares(rows[places])
        self.X = predictor.X[self.rows]
        self.used = [name for name in predictor.groups if fit.ever_uses(name)]
        self.full = self._mean(self.X)
        self.unseen = self.full if scored is None else scored.predictions.to_numpy()[places]
        self.losses = _losses(predictor, self.rows, self.unseen)
        self.score = self.shares @ self.losses
        if scored is not None:
            self.score = predictor.shares(rows) @ _losses(predictor, rows, scored.predictions.to_numpy())

    def gap(self, kept: Sequence[str]) -> tuple[float, float]:
        """Return the expected extra loss with only these inputs, and an observed one's standard error."""
        predictor, shares = self.predictor, self.shares
        known, unknown = (
            predictor.positions([column for name in names for column in predictor.groups[name]])
            for names in (kept, [name for name in self.used if name not in kept])
        )
        residuals = regressed_on(self.X[:, known], self.X[:, unknown])[1]
        filled = np.tile(self.X, (_FILLS, 1, 1))
        for shift, rows in enumerate(filled, 1):
            rows[:, unknown] += np.roll(residuals, shift, axis=0) - residuals
        fewer = self._mean(np.concatenate(list(filled))).reshape(_FILLS, *self.full.shape).mean(axis=0)
        # A mean of so few fills is noisy, which would add 1 / _FILLS to its squared distance from the full.
        fewer = self.full + (fewer - self.full) / math.sqrt(1 + 1 / _FILLS)
        least = 0.0
        # The subset was chosen on these rows, so an observed loss would flatter it. An expected one cannot.
        if predictor.is_classifier:
            ratios = np.log(self.full.clip(1e-9) / fewer.clip(1e-9))
            expected, observed = (self.full * ratios).sum(axis=1), -ratios[np.arange(len(ratios)), self._y]
            # Where classes are nearly separate, the few surprises that make up the error may not have come.
            least = math.sqrt(shares**2 @ (self.full * ratios**2).sum(axis=1))
        elif predictor.family.link.gives_probability:
            expected = (fewer - self.full)[:, 0] ** 2
            observed = _losses(predictor, self.rows, self.unseen + fewer - self.full) - self.losses
        else:  # The error is as likely to lie on either side of a row's prediction.
            up, down = (
                _losses(predictor, self.rows, self.unseen + sign * (fewer - self.full)) for sign in (1, -1)
            )
            expected, observed = (up + down) / 2 - self.losses, up - self.losses
        by_group = np.bincount(row_groups(predictor, self.rows), shares * (observed - shares @ observed))
        sampled = len(self.rows) / np.count_nonzero(predictor.row_weights)
        return max(float(shares @ expected), 0.0), max(math.hypot(*by_group), least) * math.sqrt(sampled)

    @property
    def _y(self) -> np.ndarray:
        assert self.predictor.y is not None
        return self.predictor.y[self.rows]

    def _mean(self, X: np.ndarray) -> np.ndarray:
        mean, exposure = self.predictor.by_draw(X).mean(axis=0), self.predictor.exposure
        return mean if exposure is None else mean * np.resize(exposure[self.rows], len(X))[:, None]


def _losses(predictor: Predictor, rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    assert predictor.y is not None
    y = predictor.y[rows]
    if predictor.is_classifier:
        return -np.log(np.maximum(predictions[np.arange(len(y)), y], 1e-12))
    losses = predictor.family.losses(y, predictions, predictions, predictor.shares(rows))
    return next(iter(losses.values()))[0]
