"""Liang's choice of tau and the Poisson rate, by cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from joblib import Parallel, delayed
from sklearn.metrics import check_scoring

from bayesnet_select.checks import check_positive
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.data.encoding import as_table
from bayesnet_select.data.messages import counted
from bayesnet_select.data.training import TrainingData
from bayesnet_select.estimators.base import respelled
from bayesnet_select.estimators.bnn import BNNClassifier
from bayesnet_select.estimators.folds import Rows, score_fold, split
from bayesnet_select.network.priors import TruncatedPoisson
from bayesnet_select.progress import progress_bar
from bayesnet_select.results.cv import CV_GROUP, MEASURES, best_setting, cv_results, cv_table, folds_of

_OF_THE_SEARCH = ("taus", "rates", "cv", "scoring")


@dataclass(eq=False, repr=False)
class _GridOptions:
    taus: Sequence[float] = (0.5, 1.0, 2.0, 4.0)
    rates: Sequence[float] | None = (0.1, 1.0, 10.0)


@dataclass(eq=False, repr=False)
class BNNClassifierCV(BNNClassifier, _GridOptions):
    """``BNNClassifier`` with the tau and the ``TruncatedPoisson`` rate that cross-validate best.

    Each setting is fitted on each fold with one chain, and the best is then fitted on all rows. The
    parameters not listed here are ``BNNClassifier``'s.

    Parameters
    ----------
    taus, rates
        The values to try, in every pair. ``rates=None`` keeps the default prior, and chooses tau alone.
    cv
        A number of stratified, shuffled folds; a scikit-learn splitter; or a list of (train, test) positions.
        With ``clusters``, folds hold whole clusters, which a splitter gets as its ``groups``.
        With a drift in time, they hold whole stretches of it.
    scoring
        As in ``GridSearchCV``. The default is accuracy. Equal scores are ranked by their log loss.
    n_jobs
        Folds, and then chains, that run at once. It never changes the result.

    Attributes
    ----------
    tau_, rate_
        The chosen setting.
    cv_results_
        A dict as ``GridSearchCV`` has, which also holds the mean errors and log loss.
    """

    _: KW_ONLY
    cv: Any = 10
    scoring: Any = None
    # These are no parameters here, since the search sets them or has no use for them.
    likelihood: str = field(default="squared", init=False)
    tau: float | str = field(default="auto", init=False)
    structure_prior: Any = field(default=None, init=False)
    checkpoint: Any = field(default=None, init=False)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        clusters: Any = None,
        time: Any = None,
    ) -> Self:
        """Cross-validate, then sample the best setting. A ``sample_weight`` counts in the scores too."""
        data = self._prepare(X, y, sample_weight, exposure, clusters, time)
        assert data.labels is not None
        rows = Rows.of(as_table(X), respelled(y, data.labels), sample_weight, data)
        folds = self._cross_validate(rows, data)
        best = best_setting(folds)
        run, choices = _classifier(self.get_params(deep=False), **best)._plan(data)
        run.sample(self.n_jobs, self.progressbar)
        noted = replace(data, notes=[*data.notes, _note(folds, **best)])
        self._adopt_run(run, noted, choices, **{CV_GROUP: folds})
        self._warn_if_unsound()
        return self

    def cv_table(self) -> pd.DataFrame:
        """The mean number of training and test errors in a fold: a row for each rate, columns by tau."""
        return cv_table(folds_of(self._fit.idata))

    def _cross_validate(self, rows: Rows, data: TrainingData) -> xr.Dataset:
        taus = _grid("taus", self.taus)
        rates = [None] if self.rates is None else _grid("rates", self.rates)
        scorer, splits = check_scoring(self, self.scoring), split(self.cv, rows, data.seed)
        params = self.get_params(deep=False) | {
            "random_state": data.seed,
            "weight_kind": data.weight_kind or "auto",
        }
        _classifier(params, taus[0], rates[0])._plan(data)  # A final fit that cannot run is refused now.
        params |= {"chains": 1, "n_jobs": 1}
        tasks = (
            delayed(score_fold)(_classifier(params, tau, rate), rows, fold, scorer)
            for rate, tau, fold in product(rates, taus, splits)
        )
        shape, scores = (len(rates), len(taus), len(splits)), []
        with progress_bar(int(np.prod(shape)), "Cross-validating", self.progressbar) as advance:
            for score in Parallel(n_jobs=self.n_jobs, return_as="generator")(tasks):
                scores.append(score)
                advance()
        measures = {name: np.reshape([score[name] for score in scores], shape) for name in MEASURES}
        return xr.Dataset(
            {name: (("rate", "tau", "fold"), values) for name, values in measures.items()},
            {"rate": np.array(rates, dtype=float), "tau": taus},
        )

    def _restore(self, idata: Trace) -> None:
        self.cv_results_ = cv_results(folds_of(idata))
        self.rate_ = best_setting(folds_of(idata))["rate"]


def _classifier(params: Mapping[str, Any], tau: float, rate: float | None) -> BNNClassifier:
    shared = {name: value for name, value in params.items() if name not in _OF_THE_SEARCH}
    return BNNClassifier(tau=tau, structure_prior=None if rate is None else TruncatedPoisson(rate), **shared)


def _grid(name: str, values: Any) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise ValueError(f"{name} is empty. Give at least one number.")
    return list(dict.fromkeys(check_positive(f"Each of {name}", value) for value in listed))


def _note(folds: xr.Dataset, tau: float, rate: float | None) -> str:
    chosen = f"tau = {tau:g}" + ("" if rate is None else f" and a Poisson rate of {rate:g}")
    tried = folds.sizes["tau"] * folds.sizes["rate"]
    return f"{folds.sizes['fold']}-fold cross-validation chose {chosen}, from {counted(tried, 'setting')}."
