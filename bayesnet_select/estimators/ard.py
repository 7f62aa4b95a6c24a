"""Neal's network with automatic relevance determination, as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import xarray as xr

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace, group, make_trace
from bayesnet_select.data.training import TrainingData
from bayesnet_select.dense.ard import (
    ard_density,
    ard_network,
    ard_posterior,
    outputs_for,
    parameter_count,
)
from bayesnet_select.dense.nuts import NutsSettings, run_nuts
from bayesnet_select.estimators.base import TraceClassifier
from bayesnet_select.progress import progress_bar
from bayesnet_select.results.given_names import renamed
from bayesnet_select.results.kinds import ArdFit, as_kind
from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.extrapolation import widened
from bayesnet_select.results.prediction.intervals import interval_of, mean_of


@dataclass(eq=False, repr=False)
class ARDClassifier(TraceClassifier):
    """A dense Bayesian network in which each input has a scale for its weights, sampled by NUTS.

    The scales rank the inputs. They are not probabilities, and no input is ever switched off.

    Parameters
    ----------
    hidden_units
        The number of tanh units.
    groups
        A mapping from a name to inputs that share one scale.
    class_weight
        ``"balanced"``, or a dict by label.
    weight_kind
        As in ``BNNClassifier``.
    draws, tune, chains, target_accept, max_treedepth
        As in ``pm.sample`` and ``pm.NUTS``.
    n_jobs, random_state, progressbar
        The seed fixes the draws whatever ``n_jobs`` and joblib's backend are.

    Attributes
    ----------
    scales_
        The posterior median of each input's scale, in table order.
    idata_, model_
        The trace that holds the whole fit; the ``pm.Model``.
    """

    hidden_units: int = 5
    _: KW_ONLY
    groups: Mapping[Any, Any] | None = None
    class_weight: Any = None
    draws: int = 500
    tune: int = 500
    chains: int = 2
    target_accept: float = 0.9
    max_treedepth: int = 7
    n_jobs: int | None = None
    random_state: Any = None
    progressbar: bool = True
    weight_kind: str = "auto"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, clusters: Any = None
    ) -> Self:
        """Sample the posterior."""
        check_count("hidden_units", self.hidden_units, 1)
        check_count("chains", self.chains, 1)
        data = self._prepare(X, y, sample_weight, exposure, clusters)
        self._stamp(self._sample(data), data)
        self._warn_if_unsound()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The posterior mean probability of each of ``classes_``."""
        return mean_of(self._ard.chunks(self._encode(X)))

    def predict_interval(self, X: Any, prob: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of a credible interval for each entry of ``predict_proba``."""
        chunks, table = self._ard.chunks, self._check_columns(X)
        predicted = (lambda rows, _: interval_of(chunks(rows), prob)), (lambda rows, _: mean_of(chunks(rows)))
        return widened(*predicted, self.encoder_, table, self._encode(X), self._fit.predictor.X, "logit")

    @property
    def feature_importances_(self) -> np.ndarray:
        """The scale of each column of ``X``, for ``SelectFromModel``. A group's inputs share its value."""
        return self._by_column(self._ard.table["scale"])

    @property
    def model_(self) -> Any:
        """The ``pm.Model`` that was sampled, on the standardised training data."""
        data, posterior = group(self._fit.idata, "constant_data"), group(self.idata_, "posterior")
        if "_model" not in vars(self):
            weights = data["row_weights"].values
            self._model = ard_network(
                data["X"].values,
                data["y"].values,
                len(self.classes_),
                posterior.sizes["unit"],
                column_input=data["column_input"].values.tolist(),
                inputs=posterior["input"].values.tolist(),
                row_weights=None if (weights == 1).all() else weights,
            )
        return self._model

    @property
    def _ard(self) -> ArdFit:
        return as_kind(ArdFit, self._fit)

    def _ensemble(self) -> Ensemble:
        return Ensemble.of_ard(self._ard)

    def _restore(self, idata: Trace) -> None:
        self.scales_ = renamed(self._fit.table["scale"].reindex(list(self._record.members)), self._record)

    def _sample(self, data: TrainingData) -> Trace:
        assert data.labels is not None
        input_of = {column: index for index, columns in enumerate(data.groups.values()) for column in columns}
        column_input = np.array([input_of[column] for column in data.encoder.columns], dtype="int32")
        weights = data.observed.counts
        lengths = {
            "input": len(data.groups),
            "column": len(column_input),
            "unit": self.hidden_units,
            "output": outputs_for(len(data.labels)),
        }
        values = {
            "X": data.X.T,
            "y_data": data.observed.y,
            "row_weights": weights,
            "column_input": column_input,
        }
        rng = np.random.default_rng(data.seed)
        starts = list(rng.uniform(-0.5, 0.5, (self.chains, parameter_count(lengths))))
        settings = NutsSettings(self.draws, self.tune, self.target_accept, self.max_treedepth)
        with progress_bar(self.tune + self.draws, "Sampling", self.progressbar) as advance:
            draws = run_nuts(
                partial(ard_density, lengths, values), starts, settings, rng, self.n_jobs, advance
            )

        columns = {"column": np.array(data.encoder.columns, dtype=str)}
        posterior = ard_posterior(draws.parameters, lengths, column_input)
        statistics = {name: (("chain", "draw"), found) for name, found in draws.statistics.items()}
        constants = {
            "X": (("row", "column"), data.X),
            "y": ("row", data.observed.y),
            "row_weights": ("row", weights),
            "column_input": ("column", column_input),
        }
        return make_trace(
            {
                "posterior": posterior.assign_coords(columns).assign_coords(
                    input=np.array(list(data.groups), dtype=str)
                ),
                "sample_stats": xr.Dataset(statistics, posterior.coords, {"draws_requested": self.draws}),
                "constant_data": xr.Dataset(constants, columns),
            }
        )
