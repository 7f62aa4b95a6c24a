"""What the sparse network's estimators share. A fit goes from a specification to a run to a trace."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from sklearn.base import clone

import bayesnet_select.steps.step  # noqa: F401  With it, pm.sample finds the step method for model_.
from bayesnet_select.auto.choices import Choices, choose
from bayesnet_select.auto.confounders import with_confounders
from bayesnet_select.auto.evidence import MOST_FACTOR, UNCURED, control_factor, may_overrate, tempered
from bayesnet_select.auto.rows import INDEX, ROW_ORDER, places_in_series
from bayesnet_select.checks import check_choice, check_count, check_positive
from bayesnet_select.data.axes import check_row_order
from bayesnet_select.data.encoding import as_table, named_frame
from bayesnet_select.data.messages import listed
from bayesnet_select.data.row_data import (
    check_same_units,
    checked_exposure,
    cluster_codes,
    column_of,
    index_times,
)
from bayesnet_select.data.training import TrainingData
from bayesnet_select.estimators.base import TraceEstimator
from bayesnet_select.estimators.options import PriorOptions, RunOptions, SizeOptions
from bayesnet_select.estimators.parameters import from_json
from bayesnet_select.estimators.selector import InputSelectorMixin
from bayesnet_select.families import Family, Task, families_for
from bayesnet_select.monte_carlo import MANY_CHAINS
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.constraints import check_monotone, constrained, with_known_odds
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.likelihoods import check_target
from bayesnet_select.network.priors import checked_prior, unit_limit
from bayesnet_select.network.specification import TERM, Specification
from bayesnet_select.network.target_scale import score_in_units
from bayesnet_select.results.kinds import NetworkFit, as_kind
from bayesnet_select.results.kinds.network import POPULATION
from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.extrapolation import widened
from bayesnet_select.results.prediction.network import NetworkPredictor, NewRows
from bayesnet_select.results.prediction.outliers import outlying_rows
from bayesnet_select.results.upgrade import released_parameters, upgrade_checkpoint
from bayesnet_select.runs.checkpoint import Checkpoint
from bayesnet_select.runs.run import Run, RunPlan
from bayesnet_select.runs.trace import with_draws
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan

PREDICTION_DRAWS = 2000  # More would add time, and no precision that matters.
MEAN_DRAWS = (
    400  # From many chains these are nearly independent, so the error is 5% of the posterior's spread.
)
SHARP_RUNGS = 4


class NetworkEstimator(InputSelectorMixin, TraceEstimator, RunOptions, PriorOptions, SizeOptions):
    """A subclass names its task, and so is offered every registered family for it."""

    _task: ClassVar[Task]
    _row_data: tuple[str, ...] = ("clusters", "time")
    _has_random_effects = True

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
        """Sample the posterior. Ctrl-C after the warm-up keeps the draws so far.

        ``exposure`` is the time or the population over which a count was taken. ``clusters`` labels the rows
        that belong together, such as one patient's visits, and gives each cluster a random intercept.
        ``time`` orders the rows of a series, whose level may then drift. Each of those two is a column's name
        or its values. None looks for them in the table, and False says that there are none.
        """
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint)
        is_old = checkpoint is not None and checkpoint.began_in <= 2
        data = self._prepare(X, y, sample_weight, exposure, clusters, time, format_2=is_old)
        run, choices = self._plan(data) if checkpoint is None else self._resume(data, checkpoint)
        run.sample(self.n_jobs, self.progressbar)
        self._adopt_run(run, data, choices)
        self._warn_if_unsound()
        return self

    def extend(self, draws: int) -> Self:
        """Add ``draws`` to each chain of a finished or loaded fit, as if it had not stopped."""
        draws, record, spec = check_count("draws", draws, 1), self._record, self._draws.specification
        # The fit's parameters count, and not any that set_params has changed since.
        fitted = type(self)(**{name: from_json(value) for name, value in record.params.items()})
        run = Run(spec, replace(fitted._run_plan(spec), chains=1, draws=1), record.seed)
        run.extend(self.idata_, draws)
        run.sample(self.n_jobs, self.progressbar)
        sized = {"chains": len(run.chains.states), "draws": run.length}
        params, settings = record.params | sized, record.settings | {k: str(v) for k, v in sized.items()}
        record = replace(record, params=params, settings=settings, interrupted=run.interrupted)
        self._adopt(record.stamp(with_draws(self.idata_, run.trace())))
        self._warn_if_unsound()
        return self

    def predict_draws(self, X: Any, *, exposure: Any = None, clusters: Any = None) -> xr.DataArray:
        """Each draw's mean of the target, or its class probabilities, by ``chain``, ``draw`` and ``row``."""
        predictor = NetworkPredictor(self._draws, self._record.scaling)
        return self._labelled(predictor.by_draw(self._new_rows(X, exposure, clusters)), X)

    @property
    def model_(self) -> pm.Model:
        """The PyMC model that was sampled, on the encoded columns. Its network is named ``net``."""
        if "_model" not in vars(self):
            self._model = self._draws.specification.pymc_model()
            score_in_units(self._model[TERM], self._record.target_scale)
        return self._model

    @property
    def likelihood_(self) -> str:
        """The name of the likelihood that was sampled."""
        return str(self._draws.family.name)

    @property
    def clusters_(self) -> str | None:
        """Where the clusters came from: a column's name, ``"blocks of rows"`` or ``"given"``; else None."""
        return self._record.clusters_source

    @property
    def time_(self) -> str | None:
        """What a drift follows: a column's name, ``"index"``, ``"row order"`` or ``"given"``; else None."""
        return self._record.time_source

    @property
    def confounders_(self) -> list[Any]:
        """The inputs that were forced in because they predict one in ``always_include``."""
        return [self._record.given_names.get(name, name) for name in self._record.confounders]

    @property
    def cluster_slopes_(self) -> list[str]:
        """The columns on which each cluster has a slope of its own."""
        spec = self._draws.specification
        return list(dict.fromkeys(spec.layout.columns[slope.column] for slope in spec.observed.slopes))

    # From the parameters and the data to a run.

    def _offered(self) -> list[Family]:
        """Return the one family that was asked for, or else all among which "auto" may choose."""
        families, asked = families_for(self._task), getattr(self, "likelihood", "auto")
        check_choice("likelihood", asked, ["auto", *(str(family.name) for family in families)])
        return [family for family in families if asked in ("auto", family.name)]

    def _given(self) -> dict[str, float]:
        """Return those of the families' ``given`` parameters that the user set."""
        return {}

    def _fixes_evidence(self) -> bool:
        return bool(self._given()) or str(getattr(self, "sampler", "")) == "paper"

    def _plan(self, data: TrainingData, format_2: bool = False) -> tuple[Run, Choices]:
        """Do all that comes before the first draw, and so check every parameter.

        With ``format_2``, the model is the one that a checkpoint in that format was begun with.
        """
        offered, prior = self._offered(), checked_prior(self.structure_prior)
        prior = with_known_odds(prior, data.encoder, data.groups)
        # With an exposure, only the counts can be meant, whatever the target holds.
        meant = [one for one in offered if one.has_counts or data.observed.exposure is None]
        if not meant:
            raise ValueError(
                f"exposure is for counts, and the likelihood is {offered[0].name}. Leave one of them out."
            )
        target = pd.DataFrame(data.observed.y, data.row_numbers, data.target_names)
        check_target(meant[0], target, "The target")
        scale = self.weight_scale
        if not (isinstance(scale, str) and scale == "auto"):
            scale = check_positive('weight_scale (unless "auto")', scale)
        choices = choose(data, offered, self._given(), self.cluster_slopes, format_2)
        family, observed = choices.family, data.observed._replace(slopes=choices.slopes)
        outputs = family.output_count(data.classes)
        centre, spread = family.scaling(observed.y, observed.row_weights)
        observed = observed._replace(y=family.typed_target((observed.y - centre) / spread, outputs))
        units = unit_limit(self.hidden_units, prior, *data.X.shape)
        layout = Layout.build(data.encoder.columns, units, outputs, data.groups, data.forced)
        if data.directions or not format_2:
            layout = constrained(layout, prior, data.directions, family.main_outputs(outputs))
        check_monotone(layout, family, choices.slopes)
        family, given = family.suited_to(observed), {name: choices.given[name] for name in family.given}
        spec = Specification(
            layout, prior, scale, data.X, observed, family, given, family.constants(observed)
        )
        plan = self._run_plan(spec)
        if not (format_2 or self._fixes_evidence()) and may_overrate(spec, "likelihood" in choices.reasons):
            Run(spec, plan, data.seed)  # A bad setting is refused before the wait.
            choices = replace(choices, factor=control_factor(spec))
            spec = replace(spec, observed=tempered(observed, min(choices.factor, MOST_FACTOR)))
        return Run(with_confounders(spec), plan, data.seed), choices

    def _run_plan(self, spec: Specification) -> RunPlan:
        scheme, rungs, hottest = getattr(self, "sampler", "tuned"), self.rungs, self.max_temperature
        check_choice("sampler", scheme, ("tuned", "paper"))
        if isinstance(rungs, str) and rungs == "auto" and scheme == "tuned" and hottest is None:
            hottest = spec.family.needed_temperature(spec.given)
            rungs = SHARP_RUNGS if hottest else 1
        ladder = LadderPlan.build(rungs, scheme, hottest)
        return RunPlan(MovePlan(scheme, self.step_size), ladder, self.chains, self.draws, self.tune)

    def _resume(self, data: TrainingData, checkpoint: Checkpoint) -> tuple[Run, Choices]:
        def plan(**changes: Any) -> tuple[Run, Choices]:
            estimator = clone(self).set_params(**changes) if changes else self
            return estimator._plan(data, format_2=checkpoint.began_in <= 2)

        run, choices = plan(**released_parameters(checkpoint, self, lambda **changes: plan(**changes)[0]))
        upgrade_checkpoint(checkpoint, run)
        run.keep_in(checkpoint, any_seed=self.random_state is None)
        return run, choices

    def _adopt_run(self, run: Run, data: TrainingData, choices: Choices, **groups: xr.Dataset) -> None:
        idata = run.trace()
        if data.population is not None:
            groups[POPULATION] = xr.Dataset({"weights": ("row", data.population)})
        for name, dataset in groups.items():
            idata[name] = dataset
        scaling = choices.family.scaling(data.observed.y, data.observed.row_weights)
        assumed = data.assumptions.counting_less(
            min(choices.factor, MOST_FACTOR), "controls got in too easily"
        )
        if choices.factor > MOST_FACTOR:
            assumed = assumed._replace(doubts=[*assumed.doubts, UNCURED])
        layout, notes = run.specification.layout, data.notes
        if kept := [name for name in compress(layout.inputs, layout.forced) if name not in data.forced]:
            notes = [
                *notes,
                f"Kept in as possible confounders, since they predict a forced input: {listed(kept, 30)}.",
            ]
        self._stamp(
            idata,
            replace(data, seed=run.chains.seed, assumptions=assumed, notes=notes),
            target_mean=scaling[0],
            target_scale=scaling[1],
            tau=choices.given.get("tau"),
            reasons=choices.reasons,
            confounders=kept,
            outlying_rows=outlying_rows(run.draws(), scaling, data.row_numbers),
            interrupted=run.interrupted,
        )

    # From the trace to predictions.

    @property
    def _draws(self) -> NetworkDraws:
        return as_kind(NetworkFit, self._fit).draws

    def _predictor(self, for_mean: bool = False) -> NetworkPredictor:
        record, draws = self._record, self._draws
        has_many_chains = record.params.get("chains") == "auto" and draws.live.shape[0] >= MANY_CHAINS
        most = MEAN_DRAWS if for_mean and has_many_chains else PREDICTION_DRAWS
        return NetworkPredictor(draws.thinned(most), record.scaling)

    def _ensemble(self) -> Ensemble:
        column = self._record.lookup_column
        has_times = self.time_ in (INDEX, ROW_ORDER) or column in self.encoder_.codings
        finds_effects = column is not None if self.time_ is None else has_times
        return Ensemble.of_network(self._predictor(for_mean=True), self._record, finds_effects)

    def _new_rows(self, X: Any, exposure: Any, clusters: Any) -> NewRows:
        encoded, seen = self._encode(X), self._draws.observed
        assert seen is not None
        check_row_order(X, exposure=exposure, clusters=clusters)
        if exposure is not None:
            if not self._draws.family.has_counts:
                raise ValueError(
                    f"exposure is for counts, and this fit's likelihood is {self.likelihood_}. Leave it out."
                )
            column = column_of(
                exposure if np.ndim(exposure) else [exposure] * len(encoded), "exposure", len(encoded)
            )
            check_same_units(column, "exposure", self._record.has_durations)
            exposure = checked_exposure(column)
        if clusters is not None and self.clusters_ is None:
            raise ValueError("This fit has no clusters. Leave them out here, or pass them to fit too.")
        column = self._record.lookup_column
        values = (
            None if column is None else named_frame(as_table(X)).iloc[:, self.encoder_.inputs.index(column)]
        )
        if self.time_ is not None:
            times = index_times(X) if self.time_ == INDEX else None
            if self.time_ == ROW_ORDER:
                # A row keeps its place when a monotone input changes, or its drift would jump.
                is_free = np.equal(self._draws.layout.directions or 0, 0)
                new, old = (np.where(is_free, one, 0.0) for one in (encoded, self._draws.specification.X))
                times = places_in_series(X, new, old, seen)
            if column in self.encoder_.codings:
                times = self.encoder_.codings[column].numbers(values)
            return NewRows(encoded, exposure, times=times)
        if (clusters := values if clusters is None else clusters) is not None:
            clusters = cluster_codes(column_of(clusters, "clusters", len(encoded)), seen.cluster_labels)
        return NewRows(encoded, exposure, clusters)

    def _mean(self, X: Any, exposure: Any, clusters: Any) -> np.ndarray:
        return self._predictor(for_mean=True).mean(self._new_rows(X, exposure, clusters))

    def _interval(
        self, X: Any, exposure: Any, clusters: Any, prob: float, predictive: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, predictor, family = self._new_rows(X, exposure, clusters), self._predictor(), self._draws.family
        lower, upper = widened(
            lambda inputs, positions: predictor.interval(rows.moved(inputs, positions), prob, predictive),
            lambda inputs, positions: predictor.mean(rows.moved(inputs, positions)),
            self.encoder_,
            self._check_columns(X),
            rows.X,
            self._draws.specification.X,
            "logit" if family.link.gives_probability else "log" if family.link.ratio_of else "identity",
        )
        centre, scale = predictor.scaling
        lower, upper = np.clip([lower, upper], *(centre + scale * np.array(family.support)))
        is_whole = predictive and family.predicts_whole_numbers
        return (lower.round(), upper.round()) if is_whole else (lower, upper)
