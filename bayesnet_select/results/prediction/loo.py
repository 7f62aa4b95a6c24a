"""Leave-one-out predictions and scores, by importance sampling from the one posterior."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from bayesnet_select.checks import check_count, interval_quantiles
from bayesnet_select.compat.arviz import Trace, smoothed_log_weights
from bayesnet_select.data.observed import with_exposure
from bayesnet_select.families.regression import fit_regression
from bayesnet_select.network.clusters import design_of, spread_levels
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.kinds.terms import TermFit
from bayesnet_select.results.prediction.density_subsets import DensitySubsets
from bayesnet_select.results.prediction.integration import integrated, integrated_drift
from bayesnet_select.results.prediction.observed import ObservedVariable
from bayesnet_select.results.prediction.predictor import Predictor, spread_draws
from bayesnet_select.results.prediction.refit import FOLDS, can_refit, refits

_MOST_DRAWS = 2000
_TALL_ROWS = 500  # With more rows, each sways the fit less, and half the draws are enough.
_DRAWS_WITH_CLUSTERS = 400  # Clusters get fewer draws, because each draw needs a quadrature.
_LEAST_CLUSTERS = 10  # At least this many clusters are scored, however large they are.
_LEAST_DRAWS = 50
_CHUNK_ROWS = 128
_EVEN_ENOUGH = 0.5  # Weights need no smoothing above this relative effective sample size.
_TOO_UNEVEN = 0.1
_PARETO_LIMIT = 0.7
COVERAGE = 0.9
TOLERATED = 0.03  # The estimate is accepted if at most this share of the rows is unreliable.


@dataclass(frozen=True, eq=False)
class Loo:
    """How well the model predicts a training row that it has not seen. Lower scores are better."""

    scores: pd.DataFrame  # Each score has its standard_error, and the baseline of a model with no input.
    predictions: pd.DataFrame  # The index is the row's position, with a column for each class or the target.
    unreliable: list[int]  # These rows are too influential for importance sampling.
    pointwise: pd.DataFrame = field(default_factory=pd.DataFrame)  # A score is the mean of these losses.
    intervals: pd.DataFrame | None = None  # A numeric target gets 90% predictive intervals.
    folds: int | None = None  # This is the number of folds, if the model was refitted.

    def __repr__(self) -> str:
        return f"{self.scores}\n{len(self.predictions):,} rows, {len(self.unreliable):,} unreliable"


class LeftOut(NamedTuple):
    """The leave-one-out results, as arrays with one entry for each row."""

    predictions: np.ndarray
    log_loss: np.ndarray
    unreliable: np.ndarray
    intervals: np.ndarray  # The shape is (row, 2), or (row, 0) if the target is not a number.


def loo(
    idata: Trace,
    max_rows: int = 2000,
    network: str | None = None,
    *,
    refit: bool = False,
    var_name: str | None = None,
    model: Any = None,
) -> Loo:
    """Return leave-one-out scores on at most ``max_rows`` of the training rows, chosen at random.

    The importance weights come from each row's term in the likelihood, the squared error included, and
    are Pareto-smoothed by ArviZ. The scores come from the predictions, so those of two taus compare.
    With clusters, a row's whole cluster is left out, and it is predicted as one of a new cluster. With a
    drift, its whole stretch of time is left out, and it is predicted from its inputs as a row without a time.

    With ``refit``, if over 3% of the rows are unreliable, an estimator's sparse network is fitted again in
    five folds instead, which keep clusters and stretches of time whole. Those are short runs on fewer rows,
    so they err on the cautious side.

    ``var_name`` names an observed variable of your own, unless it is the only one. Its log loss is minus
    ArviZ's elpd over the rows, from the ``model`` or else the trace's ``log_likelihood``. Predictions and a
    baseline need the model. One row is left out at a time, so its random effects are known from the others.
    """
    fit = as_fit(idata, network)
    if variable := own_variable(fit, var_name, model):
        return _with_baseline(variable_loo(variable, check_count("max_rows", max_rows, 2)), variable, network)
    if obstacle := loo_obstacle(fit):
        raise ValueError(obstacle)
    draws = _MOST_DRAWS // (2 if len(fit.predictor.X) > _TALL_ROWS else 1)
    predictor = fit.predictor_with(draws if fit.predictor.clusters is None else _DRAWS_WITH_CLUSTERS)
    most = check_count("max_rows", max_rows, 2)
    rows, folds = scored_rows(predictor, most), None
    found = left_out(predictor, rows)
    if refit and found.unreliable.mean() > TOLERATED and can_refit(fit):
        folds = FOLDS
        for places, blind in refits(fit, rows, row_groups(predictor, rows)):
            for part, values in zip(found, _left_out(blind, rows[places], has_seen=False), strict=True):
                part[places] = values
    kept = np.random.default_rng(0).permutation(len(rows))[:most]
    kept = kept[np.argsort(rows[kept])]
    index, found = pd.Index(rows[kept], name="row"), LeftOut(*(part[kept] for part in found))
    scores, pointwise = _scores(predictor, rows[kept], found)
    return Loo(
        scores,
        pd.DataFrame(found.predictions, index, predictor.outputs),
        index[found.unreliable].tolist(),
        pd.DataFrame(pointwise, index, dtype=float),
        pd.DataFrame(found.intervals, index, ["lower", "upper"]) if found.intervals.size else None,
        folds,
    )


def own_variable(fit: Fit, name: str | None, model: Any) -> ObservedVariable | None:
    """Return the observed variable to score, or None if it is a built-in likelihood that is meant."""
    if name is None and (fit.record is not None or isinstance(fit, TermFit)):
        return None
    return ObservedVariable.named(fit.idata, name, model)


def variable_loo(variable: ObservedVariable, most: int) -> Loo:
    """Score an observed variable of a hand-written model, without a baseline."""
    if variable.draw_count < _LEAST_DRAWS:
        raise ValueError(f"loo needs {_LEAST_DRAWS} draws or more. Raise draws.")
    draws = spread_draws(variable.draw_count, _MOST_DRAWS // 2)
    densities = variable.log_densities(draws)
    rows = np.sort(np.random.default_rng(0).permutation(len(densities))[:most])
    (weights, unreliable), index = _importance(densities[rows]), pd.Index(rows, name="row")
    loss = -logsumexp(densities[rows], 1, weights)
    scores = {"score": loss.mean(), "standard_error": loss.std() / math.sqrt(len(loss)), "baseline": np.nan}
    predictions, intervals = pd.DataFrame(index=index), None
    if (new := variable.new_values(draws)) is not None and variable.has_classes:
        chances = {str(k): (weights * (new[rows] == k)).sum(axis=1) for k in range(new.max() + 1)}
        predictions = pd.DataFrame(chances, index)
    elif new is not None:
        predictions[variable.name] = (weights * new[rows]).sum(axis=1)
        ends = np.quantile(new[rows], interval_quantiles(COVERAGE), 1, weights=weights, method="inverted_cdf")
        intervals = pd.DataFrame(ends.T, index, ["lower", "upper"], float)
    pointwise = pd.DataFrame({"log_loss": loss}, index)
    return Loo(
        pd.DataFrame(scores, ["log_loss"]), predictions, index[unreliable].tolist(), pointwise, intervals
    )


def _with_baseline(found: Loo, variable: ObservedVariable, network: str | None) -> Loo:
    try:
        gap = DensitySubsets(variable, network).gap([])[0]
    except ValueError:  # There is no model, or the variable does not follow the inputs row by row.
        return found
    return replace(found, scores=found.scores.assign(baseline=found.scores["score"] + gap))


def scored_rows(predictor: Predictor, most: int) -> np.ndarray:
    return predictor.chosen_rows(most) if predictor.clusters is None else _whole_clusters(predictor, most)


def loo_obstacle(fit: Fit) -> str | None:
    """Return the reason why ``loo`` cannot score a fit, or None if it can."""
    if obstacle := fit.loo_obstacle():
        return obstacle
    if len(fit.predictor.by_draw(fit.predictor.X[:1])) < _LEAST_DRAWS:
        return f"loo needs {_LEAST_DRAWS} draws or more. Raise draws."
    return None


def left_out(predictor: Predictor, rows: np.ndarray) -> LeftOut:
    """Return the leave-one-out results for ``rows``, which must hold whole clusters, each contiguous."""
    parts = [_left_out(predictor, some) for some in _chunks(predictor, rows)]
    return LeftOut(*map(np.concatenate, zip(*parts, strict=True)))


def _chunks(predictor: Predictor, rows: np.ndarray) -> list[np.ndarray]:
    first = np.flatnonzero(np.diff(row_groups(predictor, rows), prepend=-1))
    if isinstance(predictor.effects, DriftEffects):
        return np.split(rows, first[1:])  # Each stretch is integrated on its own.
    return np.split(rows, first[np.flatnonzero(np.diff(first // _CHUNK_ROWS)) + 1])


def _whole_clusters(predictor: Predictor, most: int) -> np.ndarray:
    assert predictor.clusters is not None
    rows = np.flatnonzero(predictor.row_weights > 0)
    turn = np.random.default_rng(0).permutation(predictor.clusters.max() + 1)[predictor.clusters[rows]]
    rows, turn = rows[np.argsort(turn, kind="stable")], np.sort(turn)
    return rows[turn <= max(turn[:most][-1], _LEAST_CLUSTERS - 1)]


def row_groups(predictor: Predictor, rows: np.ndarray) -> np.ndarray:
    """Return a group number, from 0, for each row. The rows of a group are left out together."""
    return np.arange(len(rows)) if predictor.clusters is None else pd.factorize(predictor.clusters[rows])[0]


def _as_modelled(predictor: Predictor, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the target as the family takes it, and the exposure."""
    assert predictor.y is not None
    y, (mean, scale) = predictor.y[rows], predictor.scaling
    exposure = np.ones(len(rows)) if predictor.exposure is None else predictor.exposure[rows]
    return y if predictor.is_classifier else (y - mean) / scale, exposure


