"""Calibration: the outcomes by size of prediction, and the slope of the one on the other."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayesnet_select.data.censoring import KaplanMeier, by_horizon
from bayesnet_select.results.prediction.loo import row_groups
from bayesnet_select.results.prediction.predictor import Predictor

Z = 1.645  # This is the normal quantile for a 90% interval.
_NEWTON_STEPS = 25
_LEAST_CHANCE = 1e-4


def by_prediction(predictor: Predictor, predictions: pd.DataFrame, index: int, bins: int) -> pd.DataFrame:
    """Split the rows evenly by their prediction of one output, from the lowest.

    Each part has its ``rows``, its mean ``predicted`` value, and the ``observed`` one between ``lower`` and
    ``upper``. For survival, that is Kaplan and Meier's estimate at the horizon.
    """
    assert predictor.y is not None
    predicted, parts = predictions.iloc[:, index].sort_values(kind="stable"), []
    for some in np.array_split(np.arange(len(predicted)), min(bins, len(predicted))):
        rows = predicted.index[some].to_numpy()
        y, shares = predictor.y[rows], predictor.shares(rows)
        count = 1 / (shares @ shares)
        if predictor.is_classifier:
            observed = shares @ (y == index)
            ends = wilson(observed, count)
        elif predictor.family.y_columns > 1:
            curve = KaplanMeier.of(y, shares * count)
            step = curve.step_at(predictor.family.horizon)
            observed, variance = 1 - curve.survival[step], curve.variance[step]
            # Find the number of uncensored rows that would give the same standard error.
            ends = wilson(observed, observed / ((1 - observed) * variance) if 0 < observed < 1 else count)
        else:
            observed = shares @ y[:, index]
            error = mean_error(y[:, index] / predictor.unit, shares, row_groups(predictor, rows))
            ends = observed + Z * predictor.unit * error * np.array([-1, 1])
        parts.append([len(rows), shares @ predicted.iloc[some], observed, *ends])
    return pd.DataFrame(parts, columns=["rows", "predicted", "observed", "lower", "upper"])


def calibration_slope(predictor: Predictor, predictions: pd.DataFrame, index: int) -> tuple[float, float]:
    """Return the slope of the outcome on its prediction, and its standard error by the sandwich formula.

    It is 1 if the predictions are right, and less if they are too extreme. For a probability it is that of a
    logistic regression on the log odds. It is NaN where the predictions separate the outcomes.
    """
    assert predictor.y is not None
    rows, said = predictions.index.to_numpy(), predictions.iloc[:, index].to_numpy() / predictor.unit
    y, shares, has_chances = (
        predictor.y[rows],
        predictor.shares(rows),
        predictor.family.link.gives_probability,
    )
    if predictor.family.y_columns > 1:
        y, factors = by_horizon(y, shares, predictor.family.horizon)
        shares = shares * factors
    else:
        y = y == index if predictor.is_classifier else y[:, index] / predictor.unit
    x = logit(said.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)) if has_chances else said
    design, line = np.column_stack([np.ones(len(x)), (x - x.mean()) / (x.std() or 1)]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        mean = expit(design @ line) if has_chances else design @ line
        bread = np.linalg.pinv(design.T * shares * (mean * (1 - mean) if has_chances else 1) @ design)
        pulls = bread @ (design.T * shares * (y - mean))
        line = line + pulls.sum(axis=1)
        if abs(pulls[1].sum()) < 1e-6 and x.std():
            return line[1] / x.std(), np.linalg.norm(
                np.bincount(row_groups(predictor, rows), pulls[1])
            ) / x.std()
    return np.nan, np.nan


def mean_error(values: np.ndarray, shares: np.ndarray, groups: np.ndarray) -> float:
    """Return a mean's standard error. A few clusters can agree by chance, so they never make it smaller."""
    deviations = shares * (values - shares @ values)
    return float(max(np.linalg.norm(np.bincount(groups, deviations)), np.linalg.norm(deviations)))


def wilson(share: Any, count: Any) -> tuple[Any, Any]:
    """Return Wilson's 90% interval for a share of ``count`` independent rows."""
    pull = Z**2 / count
    half = np.sqrt(pull * np.maximum(share * (1 - share), 0) + pull**2 / 4)
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)
