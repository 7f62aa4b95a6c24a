"""Residuals from a stiff fit, and tests of how they depend on each other.

A network's own residuals would hide the dependence, since it spends idle inputs on absorbing it.
"""

import numpy as np
from scipy import fft
from scipy.sparse import csr_array
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

from bayesnet_select.data.observed import Observed

_ROWS, COLUMNS, _CLASSES = 20_000, 200, 10  # No more than these are used.
_PERSISTENCES = (0.5, 0.9, 0.98)  # The test of drift looks for an AR(1) with each of these correlations.


def responses(observed: Observed, classes: int) -> np.ndarray:
    """Return the target as (row, column), on a scale where a straight line is a fair first guess.

    ``classes`` is the number of classes if they have no order, and otherwise 0.
    """
    y = observed.y
    if classes > 2:
        return (y[:, None] == np.sort(np.argsort(-np.bincount(y), kind="stable")[:_CLASSES])).astype(float)
    if y.shape[1:] == (2,) and np.isin(y[:, 1], (0, 1)).all():
        # Times with events give martingale residuals: the events, less those expected in the time.
        return y[:, 1:] - y[:, :1] * y[:, 1].sum() / max(y[:, 0].sum(), 1e-300)
    return rankdata((y.T / observed.exposures).T, axis=0).reshape(len(y), -1) / len(y)


def ridge_residuals(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the residuals of a ridge regression for each column of y."""
    if X.shape[1]:
        step = -(-len(X) // _ROWS)
        ridge = Ridge(alpha=X.shape[1]).fit(X[::step], y[::step])
        y = y - X @ np.atleast_2d(ridge.coef_).T
    return y - y.mean(axis=0)


def detrended(residuals: np.ndarray, values: np.ndarray, pieces: int) -> np.ndarray:
    """Take out a smooth effect of one column, which the network can fit without any random effect."""
    ranks = rankdata(values) / len(values)
    spline = np.column_stack(
        [np.ones(len(ranks)), np.maximum(ranks[:, None] - np.arange(pieces) / pieces, 0)]
    )
    return residuals - spline @ np.linalg.lstsq(spline.T @ spline, spline.T @ residuals, rcond=None)[0]


def follows_target(X: np.ndarray, y: np.ndarray, residuals: np.ndarray) -> bool:
    """Say whether the order of the rows comes from their target, as in a file that was roughly sorted by it.

    In a series, the target answers the inputs' changes from row to row, or else the inputs drift themselves.
    In a sorted file it does not, and rows with the same target have independent inputs.
    """
    fitted = y - y.mean(axis=0) - residuals
    steps = np.diff(fitted, axis=0)
    response = (np.diff(y, axis=0) * steps).sum() / max((steps**2).sum(), 1e-300)
    inputs = _standardised(detrended(X, y[:, 0], 5) if y.shape[1] == 1 else ridge_residuals(y, X))
    memory = (inputs[1:] * inputs[:-1]).mean(axis=0).max(initial=0)
    # The less that the inputs drift, the less that ignoring the order can cost.
    return bool((response < 1 / 3 and memory < 0.5) or (response < 3 / 4 and memory < 3.5 / np.sqrt(len(y))))


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean of each column in each group, as (group, column)."""
    summing = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    return summing @ values / np.maximum(np.bincount(groups), 1)[:, None]


def cluster_score(residuals: np.ndarray, groups: np.ndarray) -> float:
    """Return a z-score for the intraclass correlation of the residuals."""
    sizes = np.bincount(groups)
    return float(_intraclass(residuals, groups).max() * np.sqrt(sizes @ (sizes - 1) / 2))


def drift_score(residuals: np.ndarray) -> float:
    """Return a z-score for the positive autocorrelation of residuals that are in time order."""
    lags = _autocorrelations(residuals)[1 : len(residuals) // 2]
    scores = [0.0]
    for persistence in _PERSISTENCES:
        weights = persistence ** np.arange(len(lags))
        scores.append((weights @ lags).max() * np.sqrt(len(residuals) / (weights @ weights)))
    return float(max(scores))


def cluster_design_effect(X: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> float:
    """Return the largest factor by which clusters inflate the variance of a column's slope (Moulton's)."""
    sizes, shared = np.bincount(groups), _intraclass(X, groups).max(initial=0)
    return float(1 + sizes @ (sizes - 1) / len(groups) * shared * _intraclass(residuals, groups).max())


def serial_design_effect(X: np.ndarray, residuals: np.ndarray, order: np.ndarray) -> float:
    """Return the same factor for rows in time order. It is the mean over every circular shift of a column."""
    lags = _autocorrelations(residuals[order])
    return float(max(((_autocorrelations(one[order, None]).T @ lags).max() for one in X.T), default=1))


def _standardised(values: np.ndarray) -> np.ndarray:
    values = values - values.mean(axis=0)
    return values / np.maximum(values.std(axis=0), 1e-9)


def _intraclass(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each column's correlation between two rows of one group."""
    values, sizes = _standardised(values), np.bincount(groups)
    products = sizes**2 @ group_means(values, groups) ** 2 - (values**2).sum(axis=0)
    return products / max(sizes @ (sizes - 1), 1)


def _autocorrelations(values: np.ndarray) -> np.ndarray:
    """Return each column's circular autocorrelation, as (lag, column)."""
    power = np.abs(fft.rfft(_standardised(values), axis=0)) ** 2
    return fft.irfft(power, len(values), axis=0) / len(values)
