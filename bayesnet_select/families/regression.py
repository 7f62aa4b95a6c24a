"""A family's ordinary regression on a few columns, by maximum likelihood, and families compared by it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.linear_model import RidgeCV

from bayesnet_select.data.observed import Observed, with_exposure
from bayesnet_select.families.base import Family, Parameters, weighted_quantiles

_BOUND = 14.0  # No coefficient, and no parameter's logarithm, is larger than this.
_KNOTS = (0.2, 0.5, 0.8)
_ROUNDS = 3  # A learned shape and a regression under it are fitted in turn this many times.
_LINEAR_ROWS, _PENALTIES = 2000, np.logspace(-2, 5, 15)


class Regression(NamedTuple):
    log_density: np.ndarray  # by row
    mean: np.ndarray  # (row, column)


class Estimate(NamedTuple):
    """A maximum-likelihood estimate, laid out as a posterior with one draw."""

    outputs: np.ndarray
    parameters: Parameters


def fit_regression(family: Family, y: np.ndarray, shares: np.ndarray, exposure: np.ndarray) -> Regression:
    """Fit the family with no input, so that each output is a constant."""
    if family.has_classes:
        rates = np.bincount(y, shares)
        return Regression(np.log(rates[y]), np.tile(rates, (len(y), 1)))
    outputs, parameters = _estimate(family, y, shares, exposure, np.ones((len(y), 1)))
    return Regression(
        family.log_density(outputs, y, parameters)[:, 0], family.mean(outputs, parameters)[:, 0]
    )


def regressed(family: Family, observed: Observed, fitted: np.ndarray) -> Estimate:
    """Regress a numeric target on a linear spline in some model's values, which can bend them to any link."""
    knots = weighted_quantiles(fitted, _KNOTS, observed.row_weights)
    spline = np.column_stack([np.ones(len(fitted)), fitted, np.maximum(fitted[:, None] - knots, 0)])
    basis, shares = np.linalg.qr(spline)[0] * np.sqrt(len(fitted)), observed.counts / observed.counts.sum()
    return _estimate(family, observed.y[:, None], shares, observed.exposures, basis)


def _estimate(
    family: Family, y: np.ndarray, shares: np.ndarray, exposure: np.ndarray, basis: np.ndarray
) -> Estimate:
    """Fit each output as a linear function of the ``basis`` columns."""
    starts = family.starts()
    ends = np.cumsum([basis.shape[1] * len(family.outputs), *(start.size for start in starts.values())])

    def unpacked(points: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        weights, *logs = np.split(points, ends[:-1], axis=1)
        outputs = (basis @ weights.reshape(-1, basis.shape[1]).T).reshape(len(y), len(points), -1)
        shapes = ((-1, *start.shape) for start in starts.values())
        parameters = dict(zip(starts, map(np.reshape, map(np.exp, logs), shapes), strict=True))
        return with_exposure(outputs, exposure).clip(-300, 300), parameters

    def loss_and_slope(point: np.ndarray) -> tuple[float, np.ndarray]:
        # The family takes many draws at once, so one call gives every finite difference.
        outputs, parameters = unpacked(point + 1e-6 * np.eye(len(point) + 1, len(point), -1))
        losses = -shares @ family.log_density(outputs, y, parameters)
        return losses[0], (losses[1:] - losses[0]) / 1e-6

    start, bounds = np.zeros(ends[-1]), [(-_BOUND, _BOUND)] * ends[-1]
    best = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x
    return Estimate(*unpacked(best[None]))


def shaped_by(family: Family, observed: Observed, rows: Observed, fitted: np.ndarray) -> Family:
    """Learn a family's shape, given a model's fit to the standardised target of some ``rows``."""
    outputs = fitted[:, None, None] * np.eye(1, len(family.outputs))
    noise = np.sqrt(max(1 - fitted.var(), 1e-3))
    family = family.shaped(observed, outputs, dict.fromkeys(family.sampled, np.array([noise])))
    for _ in range(_ROUNDS):
        family = family.shaped(observed, *regressed(family, rows, fitted))
    return family


def shaped_linearly(family: Family, observed: Observed, X: np.ndarray) -> Family:
    """Learn a family's shape from a ridge regression of the target's normal scores."""
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(observed.counts))[:_LINEAR_ROWS]
    if len(chosen) < 2 * len(_KNOTS) or not X.shape[1]:
        return family.suited_to(observed)
    rows = observed.take(chosen)
    scores = ndtri((rankdata(rows.y) - 0.5) / len(chosen))
    ridge = RidgeCV(_PENALTIES).fit(X[chosen], scores, rows.row_weights)
    return shaped_by(family, observed, rows, ridge.predict(X[chosen]))


def log_likelihoods(
    families: Sequence[Family], observed: Observed, fitted: np.ndarray
) -> dict[Family, float]:
    """Score families of fixed shape for a numeric target, given some model's values. The best comes first."""
    scores = {}
    for family in families:
        centre, scale = family.scaling(observed.y, observed.row_weights)
        seen = observed._replace(y=(observed.y - centre) / scale)
        outputs, parameters = regressed(suited := family.suited_to(seen), seen, fitted)
        by_row = suited.log_density(outputs, seen.y[:, None], parameters)[:, 0] - np.log(scale)
        scores[family] = float(np.nan_to_num(observed.counts @ by_row, nan=-np.inf))
    return dict(sorted(scores.items(), key=lambda item: item[0].handicap - item[1]))
