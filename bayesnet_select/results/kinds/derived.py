"""Which columns of X an array seems to have been computed from, judged by its values alone."""

from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.stats import rankdata

_UNEXPLAINED = 0.02  # A function of X leaves less than this share of the variance of its ranks unexplained.
_ROUNDING = 1e-10  # An unexplained share below this is an exact fit.
_GAIN = 4  # One more column must divide the unexplained share by this.
_MOST_ROWS, _SPARE_ROWS, _SCREENED = 300, 8, 4
_DEGREES = ((1, 0), (3, 0), (2, 2))  # These are the degrees of a numerator and its denominator.


def source_columns(values: np.ndarray, X: np.ndarray) -> list[int]:
    """Return the columns of which ``values`` is very nearly a function, or none.

    Any curve or step in one column is found. For several columns, a ratio of polynomials is fitted, which is
    exact for sums, products and ratios, and close for other smooth functions.
    """
    if curved := [at for at, x in enumerate(X.T) if _is_curve_in(x, values)]:
        return curved
    count = min(len(X), max(_MOST_ROWS, 2 * X.shape[1]))
    rows = np.argsort(values, kind="stable")[np.linspace(0, len(X) - 1, count).astype(int)]
    values, X = _standardised(values[rows]), _standardised(X[rows])
    errors = {some: _unexplained(values, X[:, some]) for some in _candidates(values, X)}
    found = [some for some, error in errors.items() if error < _UNEXPLAINED]
    return list(min(found, key=lambda some: errors[some] * _GAIN ** min(len(some), 4), default=()))


def _is_curve_in(x: np.ndarray, values: np.ndarray) -> bool:
    """Return whether equal x have equal values, which turn far less often along x than in a random order."""
    order = np.argsort(x, kind="stable")
    steps = np.diff(values[order])
    if steps[np.diff(x[order]) == 0].any():
        return False
    return 4 * (_turns(steps) + 1) < _turns(np.diff(np.random.default_rng(0).permutation(values)))


def _turns(steps: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))))


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)


def _candidates(values: np.ndarray, X: np.ndarray) -> list[tuple[int, ...]]:
    """Return the columns that a linear fit needs, and every set of up to three promising columns."""
    slopes = np.linalg.lstsq(X, values, rcond=1e-10)[0]
    needed = np.abs(slopes) > 1e-5 + 4 * np.std(values - X @ slopes) / np.sqrt(len(X))
    # A factor of a product may be uncorrelated with it, but their distances from the median are correlated.
    ranks = _standardised(rankdata(np.column_stack([values, X]), axis=0))
    views = ranks, _standardised(np.abs(ranks))
    dependence = np.sum([(one[:, 0] @ other[:, 1:]) ** 2 for one in views for other in views], axis=0)
    promising = sorted({int(at) for one in (slopes, dependence) for at in np.argsort(abs(one))[-_SCREENED:]})
    few = [some for size in (1, 2, 3) for some in combinations(promising, size)]
    return [*few, tuple(np.flatnonzero(needed).tolist())]


def _unexplained(values: np.ndarray, X: np.ndarray) -> float:
    """Return the share of the variance of the ranks that the best ratio of polynomials leaves unexplained.

    The ``values`` are sorted. The fit is linear, as values = P / (1 + Q) means that values = P - values Q.
    Each row is predicted without itself. If few values tie, the fit need only put them in the right order.
    """
    ranks, least = rankdata(values), 1.0
    has_few_ties = ranks.var() > 0.999 * np.arange(len(X)).var()
    for top, bottom in _DEGREES[: 1 if X.shape[1] > 3 else None]:
        above, below = np.column_stack([np.ones(len(X)), _monomials(X, top)]), _monomials(X, bottom)
        design = np.hstack([above, -values[:, None] * below])
        inverse = np.linalg.pinv(design, 1e-10)
        weights, leverages = inverse @ values, (design * inverse.T).sum(axis=1)
        denominator = 1 + below @ weights[above.shape[1] :]
        if len(X) < leverages.sum() + _SPARE_ROWS or np.abs(denominator).min() < 1e-8:
            continue
        fitted = values - (values - design @ weights) / denominator / (1 - leverages).clip(min=1e-3)
        placed = rankdata(fitted) if has_few_ties else np.interp(fitted, values, ranks)
        least = min(least, np.mean((placed - ranks) ** 2) / ranks.var())
    return max(least, _ROUNDING)


def _monomials(X: np.ndarray, degree: int) -> np.ndarray:
    """Return the centred products of 1 to ``degree`` columns."""
    sets = [one for n in range(degree) for one in combinations_with_replacement(range(X.shape[1]), n + 1)]
    products = np.reshape([X[:, one].prod(axis=1) for one in sets], (-1, len(X))).T
    return products - products.mean(axis=0)
