"""Short fits of the same model without some of its rows, where reweighting cannot leave them out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesnet_select.results.fit import Fit
from bayesnet_select.results.kinds import NetworkFit
from bayesnet_select.results.prediction.predictor import Predictor
from bayesnet_select.runs.run import Run, RunPlan

FOLDS = 5
_PLAN = RunPlan(chains=3, tune=150, draws=40)  # More chains improve a prediction more than more draws do.
_MANY_ROWS = 1000  # A larger table gets one chain for each fold, or its folds would take longer than its fit.


def can_refit(fit: Fit) -> bool:
    """A hand-written model may have more to it than its network."""
    return isinstance(fit, NetworkFit) and fit.record is not None


def refits(fit: Fit, rows: np.ndarray, groups: np.ndarray) -> Iterator[tuple[np.ndarray, Predictor]]:
    """For each fold, yield its places among ``rows``, and a predictor that has not seen those rows.

    ``groups`` numbers, from 0, the rows that must share a fold.
    """
    assert isinstance(fit, NetworkFit)
    spec, parameters, count = fit.draws.specification, fit.draws.parameters, groups.max() + 1
    plan = _PLAN if len(spec.X) <= _MANY_ROWS else replace(_PLAN, chains=1, draws=60)
    for chosen in np.array_split(np.random.default_rng(0).permutation(count), min(FOLDS, count)):
        places = np.flatnonzero(np.isin(groups, chosen))
        kept = np.setdiff1d(np.arange(len(spec.X)), rows[places])
        fold = replace(spec, X=spec.X[kept], observed=spec.observed.take(kept))
        found = Run(fold, plan, seed=0).sample_first().draws()
        others = {name: np.full(found.live.shape, values.mean()) for name, values in parameters.items()}
        found = replace(found, X=spec.X, observed=spec.observed, parameters=others | found.parameters)
        yield places, Predictor.of_network(found, fit.record, found.live.size.size)