def _outputs(predictor: Predictor, rows: np.ndarray) -> np.ndarray:
    return with_exposure(predictor.linear(predictor.X[rows]), _as_modelled(predictor, rows)[1])


def _weights(predictor: Predictor, rows: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's importance weights over the draws, and whether they are unreliable."""
    y, groups, effects = _as_modelled(predictor, rows)[0], row_groups(predictor, rows), predictor.effects
    counts = predictor.row_weights if predictor.fitted_weights is None else predictor.fitted_weights

    def term(z: np.ndarray) -> np.ndarray:
        return predictor.family.log_term(z, y, predictor.parameters) * counts[rows, None]

    if effects is None or predictor.clusters is None:
        terms = term(outputs)
    elif isinstance(effects, DriftEffects):
        terms = integrated_drift(term, outputs, effects.blocks[rows], effects)[None]
    else:
        design, known = design_of(predictor.X[rows], effects.slopes), pd.unique(predictor.clusters[rows])
        terms = integrated(term, outputs, groups, design, effects.values[known], effects.scales)
    weights, unreliable = _importance(terms)
    return weights[groups], unreliable[groups]


def _left_out(predictor: Predictor, rows: np.ndarray, has_seen: bool = True) -> LeftOut:
    clusters = predictor.clusters
    if isinstance(drift := predictor.effects, DriftEffects):
        predictor, clusters = replace(predictor, effects=drift.without(rows)), drift.blocks
    family, parameters, (mean, scale) = predictor.family, predictor.parameters, predictor.scaling
    y, X, effects = _as_modelled(predictor, rows)[0], predictor.X[rows], predictor.effects
    outputs = _outputs(predictor, rows)

    def log_density(z: np.ndarray) -> np.ndarray:
        return family.log_density(z, y, parameters) - np.log(scale)

    if effects is None or clusters is None:
        densities = log_density(outputs)
    else:
        (centre, spread), known = effects.given(X), effects.given(X, clusters[rows])[0]
        alone, shifted = (np.arange(len(rows)), np.ones((len(rows), 1))), outputs + effects.padded(centre)
        densities = integrated(log_density, shifted, *alone, (known - centre)[:, :, None], spread)
    if has_seen:
        weights, unreliable = _weights(predictor, rows, outputs)
    else:
        weights = np.full(densities.shape, 1 / densities.shape[1])
        unreliable = np.zeros(len(rows), dtype=bool)
    predictions = np.einsum("rd,rdo->ro", weights, predictor.averaged(family.mean, outputs, X))
    intervals = np.zeros((len(rows), 0))
    if family.task == "regression":
        outputs = outputs if effects is None else outputs + effects.drawn(X, None)
        new = family.predictive(outputs, spread_levels(weights.shape[1]), parameters)
        intervals = np.quantile(
            new, interval_quantiles(COVERAGE), 1, weights=weights, method="inverted_cdf"
        ).T
    log_loss = -logsumexp(densities, 1, weights)
    return LeftOut(mean + scale * predictions, log_loss, unreliable, mean + scale * intervals)


def _importance(term: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights, unreliable = softmax(-term, axis=1), np.zeros(len(term), dtype=bool)
    evenness = 1 / (weights**2).sum(axis=1) / term.shape[1]
    if (uneven := evenness < _EVEN_ENOUGH).any():
        # ArviZ cannot fit a tail of equal values, so break the ties.
        untied = term[uneven] + np.linspace(0, 1e-6, term.shape[1])
        log_weights, shape = smoothed_log_weights(untied)
        weights[uneven] = softmax(log_weights, axis=1)
        # The squared error bounds the weights, which can look heavy-tailed and yet be fairly even.
        unreliable[uneven] = ~(shape <= _PARETO_LIMIT) & (evenness[uneven] < _TOO_UNEVEN)
    return weights, unreliable


def _dimmed(shares: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return shares that all but leave out some rows. A class that only they have stays possible."""
    shares = np.where(inside, 0.01 * shares, shares)
    return shares / shares.sum()


def _scores(
    predictor: Predictor, rows: np.ndarray, found: LeftOut
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    assert predictor.y is not None
    family, (mean, scale), groups = predictor.family, predictor.scaling, row_groups(predictor, rows)
    y, exposure = _as_modelled(predictor, rows)
    shares = predictor.shares(rows)
    plain = fit_regression(family, y, shares, exposure)
    if isinstance(predictor.effects, DriftEffects):
        # A stretch sways even the overall level, so the baseline must not see it either.
        for inside in groups == np.unique(groups)[:, None]:
            blind = fit_regression(family, y, _dimmed(shares, inside), exposure)
            plain.log_density[inside], plain.mean[inside] = blind.log_density[inside], blind.mean[inside]
    losses = {"log_loss": (found.log_loss, np.log(scale) - plain.log_density)}
    losses |= family.losses(predictor.y[rows], found.predictions, mean + scale * plain.mean, shares)
    scores = [
        (shares @ loss, math.hypot(*np.bincount(groups, shares * (loss - shares @ loss))), shares @ baseline)
        for loss, baseline in losses.values()
    ]
    table = pd.DataFrame(scores, list(losses), ["score", "standard_error", "baseline"])
    return table, {name: loss for name, (loss, _) in losses.items()}
