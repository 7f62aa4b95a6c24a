"""A family's ordinary regression on a few columns, by maximum likelihood, and families compared by it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bayesnet_select.data.observed import Observed, with_exposure
from bayesnet_select.families.base import Family, weighted_quantiles

_BOUND = 14.0  # No coefficient, and no parameter's logarithm, is larger than this.
_KNOTS = (0.2, 0.5, 0.8)


class Regression(NamedTuple):
    log_density: np.ndarray  # by row
    mean: np.ndarray  # (row, column)


def fit_regression(
    family: Family, y: np.ndarray, shares: np.ndarray, exposure: np.ndarray, basis: np.ndarray | None = None
) -> Regression:
    """Fit each output as a linear function of the ``basis`` columns, or by default as a constant."""
    if family.has_classes:
        rates = np.bincount(y, shares)
        return Regression(np.log(rates[y]), np.tile(rates, (len(y), 1)))
    basis, starts = np.ones((len(y), 1)) if basis is None else basis, family.starts()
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
    outputs, parameters = unpacked(best[None])
    return Regression(
        family.log_density(outputs, y, parameters)[:, 0], family.mean(outputs, parameters)[:, 0]
    )


def log_likelihoods(
    families: Sequence[Family], observed: Observed, fitted: np.ndarray
) -> dict[Family, float]:
    """Score each family for a numeric target, given some model's ``fitted`` values. The best comes first.

    Each is regressed on a linear spline in those values, so that it can bend them to its own link.
    """
    knots = weighted_quantiles(fitted, _KNOTS, observed.row_weights)
    spline = np.column_stack([np.ones(len(fitted)), fitted, np.maximum(fitted[:, None] - knots, 0)])
    basis, shares = np.linalg.qr(spline)[0] * np.sqrt(len(fitted)), observed.counts / observed.counts.sum()
    scores = {}
    for family in families:
        centre, scale = family.scaling(observed.y, observed.row_weights)
        y = (observed.y[:, None] - centre) / scale
        by_row = fit_regression(family.suited_to(observed), y, shares, observed.exposures, basis).log_density
        scores[family] = float(np.nan_to_num(observed.counts @ (by_row - np.log(scale)), nan=-np.inf))
    return dict(sorted(scores.items(), key=lambda item: item[0].handicap - item[1]))
