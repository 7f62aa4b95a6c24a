"""Short fits of the same model without some of its rows, where reweighting cannot leave them out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesnet_select.results.fit import Fit
from bayesnet_select.results.kinds import NetworkFit
from bayesnet_select.results.prediction.predictor import Predictor
from bayesnet_select.runs.run import Run, RunPlan

FOLDS = 5
_PLAN = RunPlan(chains=3, tune=200, draws=100)


def can_refit(fit: Fit) -> bool:
    """A hand-written model may have more to it than its network, and a cluster is not split."""
    return isinstance(fit, NetworkFit) and fit.record is not None and fit.predictor.clusters is None


def refits(fit: Fit, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Predictor]]:
    """For each fold, yield its places among ``rows``, and a predictor that has not seen those rows."""
    assert isinstance(fit, NetworkFit)
    spec, parameters = fit.draws.specification, fit.draws.parameters
    for places in np.array_split(np.random.default_rng(0).permutation(len(rows)), min(FOLDS, len(rows))):
        kept = np.setdiff1d(np.arange(len(spec.X)), rows[places])
        fold = replace(spec, X=spec.X[kept], observed=spec.observed.take(kept))
        found = Run(fold, _PLAN, seed=0).sample_first().draws()
        others = {name: np.full(found.live.shape, values.mean()) for name, values in parameters.items()}
        found = replace(found, X=spec.X, observed=spec.observed, parameters=others | found.parameters)
        yield places, Predictor.of_network(found, fit.record, found.live.size.size)
