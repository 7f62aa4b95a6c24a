"""Chooses the columns on which each cluster has a random slope, by a score test on additive residuals."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from bayesnet_select.auto.stiff import responses, standardised
from bayesnet_select.data.observed import Observed, Slope
from bayesnet_select.network.clusters import MOST_SLOPES

# A slope must differ between clusters by this many standard errors, and then a bend in it by this many.
_SLOPE_ERRORS, _BEND_ERRORS = 3.0, 1.0
_ROWS = 50_000  # A taller table is sampled.
_KNOTS, _MOST_CURVED = (0.2, 0.5, 0.8, 0.95), 50  # A shared curve may bend at these quantiles.
_BENDS = (1 / 3, 2 / 3)  # A slope may change at these quantiles of its column.


def choose_slopes(X: np.ndarray, observed: Observed, classes: int, format_2: bool = False) -> list[Slope]:
    """Add, one at a time, the slope or the bend in a slope that differs most between clusters.

    ``classes`` is the number of classes if they have no order, and otherwise 0. With ``format_2``, the
    slopes are those that a checkpoint in that format was begun with.
    """
    if len(X) > _ROWS and not format_2:
        rows, observed = observed.sample(np.random.default_rng(0).permutation(len(X)), _ROWS)
        X = X[rows]
    assert observed.clusters is not None
    within = _Within(observed.clusters)
    within.allow(np.ones(len(X)))
    # A curve that all clusters share would give each another slope, by where its rows lie on it.
    target, common = responses(observed, classes), X if format_2 else np.hstack([X, *_curves(X)])
    cuts: dict[int, list[float]] = {}
    for _ in range(MOST_SLOPES * bool(X.size)):
        if not (format_2 and cuts):
            y, common = within.residuals(target), within.residuals(common)
            y -= Ridge(fit_intercept=False).fit(common, y).predict(common).reshape(y.shape)
        bends = [(column, float(at)) for column in cuts for at in np.quantile(X[:, column], _BENDS)]
        candidates = np.column_stack([X, *(X[:, column].clip(at) for column, at in bends)])
        scores = within.heterogeneity(candidates, y)
        least = max(_SLOPE_ERRORS, 1 + np.sqrt(2 * np.log(X.shape[1])))  # The best of many scores is higher.
        if format_2:
            least = _BEND_ERRORS if cuts else _SLOPE_ERRORS
        is_clear = scores > np.repeat([least, _BEND_ERRORS], [X.shape[1], len(bends)])
        if not is_clear.any():
            break
        best = int(np.where(is_clear, scores, -np.inf).argmax())
        within.allow(candidates[:, best])
        if best < X.shape[1]:
            cuts[best] = []
        else:
            column, at = bends[best - X.shape[1]]
            cuts[column].append(at)
    return [
        Slope(column, low, high)
        for column, inner in cuts.items()
        for low, high in pairwise([Slope(column).low, *sorted(inner), Slope(column).high])
    ]


def _curves(X: np.ndarray) -> list[np.ndarray]:
    """Return hinges of the columns that have many values, from which a smooth curve can be made."""
    rich = X[:, [len(np.unique(column)) > len(_KNOTS) + 1 for column in X.T]][:, :_MOST_CURVED]
    return [standardised(rich.clip(max=knot)) for knot in np.quantile(rich, _KNOTS, axis=0)]


def within_clusters(
    values: np.ndarray, X: np.ndarray, clusters: np.ndarray, slopes: list[Slope]
) -> np.ndarray:
    """Return what is left of some values, (row, column), once each cluster has a level and these slopes."""
    within = _Within(clusters)
    for column in (np.ones(len(X)), *(X[:, one.column].clip(one.low, one.high) for one in slopes)):
        within.allow(column)
    left = np.empty(values.shape, order="F")
    for at, column in enumerate(values.T):
        # Rounding errors would look like a signal when standardised.
        left[:, at] = within.residuals(column[:, None])[:, 0].round(9)
    return left


class _Within:
    """Least squares within every cluster at once, by Gram-Schmidt orthogonalisation."""

    def __init__(self, clusters: np.ndarray) -> None:
        self.clusters, self.free = clusters, np.bincount(clusters)[:, None]
        self.summing = csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
        self.directions: list[np.ndarray] = []

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Return what the clusters' coefficients leave of some values, which are (row, column)."""
        for direction in self.directions:
            values = values - direction * (self.summing @ (direction * values))[self.clusters]
        return values

    def allow(self, column: np.ndarray) -> None:
        """Give each cluster a coefficient of its own on it."""
        rest = self.residuals(column[:, None])
        length = np.sqrt(self.summing @ rest**2)
        self.directions.append(rest / np.where(length > 1e-6, length, np.inf)[self.clusters])
        self.free = self.free - (length > 1e-6)

    def heterogeneity(self, X: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Return a z-score for each column, of how closely the residuals follow it within clusters."""
        X, n = self.residuals(X), self.free
        squares, scores = self.summing @ X**2, np.zeros(X.shape[1])
        for residual in self.residuals(residuals).T[..., None]:
            # With n degrees of freedom, n r^2 has mean 1 and variance 2 (n - 1) / (n + 2) by chance.
            spread = squares * (self.summing @ residual**2)
            weights = (spread > 1e-12) * np.maximum(n - 1, 0)
            excess = n * (self.summing @ (X * residual)) ** 2 / np.maximum(spread, 1e-12) - 1
            error = np.sqrt((weights**2 * 2 * (n - 1) / (n + 2)).sum(axis=0))
            scores = np.maximum(scores, (weights * excess).sum(axis=0) / np.maximum(error, 1e-12))
        return scores
