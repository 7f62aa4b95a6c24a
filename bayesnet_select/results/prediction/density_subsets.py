"""How well a hand-written model predicts one of its observed variables from only some of the inputs."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from bayesnet_select.results.inputs.redundancy import regressed_on
from bayesnet_select.results.kinds.terms import TermFit, term_fit
from bayesnet_select.results.prediction.observed import ObservedVariable
from bayesnet_select.results.prediction.predictor import spread_draws

_FILLS, _DRAWS_A_FILL, _ROWS = 24, 4, 600


class DensitySubsets:
    """The model's own density, averaged over values for the inputs that are not kept.

    Those values are a regression on the kept inputs, plus the residuals of other rows. Importance weights
    leave each row out, so that an input gains nothing from having fitted it.
    """

    score = 0.0  # This is the log loss with all inputs, which ``loo`` estimates from more draws.

    def __init__(self, variable: ObservedVariable, network: str | None) -> None:
        self.fit: TermFit = term_fit(variable.idata, variable.model, variable.log_density(), network)
        # The target is nearly a function of the inputs, yet it stays as it is, and so does all other data.
        self.fit.graph.doubtful.clear()
        self._rows = np.random.default_rng(0).permutation(len(self.fit.graph.X))[:_ROWS]
        self._X = self.fit.graph.X[self._rows]
        draws = spread_draws(variable.draw_count, _FILLS * _DRAWS_A_FILL)
        self._by_fill = [self.fit.graph.at_draws(draws[at::_FILLS]) for at in range(min(_FILLS, len(draws)))]
        densities = self._densities([], np.zeros((len(self._X), 0)))
        self._weights = softmax(-densities, axis=0)
        self._full = logsumexp(densities, 0, self._weights)

    def gap(self, kept: Sequence[str]) -> tuple[float, float]:
        """Return the extra log loss with only these inputs, and its standard error."""
        groups = self.fit.graph.groups
        dropped = [name for name in groups if name not in kept and self.fit.ever_uses(name)]
        if not dropped:
            return 0.0, 0.0
        known, unknown = ([at for name in names for at in groups[name]] for names in (kept, dropped))
        residuals = regressed_on(self._X[:, known], self._X[:, unknown])[1]
        extra = self._full - logsumexp(self._densities(unknown, residuals), 0, self._weights)
        return max(float(extra.mean()), 0.0), float(extra.std()) / math.sqrt(len(self.fit.graph.X))

    def _densities(self, unknown: list[int], residuals: np.ndarray) -> np.ndarray:
        """Return the log densities as (draw, row), with each few draws on other rows' residuals."""
        found = []
        for shift, evaluate in enumerate(self._by_fill, 1):
            filled = self._X.copy()
            filled[:, unknown] += np.roll(residuals, shift, axis=0) - residuals
            with np.errstate(all="ignore"):
                found.append(evaluate(filled, self._rows)[..., 0])
        return np.nan_to_num(np.concatenate(found), nan=-1e3, neginf=-1e3)
