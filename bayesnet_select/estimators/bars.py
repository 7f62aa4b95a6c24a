"""Lee's Bayesian random search, as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.utils import Tags

from bayesnet_select.auto.evidence import LEAST_FACTOR, tail_factor, tempered
from bayesnet_select.checks import check_choice, check_count, check_positive
from bayesnet_select.compat.arviz import Trace, make_trace, with_groups
from bayesnet_select.data.training import TrainingData
from bayesnet_select.dense.bars.best_weights import sample_models, saved_problem
from bayesnet_select.dense.bars.export import data_group, search_groups
from bayesnet_select.dense.bars.fitting.network import WEIGHT_SCALE, lee_network
from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.priors import make_prior
from bayesnet_select.dense.bars.searching.exhaustive import exhaustive_search
from bayesnet_select.dense.bars.searching.random_search import SearchPlan, random_search
from bayesnet_select.dense.bars.trace import BEST, BEST_STATISTICS, SavedSearch
from bayesnet_select.dense.nuts import NutsSettings
from bayesnet_select.estimators.base import TraceClassifier, TraceEstimator, TraceRegressor
from bayesnet_select.estimators.parameters import seed_from
from bayesnet_select.estimators.selector import InputSelectorMixin
from bayesnet_select.results.given_names import renamed
from bayesnet_select.results.kinds import SearchFit, as_kind
from bayesnet_select.results.prediction.bars import PREDICTIONS, predict_interval, predict_mean
from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.extrapolation import widened
from bayesnet_select.results.prediction.intervals import quantiles_of


@dataclass(eq=False, repr=False)
class BARSEstimator(InputSelectorMixin, TraceEstimator):
    """What ``BARSClassifier`` and ``BARSRegressor`` share."""

    _row_data = ("clusters", "time")
    _drop_reference_level = True  # BIC would charge for a redundant column.

    max_hidden_units: int = 6
    _: KW_ONLY
    search: str = "bars"
    prediction: str = "average"
    model_prior: Any = "capped"
    weight_scale: float = WEIGHT_SCALE
    always_include: Any = ()
    groups: Mapping[Any, Any] | None = None
    walkers: int = 4
    steps: int | str = "auto"
    starts: int = 6
    n_jobs: int | None = None
    random_state: Any = None
    progressbar: bool = True
    fdr: float | None = None
    weight_kind: str = "auto"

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
        """Search the models. The weights count in BIC's sample size too.

        BARS has no random effects, so rows that form ``clusters`` or drift in ``time`` count for less.
        """
        self._check_parameters()
        data = self._prepare(X, y, sample_weight, exposure, clusters, time)
        if data.labels is None and (factor := tail_factor(data.X, data.observed)) > LEAST_FACTOR:
            assumptions = data.assumptions.counting_less(factor, "a few rows lie very far from the rest")
            data = replace(data, observed=tempered(data.observed, factor), assumptions=assumptions)
        if data.observed.row_weights is not None and (rows := data.observed.row_weights.sum()) < 2 - 1e-9:
            raise ValueError(
                f"The rows count as {rows:.3g} sample(s), and BIC needs 2 or more. Give more rows; or, if "
                'the weights are shares, scale them to a mean of 1 or pass weight_kind="relative".'
            )
        classes = None if data.labels is None else len(data.labels)
        constants = data_group(data.frame, data.observed.y, data.observed.row_weights, classes)
        plan = self._plan(data, constants, classes)
        if self.search == "exhaustive":
            found = exhaustive_search(plan, self.n_jobs, self.progressbar)
        else:
            steps = None if self.steps == "auto" else int(self.steps)
            found = random_search(plan, self.walkers, steps, self.n_jobs, self.progressbar)
        groups = search_groups(plan, found, self.search, list(data.groups), constants)
        self._stamp(make_trace(groups), data, target_ndim=data.observed.y.ndim)
        self._warn_if_unsound()
        return self

    def sample_best(
        self,
        n: int = 1,
        *,
        draws: int = 500,
        tune: int = 500,
        chains: int = 2,
        target_accept: float = 0.9,
        random_state: Any = None,
    ) -> Trace:
        """Run NUTS on the weights of the first ``n`` rows of ``models_``, and return the ArviZ trace.

        Its variables are ``lee_network``'s, named by rank: ``model0_output_weights`` and so on. From now on,
        predictions use these draws in place of those models' best fits. The default seed is the fit's.
        """
        saved = SavedSearch(self._fit.idata)
        n, chains = check_count("n", n, 1), check_count("chains", chains, 1)
        seed = self._record.seed if random_state is None else seed_from(random_state)
        count, settings = min(n, len(saved.probabilities)), NutsSettings(draws, tune, target_accept)
        posterior, statistics = sample_models(
            saved, count, chains, settings, seed, self.n_jobs, self.progressbar
        )
        self._adopt(with_groups(self.idata_, **{BEST: posterior, BEST_STATISTICS: statistics}))
        self._warn_if_unsound()
        return make_trace({"posterior": posterior, "sample_stats": statistics})

    def build_model(self, rank: int = 0) -> Any:
        """Row ``rank`` of ``models_`` as a new ``pm.Model``, on the standardised training data."""
        saved = SavedSearch(self._fit.idata)
        check_count("rank", rank, 0)
        if rank >= len(saved.probabilities):
            raise ValueError(
                f"rank is {rank}, but the rows of models_ end at {len(saved.probabilities) - 1}."
            )
        problem, columns = saved_problem(saved), saved.columns(rank)
        return lee_network(
            problem.X[:, columns],
            problem.y,
            saved.record.model(rank).units,
            classes=problem.classes,
            weight_scale=problem.weight_scale,
            row_weights=None if (problem.row_weights == 1).all() else problem.row_weights,
            columns=saved.data["column"].values[columns].tolist(),
        )

    @property
    def model_(self) -> Any:
        """The best model, as a ``pm.Model``."""
        if "_model" not in vars(self):
            self._model = self.build_model()
        return self._model

    def _restore(self, idata: Trace) -> None:
        fit = as_kind(SearchFit, self._fit)
        by_units = pd.Series(fit.structures.units_posterior, name="probability").rename_axis("hidden_units")
        self.models_, self.hidden_units_probabilities_ = renamed(fit.models(), fit.record), by_units

    def _check_parameters(self) -> None:
        check_choice("search", self.search, ("bars", "mc3", "exhaustive"))
        check_choice("prediction", self.prediction, PREDICTIONS)
        check_count("max_hidden_units", self.max_hidden_units, 0)
        check_count("walkers", self.walkers, 1)
        check_count("starts", self.starts, 1)
        check_positive("weight_scale", self.weight_scale)
        if self.steps != "auto":
            check_count("steps, unless 'auto',", self.steps, 2)

    def _ensemble(self) -> Ensemble:
        return Ensemble.of_search(self._fit, self.prediction)

    def _interval(self, X: Any, prob: float, noise: bool, link: Any) -> tuple[np.ndarray, np.ndarray]:
        idata, how = self._fit.idata, self.prediction
        return widened(
            lambda rows, _: predict_interval(idata, rows, prob, how, noise),
            lambda rows, _: predict_mean(idata, rows, how),
            self.encoder_,
            self._check_columns(X),
            self._encode(X),
            self._fit.predictor.X,
            link,
        )

    def _plan(self, data: TrainingData, constants: xr.Dataset, classes: int | None) -> SearchPlan:
        names, position = list(data.groups), {column: at for at, column in enumerate(data.encoder.columns)}
        input_columns = [sorted(position[column] for column in columns) for columns in data.groups.values()]
        problem = SearchProblem.of(constants, classes, input_columns, self.weight_scale)
        space = problem.space(self.max_hidden_units, [names.index(name) for name in data.forced])
        if space.smallest not in space:
            raise ValueError(
                f"The inputs of always_include need {space.shape(space.smallest).parameters} parameters, and "
                f"these rows allow {space.max_parameters:.0f}, half their number. Force fewer inputs."
            )
        return SearchPlan(problem, make_prior(self.model_prior, space, names), self.starts, data.seed)


@dataclass(eq=False, repr=False)
class BARSClassifier(BARSEstimator, TraceClassifier):
    """Search over inputs and numbers of hidden units, scoring each network by its BIC.

    Parameters
    ----------
    max_hidden_units
        The largest network tried. 0 units is the linear model.
    search
        ``"bars"`` renormalises the scores of the models that the walkers met, ``"mc3"`` counts the walkers'
        visits, and ``"exhaustive"`` fits every model of a small space.
    prediction
        By the model ``"average"``, the ``"best"`` model, or the ``"median"``-probability model.
    model_prior
        ``"capped"``, under which an input needs evidence of its own; ``"beta-binomial"`` on the number of
        inputs, or its pair ``(a, b)``; ``"uniform"``; or a function of ``(inputs, hidden_units)`` that
        returns a log prior.
    weight_scale
        The standard deviation of each weight's prior, on standardised inputs.
    always_include, groups
        Inputs that every model has; a mapping from a name to inputs that go in or out together.
    class_weight, fdr, weight_kind
        As in ``BNNClassifier``.
    walkers, steps
        The number of walkers, and the steps of each after its burn-in. ``"auto"`` walks until they agree.
    starts
        How many starting points a promising model's fit may try.
    n_jobs, random_state, progressbar
        The seed fixes the result whatever ``n_jobs`` and joblib's backend are.

    Attributes
    ----------
    models_, inclusion_probabilities_, hidden_units_probabilities_
        The models, best first; the probability of each input; and of each number of units.
    idata_, model_
        The trace that holds the whole fit; the best model as a ``pm.Model``.
    """

    _: KW_ONLY
    class_weight: Any = None

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of ``classes_``."""
        return predict_mean(self._fit.idata, self._encode(X), self.prediction)

    def predict_interval(self, X: Any, prob: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of a credible interval for each entry of ``predict_proba``.

        It covers the choice of model and the weights: by the Laplace approximation, or ``sample_best``.
        """
        return self._interval(X, prob, False, "logit")


class BARSRegressor(BARSEstimator, TraceRegressor):
    """``BARSClassifier``'s search for one numeric target or several, with the same parameters.

    The targets are standardised, and then share one noise variance.
    """

    def predict(self, X: Any) -> np.ndarray:
        """The expected target, in its own units."""
        return self._shaped(predict_mean(self._fit.idata, self._encode(X), self.prediction))

    def predict_interval(
        self, X: Any, prob: float = 0.9, kind: str = "predictive"
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends for a new observation or, with ``kind="credible"``, for its mean.

        Both cover the choice of model and the weights: by the Laplace approximation, or ``sample_best``.
        """
        check_choice("kind", kind, ("predictive", "credible"))
        lower, upper = self._interval(X, prob, kind == "predictive", "identity")
        return self._shaped(lower), self._shaped(upper)

    def predict_quantiles(self, X: Any, q: Any) -> np.ndarray:
        """The quantiles ``q`` of a new observation, as (row, quantile), or (row, target, quantile)."""
        return quantiles_of(lambda prob: self.predict_interval(X, prob), q)

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if self._record.target_ndim == 1 else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
