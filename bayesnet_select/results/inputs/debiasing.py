"""A subgroup's contrast as its own rows show it, without the prior's pull toward one effect for all.

A sparse posterior drops a weak interaction altogether, so its intervals for a subgroup are too sure. This is
the one-step correction of debiased machine learning, applied to each draw: within the subgroup, the draw's
residuals are regressed on the input, and the slope is added to its contrast. A multiplier bootstrap, by row
or by cluster, adds the sampling error of that slope.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.results.prediction.predictor import Predictor

_HUBER = 3.7  # Under heavy tails, residuals are clipped at this many times their median size.
_CHUNK_ROWS = 20_000


def corrections(
    predictor: Predictor,
    rough: Predictor,
    coding: InputCoding,
    values: Sequence[Any],
    groups: Sequence[np.ndarray],
    samples: Sequence[tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Return what to add to the mean predictions at two values, as (subgroup, draw, 2, output).

    ``rough`` has a few draws, which give the residuals of every row in ``groups``. The draws of ``predictor``
    differ from those smoothly, so that difference is measured on ``samples``, which are rows and shares.
    A subgroup in which the input does not vary says nothing of its effect, and is left as the model has it.
    """
    dose, is_used = _dose(predictor, coding, values)
    residuals, exposure = _residuals(rough)
    counts, clusters = predictor.row_weights * is_used, predictor.clusters
    shape = len(groups), len(predictor.by_draw(predictor.X[:1])), 2, residuals.shape[1]
    found, influence, group_of = np.zeros(shape), np.zeros_like(residuals), np.zeros(len(dose), dtype=int)
    ends = np.zeros((len(groups), 2))
    for at, (whole, (sample, shares)) in enumerate(zip(groups, samples, strict=True)):
        rows, kept = whole[is_used[whole]], is_used[sample]
        sample, shares = sample[kept], shares[kept]
        if len(sample) < 3 or np.ptp(dose[sample]) < 1e-9:
            continue
        line = _line(dose[rows], counts[rows] * exposure[rows])
        X = predictor.X[sample]
        excess = predictor.by_draw(X) - rough.by_draw(X).mean(axis=0)
        fitted = line @ residuals[rows]
        left = residuals[rows] - fitted[0] - np.outer(dose[rows], fitted[1] - fitted[0])
        found[at] = fitted - _line(dose[sample], shares * exposure[sample]) @ excess
        spare = np.sqrt(len(rows) / max(len(rows) - 2, 1) / counts[rows])
        influence[rows], group_of[rows] = ((line[1] - line[0]) * spare)[:, None] * left, at
        ends[at] = np.arange(2) - np.average(dose[rows], weights=counts[rows])
    units, rng = np.arange(len(dose)) if clusters is None else clusters, np.random.default_rng(0)
    for output, by_row in enumerate(influence.T):
        sums = csr_array((by_row, (units, group_of)), (units.max() + 1, len(groups)))
        covariance = (sums.T @ sums).toarray()
        errors = rng.multivariate_normal(np.zeros(len(groups)), covariance, shape[1], check_valid="ignore")
        found[..., output] += errors.T[..., None] * ends[:, None]
    return found


def _dose(predictor: Predictor, coding: InputCoding, values: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's place from one value, 0, to the other, 1, and a mask that drops other levels."""
    start, end = coding.encode(values)
    away = predictor.X[:, predictor.positions(coding.columns)] - start
    dose = away @ (end - start) / max((end - start) @ (end - start), 1e-300)
    if coding.kind != "category":
        return dose, np.ones(len(dose), dtype=bool)
    return dose, np.asarray(np.isclose(away, np.outer(dose, end - start)).all(axis=1))


def _line(dose: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the (2, row) matrix that gives a weighted regression's fitted values at the doses 0 and 1."""
    shares = weights / weights.sum()
    centred = dose - shares @ dose
    return shares * (1 + np.outer(np.arange(2) - shares @ dose, centred) / (shares @ centred**2))


def _residuals(predictor: Predictor) -> tuple[np.ndarray, np.ndarray]:
    """Return the (row, output) residuals on the scale of the prediction, and the exposure behind each."""
    assert predictor.y is not None
    y, family, drift = predictor.y, predictor.family, predictor.effects
    by_row = [predictor.X, *([drift.times[drift.blocks]] if isinstance(drift, DriftEffects) else [])]
    chunks = zip(*(np.array_split(one, 1 + len(y) // _CHUNK_ROWS) for one in by_row), strict=True)
    means = np.concatenate([predictor.by_draw(*chunk).mean(axis=0) for chunk in chunks])
    exposure = np.ones(len(y)) if predictor.exposure is None else predictor.exposure
    if predictor.is_classifier:
        return (y.reshape(-1, 1) == np.arange(means.shape[1])) - means, exposure
    if family.task == "survival":
        has_failed = (y[:, 0] <= family.horizon) & (y[:, 1] > 0)
        return (has_failed[:, None] - means) * _censoring_weights(predictor)[:, None], exposure
    residuals = y.reshape(means.shape) / exposure[:, None] - means
    if family.has_outliers:
        centre = np.median(residuals)
        limit = _HUBER * np.median(abs(residuals - centre))
        residuals = (residuals - centre).clip(-limit, limit) / (abs(residuals - centre) <= limit).mean()
    return residuals, exposure


def _censoring_weights(predictor: Predictor) -> np.ndarray:
    """Weigh each row whose fate at the horizon is known by one over its Kaplan-Meier chance of being so."""
    assert predictor.y is not None
    (time, event), weights, horizon = predictor.y.T, predictor.row_weights, predictor.family.horizon
    is_lost = (event == 0) & (time < horizon)
    place = np.unique(np.minimum(time, horizon), return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(place, weights)[::-1])[::-1]
    followed = np.r_[1, np.cumprod(1 - np.bincount(place, weights * is_lost) / at_risk)]
    return ~is_lost / followed[place]
