"""Residuals from a stiff fit, and tests of how they depend on each other.

A network's own residuals would hide the dependence, since it spends idle inputs on absorbing it.
"""

import numpy as np
from scipy import fft
from scipy.sparse import csr_array
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

from bayesnet_select.data.observed import Observed

ROWS, COLUMNS, _CLASSES = 20_000, 200, 10  # No more than these are used.
_STRETCHES = 20  # The order of a taller table is judged from this many stretches of its rows.
_STILL = 0.1  # A target stands still if its usual step is under this share of the fitted values' step.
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
        step = -(-len(X) // ROWS)
        ridge = Ridge(alpha=X.shape[1]).fit(X[::step], y[::step])
        y = y - X @ np.atleast_2d(ridge.coef_).T
    return y - y.mean(axis=0)


def detrended(residuals: np.ndarray, values: np.ndarray, pieces: int) -> np.ndarray:
    """Take out a smooth effect of one column, which the network can fit without any random effect."""
    ranks, knots = rankdata(values) / len(values), np.linspace(0, 1, pieces + 1)
    some = slice(None, None, -(-len(ranks) // ROWS))
    spline = np.maximum(1 - pieces * np.abs(ranks[some, None] - knots), 0)
    heights = np.linalg.lstsq(spline.T @ spline, spline.T @ residuals[some], rcond=None)[0]
    smooth = [np.interp(ranks, knots, column) for column in heights.T]
    return residuals - np.reshape(smooth, residuals.shape[::-1]).T


def follows_target(X: np.ndarray, y: np.ndarray, residuals: np.ndarray) -> bool:
    """Say whether the order of the rows comes from their target, as in a file that was roughly sorted by it.

    In a series, the target answers the inputs' changes from row to row, or else the inputs drift themselves.
    In a sorted file it does not, and rows with the same target have independent inputs.
    """
    if len(y) > ROWS:
        starts = np.linspace(0, len(y) - ROWS // _STRETCHES, _STRETCHES).astype(int)
        rows = (starts[:, None] + np.arange(ROWS // _STRETCHES)).ravel()
        X, y, residuals = X[rows], y[rows], residuals[rows]
    rises, steps = np.diff(y, axis=0), np.diff(y - residuals, axis=0)
    response = (rises * steps).sum() / max((steps**2).sum(), 1e-300)
    is_seldom_tied = np.unique(y, return_counts=True)[1].max() < len(y) / 10
    if is_seldom_tied and np.median(np.abs(rises)) < _STILL * np.median(np.abs(steps)):
        response = 0.0  # Sorted files were joined, and the target answers only where they meet.
    inputs = standardised(detrended(X, y[:, 0], 5) if y.shape[1] == 1 else ridge_residuals(y, X))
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
    sizes = np.bincount(groups)
    shared = max([0.0, *(_intraclass(column[:, None], groups)[0] for column in X.T)])
    return float(1 + sizes @ (sizes - 1) / len(groups) * shared * _intraclass(residuals, groups).max())


def serial_design_effect(columns: list[np.ndarray], residuals: np.ndarray, order: np.ndarray) -> float:
    """Return the same factor for rows in time order. It is the mean over every circular shift of a column."""
    lags = _autocorrelations(residuals[order])
    return float(max(((_autocorrelations(one[order, None]).T @ lags).max() for one in columns), default=1))


def standardised(values: np.ndarray) -> np.ndarray:
    values = values - values.mean(axis=0)
    return values / np.maximum(values.std(axis=0), 1e-9)


def _intraclass(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each column's correlation between two rows of one group."""
    values, sizes = standardised(values), np.bincount(groups)
    products = sizes**2 @ group_means(values, groups) ** 2 - (values**2).sum(axis=0)
    return products / max(sizes @ (sizes - 1), 1)


def _autocorrelations(values: np.ndarray) -> np.ndarray:
    """Return each column's circular autocorrelation, as (lag, column)."""
    power = np.abs(fft.rfft(standardised(values), axis=0)) ** 2
    return fft.irfft(power, len(values), axis=0) / len(values)
